/* Control flow, and ops that only pass values on. */
#include "common/stablehlo/interpreter/kernel.h"
#include "common/tensor/element.h"

shoal_status_t kernel_forward(kernel_t *kernel) {
    for (size_t i = 0; i < kernel->op->result_count; i++) {
        kernel->results[i] = kernel->operands[i];
        kernel->operands[i] = NULL;
    }
    return NULL;
}

/* An index out of range takes the last branch. */
shoal_status_t kernel_branch(kernel_t *kernel) {
    uint64_t selector = (uint64_t)element_get_int(in_type(kernel, 0)->dtype, in_data(kernel, 0), 0);
    size_t branch = kernel->op->kind == OP_IF ? !selector : MIN(selector, kernel->op->region_count - 1);
    return eval_program_call(kernel->programs[branch], kernel->context, NULL, kernel->results);
}

/* The state lives in `results`, and passes through `operands` on its way into a region. */
static shoal_status_t call_with_state(kernel_t *kernel, size_t region, blob_t **out_results) {
    size_t count = kernel->op->result_count;
    shoal_status_t status = eval_program_call(kernel->programs[region], kernel->context, kernel->operands, out_results);
    for (size_t i = 0; i < count; i++)
        kernel->operands[i] = NULL;
    return status;
}

shoal_status_t kernel_while(kernel_t *kernel) {
    size_t count = kernel->op->result_count;
    TRY(kernel_forward(kernel));
    for (;;) {
        blob_t *condition;
        TRY(kernel_poll(kernel->context));
        for (size_t i = 0; i < count; i++)
            kernel->operands[i] = blob_retain(kernel->results[i]);
        TRY(call_with_state(kernel, 0, &condition));
        bool again = *(const uint8_t *)condition->data;
        blob_release(condition);
        if (!again)
            return NULL;
        for (size_t i = 0; i < count; i++) {
            kernel->operands[i] = kernel->results[i];
            kernel->results[i] = NULL;
        }
        TRY(call_with_state(kernel, 1, kernel->results));
    }
}
