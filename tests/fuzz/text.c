#include "common/stablehlo/read/read.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ir_module_t *module;
    if (fuzz_accepted(ir_read_text("input", (const char *)data, size, 1, &module)))
        fuzz_use_module(module);
    return 0;
}
