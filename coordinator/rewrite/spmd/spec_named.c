/* Shardings that name the axes of a mesh: Shardy's, and the job file's. */
#include <inttypes.h>

#include "common/base/bounds.h"
#include "coordinator/rewrite/spmd/scan.h"
#include "coordinator/rewrite/spmd/spec.h"

typedef struct {
    size_t count;
    const char *names[MAX_MESH_AXES];
    int64_t sizes[MAX_MESH_AXES], device_count;
    ir_ints_t devices;
} mesh_t;

static shoal_status_t mesh_add_axis(mesh_t *mesh, const char *name, int64_t size) {
    if (mesh->count == MAX_MESH_AXES || size < 1 || size > MAX_LOGICAL_DEVICES / mesh->device_count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a mesh has at most %d axes, and from 1 to %d devices",
                             MAX_MESH_AXES, MAX_LOGICAL_DEVICES);
    for (size_t i = 0; i < mesh->count; i++)
        if (strcmp(mesh->names[i], name) == 0)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "the mesh has two axes \"%s\"", label_printable(name).text);
    mesh->names[mesh->count] = name;
    mesh->sizes[mesh->count++] = size;
    mesh->device_count *= size;
    return NULL;
}

/* A spec on the mesh that uses none of its axes yet. */
static spec_t mesh_spec(const mesh_t *mesh) {
    if (!mesh->count && mesh->devices.count == 1)
        return (spec_t){.kind = SPEC_MAXIMAL, .core = mesh->devices.items[0]};
    spec_t spec = {.kind = SPEC_TILED, .device_count = mesh->device_count, .on_mesh = true};
    int64_t stride = mesh->device_count;
    for (size_t i = 0; i < mesh->count; i++)
        spec_add_cut(&spec.cuts, stride /= mesh->sizes[i]);
    for (size_t i = 0; mesh->device_count > 1 && i < mesh->devices.count && !spec.devices; i++)
        if (mesh->devices.items[i] != (int64_t)i)
            spec.devices = mesh->devices.items;
    return spec;
}

/* Adds the part of an axis that follows `pre_size` and has `size`, or all of it for size 0. */
static shoal_status_t add_axis(spec_t *spec, const mesh_t *mesh, int role, const char *name, int64_t pre_size,
                               int64_t size) {
    int64_t span = mesh->device_count;
    for (size_t i = 0; i < mesh->count; span /= mesh->sizes[i++]) {
        if (strcmp(mesh->names[i], name) != 0)
            continue;
        size = size ? size : mesh->sizes[i];
        if (pre_size < 1 || size < 1 || mesh->sizes[i] % pre_size || mesh->sizes[i] / pre_size % size)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "(%" PRId64 ")%" PRId64 " is no part of the axis \"%s\"",
                                 pre_size, size, label_printable(name).text);
        return status_context(spec_add_digit(spec, role, span / pre_size / size, size), "axis \"%s\"",
                              label_printable(name).text);
    }
    text_t names = {0};
    for (size_t i = 0; i < mesh->count; i++)
        text_printf(&names, " \"%s\"", label_printable(mesh->names[i]).text);
    shoal_status_t status =
        status_errorf(SHOAL_INVALID_ARGUMENT, "the mesh has no axis \"%s\"", label_printable(name).text);
    status = status_hint(status, "its axes are:%s", mesh->count ? text_string(&names) : " none");
    text_free(&names);
    return status;
}

/* ---- Shardy ---- */

static size_t array_count(const ir_attr_t *array) {
    return array && array->kind == IR_ATTR_ARRAY ? array->count : 0;
}

static ir_dict_t fields_of(const ir_attr_t *attr) {
    return attr && attr->kind == IR_ATTR_STRUCT ? attr->fields : (ir_dict_t){0};
}

static shoal_status_t read_mesh(const ir_module_t *module, const ir_attr_t *attr, mesh_t *out_mesh) {
    *out_mesh = (mesh_t){.device_count = 1};
    if (attr && attr->kind == IR_ATTR_SYMBOL) {
        const char *name = attr->text;
        attr = ir_dict_get(module->meshes, name);
        if (!attr)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "no mesh is named @%s", label_printable(name).text);
    }
    const ir_attr_t *axes = ir_dict_get(fields_of(attr), "axes");
    for (size_t i = 0; i < array_count(axes); i++) {
        ir_dict_t axis = fields_of(axes->items[i]);
        TRY(mesh_add_axis(out_mesh, ir_dict_text(axis, "name", ""), ir_dict_int(axis, "size", 0)));
    }
    out_mesh->devices = ir_dict_ints(fields_of(attr), "device_ids");
    if (out_mesh->devices.count && (int64_t)out_mesh->devices.count != out_mesh->device_count)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a mesh of %" PRId64 " devices lists %zu", out_mesh->device_count,
                             out_mesh->devices.count);
    return NULL;
}

