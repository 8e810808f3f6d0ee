#include "worker/device/cpu/profile.h"

#include "worker/device/cpu/kernels/loop.h"

size_t cpu_thunk_bytes(const cpu_thunk_t *thunk) {
    size_t bytes = 0;
    for (size_t i = 0; i < thunk->inputs.count; i++)
        bytes += cpu_node_bytes(thunk->inputs.items[i]);
    for (size_t i = 0; i < thunk->output_count; i++)
        bytes += cpu_node_bytes(thunk->outputs[i].node);
    return bytes;
}

void cpu_profile_describe(const cpu_program_t *program, text_t *out_text) {
    uint64_t total_ns = 0, best_ns = 0, gemm_ns = 0;
    double flops = 0;
    for (size_t i = 0; i < program->thunk_count; i++)
        total_ns += program->thunks[i]->total_ns;
    if (total_ns == 0)
        return;
    text_puts(out_text, " step  share    mean us    best us   GFLOP/s     GB/s  kernel\n");
    for (size_t i = 0; i < program->thunk_count; i++) {
        const cpu_thunk_t *thunk = program->thunks[i];
        double best = (double)MAX(thunk->best_ns, 1);
        text_printf(out_text, "%5zu %5.1f%% %10.1f %10.1f %9.1f %8.1f  %s", i,
                    100.0 * (double)thunk->total_ns / (double)total_ns,
                    (double)thunk->total_ns / (double)MAX(thunk->run_count, 1) / 1e3, best / 1e3,
                    (double)thunk->flops / best, (double)cpu_thunk_bytes(thunk) / best, thunk->name);
        const cpu_loop_t *loop = thunk->run == cpu_loop_run ? (const cpu_loop_t *)thunk : NULL;
        if (loop)
            text_printf(out_text, " %lldx%lld, %d instructions", (long long)(loop->count / loop->width),
                        (long long)loop->width, loop->instruction_count);
        text_printf(out_text, ", %zu in, %zu out, %s\n", thunk->inputs.count, thunk->output_count,
                    label_bytes(cpu_thunk_bytes(thunk)).text);
        best_ns += thunk->best_ns;
        gemm_ns += thunk->flops ? thunk->best_ns : 0;
        flops += (double)thunk->flops;
    }
    text_printf(out_text, "total of the best times: %.3f ms, %.3f ms of it in gemm; %.1f GFLOP/s; arena %s\n",
                (double)best_ns / 1e6, (double)gemm_ns / 1e6, flops / (double)MAX(best_ns, 1),
                label_bytes(program->arena_bytes).text);
}
