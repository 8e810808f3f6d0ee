#include "common/formats/data/safetensors.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena_t arena = {0};
    tensor_view_t *views;
    size_t count;
    if (safetensors_has_magic(data, size) && fuzz_accepted(safetensors_parse(data, size, &arena, &views, &count)))
        for (size_t i = 0; i < count; i++)
            fuzz_use_view(&views[i]);
    arena_clear(&arena);
    return 0;
}
