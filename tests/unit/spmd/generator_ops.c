/* The ops of a random program. Each takes a tensor of rank 1 or more, and returns it unchanged if it does not suit. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/unit/spmd/generator.h"

static const tensor_t scalar = {0};

int64_t elements(tensor_t x) {
    int64_t count = 1;
    for (int d = 0; d < x.rank; d++)
        count *= x.dims[d];
    return count;
}

static tensor_t without(tensor_t x, int d) {
    memmove(x.dims + d, x.dims + d + 1, (--x.rank - d) * sizeof *x.dims);
    return x;
}

static tensor_t with(tensor_t x, int d, int64_t size) {
    memmove(x.dims + d + 1, x.dims + d, (x.rank++ - d) * sizeof *x.dims);
    x.dims[d] = size;
    return x;
}

/* 0 to count - 1, without `skipped`. */
static label_t others(int count, int skipped) {
    int64_t items[GENERATED_MAX_RANK + 2];
    int length = 0;
    for (int i = 0; i < count; i++)
        if (i != skipped)
            items[length++] = i;
    return list_text(items, length);
}

int any_dim(generator_t *self, tensor_t x) {
    return (int)pick(self, 0, x.rank - 1);
}

tensor_t number(generator_t *self, int64_t value) {
    return define(self, scalar, "stablehlo.constant dense<%" PRId64 "> : " SCALAR, value);
}

label_t combiner(const char *name) {
    label_t label;
    snprintf(label.text, sizeof label.text,
             "({ ^bb0(%%a: " SCALAR ", %%b: " SCALAR "): %%c = stablehlo.%s %%a, %%b : " SCALAR
             " stablehlo.return %%c : " SCALAR " })",
             name);
    return label;
}

static tensor_t elementwise(generator_t *self, tensor_t x) {
    static const char *const names[] = {"add", "subtract", "multiply", "maximum", "xor"};
    tensor_t y = pick(self, 0, 4) ? value_like(self, x)
                                  : define(self, x, "stablehlo.iota dim = %d : %s", any_dim(self, x), TYPE(x));
    return define(self, x, "stablehlo.%s %%v%d, %%v%d : %s", names[pick(self, 0, 4)], x.id, y.id, TYPE(x));
}

static tensor_t broadcast(generator_t *self, tensor_t x) {
    int d = (int)pick(self, 0, x.rank);
    tensor_t y = with(x, d, pick(self, 1, 6));
    if (y.rank > GENERATED_MAX_RANK || elements(y) > MOST_ELEMENTS)
        return x;
    return define(self, y, "stablehlo.broadcast_in_dim %%v%d, dims = [%s] : (%s) -> %s", x.id, others(y.rank, d).text,
                  TYPE(x), TYPE(y));
}

static tensor_t transpose(generator_t *self, tensor_t x) {
    int64_t order[GENERATED_MAX_RANK] = {0}, turn = any_dim(self, x);
    tensor_t y = x;
    for (int d = 0; d < x.rank; d++)
        y.dims[d] = x.dims[order[d] = (x.rank - d + turn) % x.rank];
    return define(self, y, "stablehlo.transpose %%v%d, dims = [%s] : (%s) -> %s", x.id, ITEMS(order, x.rank), TYPE(x),
                  TYPE(y));
}

/* Merges two dimensions, splits one, or both. */
static tensor_t reshape(generator_t *self, tensor_t x) {
    tensor_t y = x;
    if (y.rank > 1 && pick(self, 0, 2)) {
        int d = (int)pick(self, 0, y.rank - 2);
        y.dims[d + 1] *= y.dims[d];
        y = without(y, d);
    }
    int d = any_dim(self, y);
    int64_t part = pick(self, 1, 6);
    if (y.rank < GENERATED_MAX_RANK && y.dims[d] % part == 0) {
        y.dims[d] /= part;
        y = with(y, d + (int)pick(self, 0, 1), part);
    }
    return define(self, y, "stablehlo.reshape %%v%d : (%s) -> %s", x.id, TYPE(x), TYPE(y));
}

