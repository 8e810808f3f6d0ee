/* Meshes, shardings and the frame of a random program. */
#include "tests/unit/spmd/generator.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/hash.h"

int64_t pick(generator_t *self, int64_t low, int64_t high) {
    return low + (int64_t)(random_next(&self->random) % (uint64_t)(high - low + 1));
}

static label_t joined(const int64_t *items, int count, const char *between, const char *after) {
    label_t label = {0};
    for (int i = 0, at = 0; i < count; i++)
        at += snprintf(label.text + at, sizeof label.text - at, "%" PRId64 "%s", items[i],
                       i + 1 < count ? between : after);
    return label;
}

label_t list_text(const int64_t *items, int count) {
    return joined(items, count, ",", "");
}

label_t type_text(const tensor_t *tensor) {
    label_t label;
    snprintf(label.text, sizeof label.text, "tensor<%.100si32>", joined(tensor->dims, tensor->rank, "x", "x").text);
    return label;
}

tensor_t define(generator_t *self, tensor_t shape, const char *format, ...) {
    shape.id = self->next_id++;
    text_printf(&self->body, "  %%v%d = ", shape.id);
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&self->body, format, arguments);
    va_end(arguments);
    text_puts(&self->body, "\n");
    return shape;
}

static void shuffle(generator_t *self, int64_t *items, int64_t count) {
    for (int64_t i = count - 1; i > 0; i--) {
        int64_t other = pick(self, 0, i), item = items[i];
        items[i] = items[other];
        items[other] = item;
    }
}

static void make_mesh(generator_t *self, test_mesh_t *mesh, text_t *out_text) {
    for (int64_t left = self->cores; left > 1;) {
        int64_t size = mesh->axis_count == 2 ? left : pick(self, 2, left);
        if (left % size == 0) {
            mesh->sizes[mesh->axis_count++] = size;
            left /= size;
        }
    }
    for (int64_t i = 0; i < self->cores; i++)
        mesh->devices[i] = i;
    bool shuffled = pick(self, 0, 3) == 0;
    if (shuffled)
        shuffle(self, mesh->devices, self->cores);
    text_printf(out_text, "sdy.mesh @m%td = <[", mesh - self->meshes);
    for (int axis = 0; axis < mesh->axis_count; axis++)
        text_printf(out_text, "%s\"%c\"=%" PRId64, axis ? ", " : "", 'a' + axis, mesh->sizes[axis]);
    text_printf(out_text, shuffled ? "], device_ids=[%s]>\n" : "]>\n", list_text(mesh->devices, (int)self->cores).text);
}

/* Each axis of a mesh, in a random order, with the dimension that it cuts; `rank` for none. */
typedef struct {
    int mesh;
    int64_t order[4], dims[4];
} cut_t;

static cut_t random_cut(generator_t *self, int rank) {
    cut_t cut = {.mesh = (int)pick(self, 0, self->mesh_count - 1), .order = {0, 1, 2, 3}};
    shuffle(self, cut.order, self->meshes[cut.mesh].axis_count);
    for (int axis = 0; axis < self->meshes[cut.mesh].axis_count; axis++)
        cut.dims[axis] = pick(self, 0, rank);
    return cut;
}

static void write_shardy(generator_t *self, int rank, bool may_be_unreduced, text_t *out_text) {
    cut_t cut = random_cut(self, rank);
    const test_mesh_t *mesh = &self->meshes[cut.mesh];
    text_printf(out_text, "<@m%d, [", cut.mesh);
    for (int d = 0; d < rank; d++) {
        const char *separator = "";
        text_puts(out_text, d ? ", {" : "{");
        for (int i = 0; i < mesh->axis_count; i++) {
            int64_t axis = cut.order[i], size = mesh->sizes[axis];
            if (cut.dims[axis] != d)
                continue;
            text_printf(out_text, "%s\"%c\"", separator, (char)('a' + axis));
            if (size > 2 && size % 2 == 0 && pick(self, 0, 2) == 0)
                text_printf(out_text, pick(self, 0, 1) ? ":(%" PRId64 ")2" : ":(1)%" PRId64, size / 2);
            separator = ", ";
        }
        text_printf(out_text, pick(self, 0, 3) ? "}" : "%s?}", separator);
        if (*separator && pick(self, 0, 5) == 0)
            text_printf(out_text, "p%" PRId64, pick(self, 0, 2));
    }
    text_puts(out_text, "]");
    if (may_be_unreduced && cut.dims[0] == rank && pick(self, 0, 1))
        text_puts(out_text, ", unreduced={\"a\"}");
    text_puts(out_text, ">");
}

