/* Chooses the axes that cut each of an op's factors. The candidates come from the shardings around the op, and the one
 * that takes the least time wins: the bytes to reshard its operands and results, plus its share of the work. */
#include <assert.h>
#include <math.h>

#include "coordinator/rewrite/spmd/movement.h"

#define MAX_SOURCES 8

typedef struct {
    size_t tensor;
    const sharding_t *sharding;
} source_t;

static const ir_value_t *tensor_of(const ir_op_t *op, size_t tensor) {
    assert(tensor < op->operand_count + op->result_count);
    return tensor < op->operand_count ? op->operands[tensor] : op->results[tensor - op->operand_count];
}

axes_t strategy_reduced(const cut_op_t *site) {
    axes_t axes = 0;
    for (int f = 0; site->facts->rule && f < site->facts->rule->factor_count; f++)
        if (site->facts->rule->factors[f].kind == FACTOR_REDUCED)
            axes = axes_join(axes, site->axes[f]);
    return axes;
}

sharding_t strategy_sharding(const partitioner_t *self, const cut_op_t *site, size_t tensor) {
    const ir_op_t *op = site->op;
    const ir_value_t *value = tensor_of(op, tensor);
    bool is_term = tensor >= op->operand_count || (tensor >= site->facts->first_term && tensor < site->facts->end_term);
    sharding_t sharding = {.rank = value->type->rank, .partial = is_term ? site->carried : 0};
    for (int d = 0; site->facts->rule && d < sharding.rank; d++)
        for (factor_list_t list = site->facts->rule->dims[tensor][d]; list; list >>= 8)
            sharding.dims[d] = axes_join(sharding.dims[d], site->axes[factor_list_first(list)]);
    if (tensor >= op->operand_count || (op->kind == OP_SCATTER && tensor == 0))
        sharding.partial |= axes_set(strategy_reduced(site));
    if (site->facts->edge && tensor == (site->facts->edge == EDGE_EXIT))
        sharding.partial |= partitioner_assigned(self, value)->partial & site->facts->manual;
    return sharding;
}

static axis_set_t taken_axes(const cut_op_t *site) {
    axis_set_t taken = site->facts->manual | site->carried;
    for (int f = 0; f < site->facts->rule->factor_count; f++)
        taken |= axes_set(site->axes[f]);
    return taken;
}

static void start(cut_op_t *site) {
    for (int f = 0; f < site->facts->rule->factor_count; f++)
        site->axes[f] = site->facts->rule->factors[f].pinned;
}

/* Whether the factors before this one in each of its dimensions are cut down to single elements, as they must be for
 * its shards to be those of the dimension. */
static bool comes_next(const grid_t *grid, const cut_op_t *site, int factor) {
    const rule_t *rule = site->facts->rule;
    for (size_t tensor = 0; tensor < site->op->operand_count + site->op->result_count; tensor++)
        for (int d = 0; d < tensor_of(site->op, tensor)->type->rank; d++) {
            bool full = true;
            for (factor_list_t list = rule->dims[tensor][d]; list; list >>= 8) {
                int f = factor_list_first(list);
                if (f == factor && !full)
                    return false;
                full &= grid_size(grid, site->axes[f]) == rule->factors[f].size;
            }
        }
    return true;
}

/* Lengthens a factor's axes towards `wanted`, as far as they are free and the op allows. */
static void offer(const grid_t *grid, cut_op_t *site, int f, axes_t wanted) {
    const factor_t *factor = &site->facts->rule->factors[f];
    axes_t held = site->axes[f];
    if (wanted == held || factor->kind == FACTOR_WHOLE || !axes_start_with(wanted, held))
        return;
    axes_t axes = axes_join(held, axes_within(axes_tail(wanted, axes_length(held)), ~taken_axes(site)));
    if (factor->exact)
        axes = comes_next(grid, site, f) ? grid_dividing(grid, axes, factor->size) : held;
    if (!factor->window || !axes || halo_tiles_moved(grid, factor, axes) < INFINITY)
        site->axes[f] = axes;
}

static void take_from(const grid_t *grid, cut_op_t *site, source_t source) {
    axes_t projected[RULE_MAX_FACTORS];
    for (int d = 0; d < source.sharding->rank; d++) {
        factor_list_t list = source.sharding->dims[d] ? site->facts->rule->dims[source.tensor][d] : 0;
        rule_project(site->facts->rule, grid, list, source.sharding->dims[d], projected);
        for (; list; list >>= 8)
            offer(grid, site, factor_list_first(list), projected[factor_list_first(list)]);
    }
}

/* Moves the axes of a dimension that the op cannot cut onto others that it can: an all-to-all instead of a gather. */
static void take_stranded(const grid_t *grid, cut_op_t *site, source_t source) {
    const rule_t *rule = site->facts->rule;
    AXES_EACH (axis, sharding_axes(source.sharding))
        for (int d = 0; d < source.sharding->rank && !(taken_axes(site) >> axis & 1); d++) {
            int f = factor_list_first(rule->dims[source.tensor][d]);
            if (f >= 0 && rule->factors[f].kind == FACTOR_PARALLEL &&
                rule->factors[f].size % (grid_size(grid, site->axes[f]) * grid->sizes[axis]) == 0)
                offer(grid, site, f, axes_append(site->axes[f], (int)axis));
        }
}

