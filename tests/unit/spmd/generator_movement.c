/* The ops of a random program that move elements. They come in chains, which the partitioner traces through. */
#include <inttypes.h>

#include "tests/unit/spmd/generator.h"

static tensor_t slice(generator_t *self, tensor_t x) {
    int64_t starts[GENERATED_MAX_RANK] = {0}, limits[GENERATED_MAX_RANK] = {0}, strides[GENERATED_MAX_RANK] = {0};
    tensor_t y = x;
    for (int d = 0; d < x.rank; d++) {
        starts[d] = pick(self, 0, 1) ? 0 : pick(self, 0, x.dims[d] - 1);
        limits[d] = pick(self, 0, 1) ? x.dims[d] : pick(self, starts[d] + 1, x.dims[d]);
        strides[d] = pick(self, 0, 2) ? 1 : pick(self, 2, 5);
        y.dims[d] = (limits[d] - starts[d] + strides[d] - 1) / strides[d];
    }
    return define(self, y,
                  "\"stablehlo.slice\"(%%v%d) {start_indices = array<i64: %s>, limit_indices = array<i64: %s>, "
                  "strides = array<i64: %s>} : (%s) -> %s",
                  x.id, ITEMS(starts, x.rank), ITEMS(limits, x.rank), ITEMS(strides, x.rank), TYPE(x), TYPE(y));
}

static tensor_t pad(generator_t *self, tensor_t x) {
    int64_t low[GENERATED_MAX_RANK] = {0}, high[GENERATED_MAX_RANK] = {0}, interior[GENERATED_MAX_RANK] = {0};
    tensor_t y = x;
    for (int d = 0; d < x.rank; d++)
        if (pick(self, 0, 1)) {
            low[d] = pick(self, -(x.dims[d] - 1) / 2, pick(self, 0, 3) ? 4 : 20);
            high[d] = pick(self, -(x.dims[d] - 1) / 2, pick(self, 0, 3) ? 4 : 20);
            interior[d] = pick(self, 0, 2) ? 0 : pick(self, 1, 3);
            y.dims[d] += low[d] + high[d] + (x.dims[d] - 1) * interior[d];
        }
    if (elements(y) > MOST_ELEMENTS)
        return x;
    return define(
        self, y, "stablehlo.pad %%v%d, %%v%d, low = [%s], high = [%s], interior = [%s] : (%s, " SCALAR ") -> %s", x.id,
        number(self, 7).id, ITEMS(low, x.rank), ITEMS(high, x.rank), ITEMS(interior, x.rank), TYPE(x), TYPE(y));
}

static tensor_t range(generator_t *self, tensor_t x, int d, int64_t start, int64_t end) {
    text_t ranges = {0};
    for (int i = 0; i < x.rank; i++)
        text_printf(&ranges, "%s%" PRId64 ":%" PRId64, i ? ", " : "", i == d ? start : 0, i == d ? end : x.dims[i]);
    tensor_t y = x;
    y.dims[d] = end - start;
    y = define(self, y, "stablehlo.slice %%v%d [%s] : (%s) -> %s", x.id, ranges.data, TYPE(x), TYPE(y));
    text_free(&ranges);
    return y;
}

static tensor_t join(generator_t *self, tensor_t a, tensor_t b, int d) {
    tensor_t y = a;
    y.dims[d] += b.dims[d];
    if (elements(y) > MOST_ELEMENTS)
        return a;
    return define(self, y, "stablehlo.concatenate %%v%d, %%v%d, dim = %d : (%s, %s) -> %s", a.id, b.id, d, TYPE(a),
                  TYPE(b), TYPE(y));
}

static tensor_t concatenate(generator_t *self, tensor_t x) {
    int d = any_dim(self, x);
    tensor_t more = x;
    more.dims[d] = pick(self, 0, 1) ? x.dims[d] : pick(self, 1, 5);
    more = value_like(self, more);
    return pick(self, 0, 1) ? join(self, x, more, d) : join(self, more, x, d);
}

/* One of its parts may be empty. */
static tensor_t roll(generator_t *self, tensor_t x) {
    int d = any_dim(self, x);
    int64_t at = pick(self, 0, x.dims[d]);
    tensor_t last = range(self, x, d, at, x.dims[d]), first = range(self, x, d, 0, at);
    return elements(x) > MOST_ELEMENTS ? x : join(self, last, first, d);
}

static tensor_t reverse(generator_t *self, tensor_t x) {
    return define(self, x, "stablehlo.reverse %%v%d, dims = [%d] : %s", x.id, any_dim(self, x), TYPE(x));
}

/* A box, and start indices that are constant or not, and in range or not. */
typedef struct {
    tensor_t shape;
    text_t starts, types; /* each item after a comma */
} box_t;

