/* The `key = value` clauses of ops' own forms, one row each. */
#include "common/stablehlo/read/text/parser.h"

typedef struct clause clause_t;

struct clause {
    ir_op_kind_t kind;
    const char *key, *attr;
    void (*read)(mlir_t *self, ir_draft_t *draft, const clause_t *clause);
    const char *detail; /* an enumeration's name, or a second attribute */
};

static void set(mlir_t *self, ir_draft_t *draft, const clause_t *clause, const ir_attr_t *value) {
    ir_draft_set(&self->reader, draft, clause->attr, value);
}

static void any(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    set(self, draft, clause, mlir_attr(self));
}

static void integer(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    set(self, draft, clause, ir_attr_int(self->module, mlir_int(self)));
}

static void unsigned_integer(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    int64_t bits = 0;
    mlir_number(self, SHOAL_U64, &bits, 0);
    set(self, draft, clause, ir_attr_typed_int(self->module, SHOAL_U64, bits));
}

static void real(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    set(self, draft, clause, ir_attr_float(self->module, SHOAL_F64, mlir_real(self)));
}

static void integers(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    set(self, draft, clause, mlir_ints(self));
}

static void booleans(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    ir_int_list_t list = mlir_int_list(self, "[", "]");
    VEC_EACH (item, &list)
        *item = *item != 0;
    set(self, draft, clause, ir_attr_typed_ints(self->module, SHOAL_BOOL, list.items, list.count));
}

static void enumeration(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    set(self, draft, clause, mlir_enum(self, clause->detail));
}

static void precisions(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    ir_attr_list_t items = {0};
    mlir_expect(self, "[");
    while (mlir_more(self, items.count, "]"))
        IR_PUSH(&self->reader, &items, mlir_enum(self, "stablehlo.precision"));
    set(self, draft, clause, ir_attr_array(self->module, items.items, items.count));
}

static void structure(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    mlir_expect(self, "<");
    set(self, draft, clause, mlir_struct(self, clause->detail));
}

/* `[0] x [1]`, into two fields of dot_dimension_numbers. */
static void dot_sides(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    const ir_attr_t *lhs = mlir_ints(self), *numbers = ir_draft_take(draft, "dot_dimension_numbers");
    mlir_expect(self, "x");
    const ir_attr_t *rhs = mlir_ints(self);
    ir_dict_t fields = numbers ? numbers->fields : (ir_dict_t){0};
    ir_dict_set(self->module, &fields, clause->attr, lhs->count ? lhs : NULL);
    ir_dict_set(self->module, &fields, clause->detail, rhs->count ? rhs : NULL);
    fields = ir_reader_dict(&self->reader, (ir_field_list_t){fields.items, fields.count, fields.count});
    ir_draft_set(&self->reader, draft, "dot_dimension_numbers",
                 ir_attr_struct(self->module, "stablehlo.dot", fields.items, fields.count));
}

/* `e5m10`. */
static void float_format(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    for (int i = 0; i < 2; i++) {
        int32_t bits;
        if (mlir_peek(self) != "em"[i])
            mlir_expected(self, "a format such as e5m10");
        self->reader.at++;
        mlir_number(self, SHOAL_I32, &bits, 0);
        ir_draft_set(&self->reader, draft, i ? clause->detail : clause->attr,
                     ir_attr_typed_int(self->module, SHOAL_I32, bits));
    }
}

static void conv_dimensions(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    set(self, draft, clause, mlir_conv_dimensions(self));
}

/* `[[low, high], ..]`. */
static void padding(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    ir_int_list_t all = {0};
    mlir_expect(self, "[");
    while (mlir_more(self, all.count, "]")) {
        ir_int_list_t pair = mlir_int_list(self, "[", "]");
        if (pair.count != 2)
            IR_REFUSE(&self->reader, "padding is a low and a high amount for each dimension");
        IR_PUSH(&self->reader, &all, pair.items[0]);
        IR_PUSH(&self->reader, &all, pair.items[1]);
    }
    const ir_type_t *type = ir_type_tensor(self->module, SHOAL_I64, 2, (int64_t[]){(int64_t)all.count / 2, 2});
    set(self, draft, clause, ir_attr_dense(self->module, type, all.items, false));
}

static void window(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    (void)clause;
    mlir_expect(self, "{");
    ir_reader_enter(&self->reader);
    for (size_t i = 0; mlir_more(self, i, "}") && !mlir_accept(self, "}"); i++)
        mlir_clause(self, draft);
    ir_reader_leave(&self->reader);
}

static void shardings(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    set(self, draft, clause, mlir_sdy_shardings(self));
}

static void manual_axes(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    set(self, draft, clause, mlir_sdy_manual_axes(self));
}

static void direction(mlir_t *self, ir_draft_t *draft, const clause_t *clause) {
    static const char *const names[] = {"NONE", "FORWARD", "BACKWARD", "BOTH"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (mlir_accept(self, names[i])) {
            set(self, draft, clause, ir_attr_typed_int(self->module, SHOAL_I32, (int64_t)i));
            return;
        }
    }
    mlir_expected(self, "NONE, FORWARD, BACKWARD or BOTH");
}

