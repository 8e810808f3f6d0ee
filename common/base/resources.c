#include "common/base/resources.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/base/text.h"

/* A line of /proc/self/mountinfo: ID PARENT DEVICE TOP POINT OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS */
typedef struct {
    const char *top; /* the cgroup that is seen at `point` */
    const char *point, *type, *controllers;
} mount_t;

static FILE *open_in(const char *folder, const char *name) {
    text_t path = {0};
    text_printf(&path, "%s/%s", folder, name);
    FILE *file = fopen(path.data, "re");
    text_free(&path);
    return file;
}

/* The file's first or second word. Zero if it is missing, "max" or -1, which all mean no limit. */
static uint64_t read_number(const char *folder, const char *name, bool second) {
    char line[64] = "";
    FILE *file = open_in(folder, name);
    if (file && !fgets(line, sizeof line, file))
        line[0] = 0;
    if (file)
        fclose(file);
    long long number = strtoll(line + (second ? strcspn(line, " ") : 0), NULL, 10);
    return number > 0 ? (uint64_t)number : 0;
}

static void apply_quota(uint64_t quota, uint64_t period, cgroup_limits_t *limits) {
    if (quota && period)
        limits->cores = fmin(limits->cores, (double)quota / (double)period);
}

static void apply_folder(const char *folder, cgroup_limits_t *limits) {
    static const char *const memory_files[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    for (size_t i = 0; i < COUNT_OF(memory_files); i++) {
        uint64_t bytes = read_number(folder, memory_files[i], false);
        /* Version 1 writes "no limit" as the last page below 2^63. */
        if (bytes && bytes < UINT64_C(1) << 62)
            limits->memory_bytes = MIN(limits->memory_bytes, bytes);
    }
    apply_quota(read_number(folder, "cpu.max", false), read_number(folder, "cpu.max", true), limits);
    apply_quota(read_number(folder, "cpu.cfs_quota_us", false), read_number(folder, "cpu.cfs_period_us", false),
                limits);
}

/* The kernel writes a space in a path as \040. */
static char *unescape(char *path) {
    char *to = path;
    for (const char *from = path; *from; to++) {
        bool octal = from[0] == '\\' && strspn(from + 1, "01234567") >= 3;
        *to = (char)(octal ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0') : *from);
        from += octal ? 4 : 1;
    }
    *to = 0;
    return path;
}

static bool parse_mount(char *line, mount_t *out_mount) {
    char *tail = strstr(line, " - "), *words[5];
    if (!tail)
        return false;
    *tail = 0;
    tail += 3;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = strsep(&line, " ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (!words[4] || !tail)
        return false;
    *out_mount = (mount_t){unescape(words[3]), unescape(words[4]), type, strsep(&tail, "\n")};
    return true;
}

/* Whether the comma-separated `list` has the first item of `items`. */
static bool has_first_of(const char *list, const char *items) {
    size_t length = strcspn(items, ",");
    for (; *list; list += strcspn(list, ","), list += *list == ',')
        if (strcspn(list, ",") == length && strncmp(list, items, length) == 0)
            return true;
    return false;
}

/* From `cgroup` up to the top of the mount, if the mount shows that cgroup. */
static void apply_mount(const char *root, const mount_t *mount, const char *cgroup, cgroup_limits_t *limits) {
    size_t hidden = strcmp(mount->top, "/") == 0 ? 0 : strlen(mount->top);
    if (strncmp(cgroup, mount->top, hidden) != 0 || (cgroup[hidden] && cgroup[hidden] != '/'))
        return;
    text_t folder = {0};
    text_printf(&folder, "%s%s/%s", root, mount->point, cgroup + hidden);
    const char *top_end = folder.data + strlen(root) + strlen(mount->point);
    for (char *end = folder.data + folder.size; end && end >= top_end; end = strrchr(folder.data, '/')) {
        *end = 0;
        apply_folder(folder.data, limits);
    }
    text_free(&folder);
}

/* Version 2's one hierarchy names no controllers. */
static void apply_hierarchy(const char *root, const char *controllers, const char *cgroup, cgroup_limits_t *limits) {
    FILE *mounts = open_in(root, "proc/self/mountinfo");
    char *line = NULL;
    for (size_t capacity = 0; mounts && getline(&line, &capacity, mounts) > 0;) {
        mount_t mount;
        if (parse_mount(line, &mount) && strcmp(mount.type, *controllers ? "cgroup" : "cgroup2") == 0 &&
            (!*controllers || has_first_of(mount.controllers, controllers)))
            apply_mount(root, &mount, cgroup, limits);
    }
    free(line);
    if (mounts)
        fclose(mounts);
}

cgroup_limits_t resources_read_cgroup(const char *root) {
    cgroup_limits_t limits = {INFINITY, UINT64_MAX};
    FILE *memberships = open_in(root, "proc/self/cgroup");
    char *line = NULL;
    for (size_t capacity = 0; memberships && getline(&line, &capacity, memberships) > 0;) {
        char *rest = line; /* ID:CONTROLLERS:CGROUP */
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (!*controllers || has_first_of(controllers, "cpu") || has_first_of(controllers, "memory")))
            apply_hierarchy(root, controllers, strsep(&rest, "\n"), &limits);
    }
    free(line);
    if (memberships)
        fclose(memberships);
    return limits;
}

/* A quota is rounded down: threads that wait for each other lose more to throttling than a part of a core gives. */
int resources_cores(void) {
    cpu_set_t allowed;
    long cores =
        sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin((double)cores, resources_read_cgroup("").cores));
}

/* The machine's memory, or the cgroup's limit. */
static uint64_t resources_memory_bytes(void) {
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limit = resources_read_cgroup("").memory_bytes;
    return MIN(machine, limit);
}

uint64_t resources_tensor_bytes(void) {
    return resources_memory_bytes() / 10 * 9;
}
