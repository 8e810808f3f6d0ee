#include "tests/unit/cpu/harness.h"

#include <math.h>

#include "common/base/hash.h"
#include "common/stablehlo/ir/print.h"
#include "common/stablehlo/lower/normalize.h"
#include "common/stablehlo/read/read.h"
#include "common/tensor/element.h"

void expect_ok(shoal_status_t status) {
    cr_assert_null(status, "%s", shoal_status_message(status));
}

static shoal_status_t open_device(const char *kind, int threads, blob_pool_t *pool, device_t **out_device) {
    device_list_t devices = {0};
    TRY(device_open(&(device_config_t){kind, threads, .pool = pool}, &devices));
    *out_device = devices.items[0];
    VEC_FREE(&devices);
    return NULL;
}

device_t *open_cpu(const char *isa, int threads, blob_pool_t *pool) {
    device_t *device = NULL;
    setenv("SHOAL_CPU_ISA", isa ? isa : "", 1);
    shoal_status_free(open_device("cpu", threads, pool, &device));
    cr_assert(device || (isa && strcmp(isa, "portable") != 0));
    return device;
}

ir_module_t *read_module(const char *text) {
    ir_module_t *module = NULL;
    expect_ok(ir_read("test", text, strlen(text), &module));
    expect_ok(ir_normalize(module, &(ir_normalize_options_t){0}));
    return module;
}

device_executable_t *compile_on(device_t *device, const ir_module_t *module) {
    device_executable_t *executable = NULL;
    expect_ok(device->vtable->compile(device, ir_module_clone(module), &executable));
    return executable;
}

tensors_t launch_on(device_t *device, device_executable_t *executable, const ir_module_t *module, tensors_t arguments,
                    bool donate) {
    tensors_t results = {.count = ir_module_find(module, "main")->result_count};
    cr_assert_leq(results.count, MAX_TENSORS);
    for (size_t i = 0; i < arguments.count; i++) {
        blob_t *argument = arguments.items[i];
        if (donate)
            expect_ok(blob_copy(device->pool, argument->data, argument->size, &arguments.items[i]));
        else
            blob_retain(argument);
    }
    expect_ok(
        device->vtable->launch(device, executable, &(device_launch_t){arguments.items, .out_results = results.items}));
    return results;
}

tensors_t random_arguments(const ir_module_t *module, uint64_t seed, double scale) {
    const ir_region_t *body = ir_module_find(module, "main")->body;
    tensors_t arguments = {.count = body->argument_count};
    cr_assert_leq(arguments.count, MAX_TENSORS);
    for (size_t i = 0; i < arguments.count; i++) {
        const ir_type_t *type = body->arguments[i]->type;
        expect_ok(blob_new(NULL, ir_type_size(type), &arguments.items[i]));
        for (int64_t j = 0, count = ir_type_elements(type); j < count; j++) {
            uint64_t bits = random_next(&seed);
            int64_t integer = type->dtype == SHOAL_BOOL ? (int64_t)(bits & 1)
                              : bits % 8                ? (int64_t)(bits >> 8 & 15) - 3
                                                        : (int64_t)bits >> 3;
            if (dtype_is_float(type->dtype))
                element_set_double(type->dtype, arguments.items[i]->data, j,
                                   scale * ((double)(bits >> 11) * 0x1p-52 - 1));
            else
                element_set_int(type->dtype, arguments.items[i]->data, j, integer);
        }
    }
    return arguments;
}

void release_tensors(tensors_t *tensors) {
    while (tensors->count)
        blob_release(tensors->items[--tensors->count]);
}

/* The cpu device makes subnormal results zero. */
static bool is_close(shoal_dtype_t dtype, double actual, double expected, double ulps, double slack) {
    double epsilon = ldexp(1, -dtype_info(dtype)->mantissa_bits), tiny = dtype == SHOAL_F64 ? 0x1p-1022 : 0x1p-126;
    if (isnan(actual) || isnan(expected) || isinf(actual) || isinf(expected))
        return actual == expected || (isnan(actual) && isnan(expected));
    if (expected == 0 && actual == 0 && slack == 0)
        return !signbit(actual) == !signbit(expected);
    return fabs(actual - expected) <= ulps * epsilon * fabs(expected) + slack + tiny;
}

