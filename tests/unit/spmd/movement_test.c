/* Ops that move elements send what crosses a tile's edge and no more. Each is also checked against one core's values.
 */
#include <criterion/criterion.h>

#include "tests/unit/spmd/planning.h"

#define V(size) "tensor<" #size "xi32>"
#define I "tensor<i32>"
#define CUT "{sdy.sharding = #sdy.sharding<@m, [{\"x\"}]>}"
#define SLICE(to, from, range, in, out) "%" to " = stablehlo.slice %" from " [" range "] : (" V(in) ") -> " V(out) "\n"
#define JOIN(a, b, first, second, out) \
    "%r = stablehlo.concatenate %" a ", %" b ", dim = 0 : (" V(first) ", " V(second) ") -> " V(out) "\n"
#define PAD(to, from, low, high, interior, in, out) \
    "%" to " = stablehlo.pad %" from ", %i, low = [" #low "], high = [" #high "], interior = [" #interior \
    "] : (" V(in) ", " I ") -> " V(out) "\n"
#define WRITE(update, start, size) \
    "%r = stablehlo.dynamic_update_slice %x, %" update ", %" start " : (" V(400) ", " V(size) ", " I ") -> " V(400) "\n"
#define READ(start, size) \
    "%r = stablehlo.dynamic_slice %x, %" start ", sizes = [" #size "] : (" V(400) ", " I ") -> " V(size) "\n"
#define NUMBER(value) "%n = stablehlo.constant dense<" #value "> : " I "\n"
#define ADD_BLOCK(update, start, size) \
    "%at = stablehlo.constant dense<" #start \
    "> : " V(1) "\n%r = \"stablehlo.scatter\"(%x, %at, %" update ") ({ ^bb0(%p: " I ", %q: " I \
                "): %s = stablehlo.add %p, %q : " I " stablehlo.return %s : " I \
                " }) {scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [0], " \
                "scatter_dims_to_operand_dims = " \
                "[0], index_vector_dim = 0>} : (" V(400) ", " V(1) ", " V(size) ") -> " V(400) "\n"

static planning_t planning;

static void clear(void) {
    planning_clear(&planning);
}

TestSuite(movement, .fini = clear);

/* By all cores together, in the branch that sends most. Only permutes and broadcasts may send anything. */
static int64_t elements_sent(const ir_region_t *region) {
    int64_t total = 0;
    IR_EACH_OP (op, region) {
        int64_t most = 0;
        for (size_t r = 0; r < op->region_count; r++)
            most = MAX(most, elements_sent(op->regions[r]));
        total += most;
        if (!(ir_op_traits(op->kind) & IR_COLLECTIVE))
            continue;
        bool permutes = op->kind == OP_COLLECTIVE_PERMUTE;
        cr_assert(permutes || op->kind == OP_COLLECTIVE_BROADCAST, "the plan has a %s", ir_op_name(op->kind));
        const int64_t *table = ir_dict_get(op->attrs, permutes ? "source_target_pairs" : "replica_groups")->type->dims;
        total += table[0] * (table[1] - 1) * ir_type_elements(op->operands[0]->type);
    }
    return total;
}

/* %x and %y are cut over the cores, %u is a block without a sharding, and %i is a scalar. */
static planned_t plan_checked(const char *body, int size, int cores) {
    const char *program = arena_printf(
        &planning.arena,
        "sdy.mesh @m = <[\"x\"=%d]>\nfunc.func @main(%%x: " V(400) " " CUT ", %%y: " V(400) " " CUT ", %%u: " V(
            200) ", %%i: " I ") -> (tensor<%dxi32> %s) {\n%s return %%r : tensor<%dxi32>\n}",
        cores, size, size < 4 ? "" : CUT, body, size);
    msg_source_t many = planning_source(program, cores), one = planning_source(program, 1);
    planned_t planned = planning_plan(&planning, &many), whole = planning_plan(&planning, &one);
    shoal_status_t status = planning_compare(&planning, &whole, &planned, 1);
    cr_assert_null(status, "%s%s", body, shoal_status_message(status));
    cr_expect_eq(planned.plan.signature.notices.count, 0, "%s", body);
    return planned;
}

/* With four tiles of 100. */
static int64_t sent_by(const char *body, int size) {
    return elements_sent(ir_module_find(plan_checked(body, size, 4).module, "main")->body);
}

typedef struct {
    const char *body;
    int size, sent;
} case_t;

static void expect_sent(const case_t *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int64_t sent = sent_by(cases[i].body, cases[i].size);
        cr_expect_eq(sent, cases[i].sent, "%d elements, not %d, for\n%s", (int)sent, cases[i].sent, cases[i].body);
    }
}

