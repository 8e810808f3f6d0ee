/* Gives each op of a region a level. A level runs its pieces, then starts its collectives and transfers.
 *
 * Each cut between pieces costs a launch and ends fusion, and a model's program has a collective after every gradient.
 * Cutting at each, in the program's order, would make hundreds of pieces. So ops are moved as far as their data allows:
 *
 *     g1 = ..; r1 = all_reduce(g1); w1 -= r1;        level 0: one piece for g1 and g2, then both all_reduces
 *     g2 = ..; r2 = all_reduce(g2); w2 -= r2         level 1: one piece for w1 and w2
 *
 * Everything goes as early as it can, which makes the fewest levels. Compute then sinks to its first user where that
 * holds no more memory, so that an optimizer's work on old state joins the rest of the optimizer. */
#include "worker/execute/schedule.h"

#include <assert.h>

#include "common/base/bounds.h"

/* all_gather results and reduce_scatter operands are the unsharded tensors that sharding is meant to avoid. After this
 * many bytes of them, nothing later moves ahead, so that they are not all alive at once. */
#define UNSHARDED_WINDOW_BYTES (16 * MIB)
#define NEGLIGIBLE_BYTES 64

typedef struct {
    size_t compute, driven; /* no later task of that sort is lower */
    size_t ordered, effect; /* likewise, for driven tasks that keep their order and compute with side effects */
    size_t top;             /* the highest level so far */
    size_t unsharded_bytes, window_bytes;
} floors_t;

static bool is_compute(const schedule_task_t *task) {
    return task->category <= CATEGORY_HOST;
}

ir_value_t *schedule_source(ir_value_t *value) {
    while (value && schedule_is_copied(value))
        value = value->op->operand_count ? value->op->operands[0] : NULL;
    return value;
}

static schedule_task_t *maker_of(const schedule_t *self, const schedule_task_t *user, size_t use) {
    const ir_value_t *value = schedule_source(user->uses[use]);
    return value && value->op && value->op->parent == user->op->parent ? self->maker[value->id] : NULL;
}

/* Whether `user` must be a level above `maker`. */
static size_t gap(const schedule_task_t *maker, const schedule_task_t *user) {
    return is_compute(user) && maker->category > CATEGORY_OWN && maker->category > user->category;
}

static bool has_effect(const schedule_task_t *task) {
    return ir_op_deep_traits(task->op) & IR_SIDE_EFFECT;
}

static size_t unsharded_bytes(const ir_op_t *op) {
    size_t bytes = 0;
    for (size_t i = 0; (op->kind == OP_ALL_GATHER || op->kind == OP_REDUCE_SCATTER) && i < op->result_count; i++)
        bytes += MAX(ir_type_size(op->results[i]->type), ir_type_size(op->operands[i]->type));
    return bytes;
}

static void place_driven(const schedule_t *self, schedule_task_t *task, floors_t *floors, bool keeps_order) {
    bool ordered = keeps_order || !(ir_op_traits(task->op->kind) & IR_COLLECTIVE);
    task->level = MAX(task->level, MAX(floors->driven, ordered ? floors->ordered : 0));
    floors->unsharded_bytes += unsharded_bytes(task->op);
    /* A pipeline's stages overlap only if each sends and receives where its program says. */
    bool is_fence = schedule_is_device_transfer(task->op) ||
                    (self->has_device_transfers && !(ir_op_traits(task->op->kind) & IR_COLLECTIVE));
    if (is_fence || floors->unsharded_bytes > floors->window_bytes) {
        floors->driven = task->level = MAX(task->level, floors->top);
        floors->compute = task->level + 1;
        floors->unsharded_bytes = 0;
    }
    if (ordered) {
        floors->ordered = task->level;
        floors->effect = task->level + 1;
    }
}

static void place_early(const schedule_t *self, schedule_task_t *task, floors_t *floors, bool keeps_order) {
    task->from_arguments = is_compute(task);
    for (size_t i = 0; i < task->use_count; i++) {
        const schedule_task_t *maker = maker_of(self, task, i);
        if (maker) {
            task->level = MAX(task->level, maker->level + gap(maker, task));
            task->from_arguments &= maker->from_arguments;
        }
    }
    if (task->category == CATEGORY_DRIVEN)
        place_driven(self, task, floors, keeps_order);
    else
        task->level = MAX(task->level, task->category == CATEGORY_RETURN ? floors->top : floors->compute);
    if (is_compute(task) && has_effect(task)) {
        task->level = MAX(task->level, floors->effect);
        floors->ordered = MAX(floors->ordered, task->level);
        floors->effect = task->level + (task->category == CATEGORY_HOST);
    }
    floors->top = MAX(floors->top, task->level);
}

static bool is_uniform(const schedule_t *self, const schedule_task_t *task) {
    for (size_t i = 0; i < task->op->result_count; i++)
        if (self->varies[task->op->results[i]->id] || task->op->results[i]->type->kind == IR_TYPE_TOKEN)
            return false;
    return task->op->result_count && self->grid->replicas * self->grid->cores > 1;
}