/* -1 if there is none. */
static int64_t first_difference(const ir_type_t *type, const void *actual, const void *expected,
                                tolerance_t tolerance) {
    int64_t count = ir_type_elements(type);
    size_t size = shoal_dtype_size(type->dtype);
    if (memcmp(actual, expected, count * size) == 0)
        return -1;
    double range = 0;
    for (int64_t i = 0; i < count && tolerance.of_range > 0 && dtype_is_float(type->dtype); i++)
        range = fmax(range, fabs(element_get_double(type->dtype, expected, i)));
    for (int64_t i = 0; i < count; i++) {
        if (memcmp((const char *)actual + i * size, (const char *)expected + i * size, size) == 0)
            continue;
        if (!dtype_is_float(type->dtype) ||
            !is_close(type->dtype, element_get_double(type->dtype, actual, i),
                      element_get_double(type->dtype, expected, i), tolerance.ulps, tolerance.of_range * range))
            return i;
    }
    return -1;
}

static void expect_close(const char *label, const char *isa, const ir_module_t *module, tensors_t actual,
                         tensors_t expected, tolerance_t tolerance) {
    const ir_function_t *entry = ir_module_find(module, "main");
    for (size_t i = 0; i < expected.count; i++) {
        const ir_type_t *type = entry->result_types[i];
        int64_t at = first_difference(type, actual.items[i]->data, expected.items[i]->data, tolerance);
        if (at < 0)
            continue;
        text_t program = {0};
        ir_print(module, (ir_print_options_t){0}, &program);
        cr_assert_fail("%s on %s: element %lld of result %zu (%s) is %.17g, not %.17g\n%.30000s", label,
                       *isa ? isa : "the best set without native loops", (long long)at, i, ir_type_label(type).text,
                       element_get_double(type->dtype, actual.items[i]->data, at),
                       element_get_double(type->dtype, expected.items[i]->data, at), text_string(&program));
    }
}

static uint64_t checksum(tensors_t tensors) {
    uint64_t sum = 0;
    for (size_t i = 0; i < tensors.count; i++)
        sum = hash_mix(sum + hash_checksum(tensors.items[i]->data, tensors.items[i]->size).low);
    return sum;
}

static void expect_on_set(const char *label, const char *isa, const ir_module_t *module, tensors_t arguments,
                          tensors_t expected, tolerance_t tolerance) {
    uint64_t first = 0;
    blob_pool_t *pool = blob_pool_new(0);
    for (int threads = 1; threads <= 3; threads++) {
        device_t *device = open_cpu(isa, threads, pool);
        if (!device)
            break;
        device_executable_t *executable = compile_on(device, module);
        const ir_op_t *const *ops = executable->compiler.fallbacks.items;
        for (size_t i = 0; i < executable->compiler.fallbacks.count; i++)
            cr_assert(ops[i]->kind == OP_CONVERT && shoal_dtype_size(ops[i]->operands[0]->type->dtype) == 8,
                      "%s: %s of %s falls back to the interpreter", label, ir_op_name(ops[i]->kind),
                      ir_type_label(ops[i]->results[0]->type).text);
        tensors_t results = launch_on(device, executable, module, arguments, threads == 2);
        if (threads == 1) {
            expect_close(label, isa, module, results, expected, tolerance);
            first = checksum(results);
        }
        cr_assert_eq(checksum(results), first, "%s on %s: %d threads give other bits", label, isa, threads);
        release_tensors(&results);
        device->vtable->unload(device, executable);
        device_destroy(&device);
    }
    cr_assert_eq(blob_pool_usage(pool).used_bytes, 0, "%s on %s: memory is left", label, isa);
    blob_pool_destroy(&pool);
}

void expect_like_reference(const char *label, const ir_module_t *module, tensors_t arguments, tolerance_t tolerance) {
    uint64_t before = checksum(arguments);
    device_t *reference = NULL;
    expect_ok(open_device("reference", 1, NULL, &reference));
    device_executable_t *executable = compile_on(reference, module);
    tensors_t expected = launch_on(reference, executable, module, arguments, true);
    reference->vtable->unload(reference, executable);
    device_destroy(&reference);
    static const char *const sets[] = {"avx512", "avx2", "portable"};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        expect_on_set(label, sets[i], module, arguments, expected, tolerance);
    setenv("SHOAL_CPU_NATIVE", "0", 1);
    expect_on_set(label, "", module, arguments, expected, tolerance);
    unsetenv("SHOAL_CPU_NATIVE");
    cr_assert_eq(checksum(arguments), before, "%s: a shared argument was overwritten", label);
    release_tensors(&expected);
}