/* Each count is that of the elements which start on one core and end on another. */
Test(movement, only_what_crosses_an_edge_is_sent) {
    static const case_t cases[] = {
        {SLICE("a", "x", "399:400", 400, 1) SLICE("b", "x", "0:399", 400, 399) JOIN("a", "b", 1, 399, 400), 400, 4},
        {SLICE("a", "x", "30:400", 400, 370) SLICE("b", "x", "0:30", 400, 30) JOIN("a", "b", 370, 30, 400), 400, 120},
        {SLICE("a", "x", "0:380", 400, 380) PAD("r", "a", 20, 0, 0, 380, 400), 400, 60},
        {PAD("a", "x", 8, 8, 0, 400, 416) SLICE("r", "a", "9:409", 416, 400), 400, 3},
        {PAD("r", "x", -5, 5, 0, 400, 400), 400, 15},
        {PAD("r", "x", 0, 1, 1, 400, 800), 800, 0},
        {PAD("r", "x", 6, -4, 2, 400, 1200), 1200, 6},
        {SLICE("r", "x", "1:400:2", 400, 200), 200, 0},
        {SLICE("r", "x", "0:200:5", 400, 40), 40, 30},
        {SLICE("r", "x", "200:400", 400, 200), 200, 150},
        {SLICE("r", "x", "250:251", 400, 1), 1, 3},
        {"%r = stablehlo.reverse %x, dims = [0] : " V(400) "\n", 400, 400},
        {JOIN("x", "y", 400, 400, 800), 800, 600},
        {SLICE("a", "y", "0:0", 400, 0) JOIN("a", "x", 0, 400, 400), 400, 0},
        {NUMBER(200) READ("n", 200), 200, 150},
        {NUMBER(150) WRITE("u", "n", 200), 400, 0},
        {WRITE("u", "i", 200), 400, 0},
        {NUMBER(2) SLICE("a", "y", "0:398", 400, 398) WRITE("a", "n", 398), 400, 6},
        {ADD_BLOCK("u", 150, 200), 400, 0},
        {SLICE("a", "y", "0:398", 400, 398) ADD_BLOCK("a", 2, 398), 400, 6},
    };
    expect_sent(cases, COUNT_OF(cases));
}

/* A start that is not constant could be any, so a core fetches its tile and up to half a tile beside it. */
Test(movement, a_dynamic_start_costs_a_margin) {
    cr_expect_leq(sent_by(READ("i", 396), 396), 6 * 4);
    cr_expect_leq(sent_by(SLICE("a", "y", "0:396", 400, 396) WRITE("a", "i", 396), 400), 3 * 4);
    cr_expect_leq(sent_by(READ("i", 200), 200), 2 * 200);
    cr_expect_leq(sent_by(SLICE("a", "y", "0:200", 400, 200) WRITE("a", "i", 200), 400), 2 * 200);
}

Test(movement, what_needs_too_many_permutes_is_broadcast_or_gathered) {
    planned_t spread = plan_checked(SLICE("r", "x", "5:45", 400, 40), 40, 40);
    cr_expect_gt(planned_count(&spread, OP_COLLECTIVE_PERMUTE), 0);
    planned_t wider = plan_checked(SLICE("r", "x", "20:40", 400, 20), 20, 20);
    cr_expect(planned_collectives(&wider) == 1 && planned_count(&wider, OP_COLLECTIVE_BROADCAST) == 1);
    planned_t joined = plan_checked(PAD("r", "x", 0, 7600, 0, 400, 8000), 8000, 20);
    cr_expect(planned_collectives(&joined) == 1 && planned_count(&joined, OP_ALL_GATHER) == 1);
}

Test(movement, a_roll_does_not_grow_with_the_cores) {
    size_t sizes[2];
    for (int i = 0; i < 2; i++) {
        int cores = i ? 4096 : 16;
        msg_source_t source =
            planning_source(arena_printf(&planning.arena,
                                         "sdy.mesh @m = <[\"x\"=%d]>\nfunc.func @main(%%x: " V(65536) " " CUT ") -> " V(
                                             65536) " {\n%s"
                                                    "return %%r : " V(65536) "\n}",
                                         cores,
                                         SLICE("a", "x", "65533:65536", 65536, 3)
                                             SLICE("b", "x", "0:65533", 65536, 65533) JOIN("a", "b", 3, 65533, 65536)),
                            cores);
        planned_t planned = planning_plan(&planning, &source);
        cr_expect_eq(elements_sent(ir_module_find(planned.module, "main")->body), 3 * (int64_t)cores);
        sizes[i] = planned.plan.module.size;
    }
    cr_expect_leq(sizes[1], sizes[0] + 64); /* its numbers have more digits */
}
