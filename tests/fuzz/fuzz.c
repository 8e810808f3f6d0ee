#include "tests/fuzz/fuzz.h"

#include <stdio.h>

#include "common/stablehlo/ir/print.h"
#include "common/stablehlo/read/read.h"
#include "common/stablehlo/verify/verify.h"

void fuzz_require(bool holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "does not hold: %s\n", what);
    abort();
}

bool fuzz_accepted(shoal_status_t status) {
    bool accepted = !status;
    fuzz_require(accepted || *shoal_status_message(status), "an error has a message");
    shoal_status_free(status);
    return accepted;
}

static void require_text(ir_module_t *module, const text_t *expected, const char *what) {
    text_t text = {0};
    ir_print(module, (ir_print_options_t){0}, &text);
    fuzz_require(strcmp(text.data, expected->data) == 0, what);
    text_free(&text);
    ir_module_destroy(&module);
}

void fuzz_use_module(ir_module_t *module) {
    text_t plain = {0}, located = {0};
    ir_print(module, (ir_print_options_t){0}, &plain);
    ir_print(module, (ir_print_options_t){.locations = true}, &located);
    ir_module_t *copy = ir_module_clone(module);
    (void)fuzz_accepted(ir_verify(module));
    ir_module_destroy(&module);
    require_text(copy, &plain, "a copy prints the same");

    shoal_status_t status = ir_read("printed", located.data, located.size, &copy);
    /* The generic form may nest deeper than the input did. */
    fuzz_require(!status || shoal_status_code(status) == SHOAL_RESOURCE_EXHAUSTED, shoal_status_message(status));
    if (fuzz_accepted(status))
        require_text(copy, &plain, "printed text reads back the same");
    text_free(&plain);
    text_free(&located);
}

void fuzz_use_view(const tensor_view_t *view) {
    enum { MOST_ELEMENTS = 64, WIDEST_ELEMENT = 16 };
    const shoal_dtype_t dtypes[] = {view->shape.dtype, SHOAL_F32, SHOAL_I32, SHOAL_BOOL};
    _Alignas(WIDEST_ELEMENT) char elements[MOST_ELEMENTS * WIDEST_ELEMENT];
    int64_t total = shape_elements(&view->shape), count = MIN(total, MOST_ELEMENTS);
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        bool fits = fuzz_accepted(tensor_view_check(view, dtypes[i]));
        bool first = fuzz_accepted(tensor_view_read(view, 0, count, dtypes[i], elements));
        bool last = fuzz_accepted(tensor_view_read(view, total - count, count, dtypes[i], elements));
        fuzz_require(!fits || (first && last), "what passed the check can be read");
    }
}
