#include "worker/diagnose/energy.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "common/base/vec.h"

typedef struct {
    int fd;
    uint64_t last_uj, range_uj; /* it wraps at its range */
} counter_t;

struct energy_meter {
    VEC(counter_t) counters;
};

static uint64_t read_number(int fd) {
    char digits[32] = "";
    return pread(fd, digits, sizeof digits - 1, 0) > 0 ? strtoull(digits, NULL, 10) : 0;
}

static int open_in(DIR *zones, const char *zone, const char *file) {
    char path[512];
    snprintf(path, sizeof path, "%s/%s", zone, file);
    return openat(dirfd(zones), path, O_RDONLY | O_CLOEXEC);
}

/* Other zones are parts of a package, or hold all of them, and would be counted twice. */
static bool is_package(DIR *zones, const char *zone) {
    char name[8] = "";
    int fd = strncmp(zone, "intel-rapl:", strlen("intel-rapl:")) == 0 ? open_in(zones, zone, "name") : -1;
    bool package = fd >= 0 && read(fd, name, sizeof name - 1) > 0 && strcmp(name, "package") == 0;
    if (fd >= 0)
        close(fd);
    return package;
}

energy_meter_t *energy_meter_open(void) {
    const char *folder = getenv("SHOAL_POWERCAP_DIR");
    DIR *zones = opendir(folder && *folder ? folder : "/sys/class/powercap");
    energy_meter_t *self = NEW(energy_meter_t);
    for (struct dirent *zone; zones && (zone = readdir(zones));) {
        int fd = is_package(zones, zone->d_name) ? open_in(zones, zone->d_name, "energy_uj") : -1;
        if (fd < 0)
            continue;
        int range = open_in(zones, zone->d_name, "max_energy_range_uj");
        VEC_PUSH(&self->counters, (counter_t){fd, read_number(fd), range < 0 ? 0 : read_number(range)});
        if (range >= 0)
            close(range);
    }
    if (zones)
        closedir(zones);
    if (!self->counters.count)
        energy_meter_close(&self);
    return self;
}

void energy_meter_close(energy_meter_t **self) {
    if (!*self)
        return;
    VEC_EACH (counter, &(*self)->counters)
        close(counter->fd);
    VEC_FREE(&(*self)->counters);
    free(*self);
    *self = NULL;
}

uint64_t energy_meter_lap(energy_meter_t *self) {
    uint64_t total_uj = 0;
    VEC_EACH (counter, &self->counters) {
        uint64_t now_uj = read_number(counter->fd);
        if (now_uj >= counter->last_uj)
            total_uj += now_uj - counter->last_uj;
        else if (counter->range_uj >= counter->last_uj)
            total_uj += counter->range_uj - counter->last_uj + now_uj;
        counter->last_uj = now_uj;
    }
    return total_uj;
}
