/* The options of a PJRT device. */
#include <criterion/criterion.h>

#include "common/base/clock.h"
#include "worker/device/pjrt/state.h"

Test(plugin_options, a_piece_that_may_run_may_also_outlast_a_recovery) {
    const char *const *choices[] = {NULL, (const char *const[]){"call_timeout=2h", NULL}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        plugin_options_t options;
        cr_assert_null(plugin_read_options(&(plugin_t){0}, choices[i], &options));
        cr_assert_eq(options.call_timeout_ns, (i ? 7200 : 600) * NS_PER_S);
        cr_assert_geq(options.cancel_timeout_ns, options.call_timeout_ns);
    }
}
