#include "common/formats/job/value.h"

#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/formats/data/tensor_file.h"
#include "common/formats/job/load.h"
#include "common/tensor/finite.h"

static shoal_status_t open_file(job_t *job, const char *path, shoal_dtype_t raw, tensor_file_t **out_file) {
    VEC_EACH (file, &job->files) {
        *out_file = *file;
        if ((*file)->raw == raw && strcmp((*file)->path, path) == 0)
            return NULL;
    }
    TRY(job_explain_path(job, tensor_file_open(path, raw, out_file)));
    VEC_PUSH(&job->files, *out_file);
    return NULL;
}

static shoal_status_t open_view(job_t *job, const job_slot_t *slot, const char *path, size_t part) {
    const job_value_t *self = slot->value;
    tensor_file_t *file = NULL;
    const tensor_view_t *view = NULL;
    TRY(open_file(job, job_resolve_path(job, path), self->raw, &file));
    shoal_status_t status = tensor_file_find(file, self->tensor ? self->tensor : slot->name, &view);
    TRY(status_hint(status, "`tensor: NAME` picks a tensor whose name is not the argument's"));
    self->views[part] = *view;
    self->views[part].name = file->path;
    self->files[part] = file;
    return status_context(tensor_view_check(view, slot->shape.dtype), "%s", file->path);
}

static shoal_status_t store_numbers(const job_slot_t *slot, const document_node_t *node, const shoal_shape_t *shape,
                                    int depth, char *data, size_t *index) {
    if (depth < shape->rank ? node->kind != NODE_LIST || (int64_t)node->count != shape->dims[depth]
                            : node->kind == NODE_LIST)
        return slot_error(slot, "give every list at one depth the same length", "the value's lists are ragged");
    for (size_t i = 0; depth < shape->rank && i < node->count; i++)
        TRY(store_numbers(slot, node->items[i], shape, depth + 1, data, index));
    if (depth < shape->rank)
        return NULL;
    document_number_t number;
    label_t shown = label_printable(node->text);
    if (!node_number(node, &number))
        return slot_error(slot, "write it as 12, 0.5, 1e-3 or true; a file goes under `from`", "\"%s\" is not a number",
                          shown.text);
    if (shape->dtype == SHOAL_TOKEN)
        return NULL;
    bool exact = number.is_integer && !dtype_is_float(shape->dtype);
    if (exact ? !tensor_store_integer(shape->dtype, data, *index, number.negative, number.magnitude)
              : !tensor_store_real(shape->dtype, data, *index, number.real))
        return slot_error(slot, "change the value, or the program's type", "%s does not fit %s", shown.text,
                          shoal_dtype_name(shape->dtype));
    ++*index;
    return NULL;
}

static shoal_status_t open_literal(job_t *job, const job_slot_t *slot, tensor_view_t *out_view) {
    shoal_shape_t shape = {.dtype = slot->shape.dtype};
    double count = 1;
    for (const document_node_t *node = slot->value->literal; node && node->kind == NODE_LIST;
         node = node->count ? node->items[0] : NULL) {
        count *= (double)MAX(node->count, 1);
        if (shape.rank == SHOAL_MAX_RANK || count > (double)(MAX_JOB_ITEMS - job->items))
            return slot_error(slot, "put it in a tensor file", "the value is past the limit of %d numbers or %d levels",
                              MAX_JOB_ITEMS, SHOAL_MAX_RANK);
        shape.dims[shape.rank++] = (int64_t)node->count;
    }
    job->items += (size_t)count - 1;
    char *data = arena_alloc(&job->arena, shoal_shape_size(&shape), 1);
    *out_view = (tensor_view_t){.name = "the value", .shape = shape, .data = data};
    size_t index = 0;
    return store_numbers(slot, slot->value->literal, &shape, 0, data, &index);
}

shoal_status_t value_open(job_t *job, job_slot_t *slot) {
    job_value_t *self = slot->value;
    self->view_count = self->literal ? 1 : node_length(self->from);
    self->views = ARENA_ARRAY(&job->arena, tensor_view_t, self->view_count);
    self->files = ARENA_ARRAY(&job->arena, tensor_file_t *, self->view_count);
    if (self->literal)
        return open_literal(job, slot, self->views);
    for (size_t i = 0; i < self->view_count; i++) {
        const char *path = NULL;
        TRY(node_text(node_item(self->from, i), "from", &path));
        TRY(slot_locate(slot, open_view(job, slot, path, i)));
    }
    return NULL;
}

static shoal_shape_t without_first(const shoal_shape_t *shape) {
    return shape_make(shape->dtype, shape->rank - 1, shape->dims + 1);
}

