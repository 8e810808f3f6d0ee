#include "worker/tools/check/compare.h"

#include <inttypes.h>
#include <math.h>

#include "common/stablehlo/ir/op_attrs.h"
#include "common/tensor/element.h"

static bool custom_call_rule(const char *target, check_rule_t *out_rule) {
    static const struct {
        const char *target;
        check_rule_t rule;
    } calls[] = {
        {"check.eq", {.kind = CHECK_WITHIN_TOLERANCE, .tolerance = 1e-4}},
        {"check.expect_eq", {.kind = CHECK_EQUAL}},
        {"check.expect_almost_eq", {.kind = CHECK_WITHIN_TOLERANCE, .tolerance = 1e-3}},
        {"check.expect_close", {.kind = CHECK_WITHIN_ULPS, .max_ulps = 3}},
    };
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        if (strcmp(target, calls[i].target) == 0) {
            *out_rule = calls[i].rule;
            return true;
        }
    }
    return false;
}

bool check_rule_of(const ir_op_t *op, check_rule_t *out_rule) {
    switch (op->kind) {
    case OP_CUSTOM_CALL: return custom_call_rule(ir_call_target(op), out_rule);
    case OP_CHECK_EXPECT_EQ:
    case OP_CHECK_EXPECT_EQ_CONST: *out_rule = (check_rule_t){.kind = CHECK_EQUAL}; return true;
    case OP_CHECK_EXPECT_ALMOST_EQ:
    case OP_CHECK_EXPECT_ALMOST_EQ_CONST:
        *out_rule = (check_rule_t){CHECK_WITHIN_TOLERANCE, .tolerance = ir_dict_float(op->attrs, "tolerance", 1e-4)};
        return true;
    case OP_CHECK_EXPECT_CLOSE:
        *out_rule = (check_rule_t){CHECK_WITHIN_ULPS, .min_ulps = ir_dict_int(op->attrs, "min_ulp_difference", 0),
                                   .max_ulps = ir_dict_int(op->attrs, "max_ulp_difference", 1)};
        return true;
    default: return false;
    }
}

/* How many floats lie from zero up to the value's magnitude. */
static uint64_t steps_from_zero(shoal_dtype_t dtype, double value) {
    return float_encode(dtype, fabs(value));
}

static uint64_t ulps_between(shoal_dtype_t dtype, double a, double b) {
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    if (!isfinite(a) || !isfinite(b))
        return UINT64_MAX;
    uint64_t from = steps_from_zero(dtype, a), to = steps_from_zero(dtype, b);
    return (a < 0) != (b < 0) ? from + to : MAX(from, to) - MIN(from, to);
}

/* For one real element, or one part of a complex one. Raises `*most_ulps` to its difference. */
static bool holds(const check_rule_t *rule, shoal_dtype_t dtype, const void *actual, const void *expected, size_t index,
                  uint64_t *most_ulps) {
    if (!dtype_is_float(dtype))
        return element_get_int(dtype, actual, index) == element_get_int(dtype, expected, index);
    double a = element_get_double(dtype, actual, index), b = element_get_double(dtype, expected, index);
    uint64_t ulps = ulps_between(dtype, a, b);
    *most_ulps = MAX(*most_ulps, ulps);
    return ulps <= rule->max_ulps || (rule->kind == CHECK_WITHIN_TOLERANCE && fabs(a - b) <= rule->tolerance);
}

static void append_element(shoal_dtype_t dtype, const void *data, size_t index, text_t *out_text) {
    const dtype_info_t *info = dtype_info(dtype);
    if (info->class == DTYPE_COMPLEX) {
        for (size_t part = 0; part < 2; part++) {
            text_puts(out_text, part ? ", " : "(");
            append_element(info->component, data, 2 * index + part, out_text);
        }
        text_puts(out_text, ")");
    } else if (info->class == DTYPE_FLOAT) {
        text_printf(out_text, "%.*g", info->bits > 32 ? 17 : 9, element_get_double(dtype, data, index));
    } else {
        text_printf(out_text, info->class == DTYPE_UNSIGNED ? "%" PRIu64 : "%" PRId64,
                    element_get_int(dtype, data, index));
    }
}

static shoal_status_t describe(const check_rule_t *rule, const shoal_shape_t *shape, const void *actual,
                               const void *expected, size_t first, size_t wrong) {
    text_t text = {0};
    size_t stride = shape_elements(shape);
    for (int d = 0; d < shape->rank; d++) {
        stride /= shape->dims[d];
        text_printf(&text, "%s%zu", d ? "," : "", (size_t)(first / stride % shape->dims[d]));
    }
    text_printf(&text, "] of %s is ", shape_label(shape).text);
    append_element(shape->dtype, actual, first, &text);
    text_puts(&text, ", expected ");
    append_element(shape->dtype, expected, first, &text);
    if (rule->kind == CHECK_WITHIN_TOLERANCE)
        text_printf(&text, " within %g", rule->tolerance);
    if (rule->kind == CHECK_WITHIN_ULPS)
        text_printf(&text, " within %" PRIu64 " ULP", rule->max_ulps);
    shoal_status_t status = status_errorf(SHOAL_FAILED_PRECONDITION, "element [%s (%zu of %" PRId64 " differ)",
                                          text_string(&text), wrong, shape_elements(shape));
    text_free(&text);
    return status;
}

shoal_status_t check_compare(const check_rule_t *rule, const shoal_shape_t *shape, const void *actual,
                             const void *expected) {
    size_t parts = dtype_is_complex(shape->dtype) ? 2 : 1, count = shape_elements(shape), wrong = 0, first = 0;
    shoal_dtype_t dtype = parts == 2 ? dtype_info(shape->dtype)->component : shape->dtype;
    uint64_t most_ulps = 0;
    for (size_t i = 0; i < count; i++) {
        bool good = true;
        for (size_t part = 0; part < parts; part++)
            good &= holds(rule, dtype, actual, expected, i * parts + part, &most_ulps);
        if (!good && !wrong++)
            first = i;
    }
    if (wrong)
        return describe(rule, shape, actual, expected, first, wrong);
    if (most_ulps < rule->min_ulps)
        return status_errorf(SHOAL_FAILED_PRECONDITION,
                             "the largest difference is %" PRIu64 " ULP, expected at least %" PRIu64, most_ulps,
                             rule->min_ulps);
    return NULL;
}