/* The mesh's devices, counted with its axes in `order`. */
static void list_devices(const test_mesh_t *mesh, const int64_t *order, int64_t cores, int64_t *out_devices) {
    for (int64_t i = 0; i < cores; i++) {
        int64_t rest = i, number = 0;
        for (int at = mesh->axis_count; at-- > 0; rest /= mesh->sizes[order[at]]) {
            int64_t stride = 1;
            for (int64_t axis = order[at] + 1; axis < mesh->axis_count; axis++)
                stride *= mesh->sizes[axis];
            number += rest % mesh->sizes[order[at]] * stride;
        }
        out_devices[i] = mesh->devices[number];
    }
}

static void write_hlo(generator_t *self, int rank, text_t *out_text) {
    cut_t cut = random_cut(self, rank);
    const test_mesh_t *mesh = &self->meshes[cut.mesh];
    int64_t tiles[GENERATED_MAX_RANK + 2], order[4] = {0}, devices[64];
    for (int d = 0, count = 0; d <= rank; d++) {
        tiles[d] = 1;
        for (int i = 0; i < mesh->axis_count; i++)
            if (cut.dims[cut.order[i]] == d)
                tiles[d] *= mesh->sizes[order[count++] = cut.order[i]];
    }
    text_printf(out_text, "mhlo.sharding = \"{devices=[%s]", list_text(tiles, rank + 1).text);
    list_devices(mesh, order, self->cores, devices);
    if (pick(self, 0, 1))
        text_puts(out_text, list_text(devices, (int)self->cores).text);
    else
        text_printf(out_text, "<=[%s]T(%s)", list_text(mesh->sizes, mesh->axis_count).text,
                    list_text(order, mesh->axis_count).text);
    text_puts(out_text, " last_tile_dim_replicate}\"");
}

static void write_slot(generator_t *self, const tensor_t *tensor, text_t *out_text) {
    text_puts(out_text, type_text(tensor).text);
    if (pick(self, 0, 3) == 0)
        return;
    text_puts(out_text, self->shardy ? " {sdy.sharding = #sdy.sharding" : " {");
    if (self->shardy)
        write_shardy(self, tensor->rank, false, out_text);
    else
        write_hlo(self, tensor->rank, out_text);
    text_puts(out_text, "}");
}

tensor_t constrain(generator_t *self, tensor_t x) {
    text_t sharding = {0};
    if (self->shardy)
        write_shardy(self, x.rank, true, &sharding);
    else
        write_hlo(self, x.rank, &sharding);
    label_t type = type_text(&x);
    if (self->shardy)
        x = define(self, x, "sdy.%s %%v%d %s : %s", pick(self, 0, 3) ? "sharding_constraint" : "reshard", x.id,
                   sharding.data, type.text);
    else
        x = define(self, x, "stablehlo.custom_call @Sharding(%%v%d) {%s} : (%s) -> %s", x.id, sharding.data, type.text,
                   type.text);
    text_free(&sharding);
    return x;
}

/* A new argument has a number added, so that the padding of its tiles is not zero. */
tensor_t value_like(generator_t *self, tensor_t shape) {
    VEC_EACH (other, &self->pool)
        if (other->rank == shape.rank && !memcmp(other->dims, shape.dims, shape.rank * sizeof *shape.dims) &&
            pick(self, 0, 2) == 0)
            return *other;
    shape.id = self->next_id++;
    text_printf(&self->signature, "%s%%v%d: ", self->arguments.count ? ",\n    " : "", shape.id);
    write_slot(self, &shape, &self->signature);
    VEC_PUSH(&self->arguments, shape);
    tensor_t one = define(self, shape, "stablehlo.constant dense<1> : %s", type_text(&shape).text);
    return define(self, shape, "stablehlo.add %%v%d, %%v%d : %s", shape.id, one.id, type_text(&shape).text);
}

#define SUM_FORMAT \
    "stablehlo.reduce(%%%s%d init: %%v%d) applies stablehlo.add across dimensions = [%d] : (%s, tensor<i32>) -> %s"

