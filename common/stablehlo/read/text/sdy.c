/* Meshes and shardings. */
#include "common/stablehlo/read/sdy.h"
#include "common/stablehlo/read/text/parser.h"

static const ir_attr_t *list_of(mlir_t *self, const char *open, const char *close, const ir_attr_t *(*item)(mlir_t *)) {
    ir_attr_list_t items = {0};
    mlir_expect(self, open);
    while (mlir_more(self, items.count, close))
        IR_PUSH(&self->reader, &items, item(self));
    return ir_attr_array(self->module, items.items, items.count);
}

static const ir_attr_t *axis_name(mlir_t *self) {
    return mlir_string_attr(self, IR_ATTR_STRING);
}

static const ir_attr_t *mesh_axis(mlir_t *self) {
    const ir_attr_t *name = axis_name(self);
    mlir_expect(self, "=");
    return ir_sdy_mesh_axis(self->module, name, mlir_int(self));
}

/* mesh = "<" "[" (string "=" size),* "]" ["," "device_ids" "=" integers] ">" */
const ir_attr_t *mlir_sdy_mesh(mlir_t *self) {
    mlir_expect(self, "<");
    const ir_attr_t *axes = list_of(self, "[", "]", mesh_axis), *device_ids = ir_attr_ints(self->module, NULL, 0);
    if (mlir_accept(self, ",")) {
        mlir_key(self, "device_ids");
        device_ids = mlir_ints(self);
    }
    mlir_expect(self, ">");
    return ir_sdy_mesh(self->module, axes, device_ids);
}

/* part = "(" pre-size ")" size */
static const ir_attr_t *axis_part(mlir_t *self, const ir_attr_t *name) {
    mlir_expect(self, "(");
    const ir_attr_t *pre_size = ir_attr_int(self->module, mlir_int(self));
    mlir_expect(self, ")");
    return ir_sdy_axis(self->module, name, pre_size, ir_attr_int(self->module, mlir_int(self)));
}

/* axis = string [":" part] */
static const ir_attr_t *axis(mlir_t *self) {
    const ir_attr_t *name = axis_name(self);
    return mlir_accept(self, ":") ? axis_part(self, name) : ir_sdy_axis(self->module, name, NULL, NULL);
}

/* dimension = "{" axis,* ["?"] "}" ["p" priority] */
static const ir_attr_t *dimension(mlir_t *self) {
    ir_attr_list_t axes = {0};
    bool open = false;
    mlir_expect(self, "{");
    while (!open && mlir_more(self, axes.count, "}")) {
        open = mlir_accept(self, "?");
        if (open)
            mlir_expect(self, "}");
        else
            IR_PUSH(&self->reader, &axes, axis(self));
    }
    const ir_attr_t *priority = NULL;
    if (mlir_peek(self) == 'p') {
        self->reader.at++;
        priority = ir_attr_int(self->module, mlir_int(self));
    }
    return ir_sdy_dimension(self->module, ir_attr_array(self->module, axes.items, axes.count), !open, priority);
}

/* sharding = "<" (symbol | "mesh" mesh) "," "[" dimension,* "]" ("," ("replicated" | "unreduced") "=" axes)* ">" */
const ir_attr_t *mlir_sdy_sharding(mlir_t *self) {
    mlir_accept(self, "#sdy.sharding"); /* may be spelled out inside other attributes */
    mlir_expect(self, "<");
    const ir_attr_t *mesh = mlir_accept(self, "mesh") ? mlir_sdy_mesh(self) : mlir_symbol(self);
    mlir_expect(self, ",");
    const ir_attr_t *dimensions = list_of(self, "[", "]", dimension), *replicated = NULL, *unreduced = NULL;
    while (mlir_more(self, 1, ">")) {
        bool is_replicated = mlir_accept(self, "replicated");
        if (!is_replicated && !mlir_accept(self, "unreduced"))
            mlir_expected(self, "'replicated' or 'unreduced'");
        mlir_expect(self, "=");
        *(is_replicated ? &replicated : &unreduced) = list_of(self, "{", "}", axis);
    }
    return ir_sdy_sharding(self->module, mesh, dimensions, replicated, unreduced);
}

const ir_attr_t *mlir_sdy_shardings(mlir_t *self) {
    return ir_sdy_per_value(self->module, list_of(self, "[", "]", mlir_sdy_sharding));
}

const ir_attr_t *mlir_sdy_manual_axes(mlir_t *self) {
    return ir_sdy_manual_axes(self->module, list_of(self, "{", "}", axis_name));
}

/* [keyword] "<" "name" "=" string */
static const ir_attr_t *named(mlir_t *self, const char *keyword) {
    (void)mlir_accept(self, keyword);
    mlir_expect(self, "<");
    mlir_key(self, "name");
    return axis_name(self);
}

static const ir_attr_t *stablehlo_mesh_axis(mlir_t *self) {
    const ir_attr_t *name = named(self, "#stablehlo.mesh_axis");
    mlir_expect(self, ",");
    mlir_key(self, "size");
    return mlir_closed(self, ir_sdy_mesh_axis(self->module, name, mlir_int(self)));
}

static const ir_attr_t *stablehlo_axis(mlir_t *self) {
    const ir_attr_t *name = named(self, "#stablehlo.axis_ref");
    if (!mlir_accept(self, ","))
        return mlir_closed(self, ir_sdy_axis(self->module, name, NULL, NULL));
    mlir_key(self, "sub_axis_info");
    return mlir_closed(self, axis_part(self, name));
}

/* "<" "axes" "=" "[" mesh-axis,* "]" ["," "device_ids" "=" dense] ">" */
const ir_attr_t *mlir_stablehlo_mesh(mlir_t *self) {
    mlir_expect(self, "<");
    mlir_key(self, "axes");
    const ir_attr_t *axes = list_of(self, "[", "]", stablehlo_mesh_axis), *ids = ir_attr_ints(self->module, NULL, 0);
    if (mlir_accept(self, ",")) {
        mlir_key(self, "device_ids");
        ids = ir_reader_dense_to_ints(&self->reader, mlir_attr(self));
        if (ids->kind != IR_ATTR_INTS)
            IR_REFUSE(&self->reader, "device_ids must be a list of integers");
    }
    return mlir_closed(self, ir_sdy_mesh(self->module, axes, ids));
}

/* "<" "mesh" "=" (symbol | mesh) "," "axes" "=" "[" axis,* "]" ">" */
const ir_attr_t *mlir_mesh_groups(mlir_t *self) {
    mlir_expect(self, "<");
    mlir_key(self, "mesh");
    const ir_attr_t *mesh = mlir_attr(self);
    mlir_expect(self, ",");
    mlir_key(self, "axes");
    return mlir_closed(self, ir_sdy_mesh_groups(self->module, mesh, list_of(self, "[", "]", stablehlo_axis)));
}
