/* The frame of a random program, and its elementwise, movement, reduction and control ops. */
#include "tests/unit/cpu/generate.h"

#include "common/base/hash.h"

#define PICK_FROM(self, array) ((array)[pick(self, 0, COUNT_OF(array) - 1)])
#define MAX_ARGUMENTS 100

static const shoal_dtype_t dtypes[] = {SHOAL_F32, SHOAL_F32,  SHOAL_F32, SHOAL_F32, SHOAL_BF16, SHOAL_F16,
                                       SHOAL_F64, SHOAL_BOOL, SHOAL_I4,  SHOAL_I8,  SHOAL_I16,  SHOAL_I32,
                                       SHOAL_I64, SHOAL_U8,   SHOAL_U16, SHOAL_U32, SHOAL_U64};

int64_t pick(generator_t *self, int64_t low, int64_t high) {
    return low + (int64_t)(random_next(&self->seed) % (uint64_t)(high - low + 1));
}

void pick_order(generator_t *self, int count, int64_t *out_order) {
    for (int i = 0; i < count; i++) {
        int64_t other = pick(self, 0, i);
        out_order[i] = i;
        out_order[i] = out_order[other];
        out_order[other] = i;
    }
}

const ir_type_t *tensor_of(generator_t *self, shoal_dtype_t dtype, int rank, const int64_t *dims) {
    return ir_type_tensor(self->builder.module, dtype, rank, dims);
}

static const ir_type_t *retyped(generator_t *self, const ir_value_t *x, shoal_dtype_t dtype) {
    return ir_type_with_dtype(self->builder.module, x->type, dtype);
}

shoal_dtype_t pick_sum_type(generator_t *self) {
    static const shoal_dtype_t exact[] = {SHOAL_F32, SHOAL_F32, SHOAL_F32, SHOAL_F32, SHOAL_F64, SHOAL_I32, SHOAL_I8};
    return PICK_FROM(self, exact);
}

static ir_value_t *new_argument(generator_t *self, const ir_type_t *type) {
    if (self->function->body->argument_count == MAX_ARGUMENTS)
        return ir_build_splat_int(&self->builder, type, 1);
    return ir_function_add_argument(self->builder.module, self->function, type);
}

ir_value_t *value_of(generator_t *self, const ir_type_t *type) {
    int64_t choice = pick(self, 0, 9), dims[SHOAL_MAX_RANK], places[SHOAL_MAX_RANK];
    for (size_t i = self->values.count; choice < 4 && i-- > 0;) {
        if (self->values.items[i]->type == type && pick(self, 0, 1))
            return self->values.items[i];
    }
    if (choice == 4)
        return ir_build_splat_int(&self->builder, type,
                                  pick(self, type->dtype != SHOAL_BOOL, 1 + 2 * (type->dtype != SHOAL_BOOL)));
    if (choice == 5 && type->rank)
        return ir_build_convert(&self->builder,
                                ir_build_iota(&self->builder, ir_type_with_dtype(self->builder.module, type, SHOAL_I32),
                                              pick(self, 0, type->rank - 1)),
                                type->dtype);
    int rank = 0;
    for (int i = 0; i < type->rank; i++) {
        dims[rank] = type->dims[i];
        places[rank] = i;
        rank += choice < 8 || pick(self, 0, 1);
    }
    return ir_build_broadcast(&self->builder, new_argument(self, tensor_of(self, type->dtype, rank, dims)), type->rank,
                              type->dims, places);
}

ir_value_t *small_numbers(generator_t *self, ir_value_t *x, shoal_dtype_t dtype) {
    ir_builder_t *builder = &self->builder;
    x = ir_build_convert(builder, x, SHOAL_I32);
    x = ir_build_binary(builder, OP_AND, x, ir_build_splat_int(builder, x->type, 7));
    return ir_build_convert(builder, ir_build_binary(builder, OP_SUBTRACT, x, ir_build_splat_int(builder, x->type, 3)),
                            dtype);
}