static tensor_t sort(generator_t *self, tensor_t x) {
    return define(self, x,
                  "\"stablehlo.sort\"(%%v%d) ({ ^bb0(%%a: " SCALAR ", %%b: " SCALAR
                  "): %%c = stablehlo.compare LT, %%a, "
                  "%%b : (" SCALAR ", " SCALAR ") -> tensor<i1> stablehlo.return %%c : tensor<i1> }) {dimension = %d : "
                  "i64} : (%s) -> %s",
                  x.id, any_dim(self, x), TYPE(x), TYPE(x));
}

/* The partitioner has no shortcut for xor, which takes the path of any reducer. */
static tensor_t reduce(generator_t *self, tensor_t x) {
    static const char *const names[] = {"add", "add", "multiply", "maximum", "minimum", "xor"};
    int64_t kind = pick(self, 0, 5), dims[] = {any_dim(self, x), x.rank - 1};
    int count = dims[0] < dims[1] && pick(self, 0, 1) ? 2 : 1;
    tensor_t y = without(count == 2 ? without(x, (int)dims[1]) : x, (int)dims[0]);
    tensor_t initial = number(self, kind == 0 || kind == 5 ? 0 : 3);
    return define(self, y,
                  "\"stablehlo.reduce\"(%%v%d, %%v%d) %s {dimensions = array<i64: %s>} : (%s, " SCALAR ") -> %s", x.id,
                  initial.id, combiner(names[kind]).text, ITEMS(dims, count), TYPE(x), TYPE(y));
}

static tensor_t dot(generator_t *self, tensor_t x) {
    int d = any_dim(self, x);
    bool batched = d > 0 && pick(self, 0, 1);
    tensor_t other = {.rank = 2, .dims = {x.dims[d], pick(self, 1, 12)}};
    tensor_t y = with(without(x, d), x.rank - 1, other.dims[1]);
    if (elements(y) > MOST_ELEMENTS)
        return x;
    other = value_like(self, batched ? with(other, 2, x.dims[0]) : other);
    return define(self, y, "stablehlo.dot_general %%v%d, %%v%d, %scontracting_dims = [%d] x [0] : (%s, %s) -> %s", x.id,
                  other.id, batched ? "batching_dims = [0] x [2], " : "", d, TYPE(x), TYPE(other), TYPE(y));
}

/* Two sums that may be added before they are finished. */
static tensor_t sum_of_dots(generator_t *self, tensor_t x) {
    tensor_t twin = value_like(self, x);
    uint64_t random = self->random;
    tensor_t a = dot(self, x);
    self->random = random;
    tensor_t b = dot(self, twin);
    return define(self, a, "stablehlo.subtract %%v%d, %%v%d : %s", a.id, b.id, TYPE(a));
}

typedef struct {
    int64_t size, stride, low, high, base_dilation, dilation, outputs;
} window_t;

static window_t random_window(generator_t *self, int64_t input) {
    for (;;) {
        window_t w = {.size = pick(self, 0, 4) ? pick(self, 1, 4) : input};
        w.stride = pick(self, 0, 1) ? 1 : pick(self, 2, 3);
        w.low = pick(self, 0, 3);
        w.high = pick(self, input > 1 ? -1 : 0, 3);
        w.base_dilation = pick(self, 0, 3) ? 1 : 2;
        w.dilation = pick(self, 0, 3) ? 1 : 2;
        int64_t room = (input - 1) * w.base_dilation + w.low + w.high - (w.size - 1) * w.dilation;
        w.outputs = room / w.stride + 1;
        if (room >= 0)
            return w;
    }
}

