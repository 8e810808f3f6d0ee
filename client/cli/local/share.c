#include "client/cli/local/share.h"

#include <string.h>

#include "common/base/memory.h"
#include "common/base/resources.h"

static bool is_plugin(const char *device) {
    return device && strcmp(device, "cpu") != 0 && strcmp(device, "reference") != 0;
}

/* XLA splits a long dot among its threads, so its bits depend on their count, which must then not follow the workers'.
 */
int share_threads(const shoal_local_options_t *options) {
    if (options->threads)
        return options->threads;
    return is_plugin(options->device) ? resources_cores() : MAX(1, resources_cores() / options->workers);
}

/* Any other plugin may have memory of its own, whose budget a share of the host's would lower. */
static bool computes_in_host_memory(const char *device) {
    return !is_plugin(device) || strcmp(device, "xla") == 0;
}

uint64_t share_memory_bytes(const shoal_local_options_t *options) {
    if (options->memory_bytes || !computes_in_host_memory(options->device))
        return options->memory_bytes;
    return resources_tensor_bytes() / (uint64_t)options->workers;
}
