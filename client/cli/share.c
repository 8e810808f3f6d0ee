#include "client/cli/share.h"

#include <string.h>

#include "common/base/memory.h"
#include "common/base/resources.h"

int share_threads(const shoal_local_options_t *options) {
    return options->threads ? options->threads : MAX(1, resources_cores() / options->workers);
}

/* Any other plugin may have memory of its own, whose budget a share of the host's would lower. */
static bool computes_in_host_memory(const char *device) {
    return !device || strcmp(device, "cpu") == 0 || strcmp(device, "reference") == 0 || strcmp(device, "xla") == 0;
}

uint64_t share_memory_bytes(const shoal_local_options_t *options) {
    if (options->memory_bytes || !computes_in_host_memory(options->device))
        return options->memory_bytes;
    return resources_tensor_bytes() / (uint64_t)options->workers;
}
