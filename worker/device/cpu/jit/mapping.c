/* Executable memory. It is never writable at the same time. */
#include <errno.h>
#include <sys/mman.h>

#include "worker/device/cpu/jit/jit.h"

static void unmap(blob_t *blob) {
    munmap(blob->data, blob->size);
}

shoal_status_t cpu_jit_map(const text_t *code, blob_t **out_mapped) {
    void *memory = mmap(NULL, code->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return status_errno(errno, "cannot map %s for generated code", label_bytes(code->size).text);
    memcpy(memory, code->data, code->size);
    if (mprotect(memory, code->size, PROT_READ | PROT_EXEC) != 0) {
        shoal_status_t status = status_errno(errno, "cannot make generated code executable");
        munmap(memory, code->size);
        return status_hint(status, "set SHOAL_CPU_NATIVE=0 to run without it");
    }
    *out_mapped = blob_wrap(memory, code->size, unmap, NULL);
    return NULL;
}