static tensor_t convolution(generator_t *self, tensor_t x) {
    if (x.rank != 3 || elements(x) > MOST_ELEMENTS / 4)
        return x;
    window_t w = random_window(self, x.dims[1]);
    int64_t mode = pick(self, 0, 3);
    int64_t feature_groups = mode == 0 ? x.dims[2] : 1, batch_groups = mode == 1 ? x.dims[0] : 1;
    int64_t features = feature_groups * batch_groups * pick(self, 1, mode < 2 ? 2 : 6);
    tensor_t kernel = value_like(self, (tensor_t){.rank = 3, .dims = {w.size, x.dims[2] / feature_groups, features}});
    tensor_t y = {.rank = 3, .dims = {x.dims[0] / batch_groups, w.outputs, features}};
    return define(
        self, y,
        "stablehlo.convolution(%%v%d, %%v%d) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = "
        "[%" PRId64 "], pad = [[%" PRId64 ", %" PRId64 "]], lhs_dilate = [%" PRId64 "], rhs_dilate = [%" PRId64
        "], reverse = [%s]} {batch_group_count = %" PRId64 " : i64, feature_group_count = %" PRId64
        " : i64} : (%s, %s) -> %s",
        x.id, kernel.id, w.stride, w.low, w.high, w.base_dilation, w.dilation, pick(self, 0, 4) ? "false" : "true",
        batch_groups, feature_groups, TYPE(x), TYPE(kernel), TYPE(y));
}

static tensor_t reduce_window(generator_t *self, tensor_t x) {
    int64_t sizes[] = {1, 1, 1, 1}, strides[] = {1, 1, 1, 1}, bases[] = {1, 1, 1, 1}, dilations[] = {1, 1, 1, 1};
    text_t padding = {0};
    tensor_t y = x;
    for (int d = 0; d < x.rank; d++) {
        window_t w =
            d < 2 && pick(self, 0, 1) ? random_window(self, x.dims[d]) : (window_t){1, 1, 0, 0, 1, 1, x.dims[d]};
        sizes[d] = w.size, strides[d] = w.stride, bases[d] = w.base_dilation, dilations[d] = w.dilation;
        text_printf(&padding, "%s[%" PRId64 ", %" PRId64 "]", d ? ", " : "", w.low, w.high);
        y.dims[d] = w.outputs;
    }
    bool sums = pick(self, 0, 1);
    if (elements(y) <= MOST_ELEMENTS)
        x = define(self, y,
                   "\"stablehlo.reduce_window\"(%%v%d, %%v%d) %s {window_dimensions = array<i64: %s>, window_strides = "
                   "array<i64: %s>, base_dilations = array<i64: %s>, window_dilations = array<i64: %s>, padding = "
                   "dense<[%s]> : tensor<%dx2xi64>} : (%s, " SCALAR ") -> %s",
                   x.id, number(self, sums ? 0 : -99).id, combiner(sums ? "add" : "maximum").text, ITEMS(sizes, x.rank),
                   ITEMS(strides, x.rank), ITEMS(bases, x.rank), ITEMS(dilations, x.rank), padding.data, x.rank,
                   TYPE(x), TYPE(y));
    text_free(&padding);
    return x;
}

static tensor_t unpool(generator_t *self, tensor_t x) {
    int64_t sizes[] = {1, 1, 1, 1}, strides[] = {1, 1, 1, 1};
    int d = any_dim(self, x);
    sizes[d] = pick(self, 1, MIN(3, x.dims[d]));
    strides[d] = pick(self, 0, 2) ? sizes[d] : 1;
    tensor_t source = x;
    source.dims[d] = (x.dims[d] - sizes[d]) / strides[d] + 1;
    source = value_like(self, source);
    return define(
        self, x,
        "\"stablehlo.select_and_scatter\"(%%v%d, %%v%d, %%v%d) ({ ^bb0(%%a: " SCALAR ", %%b: " SCALAR
        "): %%c = stablehlo.compare GE, %%a, %%b : (" SCALAR ", " SCALAR ") -> tensor<i1> stablehlo.return %%c "
        ": tensor<i1> }, %s {window_dimensions = array<i64: %s>, window_strides = array<i64: %s>} : (%s, %s, " SCALAR
        ") -> %s",
        x.id, source.id, number(self, 0).id, combiner("add").text + 1, ITEMS(sizes, x.rank), ITEMS(strides, x.rank),
        TYPE(x), TYPE(source), TYPE(x));
}