static box_t random_box(generator_t *self, tensor_t x, bool as_vectors) {
    box_t box = {.shape = x};
    bool is_constant = pick(self, 0, 1);
    for (int d = 0; d < x.rank; d++) {
        box.shape.dims[d] = pick(self, 0, 1) ? x.dims[d] : pick(self, 0, 3) ? pick(self, 1, x.dims[d]) : 1;
        int64_t slack = x.dims[d] - box.shape.dims[d];
        tensor_t start = number(self, pick(self, 0, 9) ? pick(self, 0, slack) : pick(self, -1, slack + 1));
        if (!is_constant && pick(self, 0, 2) && (slack || !as_vectors))
            start = define(self, start, "stablehlo.add %%v%d, %%v%d : " SCALAR,
                           number(self, pick(self, 0, MAX(slack - 12, 0))).id, value_like(self, start).id);
        if (as_vectors)
            start = define(self, (tensor_t){.rank = 1, .dims = {1}},
                           "stablehlo.reshape %%v%d : (" SCALAR ") -> tensor<1xi32>", start.id);
        text_printf(&box.starts, ", %%v%d", start.id);
        text_printf(&box.types, ", %s", TYPE(start));
    }
    return box;
}

static void box_free(box_t *self) {
    text_free(&self->starts);
    text_free(&self->types);
}

/* Another value, or a part of `x` itself. */
static tensor_t update_for(generator_t *self, tensor_t x, tensor_t shape) {
    if (pick(self, 0, 1))
        return value_like(self, shape);
    for (int d = 0; d < x.rank; d++) {
        int64_t start = pick(self, 0, x.dims[d] - shape.dims[d]);
        x = range(self, x, d, start, start + shape.dims[d]);
    }
    return x;
}

static tensor_t dynamic_slice_or_update(generator_t *self, tensor_t x) {
    box_t box = random_box(self, x, false);
    if (pick(self, 0, 1))
        x = define(self, box.shape, "stablehlo.dynamic_slice %%v%d%s, sizes = [%s] : (%s%s) -> %s", x.id,
                   box.starts.data, ITEMS(box.shape.dims, x.rank), TYPE(x), box.types.data, TYPE(box.shape));
    else
        x = define(self, x, "stablehlo.dynamic_update_slice %%v%d, %%v%d%s : (%s, %s%s) -> %s", x.id,
                   update_for(self, x, box.shape).id, box.starts.data, TYPE(x), TYPE(box.shape), box.types.data,
                   TYPE(x));
    box_free(&box);
    return x;
}

static tensor_t gather_or_scatter_block(generator_t *self, tensor_t x) {
    static const int64_t every[] = {0, 1, 2, 3};
    static const char *const names[] = {"add", "subtract", "maximum", "xor"};
    box_t box = random_box(self, x, true);
    tensor_t vector = {.rank = 1, .dims = {x.rank}};
    vector = define(self, vector, "stablehlo.concatenate %s, dim = 0 : (%s) -> %s", box.starts.data + 1,
                    box.types.data + 1, TYPE(vector));
    box_free(&box);
    if (pick(self, 0, 2) == 0)
        return define(self, box.shape,
                      "\"stablehlo.gather\"(%%v%d, %%v%d) {dimension_numbers = #stablehlo.gather<offset_dims = [%s], "
                      "start_index_map = [%s], index_vector_dim = 0>, slice_sizes = array<i64: %s>} : (%s, %s) -> %s",
                      x.id, vector.id, ITEMS(every, x.rank), ITEMS(every, x.rank), ITEMS(box.shape.dims, x.rank),
                      TYPE(x), TYPE(vector), TYPE(box.shape));
    label_t region = {"({ ^bb0(%a: " SCALAR ", %b: " SCALAR "): stablehlo.return %b : " SCALAR " })"};
    region = pick(self, 0, 1) ? region : combiner(names[pick(self, 0, COUNT_OF(names) - 1)]);
    return define(self, x,
                  "\"stablehlo.scatter\"(%%v%d, %%v%d, %%v%d) %s {scatter_dimension_numbers = #stablehlo.scatter<"
                  "update_window_dims = [%s], scatter_dims_to_operand_dims = [%s], index_vector_dim = 0>} : "
                  "(%s, %s, %s) -> %s",
                  x.id, vector.id, update_for(self, x, box.shape).id, region.text, ITEMS(every, x.rank),
                  ITEMS(every, x.rank), TYPE(x), TYPE(vector), TYPE(box.shape), TYPE(x));
}

tensor_t move_elements(generator_t *self, tensor_t x) {
    static tensor_t (*const ops[])(generator_t *, tensor_t) = {
        slice,
        pad,
        concatenate,
        roll,
        reverse,
        dynamic_slice_or_update,
        dynamic_slice_or_update,
        gather_or_scatter_block,
    };
    for (int64_t count = pick(self, 1, 3); count > 0; count--)
        x = ops[pick(self, 0, COUNT_OF(ops) - 1)](self, x);
    return x;
}
