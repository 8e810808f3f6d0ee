/* Cuts a loop's elements into rows, tiles, stretches and tasks. */
#include "common/stablehlo/interpreter/sum.h"
#include "worker/device/cpu/kernels/fold.h"
#include "worker/device/cpu/kernels/loop.h"
#include "worker/device/cpu/lower/view.h"

#define TILE_ELEMENTS 2048
#define TASK_ELEMENTS 32768
#define MAX_TASKS 64
#define LEAST_STRETCH 1024

/* A view that goes through the same `period` elements again and again, for `length` elements in all. */
typedef struct {
    int64_t period, length;
} repeat_t;

static int64_t common_multiple(int64_t a, int64_t b) {
    return a / cpu_gcd(a, b) * b;
}

/* The outermost repeat with a short period and a good length, such as an image's statistics over its pixels. */
static repeat_t find_repeat(cpu_view_t view) {
    repeat_t found = {0};
    int64_t period = 1;
    for (int i = view.rank - 1; i > 0 && period <= TILE_ELEMENTS; period *= view.axes[i--].size) {
        if (view.axes[i].stride == 0 && period * view.axes[i].size >= LEAST_STRETCH)
            found = (repeat_t){period, period * view.axes[i].size};
    }
    return found;
}

/* A loop that needs no rows still gains from them if an input repeats one value along each. */
static int64_t choose_width(const cpu_group_t *group) {
    VEC_EACH (member, &group->members) {
        for (int i = 0; i < (*member)->input_count && !group->width; i++) {
            int64_t width = cpu_view_row_width((*member)->inputs[i]);
            if (width && width % CPU_BLOCK == 0 && width <= TILE_ELEMENTS)
                return width;
        }
    }
    return MAX(group->width, 1);
}

static int64_t widen_row(const cpu_loop_t *loop, int64_t row, int64_t period) {
    bool suits = period <= TILE_ELEMENTS && period < loop->count && common_multiple(row, period) <= TILE_ELEMENTS;
    return suits ? common_multiple(row, period) : row;
}

/* A length that tiles should be multiples of: the row, or else what the folds and the loads repeat. */
static int64_t natural_row(const cpu_loop_t *loop, const cpu_group_t *group) {
    int64_t row = loop->width;
    VEC_EACH (member, &group->members) {
        for (int i = 0; i < (*member)->input_count; i++) {
            cpu_view_t input = (*member)->inputs[i];
            row = widen_row(loop, row, (*member)->kind == NODE_FOLD ? (*member)->inner : cpu_view_period(input));
            row = widen_row(loop, row, MAX(find_repeat(input).period, 1));
        }
    }
    return row;
}

static int64_t choose_stretch(const cpu_loop_t *loop, const cpu_group_t *group, int64_t unit) {
    int64_t stretch = loop->count;
    VEC_EACH (member, &group->members) {
        for (int i = 0; i < (*member)->input_count; i++) {
            repeat_t repeat = find_repeat((*member)->inputs[i]);
            int64_t common = cpu_gcd(stretch, repeat.length);
            if (repeat.length && unit % repeat.period == 0 && common % unit == 0 && common >= LEAST_STRETCH)
                stretch = common;
        }
    }
    return stretch;
}

void cpu_loop_choose_tiles(cpu_loop_t *loop, const cpu_group_t *group) {
    loop->width = choose_width(group);
    int64_t row = natural_row(loop, group), blocks = common_multiple(row, CPU_BLOCK);
    int64_t unit = blocks <= 2 * TILE_ELEMENTS ? blocks : row;
    loop->tile_size = MIN(MAX(TILE_ELEMENTS / unit, 1) * unit, loop->count);
    /* Only a row that has a tile to itself is cut. */
    loop->chunk = 2 * loop->width > TILE_ELEMENTS ? SUM_CHAIN * CPU_BLOCK : loop->width;
    loop->stretch = choose_stretch(loop, group, row);
    /* A fold with several outer indices gives each task whole ones. A fold with one costs each task a set of sums. */
    int64_t multiple = loop->width, least = MAX(TASK_ELEMENTS, loop->count / MAX_TASKS);
    bool has_outer = false;
    VEC_EACH (member, &group->members) {
        const cpu_node_t *fold = *member;
        if (fold->kind != NODE_FOLD || cpu_node_folds_rows(fold))
            continue;
        int64_t span = fold->folded * fold->inner;
        has_outer |= span < loop->count;
        if (span < loop->count)
            multiple = common_multiple(multiple, span);
        else
            least = MAX(least, 32 * fold->inner);
    }
    loop->task_size = MIN(cpu_round_up(least, has_outer ? multiple : loop->tile_size), loop->count);
}

/* A sum grows once for each row, or once for each tile if that has several. A carry costs as much as a few rows. */
int64_t cpu_loop_carry_period(const cpu_loop_t *loop, const cpu_node_t *fold) {
    int64_t period = MAX(SUM_CHAIN * fold->inner, 4 * loop->tile_size);
    bool is_long = MIN(loop->task_size, fold->folded * fold->inner) > MAX(2 * period, SUM_CHAIN * loop->tile_size);
    return is_long && cpu_is_float_sum(fold->fn, fold->lane) ? period : 0;
}

bool cpu_loop_keeps_thunk(const cpu_loop_t *loop, int64_t period) {
    return loop->tile_size % period == 0 && loop->stretch % period == 0 && loop->task_size % period == 0;
}

int64_t cpu_loop_steady_period(const cpu_loop_t *loop, cpu_view_t view) {
    repeat_t repeat = find_repeat(view);
    bool is_steady = repeat.length && repeat.length % loop->stretch == 0 && cpu_loop_keeps_thunk(loop, repeat.period);
    return is_steady ? repeat.period : 0;
}
