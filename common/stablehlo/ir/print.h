/* Programs out, as text in the generic form, which ir_read and MLIR read back as the same module. */
#pragma once

#include "common/stablehlo/ir/ir.h"

typedef struct {
    bool locations;
} ir_print_options_t;

void ir_print(const ir_module_t *module, ir_print_options_t options, text_t *out_text);
void ir_print_type(const ir_type_t *type, text_t *out_text);
void ir_print_element_type(const ir_type_t *type, text_t *out_text);
/* A finite number, with all its digits. */
void ir_print_real(double value, text_t *out_text);
void ir_print_attr(const ir_attr_t *attr, text_t *out_text);
/* `{name = value, ..}`, sorted by name. */
void ir_print_dict(ir_dict_t dict, text_t *out_text);
/* In quotes, with escapes. */
void ir_print_string(const char *text, size_t length, text_t *out_text);
/* Bare if it is an identifier, else in quotes. */
void ir_print_name(const char *name, text_t *out_text);
