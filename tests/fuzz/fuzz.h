/* What the libFuzzer targets share. Each other .c file here is one target. */
#pragma once

#include "common/formats/data/view.h"
#include "common/stablehlo/ir/ir.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts unless `holds`. */
void fuzz_require(bool holds, const char *what);
/* Whether the input was accepted. Frees the status, which must say something. */
bool fuzz_accepted(shoal_status_t status);
/* Verifies the module, and requires that a copy and what its text reads as print the same. Destroys the module. */
void fuzz_use_module(ir_module_t *module);
/* Reads the first and the last elements. */
void fuzz_use_view(const tensor_view_t *view);
