#include "common/stablehlo/read/read.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    ir_module_t *module;
    if (size > 0 && fuzz_accepted(ir_read_bytecode("input", data, size, &module)))
        fuzz_use_module(module);
    return 0;
}
