/* Inputs that the fuzzers found, each cut down to its cause. */
#include "common/formats/data/view.h"
#include "tests/unit/stablehlo/support.h"

Test(findings, an_empty_complex_array_reads_as_any_type) {
    tensor_view_t view = {.shape = {.dtype = SHOAL_C64, .rank = 2, .dims = {2, 0}}, .data = ""};
    float nothing;
    cr_expect_null(tensor_view_check(&view, SHOAL_F32));
    cr_expect_null(tensor_view_read(&view, 0, 0, SHOAL_F32, &nothing));
}
