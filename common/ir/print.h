/* Programs out, as text in the generic form, which ir_read and MLIR read back as the same module. */
#pragma once

#include "common/ir/ir.h"

typedef struct {
    bool locations;
} ir_print_options_t;

void ir_print(const ir_module_t *module, ir_print_options_t options, text_t *out_text);
void ir_print_type(const ir_type_t *type, text_t *out_text);
/* A finite number, with all its digits. */
void ir_print_real(double value, text_t *out_text);
