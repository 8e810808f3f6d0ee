#include "common/stablehlo/read/read.h"

static bool starts_with(const void *data, size_t size, const char *prefix) {
    return size >= strlen(prefix) && memcmp(data, prefix, strlen(prefix)) == 0;
}

shoal_status_t ir_read(const char *name, const void *data, size_t size, ir_module_t **out_module) {
    static const struct {
        const char *prefix, *what, *remedy;
    } others[] = {
        {"\x1f\x8b", "gzip-compressed", "decompress it first"},
        {"PK\x03\x04", "a zip archive", "extract the program first"},
        {"HloModule ", "HLO text", "export the program as StableHLO"},
        {"\x93NUMPY", "a NumPy array", "give the path of the program"},
    };
    if (starts_with(data, size, IR_BYTECODE_MAGIC))
        return ir_read_bytecode(name, data, size, out_module);
    *out_module = NULL;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (starts_with(data, size, others[i].prefix))
            return status_errorf(SHOAL_INVALID_ARGUMENT, "%s is %s, not a StableHLO program\n  %s", name,
                                 others[i].what, others[i].remedy);
    return ir_read_text(name, data, size, 1, out_module);
}