/* Whether `coarse` is `fine` with some neighbouring dimensions merged, so that no element changes its meaning. */
static bool is_flattening(const shoal_shape_t *coarse, const shoal_shape_t *fine) {
    if (shape_elements(coarse) != shape_elements(fine) || !shape_elements(fine))
        return shape_elements(coarse) == shape_elements(fine);
    int64_t wanted = 1, reached = 1;
    for (int c = 0, f = 0; c < coarse->rank; c++) {
        for (wanted *= coarse->dims[c]; reached < wanted; f++)
            reached *= fine->dims[f];
        if (reached != wanted)
            return false;
    }
    return true;
}

/* Sizes the open and the bounded dimensions of `wanted` as the data has them. */
static void take_sizes(shoal_shape_t *wanted, uint32_t bounded_mask, const shoal_shape_t *found) {
    for (int d = 0; wanted->rank == found->rank && d < wanted->rank; d++)
        if (wanted->dims[d] < 0 || (bounded_mask >> d & 1 && found->dims[d] < wanted->dims[d]))
            wanted->dims[d] = found->dims[d];
}

/* With `loosely`, the two may differ by a flattening; otherwise only by dimensions of size one. */
static bool suits(const shoal_shape_t *wanted, const shoal_shape_t *found, bool loosely) {
    if (shoal_shape_size(wanted) > MAX_TENSOR_BYTES)
        return false;
    bool merged = is_flattening(wanted, found), split = is_flattening(found, wanted);
    return loosely ? merged || split : merged && split;
}

static shoal_status_t bind_part(const job_slot_t *slot, const tensor_view_t *view, uint32_t bounded_mask,
                                shoal_shape_t *row, int64_t *out_rows) {
    if (slot->stride && (view->shape.rank != 1 || shoal_shape_size(row) > MAX_TENSOR_BYTES))
        return slot_error(slot, "`stride` cuts one long vector into rows of a size that the program or `shape` fixes",
                          "%s has %s, and the program takes %s", view->name, shape_label(&view->shape).text,
                          shape_label(&slot->shape).text);
    if (slot->stride) {
        int64_t spare = view->shape.dims[0] - shape_elements(row);
        *out_rows = spare < 0 ? 0 : spare / slot->stride + 1;
        return NULL;
    }
    if (!view->shape.rank)
        return slot_error(slot, "for one value on all replicas, use `kind: broadcast`",
                          "%s is a scalar, and has no rows", view->name);
    shoal_shape_t found = without_first(&view->shape);
    take_sizes(row, bounded_mask >> 1, &found);
    if (!suits(row, &found, true))
        return slot_error(slot,
                          found.rank
                              ? "past the first dimension the shapes must agree; is the order of `args` the program's?"
                              : "to cut one long vector into rows, add `stride`",
                          "%s has %s, but the program takes %s", view->name, shape_label(&view->shape).text,
                          shape_label(&slot->shape).text);
    *out_rows = view->shape.dims[0];
    return NULL;
}

static shoal_status_t bind_rows(job_t *job, job_slot_t *slot, uint32_t bounded_mask) {
    job_value_t *self = slot->value;
    /* A scalar argument takes one number for each replica. */
    shoal_shape_t row = slot->shape.rank ? without_first(&slot->shape) : slot->shape;
    self->rows_before = ARENA_ARRAY(&job->arena, int64_t, self->view_count + 1);
    for (size_t i = 0; i < self->view_count; i++) {
        int64_t rows = 0;
        TRY(bind_part(slot, &self->views[i], i ? 0 : bounded_mask, &row, &rows));
        self->rows_before[i + 1] = self->rows_before[i] + MIN(rows, (int64_t)MAX_TENSOR_BYTES);
    }
    if (!self->rows_before[self->view_count])
        return slot_error(slot, "give it at least one", "%s has no rows", self->views->name);
    memcpy(self->shape.dims + 1, row.dims, row.rank * sizeof *row.dims);
    self->row_stride = slot->stride ? slot->stride : shape_elements(&row);
    return NULL;
}

static shoal_status_t shape_on_a_replica(const job_t *job, const job_slot_t *slot, shoal_shape_t *out_shape) {
    const job_value_t *self = slot->value;
    const tensor_view_t *views = self->views;
    *out_shape = views->shape;
    if (slot->kind != JOB_DISTRIBUTED)
        return self->view_count == 1
                   ? NULL
                   : slot_error(slot, "name one file", "only rows and distributed values come from several files");
    if (self->view_count == 1 && views->shape.rank && views->shape.dims[0] == job->replicas) {
        *out_shape = without_first(&views->shape);
        return NULL;
    }
    if ((int64_t)self->view_count != job->replicas)
        return slot_error(slot, "give a file for each replica, or one whose first dimension counts the replicas",
                          "there are %" PRId64 " replicas, but %zu file%s of %s", job->replicas, self->view_count,
                          self->view_count == 1 ? "" : "s", shape_label(&views->shape).text);
    /* The odd one out may be the first. */
    size_t usual = self->view_count > 2 && !shape_equal(&views[0].shape, &views[1].shape) ? 2 : 0;
    for (size_t i = 0; i < self->view_count; i++)
        if (!suits(&views[usual].shape, &views[i].shape, false))
            return slot_error(slot, "every replica needs the same shape; if the last batch is short, pad it or drop it",
                              "replica %zu has %s, the others %s", i, shape_label(&views[i].shape).text,
                              shape_label(&views[usual].shape).text);
    return NULL;
}