ir_value_t *generate_elementwise(generator_t *self, ir_value_t *x) {
    static const char *const directions[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
    static const ir_op_kind_t float_unary[] = {OP_ABS,
                                               OP_NEGATE,
                                               OP_SIGN,
                                               OP_FLOOR,
                                               OP_CEIL,
                                               OP_SQRT,
                                               OP_IS_FINITE,
                                               OP_ROUND_NEAREST_AFZ,
                                               OP_ROUND_NEAREST_EVEN};
    static const ir_op_kind_t integer_unary[] = {OP_NOT, OP_POPCNT, OP_COUNT_LEADING_ZEROS, OP_NEGATE, OP_ABS, OP_SIGN};
    static const ir_op_kind_t binary[] = {OP_AND,
                                          OP_OR,
                                          OP_XOR,
                                          OP_ADD,
                                          OP_MULTIPLY,
                                          OP_MAXIMUM,
                                          OP_MINIMUM,
                                          OP_SUBTRACT,
                                          OP_DIVIDE,
                                          OP_REMAINDER,
                                          OP_POWER,
                                          OP_SHIFT_LEFT,
                                          OP_SHIFT_RIGHT_LOGICAL,
                                          OP_SHIFT_RIGHT_ARITHMETIC};
    ir_builder_t *builder = &self->builder;
    dtype_class_t class = dtype_info(x->type->dtype)->class;
    switch (pick(self, 0, 9)) {
    case 0: return ir_build_convert(builder, x, PICK_FROM(self, dtypes));
    case 1: return ir_build_compare(builder, PICK_FROM(self, directions), x, value_of(self, x->type));
    case 2: return ir_build_select(builder, value_of(self, retyped(self, x, SHOAL_BOOL)), x, value_of(self, x->type));
    case 3:
        return ir_build(builder, OP_CLAMP, (ir_value_t *[]){value_of(self, x->type), x, value_of(self, x->type)}, 3,
                        x->type);
    case 4:
    case 5:
        return ir_build_unary(builder,
                              class == DTYPE_FLOAT ? PICK_FROM(self, float_unary)
                                                   : integer_unary[pick(self, 0,
                                                                        class == DTYPE_BOOL     ? 0
                                                                        : class == DTYPE_SIGNED ? 5
                                                                                                : 3)],
                              x);
    default: break;
    }
    int64_t last = class == DTYPE_BOOL ? 6 : class == DTYPE_FLOAT ? 9 : 13;
    return ir_build_binary(builder, binary[pick(self, class == DTYPE_FLOAT ? 3 : 0, last)], x, value_of(self, x->type));
}

static ir_value_t *reshape(generator_t *self, ir_value_t *x) {
    int64_t dims[4] = {1, 1, 1, 1}, left = ir_type_elements(x->type);
    int rank = (int)pick(self, 1, 4);
    for (int64_t factor = 2; left > 1; factor++) {
        for (; left % factor == 0; left /= factor)
            dims[pick(self, 0, rank - 1)] *= factor;
    }
    return ir_build_reshape(&self->builder, x, rank, dims);
}

ir_value_t *generate_movement(generator_t *self, ir_value_t *x) {
    ir_builder_t *builder = &self->builder;
    int rank = x->type->rank;
    int64_t a[SHOAL_MAX_RANK], b[SHOAL_MAX_RANK], c[SHOAL_MAX_RANK], choice = rank ? pick(self, 0, 7) : 0;
    for (int i = 0; i < rank; i++) {
        int64_t size = x->type->dims[i], cut = pick(self, 0, 1) * (size - 1) / 2;
        a[i] = choice == 1 ? pick(self, 0, cut) : pick(self, -MIN(cut, 2), 2);
        b[i] = choice == 1 ? size - pick(self, 0, cut) : pick(self, -MIN(cut, 2), 2);
        c[i] = (choice == 1) + (pick(self, 0, 4) == 0);
    }
    switch (choice) {
    case 0: return reshape(self, x);
    case 1: return ir_build_slice(builder, x, a, b, c);
    case 2: return ir_build_pad(builder, x, value_of(self, tensor_of(self, x->type->dtype, 0, NULL)), a, b, c);
    case 3:
        return ir_build_concatenate(builder, (ir_value_t *[]){x, value_of(self, x->type)}, 2, pick(self, 0, rank - 1));
    default: break;
    }
    pick_order(self, rank, a);
    if (choice == 4)
        return ir_with_ints(builder, ir_build(builder, OP_REVERSE, &x, 1, x->type), "dimensions", a,
                            pick(self, 1, rank));
    return ir_build_transpose(builder, x, a);
}

static ir_builder_t enter_region(generator_t *self, const ir_type_t *const *types, size_t count) {
    ir_builder_t outer = self->builder;
    self->builder.region = ir_region_new(outer.module, types, count);
    return outer;
}

static ir_region_t *leave_region(generator_t *self, ir_builder_t outer, ir_value_t *const *results, size_t count) {
    ir_region_t *region = self->builder.region;
    ir_build_return(&self->builder, results, count);
    self->builder = outer;
    return region;
}

ir_region_t *comparison_region(generator_t *self, const char *direction, shoal_dtype_t dtype) {
    const ir_type_t *scalar = tensor_of(self, dtype, 0, NULL);
    ir_builder_t outer = enter_region(self, (const ir_type_t *[]){scalar, scalar}, 2);
    ir_value_t **in = self->builder.region->arguments,
               *holds = ir_build_compare(&self->builder, direction, in[0], in[1]);
    return leave_region(self, outer, &holds, 1);
}

/* Keeps the first of the largest, so it is associative but does not commute. */
static ir_value_t *argmax(generator_t *self, ir_value_t *x, const int64_t *axes, size_t count, const ir_type_t *type) {
    ir_builder_t *builder = &self->builder;
    ir_value_t *in[] = {x, value_of(self, x->type), ir_build_scalar(builder, x->type->dtype, -9),
                        ir_build_scalar(builder, x->type->dtype, 0)};
    ir_op_t *op = ir_op_new(builder, OP_REDUCE, in, 4, (const ir_type_t *[]){type, type}, 2);
    ir_builder_t outer =
        enter_region(self, (const ir_type_t *[]){in[2]->type, in[2]->type, in[2]->type, in[2]->type}, 4);
    ir_value_t **pair = builder->region->arguments, *keeps = ir_build_compare(builder, "GE", pair[0], pair[2]);
    ir_value_t *best[] = {ir_build_select(builder, keeps, pair[0], pair[2]),
                          ir_build_select(builder, keeps, pair[1], pair[3])};
    ir_op_add_region(outer.module, op, leave_region(self, outer, best, 2));
    return ir_with_ints(builder, op->results[1], "dimensions", axes, count);
}

static ir_value_t *reduce_along(generator_t *self, ir_value_t *x, const int64_t *axes, size_t count) {
    static const ir_op_kind_t kinds[] = {OP_ADD, OP_ADD, OP_ADD, OP_MAXIMUM, OP_MINIMUM,
                                         OP_AND, OP_OR,  OP_XOR, OP_MULTIPLY};
    ir_op_kind_t kind = kinds[pick(self, 0, dtype_is_float(x->type->dtype) ? 4 : 8)];
    x = kind == OP_ADD ? small_numbers(self, x, pick_sum_type(self)) : x;
    ir_value_t *initial = ir_build_scalar(&self->builder, x->type->dtype, kind == OP_AND || kind == OP_MULTIPLY);
    ir_value_t *result = ir_build_reduce(&self->builder, kind, x, initial, axes, count);
    return kind == OP_ADD && pick(self, 0, 4) == 0 ? argmax(self, x, axes, count, result->type) : result;
}

ir_value_t *generate_reduce(generator_t *self, ir_value_t *x) {
    int64_t axes[SHOAL_MAX_RANK];
    size_t count = 0;
    for (int i = 0; i < x->type->rank; i++) {
        axes[count] = i;
        count += pick(self, 0, 1);
    }
    return reduce_along(self, x, axes, count);
}

/* As softmax and layer norm do: reduce an axis, mostly the last, and use the result all along it. */
ir_value_t *generate_normalise(generator_t *self, ir_value_t *x) {
    int rank = x->type->rank;
    if (rank == 0)
        return x;
    int64_t axis = pick(self, 0, 2) ? rank - 1 : pick(self, 0, rank - 1), places[SHOAL_MAX_RANK];
    for (int i = 0; i < rank - 1; i++)
        places[i] = i + (i >= axis);
    ir_value_t *sums = reduce_along(self, x, &axis, 1);
    VEC_PUSH(&self->values, sums);
    sums = ir_build_convert(&self->builder, generate_elementwise(self, sums), x->type->dtype);
    return ir_build_binary(&self->builder, OP_ADD, x,
                           ir_build_broadcast(&self->builder, sums, rank, x->type->dims, places));
}

/* A few ops inside a region, which keep the type. */
static ir_value_t *inner_ops(generator_t *self, ir_value_t *x) {
    size_t in_scope = self->values.count;
    self->depth++;
    for (int i = 0; i < 3; i++) {
        static generate_fn *const makers[] = {generate_elementwise, generate_elementwise, generate_normalise,
                                              generate_scatter,     generate_loop,        generate_branch};
        x = ir_build_convert(&self->builder, makers[pick(self, 0, self->depth > 1 ? 3 : 5)](self, x), x->type->dtype);
    }
    self->depth--;
    self->values.count = in_scope;
    return x;
}

/* The two tensors swap places at each turn. */
ir_value_t *generate_loop(generator_t *self, ir_value_t *x) {
    ir_builder_t *builder = &self->builder;
    ir_value_t *in[] = {ir_build_scalar(builder, SHOAL_I32, (double)pick(self, 0, 3)), x, value_of(self, x->type)};
    const ir_type_t *types[] = {in[0]->type, x->type, x->type};
    ir_op_t *op = ir_op_new(builder, OP_WHILE, in, 3, types, 3);
    ir_builder_t outer = enter_region(self, types, 3);
    ir_value_t *holds =
        ir_build_compare(builder, "GT", builder->region->arguments[0], ir_build_scalar(builder, SHOAL_I32, 0));
    ir_op_add_region(outer.module, op, leave_region(self, outer, &holds, 1));
    enter_region(self, types, 3);
    ir_value_t **state = builder->region->arguments;
    ir_value_t *next[] = {ir_build_binary(builder, OP_SUBTRACT, state[0], ir_build_scalar(builder, SHOAL_I32, 1)),
                          state[2], inner_ops(self, state[1])};
    ir_op_add_region(outer.module, op, leave_region(self, outer, next, 3));
    return op->results[pick(self, 1, 2)];
}

ir_value_t *generate_branch(generator_t *self, ir_value_t *x) {
    bool is_if = pick(self, 0, 1);
    ir_value_t *choice = value_of(self, tensor_of(self, is_if ? SHOAL_BOOL : SHOAL_I32, 0, NULL));
    ir_value_t *result = ir_build(&self->builder, is_if ? OP_IF : OP_CASE, &choice, 1, x->type);
    for (int i = 0; i < 3 - is_if; i++) {
        ir_builder_t outer = enter_region(self, NULL, 0);
        ir_value_t *value = pick(self, 0, 3) ? inner_ops(self, x) : x;
        ir_op_add_region(outer.module, result->op, leave_region(self, outer, &value, 1));
    }
    return result;
}

static ir_value_t *random_argument(generator_t *self) {
    static const int64_t sizes[] = {1, 2, 3, 4, 5, 7, 8, 10, 16, 17, 24, 32, 33, 64, 100, 128, 257, 1024, 1100, 70000};
    int64_t dims[4], count = 1;
    int rank = (int)pick(self, 1, 4);
    for (int i = rank; i-- > 0; count *= dims[i]) {
        do
            dims[i] = PICK_FROM(self, sizes);
        while (count * dims[i] > self->most_elements);
    }
    return new_argument(self, tensor_of(self, PICK_FROM(self, dtypes), rank, dims));
}

ir_module_t *generate_program(uint64_t seed, int64_t most_elements, int op_count, generate_fn *const *makers,
                              size_t maker_count) {
    ir_module_t *module = ir_module_new();
    ir_function_t *function = ir_function_new(module, "main", NULL, 0);
    generator_t self = {
        {.module = module, .region = function->body}, function, hash_mix(seed), .most_elements = most_elements};
    VEC(ir_value_t *) results = {0};
    for (int i = 0; i < op_count; i++) {
        int64_t count = (int64_t)self.values.count;
        ir_value_t *x =
            count && pick(&self, 0, 15) ? self.values.items[pick(&self, MAX(count - 3, 0), count - 1)] : NULL;
        if (!x || ir_type_elements(x->type) == 0 || ir_type_elements(x->type) > 2 * most_elements ||
            x->type->rank > 5) {
            x = random_argument(&self);
            VEC_PUSH(&self.values, x);
        }
        x = makers[pick(&self, 0, (int64_t)maker_count - 1)](&self, x);
        VEC_PUSH(&self.values, x);
        if (i >= op_count - 2 || pick(&self, 0, 3) == 0)
            VEC_PUSH(&results, x);
    }
    ir_build_return(&self.builder, results.items, results.count);
    ir_function_sync_results(module, function);
    VEC_FREE(&results);
    VEC_FREE(&self.values);
    return module;
}
