/* Programs in, from text or portable bytecode, told apart by content. The result is well-formed but not verified. */
#pragma once

#include "common/stablehlo/ir/ir.h"

/* `name` stands for the program in errors; "" is for one that no user has seen, whose ops are known by their
 * source locations alone. `data` needs no NUL, and is not kept. */
SHOAL_MUST_USE shoal_status_t ir_read(const char *name, const void *data, size_t size, ir_module_t **out_module);
/* Text that begins at line `first_line` of its file. */
SHOAL_MUST_USE shoal_status_t ir_read_text(const char *name, const char *text, size_t size, uint32_t first_line,
                                           ir_module_t **out_module);

/* The newest version whose portable bytecode is read. */
#define IR_STABLEHLO_VERSION "1.20.0"
#define IR_BYTECODE_MAGIC "ML\xefR"
/* `data` begins with IR_BYTECODE_MAGIC. */
SHOAL_MUST_USE shoal_status_t ir_read_bytecode(const char *name, const void *data, size_t size,
                                               ir_module_t **out_module);
