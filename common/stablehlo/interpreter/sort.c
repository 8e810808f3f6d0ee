/* stablehlo.sort: a stable merge sort of offsets. Many merges advance together, so that any comparator is applied to
 * arrays; a long merge is first cut into chunks. The result is a permutation even if the comparator is no order. */
#include "common/stablehlo/interpreter/kernel.h"
#include "common/stablehlo/interpreter/lanes.h"
#include "common/stablehlo/lower/passes.h"

enum { CHUNK = 128 };

/* Positions in the order: two sorted runs, and where their merge goes. */
typedef struct {
    int64_t left, left_end, right, right_end, out;
} merge_t;

typedef struct {
    kernel_t *kernel;
    size_t count;
    int64_t *sizes;
    void **arguments;      /* the comparator's: two for each operand */
    int64_t *order, *next; /* [rows, length] of offsets into the operands */
    merge_t *merges;       /* [LANE_COUNT] */
    int64_t merge_count;
} sorter_t;

/* out_before[i]: whether the element at offset a[i] sorts before the one at b[i]. */
static shoal_status_t compare(const sorter_t *self, const int64_t *a, const int64_t *b, int64_t count,
                              bool *out_before) {
    for (size_t i = 0; i < 2 * self->count; i++)
        walk_pick(self->sizes[i / 2], self->arguments[i], in_data(self->kernel, i / 2), i % 2 ? b : a, count);
    return scalar_function_apply(kernel_function(self->kernel, 0), (const void **)self->arguments,
                                 (void *[]){out_before}, count);
}

static bool finish_if_one_sided(const sorter_t *self, const merge_t *merge) {
    if (merge->left < merge->left_end && merge->right < merge->right_end)
        return false;
    int64_t *out = self->next + merge->out;
    for (int64_t i = merge->left; i < merge->left_end; i++)
        *out++ = self->order[i];
    for (int64_t i = merge->right; i < merge->right_end; i++)
        *out++ = self->order[i];
    return true;
}

static shoal_status_t run_merges(sorter_t *self) {
    int64_t lefts[LANE_COUNT], rights[LANE_COUNT];
    bool right_first[LANE_COUNT];
    while (self->merge_count > 0) {
        int64_t count = self->merge_count;
        for (int64_t i = 0; i < count; i++) {
            lefts[i] = self->order[self->merges[i].left];
            rights[i] = self->order[self->merges[i].right];
        }
        TRY(compare(self, rights, lefts, count, right_first));
        for (int64_t i = count - 1; i >= 0; i--) {
            merge_t *merge = &self->merges[i];
            self->next[merge->out++] = (right_first[i] ? rights : lefts)[i];
            merge->right += right_first[i];
            merge->left += !right_first[i];
            if (finish_if_one_sided(self, merge))
                *merge = self->merges[--self->merge_count];
        }
    }
    return NULL;
}

static shoal_status_t add_chunk(sorter_t *self, merge_t merge) {
    if (!finish_if_one_sided(self, &merge))
        self->merges[self->merge_count++] = merge;
    return self->merge_count == LANE_COUNT ? run_merges(self) : NULL;
}

static shoal_status_t add_merge(sorter_t *self, merge_t merge) {
    while (merge.left_end - merge.left + merge.right_end - merge.right > CHUNK) {
        /* A binary search for how many of the next CHUNK elements come from the left. */
        int64_t low = MAX(CHUNK - (merge.right_end - merge.right), 0), high = MIN(merge.left_end - merge.left, CHUNK);
        while (low < high) {
            int64_t middle = (low + high) / 2;
            bool right_first = false;
            TRY(compare(self, &self->order[merge.right + CHUNK - middle - 1], &self->order[merge.left + middle], 1,
                        &right_first));
            if (right_first)
                high = middle;
            else
                low = middle + 1;
        }
        merge_t chunk = {merge.left, merge.left + low, merge.right, merge.right + CHUNK - low, merge.out};
        TRY(add_chunk(self, chunk));
        merge = (merge_t){chunk.left_end, merge.left_end, chunk.right_end, merge.right_end, merge.out + CHUNK};
    }
    return add_chunk(self, merge);
}

/* Where only a prefix is wanted, only that much of each run is merged, which takes O(length * log(prefix)). */
static shoal_status_t sort_rows(sorter_t *self, int64_t total, int64_t length) {
    int64_t prefix = MIN(MAX(ir_dict_int(self->kernel->op->attrs, IR_SORTED_PREFIX_ATTR, length), 1), length);
    for (int64_t width = 1; width < length; width *= 2) {
        for (int64_t row = 0; row < total; row += length) {
            for (int64_t first = row, end = row + length; first < end; first += 2 * width) {
                int64_t middle = MIN(first + width, end), used = MIN(width, prefix);
                TRY(add_merge(self, (merge_t){first, MIN(first + used, end), middle, MIN(middle + used, end), first}));
            }
        }
        TRY(run_merges(self));
        int64_t *merged = self->next;
        self->next = self->order;
        self->order = merged;
    }
    return NULL;
}

shoal_status_t kernel_sort(kernel_t *kernel) {
    const ir_type_t *type = in_type(kernel, 0);
    int64_t axis = ir_dict_int(kernel->op->attrs, "dimension", -1), total = ir_type_elements(type);
    axis += axis < 0 ? type->rank : 0;
    size_t count = kernel->op->operand_count;
    sorter_t self = {.kernel = kernel,
                     .count = count,
                     .sizes = ARENA_ARRAY(&kernel->arena, int64_t, count),
                     .arguments = ARENA_ARRAY(&kernel->arena, void *, 2 * count),
                     .merges = ARENA_ARRAY(&kernel->arena, merge_t, LANE_COUNT)};
    for (size_t i = 0; i < 2 * count; i++) {
        self.sizes[i / 2] = item_size(in_type(kernel, i / 2));
        self.arguments[i] = arena_alloc(&kernel->arena, LANE_COUNT, self.sizes[i / 2]);
    }
    TRY(kernel_scratch(kernel, total, sizeof(int64_t), &self.order));
    TRY(kernel_scratch(kernel, total, sizeof(int64_t), &self.next));

    int64_t length = type->dims[axis], inner = strides_of(type).of[axis];
    walk_t rows = {0}; /* [outer, inner, length] over the order and the operands */
    walk_add(&rows, total / (length * inner), length * inner, length * inner, 0);
    walk_add(&rows, inner, length, 1, 0);
    walk_add(&rows, length, 1, inner, 0);
    WALK_EACH (&rows)
        self.order[rows.at[0]] = rows.at[1];
    TRY(sort_rows(&self, total, length));
    WALK_EACH (&rows)
        self.next[rows.at[1]] = self.order[rows.at[0]];
    for (size_t i = 0; i < count; i++)
        walk_pick(self.sizes[i], out_data(kernel, i), in_data(kernel, i), self.next, total);
    return NULL;
}