static bool may_sink(const schedule_t *self, const schedule_task_t *task) {
    if (self->has_device_transfers || has_effect(task))
        return false;
    size_t held = 0, made = NEGLIGIBLE_BYTES;
    for (size_t i = 0; i < task->use_count; i++)
        held += maker_of(self, task, i) ? ir_type_size(schedule_source(task->uses[i])->type) : 0;
    for (size_t i = 0; i < task->op->result_count; i++)
        made += ir_type_size(task->op->results[i]->type);
    return held <= made || (task->from_arguments && is_uniform(self, task));
}

/* Uniform work that only feeds a fiber's own work stays with it, where the device can fuse it, unless it is heavy. */
static bool is_worth_sharing(const schedule_task_t *task) {
    return task->feeds_shared || task->op->kind == OP_DOT_GENERAL || task->op->kind == OP_CONVOLUTION ||
           task->op->kind == OP_WHILE;
}

static void place_late(const schedule_t *self, schedule_task_t *task, size_t top) {
    if (is_compute(task)) {
        bool uniform = is_uniform(self, task);
        if ((task->latest != SIZE_MAX || (uniform && task->from_arguments)) && may_sink(self, task))
            task->level = MIN(task->latest, top);
        if (task->category == CATEGORY_OWN && uniform && is_worth_sharing(task))
            task->category = CATEGORY_SHARED;
    }
    for (size_t i = 0; i < task->use_count; i++) {
        schedule_task_t *maker = maker_of(self, task, i);
        if (maker && task->category != CATEGORY_RETURN)
            maker->latest = MIN(maker->latest, task->level - gap(maker, task));
        if (maker)
            maker->feeds_shared |= task->category != CATEGORY_OWN;
    }
}

static int compare_tasks(const void *left, const void *right) {
    const schedule_task_t *a = left, *b = right;
    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    return a->category != b->category ? (int)a->category - (int)b->category : a->order < b->order ? -1 : 1;
}

static schedule_task_list_t make_tasks(schedule_t *self, const ir_region_t *region) {
    size_t op_count = 0;
    IR_EACH_OP (op, region)
        op_count++;
    schedule_task_list_t tasks = {ARENA_ARRAY(&self->arena, schedule_task_t, op_count), 0};
    value_list_t uses = {0};
    IR_EACH_OP (op, region) {
        if (op->result_count == 1 && schedule_is_copied(op->results[0]))
            continue;
        uses.count = 0;
        schedule_collect_uses(op, &uses);
        schedule_task_t *task = &tasks.items[tasks.count];
        *task = (schedule_task_t){.op = op, .use_count = uses.count, .order = tasks.count++, .latest = SIZE_MAX};
        task->uses = arena_copy(&self->arena, uses.items, uses.count * sizeof *uses.items);
        task->category = op->kind == OP_RETURN      ? CATEGORY_RETURN
                         : schedule_is_driven(op)   ? CATEGORY_DRIVEN
                         : schedule_is_for_host(op) ? CATEGORY_HOST
                                                    : CATEGORY_OWN;
        for (size_t i = 0; i < op->result_count; i++)
            self->maker[op->results[i]->id] = task;
    }
    VEC_FREE(&uses);
    return tasks;
}

/* Fibers in different branches may reach one collective through different ops, so order is all that matches them. */
static bool is_in_branch(const ir_region_t *region) {
    while (region->owner && region->owner->kind == OP_WHILE)
        region = region->owner->parent;
    return region->owner;
}

/* A device that overlaps hands each operand of a reduce_scatter over as it is made. Then only gathers can pile up, and
 * holding them back gains nothing if all are alive at once anyway, as when weights are kept for the backward pass. */
static bool needs_window(const schedule_t *self, schedule_task_list_t tasks) {
    size_t last_gather = 0, short_lived_bytes = 0;
    VEC_EACH (task, &tasks) {
        last_gather = task->op->kind == OP_ALL_GATHER ? task->order : last_gather;
        for (size_t i = 0; i < task->use_count; i++) {
            schedule_task_t *maker = maker_of(self, task, i);
            if (maker)
                maker->last_user = task->order;
        }
    }
    VEC_EACH (task, &tasks)
        if (task->op->kind == OP_ALL_GATHER && task->last_user < last_gather)
            short_lived_bytes += unsharded_bytes(task->op);
    return !self->overlaps || short_lived_bytes > UNSHARDED_WINDOW_BYTES;
}

schedule_task_list_t schedule_region(schedule_t *self, const ir_region_t *region) {
    schedule_task_list_t tasks = make_tasks(self, region);
    floors_t floors = {.window_bytes = needs_window(self, tasks) ? UNSHARDED_WINDOW_BYTES : SIZE_MAX};
    bool keeps_order = self->keeps_order || is_in_branch(region);
    VEC_EACH (task, &tasks)
        place_early(self, task, &floors, keeps_order);
    for (size_t i = tasks.count; i-- > 0;)
        place_late(self, &tasks.items[i], floors.top);
    assert(tasks.items[tasks.count - 1].category == CATEGORY_RETURN);
    tasks.items[tasks.count - 1].level = SIZE_MAX;
    VEC_EACH (task, &tasks) {
        for (size_t i = 0; i < task->use_count; i++) {
            const schedule_task_t *maker = maker_of(self, task, i);
            assert(!maker || maker->level <= task->level);
            if (maker && (maker->level != task->level || maker->category != task->category))
                self->escapes[schedule_source(task->uses[i])->id] = true;
        }
    }
    qsort(tasks.items, tasks.count, sizeof *tasks.items, compare_tasks);
    return tasks;
}
