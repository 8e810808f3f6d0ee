/* What the tests of common/stablehlo share. */
#pragma once

#include <criterion/criterion.h>

#include "common/stablehlo/ir/print.h"
#include "common/stablehlo/read/read.h"

ir_module_t *must_read(const char *text);
/* The program's one function holds `body`, and takes %x: tensor<2xf32> and %i: tensor<i32>. The body is line 2. */
ir_module_t *must_read_body(const char *body);
ir_op_t *first_op(const ir_module_t *module);
void must_refuse(const char *text, size_t size, shoal_code_t code, const char *words);
void must_refuse_body(const char *body, shoal_code_t code, const char *words);
/* Op by op and attribute by attribute, without the printer. */
void must_be_equal(const ir_module_t *a, const ir_module_t *b, const char *what);
/* Prints the module, reads that back, and compares. Destroys the module. */
void must_survive_printing(ir_module_t *module, const char *what);
