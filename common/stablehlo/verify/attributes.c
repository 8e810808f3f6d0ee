/* What rules ask of attributes. */
#include <assert.h>

#include "common/stablehlo/verify/rule.h"

static const char *const kind_names[] = {
    [IR_ATTR_UNIT] = "a unit",          [IR_ATTR_BOOL] = "true or false", [IR_ATTR_INT] = "an integer",
    [IR_ATTR_FLOAT] = "a float",        [IR_ATTR_STRING] = "a string",    [IR_ATTR_SYMBOL] = "a symbol",
    [IR_ATTR_ENUM] = "an enumeration",  [IR_ATTR_TYPE] = "a type",        [IR_ATTR_INTS] = "a list of integers",
    [IR_ATTR_DENSE] = "a dense tensor", [IR_ATTR_ARRAY] = "an array",     [IR_ATTR_DICT] = "a dictionary",
    [IR_ATTR_STRUCT] = "a structure",   [IR_ATTR_OPAQUE] = "opaque",
};

const ir_attr_t *verify_optional(verifier_t *self, ir_dict_t dict, const char *name, ir_attr_kind_t kind) {
    const ir_attr_t *attr = ir_dict_get(dict, name);
    REQUIRE(self, !attr || attr->kind == kind, "%s must be %s", name, kind_names[kind]);
    return attr;
}

const ir_attr_t *verify_required(verifier_t *self, const char *name, ir_attr_kind_t kind) {
    const ir_attr_t *attr = verify_optional(self, self->op->attrs, name, kind);
    REQUIRE(self, attr, "needs the attribute %s, %s", name, kind_names[kind]);
    return attr;
}

int64_t verify_int(verifier_t *self, const char *name) {
    return verify_required(self, name, IR_ATTR_INT)->integer;
}

int64_t verify_int_or(verifier_t *self, ir_dict_t dict, const char *name, int64_t fallback) {
    const ir_attr_t *attr = verify_optional(self, dict, name, IR_ATTR_INT);
    return attr ? attr->integer : fallback;
}

bool verify_flag(verifier_t *self, const char *name) {
    const ir_attr_t *attr = ir_dict_get(self->op->attrs, name);
    if (!attr || attr->kind == IR_ATTR_UNIT)
        return attr;
    REQUIRE(self, attr->kind == IR_ATTR_BOOL || attr->kind == IR_ATTR_INT, "%s must be true or false", name);
    return attr->integer;
}

ir_ints_t verify_list(verifier_t *self, ir_dict_t dict, const char *name) {
    (void)verify_optional(self, dict, name, IR_ATTR_INTS);
    return ir_dict_ints(dict, name);
}

ir_ints_t verify_list_of(verifier_t *self, const char *name, size_t count) {
    ir_ints_t list = verify_list(self, self->op->attrs, name);
    REQUIRE(self, list.count == count, "%s must have %zu items, not %zu", name, count, list.count);
    return list;
}

static int find_choice(const char *word, const char *choices) {
    for (int index = 0; *choices; index++) {
        size_t length = strcspn(choices, " ");
        if (strlen(word) == length && memcmp(word, choices, length) == 0)
            return index;
        choices += length + (choices[length] == ' ');
    }
    return -1;
}

bool verify_is_choice(const ir_attr_t *attr, const char *choices) {
    return attr->kind == IR_ATTR_ENUM && find_choice(attr->text, choices) >= 0;
}

int verify_choice(verifier_t *self, const char *name, const char *choices, int fallback) {
    const ir_attr_t *attr = ir_dict_get(self->op->attrs, name);
    REQUIRE(self, attr ? verify_is_choice(attr, choices) : fallback >= 0, "%s must be one of: %s", name, choices);
    return attr ? find_choice(attr->text, choices) : fallback;
}

int verify_axis(verifier_t *self, int64_t dimension, int rank, const char *name) {
    REQUIRE(self, dimension >= 0 && dimension < rank, "%s names dimension %" PRId64 ", but the rank is %d", name,
            dimension, rank);
    return (int)dimension;
}

dim_set_t verify_axes(verifier_t *self, ir_ints_t dimensions, int rank, dim_set_t taken, const char *name) {
    for (size_t i = 0; i < dimensions.count; i++) {
        int axis = verify_axis(self, dimensions.items[i], rank, name);
        REQUIRE(self, !has_axis(taken, axis), "%s names dimension %d, which is already named", name, axis);
        taken |= 1U << axis;
    }
    return taken;
}

static int64_t positive_item(verifier_t *self, const char *name, size_t count, size_t index) {
    if (!name || verify_list(self, self->op->attrs, name).count == 0)
        return 1;
    int64_t item = verify_list_of(self, name, count).items[index];
    REQUIRE(self, item > 0, "%s must be positive, not %" PRId64, name, item);
    return verify_size(self, item);
}

void verify_windows(verifier_t *self, size_t count, const char *base_dilations, const char *window_dilations,
                    window_dim_t *out_windows) {
    assert(count <= SHOAL_MAX_RANK);
    const char *lists[] = {"window_strides", base_dilations, window_dilations};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (lists[i] && verify_list(self, self->op->attrs, lists[i]).count)
            (void)verify_list_of(self, lists[i], count);
    const ir_attr_t *padding = verify_optional(self, self->op->attrs, "padding", IR_ATTR_DENSE);
    if (padding && (count || ir_type_elements(padding->type))) {
        verify_kind(self, padding->type, KIND_INTEGER, "padding");
        verify_join(self, &(extent_t){2, {(int64_t)count, 2}}, padding->type, "padding");
    }
    for (size_t i = 0; i < count; i++) {
        out_windows[i] =
            (window_dim_t){1, positive_item(self, lists[0], count, i), positive_item(self, lists[1], count, i),
                           positive_item(self, lists[2], count, i), 0};
        for (size_t side = 0; padding && side < 2; side++)
            out_windows[i].padding += verify_size(self, ir_dense_int(padding, 2 * i + side));
    }
}

static int64_t dilate(verifier_t *self, int64_t size, int64_t dilation) {
    return size ? verify_size(self, (__int128)(size - 1) * dilation + 1) : 0;
}

int64_t verify_window_count(verifier_t *self, const window_dim_t *window, int64_t size) {
    assert(window->stride > 0 && window->base_dilation > 0 && window->window_dilation > 0);
    if (size < 0 || window->size < 0) {
        bool keeps_size = window->size == 1 && window->stride == 1 && window->base_dilation == 1 && !window->padding;
        return keeps_size ? size : IR_DYNAMIC;
    }
    int64_t padded = dilate(self, size, window->base_dilation) + window->padding;
    int64_t span = dilate(self, window->size, window->window_dilation);
    return padded <= 0 || span > padded ? 0 : (padded - span) / window->stride + 1;
}
