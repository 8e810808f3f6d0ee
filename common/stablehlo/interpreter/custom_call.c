/* The custom calls that a device runs, one row each. docs/reference/ops.md has their conventions. */
#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/ir/op_attrs.h"
#include "common/tensor/element.h"

/* A signature lists operands, then "->" and results. Each has a letter for its element type (T: the first operand's,
 * R: its real counterpart, I: i32), the first operand's batch dimensions, and a letter for each further dimension:
 * m and n are the first operand's last two, k is the lesser, and r is any size up to k. */
typedef struct {
    const char *target;
    kernel_function_t *function;
    const char *signatures[3];
} custom_call_t;

static const custom_call_t calls[] = {
    {"Qr", kernel_qr, {"T[mn] -> T[mn] T[k]"}},
    {"ProductOfElementaryHouseholderReflectors", kernel_householder_product, {"T[mn] T[r] -> T[mn]"}},
    {"LuDecomposition", kernel_lu, {"T[mn] -> T[mn] I[k] I[m]"}},
    {"Eigh", kernel_eigh, {"T[nn] -> T[nn] R[n]"}},
    {"shoal.svd", kernel_svd, {"T[mn] -> R[k]", "T[mn] -> R[k] T[mk] T[kn]", "T[mn] -> R[k] T[mm] T[nn]"}},
};

static const char *target_of(const ir_op_t *op) {
    return ir_call_target(op);
}

static const custom_call_t *find(const ir_op_t *op) {
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(calls[i].target, target_of(op)) == 0)
            return &calls[i];
    return NULL;
}

/* `pattern` is one item of a signature. */
static bool type_matches(const ir_type_t *type, const char *pattern, const ir_type_t *matrix) {
    shoal_dtype_t real = dtype_is_complex(matrix->dtype) ? dtype_info(matrix->dtype)->component : matrix->dtype;
    shoal_dtype_t dtype = pattern[0] == 'T' ? matrix->dtype : pattern[0] == 'R' ? real : SHOAL_I32;
    const char *letters = pattern + 2;
    int batch_rank = matrix->rank - 2;
    if (!dtype_is_float(real) || type->dtype != dtype || type->rank != batch_rank + (int)strcspn(letters, "]"))
        return false;
    int64_t m = matrix->dims[batch_rank], n = matrix->dims[batch_rank + 1];
    for (int d = 0; d < type->rank; d++) {
        int letter = d < batch_rank ? 'b' : letters[d - batch_rank];
        int64_t size = letter == 'b' ? matrix->dims[d] : letter == 'm' ? m : letter == 'n' ? n : MIN(m, n);
        if (letter == 'r' ? type->dims[d] > size : type->dims[d] != size)
            return false;
    }
    return true;
}

static bool values_match(ir_value_t *const *values, size_t count, const char *patterns, const ir_type_t *matrix) {
    for (size_t i = 0; i < count; i++) {
        if (!*patterns || *patterns == '-' || !type_matches(values[i]->type, patterns, matrix))
            return false;
        patterns = strchr(patterns, ']') + 1;
        patterns += *patterns == ' ';
    }
    return !*patterns || *patterns == '-';
}

static bool signature_matches(const ir_op_t *op, const char *signature) {
    if (op->operand_count == 0 || op->operands[0]->type->rank < 2)
        return false;
    const ir_type_t *matrix = op->operands[0]->type;
    return values_match(op->operands, op->operand_count, signature, matrix) &&
           values_match(op->results, op->result_count, strchr(signature, '>') + 2, matrix);
}

/* Takes a bool that must be true, then the integers that "{0}", "{1}".. stand for in its error_message. */
static bool is_assertion(const ir_op_t *op) {
    bool suits = strcmp(target_of(op), "shape_assertion") == 0 && op->operand_count > 0 && op->result_count == 0;
    for (size_t i = 0; suits && i < op->operand_count; i++) {
        const ir_type_t *type = op->operands[i]->type;
        suits = type->rank == 0 && (i == 0 ? type->dtype == SHOAL_BOOL : dtype_is_integer(type->dtype));
    }
    return suits;
}

static shoal_status_t run_assertion(const kernel_t *kernel) {
    if (*in_data(kernel, 0))
        return NULL;
    text_t message = {0};
    for (const char *at = ir_dict_text(kernel->op->attrs, "error_message", "an assertion failed"); *at; at++) {
        size_t operand =
            at[0] == '{' && at[1] >= '0' && at[1] <= '9' && at[2] == '}' ? (size_t)(at[1] - '0' + 1) : SIZE_MAX;
        if (operand >= kernel->op->operand_count) {
            text_append(&message, at, 1);
            continue;
        }
        text_printf(&message, "%lld",
                    (long long)element_get_int(in_type(kernel, operand)->dtype, in_data(kernel, operand), 0));
        at += 2;
    }
    shoal_status_t status = kernel_error(kernel, "%s", text_string(&message));
    text_free(&message);
    return status;
}

shoal_status_t custom_call_check(const ir_module_t *module, const ir_op_t *op) {
    if (is_assertion(op))
        return NULL;
    const custom_call_t *call = find(op);
    if (!call)
        return status_hint(
            ir_op_error(module, op, SHOAL_UNIMPLEMENTED, "unknown custom call \"%s\"",
                        label_printable(target_of(op)).text),
            "a program cannot load code; if it was exported for another platform, lower it for this one");
    for (size_t i = 0; i < COUNT_OF(call->signatures) && call->signatures[i]; i++)
        if (signature_matches(op, call->signatures[i]))
            return NULL;
    shoal_status_t status =
        ir_op_error(module, op, SHOAL_INVALID_ARGUMENT, "the types do not suit custom call \"%s\"", call->target);
    for (size_t i = 0; i < COUNT_OF(call->signatures) && call->signatures[i]; i++)
        status = status_hint(status, "it takes %s, after any batch dimensions", call->signatures[i]);
    return status;
}

shoal_status_t kernel_custom_call(kernel_t *kernel) {
    TRY(custom_call_check(kernel->context->module, kernel->op));
    return is_assertion(kernel->op) ? run_assertion(kernel) : find(kernel->op)->function(kernel);
}