static const clause_t clauses[] = {
    {OP_BROADCAST_IN_DIM, "dims", "broadcast_dimensions", integers, NULL},
    {OP_BROADCAST, "sizes", "broadcast_sizes", integers, NULL},
    {OP_CHOLESKY, "lower", "lower", any, NULL},
    {OP_CONCATENATE, "dim", "dimension", integer, NULL},
    {OP_CONVOLUTION, "dim_numbers", "dimension_numbers", conv_dimensions, NULL},
    {OP_CONVOLUTION, "window", NULL, window, NULL},
    {OP_CONVOLUTION, "stride", "window_strides", integers, NULL},
    {OP_CONVOLUTION, "pad", "padding", padding, NULL},
    {OP_CONVOLUTION, "lhs_dilate", "lhs_dilation", integers, NULL},
    {OP_CONVOLUTION, "rhs_dilate", "rhs_dilation", integers, NULL},
    {OP_CONVOLUTION, "reverse", "window_reversal", booleans, NULL},
    {OP_DOT, "precision", "precision_config", precisions, NULL},
    {OP_DOT_GENERAL, "batching_dims", "lhs_batching_dimensions", dot_sides, "rhs_batching_dimensions"},
    {OP_DOT_GENERAL, "contracting_dims", "lhs_contracting_dimensions", dot_sides, "rhs_contracting_dimensions"},
    {OP_DOT_GENERAL, "precision", "precision_config", precisions, NULL},
    {OP_DOT_GENERAL, "algorithm", "algorithm", structure, "stablehlo.dot_algorithm"},
    {OP_DYNAMIC_BROADCAST_IN_DIM, "dims", "broadcast_dimensions", integers, NULL},
    {OP_DYNAMIC_IOTA, "dim", "iota_dimension", integer, NULL},
    {OP_DYNAMIC_SLICE, "sizes", "slice_sizes", integers, NULL},
    {OP_EINSUM, "config", "einsum_config", any, NULL},
    {OP_FFT, "type", "fft_type", enumeration, "stablehlo.fft_type"},
    {OP_FFT, "length", "fft_length", integers, NULL},
    {OP_GET_DIMENSION_SIZE, "dim", "dimension", integer, NULL},
    {OP_IOTA, "dim", "iota_dimension", integer, NULL},
    {OP_PAD, "low", "edge_padding_low", integers, NULL},
    {OP_PAD, "high", "edge_padding_high", integers, NULL},
    {OP_PAD, "interior", "interior_padding", integers, NULL},
    {OP_REDUCE, "dimensions", "dimensions", integers, NULL},
    {OP_REDUCE_PRECISION, "format", "exponent_bits", float_format, "mantissa_bits"},
    {OP_REVERSE, "dims", "dimensions", integers, NULL},
    {OP_RNG, "distribution", "rng_distribution", enumeration, "stablehlo.rng_distribution"},
    {OP_RNG_BIT_GENERATOR, "algorithm", "rng_algorithm", enumeration, "stablehlo.rng_algorithm"},
    {OP_SET_DIMENSION_SIZE, "dim", "dimension", integer, NULL},
    {OP_TRANSPOSE, "dims", "permutation", integers, NULL},
    {OP_UNARY_EINSUM, "config", "einsum_config", any, NULL},
    {OP_CHLO_TOP_K, "k", "k", integer, NULL},
    {OP_CHLO_TOP_K, "is_stable", "is_stable", any, NULL},
    {OP_SDY_MANUAL_COMPUTATION, "in_shardings", "in_shardings", shardings, NULL},
    {OP_SDY_MANUAL_COMPUTATION, "out_shardings", "out_shardings", shardings, NULL},
    {OP_SDY_MANUAL_COMPUTATION, "manual_axes", "manual_axes", manual_axes, NULL},
    {OP_SDY_NAMED_COMPUTATION, "in_shardings", "in_shardings", shardings, NULL},
    {OP_SDY_NAMED_COMPUTATION, "out_shardings", "out_shardings", shardings, NULL},
    {OP_SDY_PROPAGATION_BARRIER, "allowed_direction", "allowed_direction", direction, NULL},
    {OP_SDY_SHARDING_GROUP, "group_id", "group_id", integer, NULL},
    {OP_CHECK_EXPECT_ALMOST_EQ, "tolerance", "tolerance", real, NULL},
    {OP_CHECK_EXPECT_ALMOST_EQ_CONST, "tolerance", "tolerance", real, NULL},
    {OP_CHECK_EXPECT_CLOSE, "max_ulp_difference", "max_ulp_difference", unsigned_integer, NULL},
    {OP_CHECK_EXPECT_CLOSE, "min_ulp_difference", "min_ulp_difference", unsigned_integer, NULL},
};

void mlir_clause(mlir_t *self, ir_draft_t *draft) {
    /* More clauses than there are rows must repeat one, which is refused before it costs quadratic time. */
    if (draft->kind == OP_DOT_GENERAL && draft->attrs.count > COUNT_OF(clauses))
        (void)ir_reader_dict(&self->reader, draft->attrs);
    mlir_word_t key = mlir_expect_word(self, "an operand or a clause");
    for (size_t i = 0; i < COUNT_OF(clauses); i++) {
        if (clauses[i].kind == draft->kind && mlir_is(key, clauses[i].key)) {
            mlir_expect(self, "=");
            clauses[i].read(self, draft, &clauses[i]);
            return;
        }
    }
    self->reader.at = key.text;
    IR_REFUSE(&self->reader, "%s has no clause '%s'", ir_op_name(draft->kind),
              ir_reader_quote(key.text, key.length).text);
}