static shoal_status_t add_axes(spec_t *spec, const mesh_t *mesh, int role, const ir_attr_t *axes) {
    for (size_t i = 0; i < array_count(axes); i++) {
        ir_dict_t axis = fields_of(axes->items[i]);
        const char *name = axes->items[i]->kind == IR_ATTR_STRING ? axes->items[i]->text : NULL;
        TRY(add_axis(spec, mesh, role, name ? name : ir_dict_text(axis, "name", ""), ir_dict_int(axis, "pre_size", 1),
                     ir_dict_int(axis, "size", 0)));
    }
    return NULL;
}

const ir_attr_t *spec_shardy_leaf(const ir_attr_t *attr, size_t index) {
    if (!attr || attr->kind != IR_ATTR_STRUCT)
        return NULL;
    if (strcmp(attr->name, "sdy.sharding") == 0)
        return attr;
    const ir_attr_t *leaves = ir_dict_get(attr->fields, "shardings");
    return index < array_count(leaves) ? leaves->items[index] : NULL;
}

shoal_status_t spec_from_shardy(const ir_module_t *module, const ir_attr_t *sharding, spec_t *out_spec) {
    ir_dict_t fields = fields_of(sharding);
    mesh_t mesh;
    TRY(read_mesh(module, ir_dict_get(fields, "mesh"), &mesh));
    *out_spec = mesh_spec(&mesh);
    const ir_attr_t *dimensions = ir_dict_get(fields, "dimensions");
    if (array_count(dimensions) > SHOAL_MAX_RANK)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the sharding has over %d dimensions", SHOAL_MAX_RANK);
    out_spec->rank = array_count(dimensions) ? (int)dimensions->count : -1;
    for (int d = 0; d < out_spec->rank; d++) {
        ir_dict_t dimension = fields_of(dimensions->items[d]);
        TRY(add_axes(out_spec, &mesh, d, ir_dict_get(dimension, "axes")));
        out_spec->open |= (uint32_t)!ir_dict_int(dimension, "closed", 1) << d;
        int64_t priority = ir_dict_int(dimension, "priority", 0);
        out_spec->priorities[d] = (uint8_t)MAX(0, MIN(priority, UINT8_MAX));
    }
    TRY(add_axes(out_spec, &mesh, SPEC_REPLICATED, ir_dict_get(fields, "replicated")));
    return add_axes(out_spec, &mesh, SPEC_UNREDUCED, ir_dict_get(fields, "unreduced"));
}

shoal_status_t spec_from_manual_axes(const ir_module_t *module, const ir_attr_t *sharding, const ir_attr_t *manual_axes,
                                     spec_t *out_spec) {
    mesh_t mesh;
    TRY(read_mesh(module, ir_dict_get(fields_of(sharding), "mesh"), &mesh));
    *out_spec = mesh_spec(&mesh);
    out_spec->rank = -1;
    return add_axes(out_spec, &mesh, SPEC_MANUAL, ir_dict_get(fields_of(manual_axes), "axes"));
}

/* ---- The job file ---- */

/* A name, with or without quotes; "" if none is next. */
static const char *parse_name(const char **at, arena_t *arena) {
    bool quoted = scan_take(at, "\"") || scan_take(at, "'");
    const char *start = *at;
    while (isalnum((unsigned char)**at) || **at == '_' || **at == '-' || **at == '~' || **at < 0)
        ++*at;
    const char *name = arena_strndup(arena, start, *at - start);
    if (quoted && !scan_take(at, "\"") && !scan_take(at, "'"))
        return "";
    return name;
}

/* mesh := "{"? name ("=" | ":") number ("," ...)* "}"? */
static shoal_status_t parse_mesh(const char *text, arena_t *arena, mesh_t *out_mesh) {
    *out_mesh = (mesh_t){.device_count = 1};
    const char *at = text;
    bool braced = scan_take(&at, "{"), valid = true;
    do {
        const char *name = parse_name(&at, arena);
        int64_t size = 0;
        valid = *name && (scan_take(&at, "=") || scan_take(&at, ":")) && scan_number(&at, &size);
        if (valid)
            TRY(mesh_add_axis(out_mesh, name, size));
    } while (valid && scan_take(&at, ","));
    if (valid && (!braced || scan_take(&at, "}")) && !scan_peek(&at))
        return NULL;
    return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT, "cannot read the mesh \"%s\"", label_printable(text).text),
                       "write it as \"data=2, model=4\"");
}

