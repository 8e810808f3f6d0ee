/* Bad programs, and programs past the limits. */
#include <sys/mman.h>

#include "common/base/bounds.h"
#include "tests/unit/stablehlo/support.h"

static void refuse(const char *text, shoal_code_t code, const char *words) {
    must_refuse(text, strlen(text), code, words);
}

Test(refuse, an_error_has_a_place_a_caret_and_a_remedy) {
    must_refuse_body("  %0 = stablehlo.ad %x, %x : tensor<2xf32>", SHOAL_UNIMPLEMENTED,
                     "p.mlir:2:8: unknown op \"stablehlo.ad\"\n"
                     "    %0 = stablehlo.ad %x, %x : tensor<2xf32>\n"
                     "         ^\n"
                     "  did you mean \"stablehlo.add\"?");
}

Test(refuse, a_long_line_is_shown_around_the_caret) {
    text_t body = {0}, shown = {0};
    text_printf(&body, "%5000s%%0 = stablehlo.abs %%y : tensor<2xf32>%5000s", "", "");
    text_printf(&shown, "\n  ...%61s%%0 = stablehlo.abs %%y : tensor<2xf32>%42s...\n  %83s^", "", "", "");
    must_refuse_body(body.data, SHOAL_INVALID_ARGUMENT, shown.data);
    text_free(&body);
    text_free(&shown);
}

