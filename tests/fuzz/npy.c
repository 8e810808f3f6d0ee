#include "common/formats/data/npy.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tensor_view_t view;
    if (npy_has_magic(data, size) && fuzz_accepted(npy_parse(data, size, &view)))
        fuzz_use_view(&view);
    return 0;
}