/* Indices along dimension d, some of them out of range: a list for the whole tensor, or one for each row. */
typedef struct {
    int d;
    bool batched;
    tensor_t indices, picked;
    label_t windows;
} indexing_t;

static indexing_t random_indexing(generator_t *self, tensor_t x) {
    indexing_t at = {.d = any_dim(self, x), .indices = {.rank = 1, .dims = {pick(self, 1, 9)}}};
    at.batched = at.d > 0 && pick(self, 0, 1);
    at.picked = with(without(x, at.d), at.batched, at.indices.dims[0]);
    at.indices = value_like(self, at.batched ? with(at.indices, 0, x.dims[0]) : at.indices);
    int64_t windows[GENERATED_MAX_RANK] = {0};
    for (int i = 0; i < x.rank - 1 - at.batched; i++)
        windows[i] = i + 1 + at.batched;
    at.windows = list_text(windows, x.rank - 1 - at.batched);
    return at;
}

static tensor_t gather(generator_t *self, tensor_t x) {
    indexing_t at = random_indexing(self, x);
    tensor_t sizes = x;
    sizes.dims[at.d] = sizes.dims[at.batched ? 0 : at.d] = 1;
    return define(self, at.picked,
                  "\"stablehlo.gather\"(%%v%d, %%v%d) {dimension_numbers = #stablehlo.gather<offset_dims = [%s], "
                  "collapsed_slice_dims = [%d], %sstart_index_map = [%d], index_vector_dim = %d>, slice_sizes = "
                  "array<i64: %s>} : (%s, %s) -> %s",
                  x.id, at.indices.id, at.windows.text, at.d,
                  at.batched ? "operand_batching_dims = [0], start_indices_batching_dims = [0], " : "", at.d,
                  at.indices.rank, ITEMS(sizes.dims, x.rank), TYPE(x), TYPE(at.indices), TYPE(at.picked));
}

/* Windows of a matrix at pairs of indices. */
static tensor_t gather_windows(generator_t *self, tensor_t x) {
    if (x.rank != 2)
        return x;
    tensor_t y = {.rank = 3, .dims = {pick(self, 1, 8), 1, 1}};
    for (int d = 0; d < 2; d++)
        y.dims[d + 1] = pick(self, 0, 1) ? 1 : pick(self, 1, MIN(x.dims[d], 12));
    tensor_t indices = value_like(self, (tensor_t){.rank = 2, .dims = {2, y.dims[0]}});
    return define(self, y,
                  "\"stablehlo.gather\"(%%v%d, %%v%d) {dimension_numbers = #stablehlo.gather<offset_dims = [1, 2], "
                  "start_index_map = [1, 0], index_vector_dim = 0>, slice_sizes = array<i64: %s>} : (%s, %s) -> %s",
                  x.id, indices.id, ITEMS(y.dims + 1, 2), TYPE(x), TYPE(indices), TYPE(y));
}

static tensor_t scatter(generator_t *self, tensor_t x) {
    indexing_t at = random_indexing(self, x);
    tensor_t updates = value_like(self, at.picked);
    return define(self, x,
                  "\"stablehlo.scatter\"(%%v%d, %%v%d, %%v%d) %s {scatter_dimension_numbers = #stablehlo.scatter<"
                  "update_window_dims = [%s], inserted_window_dims = [%d], %sscatter_dims_to_operand_dims = [%d], "
                  "index_vector_dim = %d>} : (%s, %s, %s) -> %s",
                  x.id, at.indices.id, updates.id, combiner(pick(self, 0, 2) ? "add" : "maximum").text, at.windows.text,
                  at.d, at.batched ? "input_batching_dims = [0], scatter_indices_batching_dims = [0], " : "", at.d,
                  at.indices.rank, TYPE(x), TYPE(at.indices), TYPE(updates), TYPE(x));
}