static shoal_status_t bind_whole(const job_t *job, const job_slot_t *slot, uint32_t bounded_mask) {
    job_value_t *self = slot->value;
    self->fills = self->literal && !self->views->shape.rank;
    if (self->fills)
        return NULL;
    shoal_shape_t found;
    TRY(shape_on_a_replica(job, slot, &found));
    take_sizes(&self->shape, bounded_mask, &found);
    if (!suits(&self->shape, &found, false))
        return slot_error(slot, "the shapes must agree; is the order of `args` the program's?",
                          "%s has %s%s, but the program takes %s", self->views->name, shape_label(&found).text,
                          slot->kind == JOB_DISTRIBUTED ? " for each replica" : "", shape_label(&slot->shape).text);
    return NULL;
}

shoal_status_t value_bind(job_t *job, job_slot_t *slot, uint32_t bounded_mask) {
    job_value_t *self = slot->value;
    self->kind = slot->kind;
    self->shape = slot->shape;
    TRY(slot->kind == JOB_PER_REPLICA ? bind_rows(job, slot, bounded_mask) : bind_whole(job, slot, bounded_mask));
    for (int d = 0; d < slot->shape.rank; d++)
        if (slot->shape.dims[d] < 0)
            slot->shape.dims[d] = self->shape.dims[d];
    return NULL;
}

static shoal_status_t read_part(const job_value_t *self, size_t part, int64_t first, int64_t count, void *out_data) {
    shoal_status_t status = tensor_view_read(&self->views[part], first, count, self->shape.dtype, out_data);
    if (self->files[part])
        atomic_store_explicit(&self->files[part]->was_read, true, memory_order_release);
    return status_context(status, "%s", self->views[part].name);
}

shoal_status_t value_read(const job_value_t *self, int64_t replica, void *out_data) {
    int64_t count = shape_elements(&self->shape);
    if (self->fills) {
        size_t size = shoal_dtype_size(self->shape.dtype), total = count * size;
        memcpy(out_data, self->views->data, MIN(size, total));
        for (; size < total; size *= 2)
            memcpy((char *)out_data + size, out_data, MIN(size, total - size));
        return NULL;
    }
    replica = self->kind == JOB_DISTRIBUTED ? replica : 0;
    bool stacked = self->view_count == 1;
    return read_part(self, stacked ? 0 : replica, stacked ? replica * count : 0, count, out_data);
}

bool value_has_nan(const job_value_t *self) {
    enum { CHUNK = 1024 };
    double chunk[2 * CHUNK];
    bool found = false;
    for (const tensor_view_t *view = self->views; view < self->views + self->view_count; view++) {
        for (int64_t first = 0, end = shape_elements(&view->shape); first < end && !found; first += CHUNK) {
            int64_t count = MIN(CHUNK, end - first);
            shoal_status_t status = tensor_view_read(view, first, count, self->shape.dtype, chunk);
            found = !status && finiteness_of(self->shape.dtype, chunk, count) == HAS_NAN;
            shoal_status_free(status);
        }
    }
    return found;
}

static size_t part_with_row(const job_value_t *self, int64_t row) {
    size_t low = 0, high = self->view_count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(self->rows_before[middle] <= row ? &low : &high) = middle;
    }
    return low;
}

shoal_status_t value_read_batch(const job_value_t *self, const order_t *order, int64_t batch, int64_t replica,
                                void *out_data) {
    int64_t real = order_real_rows(order, batch, replica), elements = shape_elements(&self->shape) / order->batch_rows;
    size_t row_bytes = elements * shoal_dtype_size(self->shape.dtype);
    for (int64_t i = 0; i < real; i++) {
        int64_t row = order_row(order, batch, replica, i);
        size_t part = part_with_row(self, row);
        TRY(read_part(self, part, (row - self->rows_before[part]) * self->row_stride, elements,
                      (char *)out_data + i * row_bytes));
    }
    memset((char *)out_data + real * row_bytes, 0, (order->batch_rows - real) * row_bytes);
    return NULL;
}