void strategy_follow(const partitioner_t *self, cut_op_t *site, const sharding_t *result) {
    start(site);
    take_from(&self->graph->grid, site, (source_t){site->op->operand_count, result});
}

static double bytes_moved(const partitioner_t *self, const cut_op_t *site) {
    const grid_t *grid = &self->graph->grid;
    const ir_op_t *op = site->op;
    bool moves = movement_applies(self, site);
    double bytes = moves ? movement_price(self, site) : 0;
    for (size_t tensor = moves ? op->operand_count : 0; tensor < op->operand_count + op->result_count; tensor++) {
        const ir_value_t *value = tensor_of(op, tensor);
        sharding_t sharding = strategy_sharding(self, site, tensor);
        if (tensor >= op->operand_count) {
            reshard_route_t route;
            route_find(grid, value->type, &sharding, partitioner_assigned(self, value), &route);
            bytes += route.bytes;
            continue;
        }
        bytes += forms_price(self, value, &sharding);
        for (int f = 0; tensor == 0 && f < site->facts->rule->factor_count; f++)
            if (site->axes[f] && site->facts->rule->factors[f].window)
                bytes += halo_tiles_moved(grid, &site->facts->rule->factors[f], site->axes[f]) *
                         sharding_shard_bytes(&sharding, grid, value->type);
    }
    return bytes;
}

typedef struct {
    axes_t axes[RULE_MAX_FACTORS];
    double time, bytes;
} choice_t;

static void consider(const partitioner_t *self, const cut_op_t *site, choice_t *best) {
    const rule_t *rule = site->facts->rule;
    if (best->time < INFINITY && memcmp(best->axes, site->axes, rule->factor_count * sizeof *site->axes) == 0)
        return;
    double work = rule->work, bytes = bytes_moved(self, site);
    for (int f = 0; f < rule->factor_count; f++)
        work *=
            (double)grid_tile(&self->graph->grid, rule->factors[f].size, site->axes[f]) / (double)rule->factors[f].size;
    if (bytes + work < best->time) {
        memcpy(best->axes, site->axes, sizeof best->axes);
        best->time = bytes + work;
        best->bytes = bytes;
    }
}

/* The first result's sharding, then those that the operands are held in and those that they were given. */
static size_t list_sources(const partitioner_t *self, const ir_op_t *op, source_t *sources) {
    size_t count = 0;
    sources[count++] = (source_t){op->operand_count, partitioner_assigned(self, op->results[0])};
    for (size_t i = 0; i < op->operand_count && count + 2 <= MAX_SOURCES; i++) {
        const held_t *held = &self->held[op->operands[i]->id];
        const sharding_t *assigned = partitioner_assigned(self, op->operands[i]);
        const sharding_t *made = held->forms && !held->on_demand ? &held->forms->sharding : assigned;
        if (sharding_axes(made))
            sources[count++] = (source_t){i, made};
        if (sharding_axes(assigned) && !sharding_equal(made, assigned))
            sources[count++] = (source_t){i, assigned};
    }
    return count;
}

/* The axes along which a linear op can leave its operands' sums unfinished, so that one reduction serves them all. */
static axis_set_t sums_to_carry(const partitioner_t *self, const ir_op_t *op) {
    if (op->kind != OP_ADD && op->kind != OP_SUBTRACT && op->kind != OP_NEGATE && op->kind != OP_TRANSPOSE &&
        op->kind != OP_RESHAPE)
        return 0;
    axis_set_t carried = ~0U;
    for (size_t i = 0; i < op->operand_count; i++) {
        const ir_value_t *operand = op->operands[i];
        const sharded_form_t *form = self->held[operand->id].forms;
        carried &= form ? form->sharding.partial : 0;
        if (self->graph->values.items[operand->id].uses > 1)
            carried &= partitioner_assigned(self, operand)->partial;
    }
    return carried;
}

void strategy_choose(const partitioner_t *self, cut_op_t *site) {
    assert(site->facts->rule && site->op->result_count);
    const grid_t *grid = &self->graph->grid;
    source_t sources[MAX_SOURCES];
    size_t count = list_sources(self, site->op, sources);
    site->carried = site->facts->unreduced | sums_to_carry(self, site->op);
    choice_t best = {.time = INFINITY, .bytes = INFINITY};
    for (size_t leader = 0; leader < count && best.bytes > 0; leader++) {
        cut_op_t alone = *site;
        start(&alone);
        take_from(grid, &alone, sources[leader]);
        cut_op_t joined = alone;
        for (size_t other = 0; other < count; other++)
            take_from(grid, &joined, sources[other]);
        consider(self, &joined, &best);
        if (best.bytes == 0)
            break;
        consider(self, &alone, &best);
        take_stranded(grid, &joined, sources[leader]);
        consider(self, &joined, &best);
    }
    memcpy(site->axes, best.axes, sizeof site->axes);
}