/* Some ops on `x` inside a region, ending with a value of its shape. */
static tensor_t region_body(generator_t *self, tensor_t x) {
    size_t in_scope = self->pool.count;
    self->depth++;
    for (int tries = 0; tries < 3; tries++) {
        tensor_t y = apply_random_op(self, x);
        x = y.rank == x.rank && !memcmp(y.dims, x.dims, x.rank * sizeof *x.dims) ? y : x;
    }
    self->depth--;
    self->pool.count = in_scope;
    return elementwise(self, x);
}

static tensor_t loop(generator_t *self, tensor_t x) {
    if (self->depth > 1)
        return x;
    int zero = number(self, 0).id, one = number(self, 1).id, two = number(self, 2).id, counter = self->next_id++;
    tensor_t carried = x, result = x;
    carried.id = self->next_id++;
    result.id = self->next_id++;
    text_printf(&self->body,
                "  %%end%d, %%v%d = stablehlo.while(%%v%d = %%v%d, %%v%d = %%v%d) : " SCALAR ", %s cond {\n  %%more = "
                "stablehlo.compare LT, %%v%d, %%v%d : (" SCALAR ", " SCALAR
                ") -> tensor<i1>\n  stablehlo.return %%more "
                ": tensor<i1>\n  } do {\n",
                counter, result.id, counter, zero, carried.id, x.id, TYPE(x), counter, two);
    tensor_t next = define(self, scalar, "stablehlo.add %%v%d, %%v%d : " SCALAR, counter, one);
    carried = region_body(self, carried);
    text_printf(&self->body, "  stablehlo.return %%v%d, %%v%d : " SCALAR ", %s\n  }\n", next.id, carried.id, TYPE(x));
    return result;
}

static tensor_t branch(generator_t *self, tensor_t x) {
    if (self->depth > 1)
        return x;
    tensor_t result = define(self, x, "\"stablehlo.case\"(%%v%d) ({", number(self, pick(self, 0, 1)).id);
    for (int i = 0; i < 2; i++) {
        tensor_t y = region_body(self, x);
        text_printf(&self->body, "  stablehlo.return %%v%d : %s\n  }%s", y.id, TYPE(x), i ? ")" : ", {\n");
    }
    text_printf(&self->body, " : (" SCALAR ") -> %s\n", TYPE(x));
    return result;
}

static tensor_t on_one_core(generator_t *self, tensor_t x) {
    return define(self, x, "stablehlo.negate %%v%d {mhlo.sharding = \"{maximal device=%" PRId64 "}\"} : %s", x.id,
                  pick(self, 0, self->cores - 1), TYPE(x));
}

tensor_t apply_random_op(generator_t *self, tensor_t x) {
    static tensor_t (*const ops[])(generator_t *, tensor_t) = {
        elementwise,   broadcast,     transpose,     reshape,        reshape,       move_elements,
        move_elements, move_elements, move_elements, sort,           reduce,        reduce,
        dot,           sum_of_dots,   convolution,   convolution,    convolution,   unpool,
        gather,        scatter,       loop,          gather_windows, reduce_window, branch,
        constrain,     sum_manually,  sum_manually,  on_one_core,    move_elements, move_elements,
    };
    tensor_t y = x;
    while (y.id == x.id)
        y = x.rank ? ops[pick(self, 0, COUNT_OF(ops) - 1)](self, x) : broadcast(self, x);
    return pick(self, 0, 3) ? y : constrain(self, y);
}
