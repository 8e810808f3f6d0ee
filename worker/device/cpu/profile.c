#include "worker/device/cpu/profile.h"

#include "worker/device/cpu/kernels/loop.h"

size_t cpu_step_bytes(const cpu_step_t *step) {
    size_t bytes = 0;
    for (size_t i = 0; i < step->inputs.count; i++)
        bytes += cpu_node_bytes(step->inputs.items[i]);
    for (size_t i = 0; i < step->output_count; i++)
        bytes += cpu_node_bytes(step->outputs[i].node);
    return bytes;
}

void cpu_profile_describe(const cpu_program_t *program, text_t *out_text) {
    uint64_t total_ns = 0, best_ns = 0, gemm_ns = 0;
    double flops = 0;
    for (size_t i = 0; i < program->step_count; i++)
        total_ns += program->steps[i]->total_ns;
    if (total_ns == 0)
        return;
    text_puts(out_text, " step  share    mean us    best us   GFLOP/s     GB/s  kernel\n");
    for (size_t i = 0; i < program->step_count; i++) {
        const cpu_step_t *step = program->steps[i];
        double best = (double)MAX(step->best_ns, 1);
        text_printf(out_text, "%5zu %5.1f%% %10.1f %10.1f %9.1f %8.1f  %s", i,
                    100.0 * (double)step->total_ns / (double)total_ns,
                    (double)step->total_ns / (double)MAX(step->run_count, 1) / 1e3, best / 1e3,
                    (double)step->flops / best, (double)cpu_step_bytes(step) / best, step->name);
        const cpu_loop_t *loop = step->run == cpu_loop_run ? (const cpu_loop_t *)step : NULL;
        if (loop)
            text_printf(out_text, " %lldx%lld, %d instructions", (long long)(loop->count / loop->width),
                        (long long)loop->width, loop->instruction_count);
        text_printf(out_text, ", %zu in, %zu out, %s\n", step->inputs.count, step->output_count,
                    label_bytes(cpu_step_bytes(step)).text);
        best_ns += step->best_ns;
        gemm_ns += step->flops ? step->best_ns : 0;
        flops += (double)step->flops;
    }
    text_printf(out_text, "total of the best times: %.3f ms, %.3f ms of it in gemm; %.1f GFLOP/s; arena %s\n",
                (double)best_ns / 1e6, (double)gemm_ns / 1e6, flops / (double)MAX(best_ns, 1),
                label_bytes(program->arena_bytes).text);
}
