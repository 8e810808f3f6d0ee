#include "client/cli/chaos/rival.h"

#include <inttypes.h>
#include <string.h>

#include "common/base/arena.h"
#include "common/base/file.h"
#include "common/base/memory.h"

static shoal_status_t write_text(arena_t *arena, const char *folder, const char *name, const char *text) {
    return file_write(arena_printf(arena, "%s/%s", folder, name), text, strlen(text), 0666);
}

shoal_status_t rival_write_job(const char *folder, const char *name, int replicas, uint64_t bytes) {
    TRY(file_make_folders(folder, 0777));
    arena_t arena = {0};
    const char *program =
        arena_printf(&arena,
                     "!state = tensor<%" PRIu64 "xui32>\n"
                     "func.func @main(%%state: !state) -> !state {\n"
                     "  %%replica = stablehlo.replica_id : tensor<ui32>\n"
                     "  %%amount = stablehlo.broadcast_in_dim %%replica, dims = [] : (tensor<ui32>) -> !state\n"
                     "  %%next = stablehlo.add %%state, %%amount : !state\n"
                     "  return %%next : !state\n"
                     "}\n",
                     MAX(bytes / sizeof(uint32_t), 1));
    const char *job = arena_printf(&arena,
                                   "name: %s\nprogram: step.mlir\nreplicas: %d\nsteps: 1000000000\n"
                                   "checkpoint: {every: never}\n"
                                   "args: [{name: state, kind: distributed, value: 0}]\n"
                                   "results: [{updates: state}]\n",
                                   name, replicas);
    shoal_status_t status =
        status_join(write_text(&arena, folder, "step.mlir", program), write_text(&arena, folder, "job.yaml", job));
    arena_clear(&arena);
    return status;
}