tensor_t sum_manually(generator_t *self, tensor_t x) {
    int m = (int)pick(self, 0, self->mesh_count - 1), d = x.rank - 1;
    const test_mesh_t *mesh = &self->meshes[m];
    int64_t axis = pick(self, 0, mesh->axis_count - 1), order[4] = {0}, devices[64];
    if (!self->shardy || x.rank != 2 || x.dims[d] % mesh->sizes[axis])
        return x;
    tensor_t sum = {.rank = 1, .dims = {x.dims[0]}}, local = x;
    local.dims[d] /= mesh->sizes[axis];
    label_t sum_type = type_text(&sum);
    int id = self->next_id++;
    if (self->plain) {
        tensor_t zero = define(self, (tensor_t){0}, "stablehlo.constant dense<0> : tensor<i32>");
        return define(self, sum, SUM_FORMAT, "v", x.id, zero.id, d, type_text(&x).text, sum_type.text);
    }
    for (int i = 0; i < mesh->axis_count; i++)
        order[i] = (axis + 1 + i) % mesh->axis_count;
    list_devices(mesh, order, self->cores, devices);
    text_t groups = {0}, inner = {0};
    for (int64_t first = 0; first < self->cores; first += mesh->sizes[axis])
        text_printf(&groups, "%s[%s]", first ? "," : "", list_text(devices + first, (int)mesh->sizes[axis]).text);
    text_printf(&inner, SUM_FORMAT, "in", id, id, d, type_text(&local).text, sum_type.text);
    sum = define(
        self, sum,
        "sdy.manual_computation(%%v%d) in_shardings=[<@m%d, [{?}, {\"%c\", ?}]>] out_shardings=[<@m%d, [{?}]>] "
        "manual_axes={\"%c\"} (%%in%d: %s) {\n    %%v%d = stablehlo.constant dense<0> : tensor<i32>\n"
        "    %%part = %s\n    %%sum = \"stablehlo.all_reduce\"(%%part) ({ ^bb0(%%a: tensor<i32>, %%b: tensor<i32>):"
        " %%c = stablehlo.add %%a, %%b : tensor<i32> stablehlo.return %%c : tensor<i32> }) {channel_handle = "
        "#stablehlo.channel_handle<handle = 1, type = 1>, use_global_device_ids, replica_groups = dense<[%s]> : "
        "tensor<%" PRId64 "x%" PRId64 "xi64>} : (%s) -> %s\n    sdy.return %%sum : %s\n  } : (%s) -> %s",
        x.id, m, (char)('a' + axis), m, (char)('a' + axis), id, type_text(&local).text, id, inner.data, groups.data,
        self->cores / mesh->sizes[axis], mesh->sizes[axis], sum_type.text, sum_type.text, sum_type.text,
        type_text(&x).text, sum_type.text);
    text_free(&groups);
    text_free(&inner);
    return sum;
}

static void write_results(generator_t *self, const tensor_t *results, int count, text_t *out_text) {
    for (int i = 0; i < count; i++) {
        text_puts(out_text, i ? ",\n    " : ")\n -> (");
        write_slot(self, &results[i], out_text);
    }
    text_printf(out_text, ") {\n%s  return ", self->body.data);
    for (int i = 0; i < count; i++)
        text_printf(out_text, "%%v%d%s", results[i].id, i + 1 < count ? ", " : " : ");
    for (int i = 0; i < count; i++)
        text_printf(out_text, "%s%s", type_text(&results[i]).text, i + 1 < count ? ", " : "\n}\n}\n");
}

char *generate_program(uint64_t seed, bool plain, int64_t *out_cores) {
    static const int64_t core_counts[] = {2, 3, 4, 4, 6, 8, 8, 12, 16};
    generator_t self = {.random = seed, .plain = plain};
    *out_cores = self.cores = core_counts[pick(&self, 0, COUNT_OF(core_counts) - 1)];
    self.shardy = pick(&self, 0, 2);
    self.mesh_count = (int)pick(&self, 1, COUNT_OF(self.meshes));
    text_t text = {0};
    text_printf(&text, "module attributes {mhlo.num_partitions = %" PRId64 " : i32} {\n", plain ? 1 : self.cores);
    for (int i = 0; i < self.mesh_count; i++)
        make_mesh(&self, &self.meshes[i], &text);
    tensor_t x = {.rank = (int)pick(&self, 1, 3)}, results[8];
    for (int d = 0; d < x.rank; d++)
        x.dims[d] = pick(&self, 0, 1) ? pick(&self, 1, 13) : self.cores * pick(&self, 1, 2) / pick(&self, 1, 2);
    x = value_like(&self, x);
    int count = (int)pick(&self, 1, COUNT_OF(results));
    for (int i = 0; i < count; i++) {
        VEC_PUSH(&self.pool, x);
        x = x.rank && pick(&self, 0, 3) ? x : self.pool.items[pick(&self, 0, (int64_t)self.pool.count - 1)];
        x = results[i] = apply_random_op(&self, x);
    }
    text_printf(&text, "func.func @main(%s", self.signature.data);
    write_results(&self, results, count, &text);
    text_free(&self.signature);
    text_free(&self.body);
    VEC_FREE(&self.arguments);
    VEC_FREE(&self.pool);
    return text_take(&text);
}