/* The job's mesh, else the program's first over these cores, else one axis named "cores". */
static shoal_status_t job_mesh(const ir_module_t *module, const char *text, int64_t cores, arena_t *arena,
                               mesh_t *out_mesh) {
    if (text && *text)
        return parse_mesh(text, arena, out_mesh);
    for (size_t i = 0; i < module->meshes.count; i++) {
        TRY(read_mesh(module, module->meshes.items[i].value, out_mesh));
        if (out_mesh->count && out_mesh->device_count == cores)
            return NULL;
    }
    *out_mesh = (mesh_t){.device_count = 1};
    return mesh_add_axis(out_mesh, "cores", cores);
}

static shoal_status_t unreadable(void) {
    return status_hint(
        status_errorf(SHOAL_INVALID_ARGUMENT, "cannot read it"),
        "write `replicated`, `core 0`, or for each dimension an axis of the mesh, a count of tiles or _, "
        "as in [data, _], [(data, model), _] or [4, 1]");
}

static bool names_no_axis(const char *name) {
    return !strcmp(name, "_") || !strcmp(name, "None") || !strcmp(name, "null") || !strcmp(name, "~");
}

/* dimension := "?" | "_" | count | name | ("(" | "[") name ("," name)* (")" | "]").
 * Counts take the cores in order: `span` is what the counts before this one have left. */
static shoal_status_t parse_dimension(const char **at, const mesh_t *mesh, arena_t *arena, int64_t *span,
                                      spec_t *spec) {
    int d = spec->rank++;
    int64_t count = 0;
    if (scan_take(at, "?")) {
        spec->open |= 1U << d;
        return NULL;
    }
    if (scan_number(at, &count)) {
        if (count < 1 || *span % count)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "its tiles do not divide the %" PRId64 " cores of a replica",
                                 spec->device_count);
        return spec_add_digit(spec, d, *span /= count, count);
    }
    bool listed = scan_take(at, "(") || scan_take(at, "[");
    do {
        const char *name = parse_name(at, arena);
        if (!*name)
            return unreadable();
        if (!names_no_axis(name))
            TRY(add_axis(spec, mesh, d, name, 1, 0));
    } while (listed && scan_take(at, ","));
    return !listed || scan_take(at, ")") || scan_take(at, "]") ? NULL : unreadable();
}

/* sharding := "[" (dimension ("," dimension)*)? "]" */
static shoal_status_t parse_dimensions(const char *at, const mesh_t *mesh, arena_t *arena, spec_t *out_spec) {
    *out_spec = mesh_spec(mesh);
    out_spec->cuts.count = 0; /* counts of tiles need not follow the axes */
    int64_t span = mesh->device_count;
    if (!scan_take(&at, "["))
        return unreadable();
    while (!scan_take(&at, "]")) {
        if (out_spec->rank == SHOAL_MAX_RANK || (out_spec->rank && !scan_take(&at, ",")))
            return unreadable();
        TRY(parse_dimension(&at, mesh, arena, &span, out_spec));
    }
    return scan_peek(&at) ? unreadable() : NULL;
}

int64_t spec_job_core(const char *text) {
    int64_t core = -1;
    return scan_take(&text, "core") && scan_number(&text, &core) && !scan_peek(&text) ? core : -1;
}

static bool is_word(const char *text, const char *word) {
    return scan_take(&text, word) && !scan_peek(&text);
}

shoal_status_t spec_from_job(const ir_module_t *module, const char *text, const char *mesh, int64_t cores,
                             arena_t *arena, spec_t *out_spec) {
    if (scan_peek(&text) == '{')
        return spec_from_hlo(text, strlen(text), 0, arena, out_spec);
    if (spec_job_core(text) >= 0) {
        *out_spec = (spec_t){.kind = SPEC_MAXIMAL, .core = spec_job_core(text)};
        return NULL;
    }
    if (is_word(text, "replicated") || is_word(text, "auto")) {
        *out_spec = is_word(text, "auto") ? (spec_t){0} : spec_uniform(SPEC_UNUSED);
        return NULL;
    }
    mesh_t axes;
    TRY(job_mesh(module, mesh, cores, arena, &axes));
    return status_context(parse_dimensions(text, &axes, arena, out_spec), "sharding \"%s\"",
                          label_printable(text).text);
}
