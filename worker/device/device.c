#include "worker/device/device.h"

#include "worker/device/cpu/cpu.h"
#include "worker/device/pjrt/pjrt.h"
#include "worker/device/reference/reference.h"

typedef struct {
    const char *name; /* one that begins with '*' matches any kind that ends with the rest */
    shoal_status_t (*open)(const device_config_t *config, device_list_t *out_devices);
} device_kind_t;

/* The first is the default. */
static const device_kind_t kinds[] = {
    {"cpu", cpu_device_open}, {"reference", reference_open}, {"xla", pjrt_open},
    {"cuda", pjrt_open},      {"*.so", pjrt_open},
};

static bool matches(const char *name, const char *kind) {
    if (name[0] != '*')
        return strcmp(name, kind) == 0;
    size_t suffix = strlen(name + 1), length = strlen(kind);
    return length >= suffix && strcmp(name + 1, kind + length - suffix) == 0;
}

shoal_status_t device_open(const device_config_t *config, device_list_t *out_devices) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!config->kind || matches(kinds[i].name, config->kind))
            return kinds[i].open(config, out_devices);
    if (strchr(config->kind, '/'))
        return pjrt_open(config, out_devices);
    text_t names = {0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        text_printf(&names, "%s%s", i ? ", " : "", kinds[i].name);
    shoal_status_t status =
        status_errorf(SHOAL_INVALID_ARGUMENT, "unknown device \"%s\"", label_printable(config->kind).text);
    status = status_hint(status, "the devices are: %s", text_string(&names));
    text_free(&names);
    return status;
}

void device_destroy(device_t **self) {
    if (*self)
        (*self)->vtable->destroy(*self);
    *self = NULL;
}

shoal_status_t device_host_upload(device_t *self, const shoal_shape_t *shape, blob_t *host, blob_t **out_buffer) {
    (void)shape;
    return device_host_download(self, host, out_buffer);
}

shoal_status_t device_host_download(device_t *self, blob_t *buffer, blob_t **out_host) {
    (void)self;
    *out_host = blob_retain(buffer);
    return NULL;
}