Test(refuse, each_mistake_is_named) {
    static const char *const cases[][2] = {
        {"%0 = stablehlo.abs %y : tensor<2xf32>", "2:20: %y is not defined"},
        {"%x = stablehlo.abs %x : tensor<2xf32>", "2:1: %x is defined twice"},
        {"%0 = stablehlo.abs %x#1 : tensor<2xf32>", "2:20: %x has 1 values"},
        {"%0 = stablehlo.abs %x : tensor<3xf32>", "2:25: operand 0 is tensor<2xf32>, but is used as tensor<3xf32>"},
        {"%0 = stablehlo.add %x, %x : (tensor<2xf32>) -> tensor<2xf32>", "2:29: 1 types are given for 2 operands"},
        {"%0:2 = stablehlo.abs %x : tensor<2xf32>", "has 1 results, but 2 are named"},
        {"%0 = stablehlo.abs %x : tensor<2xf33>", "2:34: expected a type of StableHLO, found 'f33'"},
        {"%0 = stablehlo.abs %x : f32", "expected a tensor, tuple or token type"},
        {"%0 = stablehlo.iota dims = 0 : tensor<2xf32>", "2:21: stablehlo.iota has no clause 'dims'"},
        {"%0 = stablehlo.iota dim = 0 {iota_dimension = 0} : tensor<2xf32>", "\"iota_dimension\" is given twice"},
        {"%0 = stablehlo.constant dense<[1, 2]> : tensor<3xi8>", "2:36: dimension 0 of tensor<3xi8> needs 3 items"},
        {"%0 = stablehlo.constant dense<[1, 2]> : tensor<1xi8>", "2:33: expected ']'"},
        {"%0 = stablehlo.constant dense<[1]> : tensor<99999999999xi8>", "needs 99999999999 items, but this list has 1"},
        {"%0 = stablehlo.constant dense<256> : tensor<i8>", "2:31: 256 does not fit in i8"},
        {"%0 = stablehlo.constant dense<-1> : tensor<ui8>", "-1 does not fit in ui8"},
        {"%0 = stablehlo.constant dense<1.5> : tensor<i8>", "expected an integer"},
        {"%0 = stablehlo.constant dense<\"0x0102\"> : tensor<3xi8>", "takes 3 bytes, but the constant has 2"},
        {"%0 = stablehlo.constant dense<\"0x0g\"> : tensor<i8>", "pairs of hexadecimal digits"},
        {"%0 = stablehlo.constant dense<1> : tensor<?xi8>", "must be a tensor with a static shape"},
        {"%0 = stablehlo.constant dense_resource<__elided__> : tensor<9xf32>", "its value was elided"},
        {"%0 = stablehlo.abs %x {a = \"b} : tensor<2xf32>", "2:28: this string is not closed"},
        {"%0 = stablehlo.abs %x {a = #b} : tensor<2xf32>", "2:28: #b is not defined"},
        {"\"stablehlo.case\"(%i) ({}) : (tensor<i32>) -> ()", "a region must end with a return"},
        {"\"stablehlo.case\"(%i) ({%0 = stablehlo.abs %x : tensor<2xf32> stablehlo.return}) : (tensor<i32>) -> ()\n"
         "stablehlo.abs %0 : tensor<2xf32>",
         "3:15: %0 is not defined"},
        {"stablehlo.abs %x {a = #stablehlo.dot<b = #c.d>, a} : tensor<2xf32>", "\"a\" is given twice"},
        {"return", "3:1: stablehlo.return comes after its region's return"},
        {"stablehlo.abs %x {a = #stablehlo.conv<[b, 1, f]x[0, i, o]->[b, 0, f]>} : tensor<2xf32>", "count from 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        must_refuse_body(cases[i][0], SHOAL_INVALID_ARGUMENT, cases[i][1]);
    refuse("func.func @f() { return }\nfunc.func @f() { return }", SHOAL_INVALID_ARGUMENT,
           "2:1: function @f is defined twice");
    refuse("module {\nfunc.func @f() {\n\n", SHOAL_INVALID_ARGUMENT,
           "2:17: expected an op or '}', but the program ends");
    refuse("#a = [\"b\"] #c = #stablehlo.dot<d = #a>", SHOAL_INVALID_ARGUMENT,
           "d of #stablehlo.dot can list only integers");
    refuse("module attributes {sym_name, sym_name = \"a\"} {}", SHOAL_INVALID_ARGUMENT, "\"sym_name\" is given twice");
    refuse("HloModule jit_f", SHOAL_INVALID_ARGUMENT, "p.mlir is HLO text, not a StableHLO program");
    must_refuse("module {}\0x", 11, SHOAL_INVALID_ARGUMENT,
                "1:10: expected 'module' or 'func.func', found the byte 0x00");
    must_refuse_body("mhlo.abs %x : tensor<2xf32>", SHOAL_UNIMPLEMENTED, "export the program as StableHLO");
    must_refuse_body("stablehlo.abs %x : tensor<*xf32>", SHOAL_UNIMPLEMENTED, "must have a rank");
}

static void refuse_repeated(const char *before, const char *opening, const char *middle, const char *closing,
                            const char *after) {
    enum { DEPTH = 100000 };
    text_t text = {0};
    text_puts(&text, before);
    for (int i = 0; i < 2 * DEPTH + 1; i++)
        text_puts(&text, i < DEPTH ? opening : i == DEPTH ? middle : closing);
    text_puts(&text, after);
    must_refuse(text.data, text.size, SHOAL_RESOURCE_EXHAUSTED, "nesting is past the limit of 128");
    text_free(&text);
}

Test(refuse, deep_nesting_of_every_kind) {
    refuse_repeated("#a = ", "[", "", "]", "");
    refuse_repeated("#a = ", "{a = ", "1", "}", "");
    refuse_repeated("!a = ", "tuple<", "", ">", "");
    refuse_repeated("", "module {", "", "}", "");
    refuse_repeated("func.func @f() {", "\"stablehlo.case\"() ({", "", "}) : () -> ()", "}");
    refuse_repeated("func.func @f() { stablehlo.convolution() ", "window = {", "", "}", "}");
    refuse_repeated("func.func @f() { return loc(", "\"a\"(", "unknown", ")", ") }");
    refuse_repeated("{-# ", "a: {", "", "}", " #-}");
}

/* Each alias is made of `uses` copies of the one before. */
static void refuse_aliases(char sigil, const char *open, const char *close, int uses, const char *words) {
    text_t text = {0};
    text_printf(&text, "%ca0 = %s%s\n", sigil, open, close);
    for (int i = 1; i < 200; i++) {
        text_printf(&text, "%ca%d = %s", sigil, i, open);
        for (int use = 0; use < uses; use++)
            text_printf(&text, "%s%ca%d", use ? ", " : "", sigil, i - 1);
        text_printf(&text, "%s\n", close);
    }
    must_refuse(text.data, text.size, SHOAL_RESOURCE_EXHAUSTED, words);
    text_free(&text);
}

Test(refuse, aliases_hide_neither_depth_nor_size) {
    refuse_aliases('#', "[", "]", 1, "nesting is past the limit");
    refuse_aliases('!', "tuple<", ">", 1, "nesting is past the limit");
    refuse_aliases('#', "[", "]", 2, "expand past the limit");
    refuse_aliases('!', "tuple<", ">", 2, "expand past the limit");
    must_refuse_body("stablehlo.reverse %x {dimensions = dense<0> : tensor<99999999999xi64>} : tensor<2xf32>",
                     SHOAL_RESOURCE_EXHAUSTED, "expand past the limit");
}

Test(refuse, sizes_past_the_limits) {
    must_refuse_body("stablehlo.iota dim = 0 : tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xi8>",
                     SHOAL_RESOURCE_EXHAUSTED, "the rank is past the limit of 16");
    must_refuse_body("stablehlo.iota dim = 0 : tensor<4294967296x4294967296xi8>", SHOAL_RESOURCE_EXHAUSTED,
                     "for a tensor");
    /* Pages that cannot be read show that the size alone decides. */
    void *pages = mmap(NULL, MAX_PROGRAM_BYTES + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cr_assert(pages != MAP_FAILED && mprotect(pages, 1, PROT_READ) == 0);
    must_refuse(pages, MAX_PROGRAM_BYTES + 1, SHOAL_RESOURCE_EXHAUSTED, "past the limit of 1");
    munmap(pages, MAX_PROGRAM_BYTES + 1);
}

Test(refuse, constants_past_the_limit_before_memory_is_taken) {
    /* A list of one c128 after another takes at least 6 bytes of text for 16 of data; a comment stands in for it. */
    enum { COUNT = MAX_CONSTANT_BYTES / 16 + 1 };
    const char *before = "func.func @f() { stablehlo.constant dense<[ //";
    text_t after = {0};
    text_printf(&after, "\n]> : tensor<%dxcomplex<f64>> return }", COUNT);
    size_t size = strlen(before) + COUNT + after.size;
    char *text = memset(mem_alloc(size, 1), ' ', size);
    memcpy(mempcpy(text, before, strlen(before)) + COUNT, after.data, after.size);
    must_refuse(text, size, SHOAL_RESOURCE_EXHAUSTED, "constants are past the limit of 2");
    free(text);
    text_free(&after);
}

Test(refuse, too_many_ops_before_any_is_read) {
    text_t text = {0};
    for (int i = 0; i <= MAX_PROGRAM_OPS; i++)
        text_append(&text, "%a=b\n", 5);
    must_refuse(text.data, text.size, SHOAL_RESOURCE_EXHAUSTED,
                "16000001:1: the program is past the limit of 16000000 ops");
    text_free(&text);
}
