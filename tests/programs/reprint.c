/* `reprint MODE FILE...` reads each program, and writes FILE.out or FILE.error. FILE.out holds the program's text for
 * --print, the same with locations for --locations, its core form for --normalize, and "valid" for --verify. */
#include <stdio.h>

#include "common/base/bounds.h"
#include "common/base/file.h"
#include "common/stablehlo/ir/print.h"
#include "common/stablehlo/lower/normalize.h"
#include "common/stablehlo/read/read.h"
#include "common/stablehlo/verify/verify.h"

static shoal_status_t reprint(const char *mode, const char *path, text_t *out_text) {
    blob_t *content;
    ir_module_t *module;
    TRY(file_read(path, MAX_PROGRAM_BYTES, &content));
    shoal_status_t status = ir_read(path, content->data, content->size, &module);
    blob_release(content);
    TRY(status);
    if (strcmp(mode, "--normalize") == 0)
        status = ir_normalize(module, &(ir_normalize_options_t){0});
    if (strcmp(mode, "--verify") == 0) {
        status = ir_verify(module);
        text_puts(out_text, "valid");
    } else if (!status) {
        ir_print(module, (ir_print_options_t){.locations = strcmp(mode, "--locations") == 0}, out_text);
    }
    ir_module_destroy(&module);
    return status;
}

int main(int argc, char **argv) {
    for (int i = 2; i < argc; i++) {
        text_t text = {0}, path = {0};
        shoal_status_t status = reprint(argv[1], argv[i], &text);
        text_printf(&path, "%s.%s", argv[i], status ? "error" : "out");
        FILE *file = fopen(path.data, "w");
        if (!file || fputs(status ? shoal_status_message(status) : text.data, file) < 0 || fclose(file) != 0)
            return 1;
        shoal_status_free(status);
        text_free(&text);
        text_free(&path);
    }
    return 0;
}
