/* Notations, propagation and the choice of collectives, on small programs whose right plan is known. */
#include <criterion/criterion.h>

#include "coordinator/rewrite/rewrite.h"
#include "tests/unit/spmd/planning.h"

#define T "tensor<8x8xi32>"
#define MESH "sdy.mesh @m = <[\"x\"=2, \"y\"=2]>\n"
#define AS(dims) "{sdy.sharding = #sdy.sharding<@m, " dims ">}"
#define CONSTRAIN(to, from, dims) "%" to " = sdy.sharding_constraint %" from " <@m, " dims "> : " T "\n"
#define MAIN(arguments, result, body) \
    MESH "func.func @main(" arguments ") -> (" T " " result ") {\n" body "\n return %r : " T "\n}"
#define UNARY(argument, result, body) MAIN("%a: " T " " argument, result, body)
#define BINARY(first, second, result, body) MAIN("%a: " T " " first ", %b: " T " " second, result, body)
#define NEGATE "%r = stablehlo.negate %a : " T
#define ADD "%r = stablehlo.add %a, %b : " T
#define DOT(to, a, b) \
    "%" to " = stablehlo.dot_general %" a ", %" b ", contracting_dims = [1] x [0] : (" T ", " T ") -> " T "\n"
#define ROWS_X "2x1 0,0,1,1"
#define ROWS_Y "2x1 0,1,0,1"
#define COLUMNS_Y "1x2 0,1,0,1"
#define WHOLE "1x1 0,0,0,0"

static planning_t planning;

static void clear(void) {
    planning_clear(&planning);
}

TestSuite(sharding, .fini = clear);

/* Plans for four cores, and checks the results against one core's. */
static planned_t plan_checked(msg_source_t source) {
    planned_t planned = planning_plan(&planning, &source);
    source.cores = 1;
    source.arguments.count = source.results.count = 0;
    planned_t whole = planning_plan(&planning, &source);
    shoal_status_t status = planning_compare(&planning, &whole, &planned, 1);
    cr_assert_null(status, "%s", shoal_status_message(status));
    return planned;
}

static planned_t plan(const char *program) {
    return plan_checked(planning_source(program, 4));
}

#define EXPECT_LAYOUT(planned, index, expected) expect_layout(&(planned), index, expected, __LINE__)

static void expect_layout(const planned_t *planned, size_t index, const char *expected, int line) {
    label_t layout = planned_layout(planned, index);
    cr_expect_str_eq(layout.text, expected, "line %d: slot %zu is %s, not %s", line, index, layout.text, expected);
}

static msg_source_t with_job_sharding(const char *sharding) {
    static const char *const options[] = {"mesh=data=2, model=2"};
    msg_source_t source = planning_source(UNARY("", "", NEGATE), 4);
    msg_slot_options_t slot = {.name = "w", .sharding = sharding};
    source.arguments.items = arena_copy(&planning.arena, &slot, sizeof slot);
    source.arguments.count = 1;
    source.options = (wire_STRS){options, 1};
    return source;
}

static void expect_refusal(msg_source_t source, const char *words) {
    shoal_status_t status = planning_try(&planning, &source, &(planned_t){0});
    cr_expect(strstr(shoal_status_message(status), words), "\"%s\" lacks \"%s\"", shoal_status_message(status), words);
    shoal_status_free(status);
}

Test(sharding, job_file_notations) {
    static const char *const cases[][2] = {
        {"replicated", WHOLE},
        {"[data, _]", ROWS_X},
        {" [ None , 'model' ] ", COLUMNS_Y},
        {"[(model, data), _]", "4x1 0,2,1,3"},
        {"[[data, model], null]", "4x1 0,1,2,3"},
        {"[2, 1]", ROWS_X},
        {"[2, 2]", "2x2 0,1,2,3"},
        {"{replicated}", WHOLE},
        {"{devices=[2,2]0,2,1,3}", "2x2 0,2,1,3"},
        {"{devices=[4,1]3,0,2,1 metadata={op_name=\"a}\"}}", "4x1 1,3,2,0"},
        {"{devices=[2,1,2]<=[2,2]T(1,0) last_tile_dim_replicate}", ROWS_Y},
        {"{devices=[2,1,2]<=[4] last_tile_dims={replicated}}", ROWS_X},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        planned_t planned = plan_checked(with_job_sharding(cases[i][0]));
        EXPECT_LAYOUT(planned, 0, cases[i][1]);
        EXPECT_LAYOUT(planned, 1, cases[i][1]);
        cr_expect_eq(planned_collectives(&planned), 0, "%s", cases[i][0]);
    }
}

Test(sharding, serialized_op_sharding) {
    planned_t planned =
        plan(UNARY("{mhlo.sharding = \"\\08\\03\\1A\\02\\01\\04\\22\\04\\03\\02\\01\\00\"}", "", NEGATE));
    EXPECT_LAYOUT(planned, 1, "1x4 3,2,1,0");
}

Test(sharding, bad_shardings_are_refused_by_name) {
    static const char *const cases[][2] = {
        {"[dta, _]", "argument \"w\": sharding \"[dta, _]\": the mesh has no axis \"dta\""},
        {"[data, data]", "uses an axis of its mesh twice"},
        {"[data]", "has 1 dimensions, but the value has 2"},
        {"[3, 1]", "do not divide the 4 cores"},
        {"rows", "cannot read it"},
        {"{devices=[2,1]0,1}", "over 2 cores, but a replica has 4"},
        {"{devices=[4,1]0,1,2}", "has 4 tiles but lists 3 cores"},
        {"{devices=[4,1]0,1,2,7}", "names core 7"},
        {"{devices=[4,1]0,1,2,2}", "lists core 2 twice"},
        {"{devices=[4,1]<=[2,2]T(0,0)}", "not a transposed count"},
        {"{devices=[99999999999,1]<=[99999999999]}", "up to 4096 devices"},
        {"{devices=[4,1", "cannot read it from character 14"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(with_job_sharding(cases[i][0]), cases[i][1]);
    expect_refusal(
        planning_source(UNARY("", "", "%r = stablehlo.negate %a {mhlo.sharding = \"{maximal device=4}\"} : " T), 4),
        "stablehlo.negate: the sharding names core 4");
}

Test(sharding, spreads_both_ways_and_leftovers_are_replicated) {
    planned_t planned = plan(BINARY("", "", AS("[{\"x\"}, {}]"), DOT("r", "a", "b")));
    EXPECT_LAYOUT(planned, 0, ROWS_X);
    EXPECT_LAYOUT(planned, 1, WHOLE);
    planned = plan(BINARY(AS("[{\"x\"}, {}]"), AS("[{}, {\"y\"}]"), "", DOT("r", "a", "b")));
    EXPECT_LAYOUT(planned, 2, "2x2 0,1,2,3");
    cr_expect_eq(planned_collectives(&planned), 0);
}

Test(sharding, only_open_dimensions_grow) {
    planned_t planned = plan(BINARY(AS("[{\"x\", ?}, {}]"), AS("[{\"x\", \"y\"}, {}]"), "", ADD));
    EXPECT_LAYOUT(planned, 0, "4x1 0,1,2,3");
    planned = plan(BINARY(AS("[{\"x\"}, {}]"), AS("[{\"x\", \"y\"}, {}]"), "", ADD));
    EXPECT_LAYOUT(planned, 0, ROWS_X);
    planned = plan(BINARY(AS("[{?}, {?}], replicated={\"x\"}"), AS("[{\"x\"}, {\"y\"}]"), "", ADD));
    EXPECT_LAYOUT(planned, 0, COLUMNS_Y);
}

Test(sharding, the_earlier_priority_wins) {
    planned_t planned = plan(BINARY(AS("[{\"x\"}p0, {}]"), AS("[{\"y\"}p1, {}]"), "", ADD));
    EXPECT_LAYOUT(planned, 2, ROWS_X);
    planned = plan(BINARY(AS("[{\"x\"}p2, {}]"), AS("[{\"y\"}p1, {}]"), "", ADD));
    EXPECT_LAYOUT(planned, 2, ROWS_Y);
}

#define BARRIER(direction) "%r = sdy.propagation_barrier %a allowed_direction=" direction " : " T

Test(sharding, barriers_and_reshards_stop_it) {
    planned_t planned = plan(UNARY(AS("[{\"x\"}, {}]"), "", BARRIER("BACKWARD")));
    EXPECT_LAYOUT(planned, 1, WHOLE);
    planned = plan(UNARY(AS("[{\"x\"}, {}]"), "", BARRIER("FORWARD")));
    EXPECT_LAYOUT(planned, 1, ROWS_X);
    planned = plan(UNARY("", AS("[{\"x\"}, {}]"), BARRIER("FORWARD")));
    EXPECT_LAYOUT(planned, 0, WHOLE);
    planned = plan(UNARY("", "", "%r = sdy.reshard %a <@m, [{\"x\"}, {}]> : " T));
    EXPECT_LAYOUT(planned, 0, WHOLE);
    EXPECT_LAYOUT(planned, 1, ROWS_X);
}

Test(sharding, groups_join_unrelated_values) {
    planned_t planned = plan(UNARY(AS("[{\"x\"}, {}]"), "",
                                   "%r = stablehlo.iota dim = 0 : " T "\n sdy.sharding_group %a group_id=3 : " T
                                   "\n sdy.sharding_group %r group_id=3 : " T));
    EXPECT_LAYOUT(planned, 1, ROWS_X);
}

Test(sharding, a_shared_constant_does_not_join_its_uses) {
    planned_t planned = plan(BINARY(AS("[{\"x\"}, {}]"), "", "",
                                    "%c = stablehlo.iota dim = 1 : " T "\n %u = stablehlo.add %a, %c : " T
                                    "\n %v = stablehlo.add %b, %c : " T "\n" DOT("r", "u", "v")));
    EXPECT_LAYOUT(planned, 1, WHOLE);
    cr_expect_eq(planned_collectives(&planned), 0);
}

Test(sharding, a_reshape_splits_an_axis) {
    planned_t planned = plan("sdy.mesh @m = <[\"x\"=4]>\nfunc.func @main(%a: tensor<8xi32> " AS(
        "[{\"x\"}]") ") -> tensor<2x4xi32> {\n %r = stablehlo.reshape %a : (tensor<8xi32>) -> tensor<2x4xi32>\n"
                     " return %r : tensor<2x4xi32>\n}");
    EXPECT_LAYOUT(planned, 1, "2x2 0,1,2,3");
    cr_expect_eq(planned_collectives(&planned), 0);
}

/* The layout of the result when a vector of 24, cut over twelve cores, is reshaped to rows of `width`. */
static label_t reshaped_with_whole_axes(const char *meshes, const char *cut, int width) {
    const char *type = arena_printf(&planning.arena, "tensor<%dx%dxi32>", 24 / width, width);
    msg_source_t source = planning_source(
        arena_printf(&planning.arena,
                     "%s\nfunc.func @main(%%a: tensor<24xi32> %s) -> %s {\n %%r = stablehlo.reshape %%a : "
                     "(tensor<24xi32>) -> %s\n return %%r : %s\n}",
                     meshes, cut, type, type, type),
        12);
    source.options = (wire_STRS){(const char *[]){"whole_axes=true"}, 1};
    planned_t planned = plan_checked(source);
    label_t layout = planned_layout(&planned, 1);
    layout.text[strcspn(layout.text, " ")] = '\0';
    return layout;
}

Test(sharding, a_result_gets_whole_axes_if_asked) {
    const char *mesh = "sdy.mesh @m = <[\"x\"=2, \"y\"=6]>", *both = AS("[{\"x\", \"y\"}]");
    cr_expect_str_eq(reshaped_with_whole_axes(mesh, both, 2).text, "12x1");
    cr_expect_str_eq(reshaped_with_whole_axes(mesh, both, 12).text, "2x6");
    cr_expect_str_eq(reshaped_with_whole_axes(mesh, both, 6).text, "2x1");
    const char *tiled = "{mhlo.sharding = \"{devices=[12]<=[12]}\"}"; /* it tells of no axis within the twelve */
    cr_expect_str_eq(reshaped_with_whole_axes("", tiled, 2).text, "12x1");
    cr_expect_str_eq(reshaped_with_whole_axes("", tiled, 12).text, "1x1");
}

Test(sharding, an_update_keeps_its_variables_layout) {
    msg_source_t source = planning_source(BINARY("", AS("[{}, {\"y\"}]"), "", "%r = stablehlo.negate %b : " T), 4);
    source.arguments.items = (msg_slot_options_t[]){{.kind = SHOAL_KIND_VARIABLE}, {}};
    source.results.items = &(msg_slot_options_t){.updates = 1};
    source.arguments.count = 2;
    source.results.count = 1;
    planned_t planned = plan_checked(source);
    EXPECT_LAYOUT(planned, 0, COLUMNS_Y);
    EXPECT_LAYOUT(planned, 2, COLUMNS_Y);
}

static void expect_only(const char *program, ir_op_kind_t kind, size_t count) {
    planned_t planned = plan(program);
    cr_expect(planned_count(&planned, kind) == count && planned_collectives(&planned) == count, "not %zu of %s:\n%s",
              count, ir_op_name(kind), (const char *)planned.plan.module.data);
}

Test(sharding, each_reshard_takes_its_cheapest_collective) {
    expect_only(UNARY(AS("[{}, {}]"), AS("[{\"x\"}, {\"y\"}]"), NEGATE), OP_ALL_GATHER, 0);
    expect_only(UNARY(AS("[{\"x\", \"y\"}, {}]"), AS("[{}, {}]"), NEGATE), OP_ALL_GATHER, 1);
    expect_only(UNARY(AS("[{\"x\"}, {}]"), AS("[{}, {\"x\"}]"), NEGATE), OP_ALL_TO_ALL, 1);
    expect_only(UNARY(AS("[{\"x\"}, {\"y\"}]"), AS("[{\"y\"}, {\"x\"}]"), NEGATE), OP_COLLECTIVE_PERMUTE, 1);
    expect_only(BINARY(AS("[{}, {\"x\"}]"), AS("[{\"x\"}, {}]"), "", DOT("r", "a", "b")), OP_ALL_REDUCE, 1);
    expect_only(BINARY(AS("[{}, {\"x\"}]"), AS("[{\"x\"}, {}]"), AS("[{\"x\"}, {}]"), DOT("r", "a", "b")),
                OP_REDUCE_SCATTER, 1);
}

Test(sharding, a_reshard_is_made_once) {
    expect_only(
        BINARY(AS("[{\"x\"}, {}]"), AS("[{\"x\"}, {}]"), AS("[{\"x\"}, {}]"), DOT("u", "a", "b") DOT("r", "u", "b")),
        OP_ALL_GATHER, 1);
}

Test(sharding, a_tight_budget_gathers_for_each_use) {
    msg_source_t source = planning_source(
        BINARY(AS("[{\"x\"}, {}]"), AS("[{\"x\"}, {}]"), AS("[{\"x\"}, {}]"), DOT("u", "a", "b") DOT("r", "u", "b")),
        4);
    source.options = (wire_STRS){(const char *[]){"memory=100"}, 1};
    planned_t planned = plan_checked(source);
    cr_expect_eq(planned_count(&planned, OP_ALL_GATHER), 2);
}

Test(sharding, a_sum_is_finished_before_later_work) {
    planned_t planned =
        plan(BINARY(AS("[{}, {\"x\"}]"), AS("[{\"x\"}, {}]"), AS("[{\"x\"}, {}]"),
                    DOT("u", "a", "b") "%v = stablehlo.abs %b : " T "\n %r = stablehlo.add %u, %v : " T));
    const char *text = (const char *)planned.plan.module.data, *scatter = strstr(text, "reduce_scatter");
    cr_expect(scatter && scatter < strstr(text, "stablehlo.abs"), "%s", text);
}

Test(sharding, unreduced_sums_are_finished_once) {
    expect_only(BINARY(AS("[{}, {\"x\"}]"), AS("[{\"x\"}, {}]"), AS("[{}, {}]"),
                       DOT("u", "a", "b")
                           CONSTRAIN("v", "u", "[{}, {}], unreduced={\"x\"}") "%r = stablehlo.add %v, %v : " T),
                OP_ALL_REDUCE, 1);
}

Test(sharding, tiles_become_terms_without_traffic) {
    expect_only(UNARY(AS("[{\"x\"}, {}]"), AS("[{}, {}]"), CONSTRAIN("r", "a", "[{}, {}], unreduced={\"x\"}")),
                OP_ALL_REDUCE, 1);
}

Test(sharding, a_loop_accumulates_unreduced_sums) {
    planned_t planned = plan(BINARY(
        AS("[{}, {\"x\"}]"), AS("[{\"x\"}, {}]"), AS("[{}, {}]"),
        "%z = stablehlo.constant dense<0> : " T "\n" CONSTRAIN(
            "start", "z",
            "[{}, {}], unreduced={\"x\"}") "%one = stablehlo.constant dense<1> : tensor<i32>\n %four = "
                                           "stablehlo.constant dense<4> : tensor<i32>\n"
                                           "%n, %r = stablehlo.while(%i = %one, %sum = %start) : tensor<i32>, " T
                                           " cond {\n"
                                           "%more = stablehlo.compare LT, %i, %four : (tensor<i32>, tensor<i32>) -> "
                                           "tensor<i1>\n"
                                           "stablehlo.return %more : tensor<i1>\n} do {\n" DOT("u", "a", "b") CONSTRAIN(
                                               "v", "u",
                                               "[{}, {}], unreduced={\"x\"}") "%next = stablehlo.add %sum, %v : " T
                                                                              "\n %j = stablehlo.add %i, %one : "
                                                                              "tensor<i32>\n"
                                                                              "stablehlo.return %j, %next : "
                                                                              "tensor<i32>, " T "\n}"));
    cr_expect_eq(planned_collectives(&planned), 1);
    cr_expect_eq(ir_module_find(planned.module, "main")->body->last->operands[0]->op->kind, OP_ALL_REDUCE);
}

Test(sharding, an_unreduced_result_says_which_term_each_core_holds) {
    msg_source_t source = planning_source(
        BINARY(AS("[{\"x\"}, {\"y\"}]"), "", AS("[{\"x\"}, {}], unreduced={\"y\"}"), DOT("r", "a", "b")), 4);
    planned_t planned = planning_plan(&planning, &source);
    wire_INTS terms = planned.plan.signature.results.items[0].term_at;
    cr_assert_eq(terms.count, 4);
    cr_expect_arr_eq(terms.items, ((int64_t[]){0, 1, 0, 1}), 4 * sizeof *terms.items);
    cr_expect_eq(planned_collectives(&planned), 0);
}

Test(sharding, a_convolution_exchanges_halos) {
    expect_only(MESH "func.func @main(%a: tensor<1x64x2xi32> " AS(
                    "[{}, {\"x\", \"y\"}, {}]") ", %k: tensor<3x2x2xi32>) "
                                                "-> tensor<1x64x2xi32> {\n %r = stablehlo.convolution(%a, %k) "
                                                "dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], "
                                                "window = {pad = [[1, 1]]} {batch_group_count = 1 : i64, "
                                                "feature_group_count = 1 : i64} : "
                                                "(tensor<1x64x2xi32>, tensor<3x2x2xi32>) -> tensor<1x64x2xi32>\n "
                                                "return %r : tensor<1x64x2xi32>\n}",
                OP_COLLECTIVE_PERMUTE, 2);
}

Test(sharding, an_op_without_a_rule_is_gathered_with_a_notice) {
    planned_t planned = plan(MESH "func.func @main(%s: tensor<2xui64> " AS("[{\"x\"}]") ") -> (tensor<8xui32> " AS(
        "[{\"y\"}]") ") {\n"
                     "%t, %r = stablehlo.rng_bit_generator %s, algorithm = THREE_FRY : (tensor<2xui64>) -> "
                     "(tensor<2xui64>, "
                     "tensor<8xui32>)\n return %r : tensor<8xui32>\n}");
    cr_assert_eq(planned.plan.signature.notices.count, 1);
    cr_expect(
        strstr(planned.plan.signature.notices.items[0], "test:3: stablehlo.rng_bit_generator has no partitioning"));
}

Test(sharding, random_numbers_are_the_same_on_every_core) {
    msg_source_t source = planning_source(
        "func.func @main() -> tensor<8xf32> {\n %0 = stablehlo.constant dense<0.0> : tensor<f32>\n %1 = "
        "stablehlo.constant "
        "dense<1.0> : tensor<f32>\n %n = stablehlo.constant dense<8> : tensor<1xi64>\n %r = stablehlo.rng %0, %1, %n, "
        "distribution = UNIFORM : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<8xf32>\n return %r : "
        "tensor<8xf32>\n}",
        4);
    planned_t planned = planning_plan(&planning, &source);
    plan_value_t *results = NULL;
    cr_assert_null(plan_run(&planned.plan, NULL, &planning.arena, &results)); /* fails if the cores disagree */
    cr_expect_neq(((float *)results->data)[0], ((float *)results->data)[1]);
}

#define SUM_REGION \
    "({ ^bb0(%p: tensor<i32>, %q: tensor<i32>): %s = stablehlo.add %p, %q : tensor<i32> stablehlo.return %s : " \
    "tensor<i32> })"

Test(sharding, collectives_across_replicas_survive) {
    msg_source_t source = planning_source(BINARY(AS("[{\"x\"}, {\"y\"}]"), "", "",
                                                 DOT("u", "a", "b") "%r = \"stablehlo.all_reduce\"(%u) " SUM_REGION
                                                                    " {replica_groups = dense<[[0, 1, 2]]> : "
                                                                    "tensor<1x3xi64>} : (" T ") -> " T),
                                          4);
    source.replicas = 3;
    plan_checked(source);
}

#define PART "tensor<4x8xi32>"
#define QUARTER "tensor<4x4xi32>"
#define CALL(to, target, from, sharding, types) \
    "%" to " = stablehlo.custom_call @" target "(%" from ") {mhlo.sharding = \"" sharding "\"} : " types "\n"

/* Runs a program whose result is its argument plus `row_step` in the lower half and `column_step` in the right. */
static void expect_shifted(const char *program, int row_step, int column_step) {
    msg_source_t source = planning_source(program, 4);
    planned_t planned = planning_plan(&planning, &source);
    plan_value_t *arguments = planning_arguments(&planning, &planned.plan, 1), *results = NULL;
    cr_assert_null(plan_run(&planned.plan, arguments, &planning.arena, &results));
    for (int i = 0; i < 64; i++)
        cr_assert_eq(((int32_t *)results->data)[i] - ((int32_t *)arguments->data)[i],
                     i / 32 * row_step + i % 8 / 4 * column_step);
}

#define ADD_CORE(to, from, type, divisor) \
    "%id = stablehlo.partition_id : tensor<ui32>\n %n = stablehlo.convert %id : (tensor<ui32>) -> tensor<i32>\n" \
    "%d = stablehlo.constant dense<" divisor "> : tensor<i32>\n %k = stablehlo.divide %n, %d : tensor<i32>\n" \
    "%all = stablehlo.broadcast_in_dim %k, dims = [] : (tensor<i32>) -> " type "\n" \
    "%" to " = stablehlo.add %" from ", %all : " type "\n"
#define MANUAL(to, from, dims, axis, argument, inner, outer, body, result) \
    "%" to " = sdy.manual_computation(%" from ") in_shardings=[<@m, " dims ">] out_shardings=[<@m, " dims \
    ">] manual_axes={\"" axis "\"} (%" argument ": " inner ") {\n" body "sdy.return %" result " : " inner \
    "\n} : (" outer ") -> " outer "\n"

Test(sharding, manual_computations_nest) {
    expect_shifted(UNARY(AS("[{}, {\"x\"}]"), "",
                         MANUAL("r", "a", "[{\"x\"}, {?}]", "x", "half", PART, T,
                                MANUAL("done", "half", "[{}, {\"y\"}]", "y", "quarter", QUARTER, PART,
                                       ADD_CORE("sum", "quarter", QUARTER, "1"), "sum"),
                                "done")),
                   2, 1);
}

Test(sharding, manual_computations_without_shardy) {
    expect_shifted(
        UNARY("", "",
              CALL("s", "Sharding", "a", "{devices=[2,2]<=[2,2]T(1,0)}", "(" T ") -> " T)
                  CALL("in", "SPMDFullToShardShape", "s", "{manual}", "(" T ") -> " QUARTER) ADD_CORE(
                      "sum", "in", QUARTER, "1") CALL("out", "Sharding", "sum", "{manual}", "(" QUARTER ") -> " QUARTER)
                      CALL("r", "SPMDShardToFullShape", "out", "{devices=[2,2]<=[2,2]T(1,0)}", "(" QUARTER ") -> " T)),
        1, 2);
    expect_shifted(UNARY("", "",
                         CALL("s", "Sharding", "a", "{devices=[2,1,2]<=[4] last_tile_dim_replicate}",
                              "(" T ") -> " T) CALL("in", "SPMDFullToShardShape", "s",
                                                    "{devices=[1,1,2,2]<=[4] last_tile_dims={manual, replicated}}",
                                                    "(" T ") -> " PART) ADD_CORE("sum", "in", PART, "2")
                             CALL("out", "Sharding", "sum", "{devices=[1,2,2]<=[2,2]T(1,0) last_tile_dims={manual}}",
                                  "(" PART ") -> " PART)
                                 CALL("r", "SPMDShardToFullShape", "out", "{devices=[2,2]<=[4]}", "(" PART ") -> " T)),
                   1, 0);
}

static size_t count_lines(const planned_t *planned) {
    size_t lines = 0;
    for (const char *at = (const char *)planned->plan.module.data; (at = strchr(at, '\n')); at++)
        lines++;
    return lines;
}

/* Uneven tiles, a halo, a permute, an all-to-all, a reduction and an op on one core, over side * side cores. */
static planned_t plan_square(int side) {
#define BIG "tensor<8191x8192xi32>"
    const char *program = arena_printf(
        &planning.arena, "sdy.mesh @m = <[\"x\"=%d, \"y\"=%d]>\n%s", side, side,
        "func.func @main(%a: " BIG
        " " AS("[{\"x\"}, {\"y\"}]") ") -> (" BIG " " AS("[{\"y\"}, {\"x\"}]") ", " BIG " " AS(
            "[{}, {\"y\", \"x\"}]") ", tensor<i32>) {\n %z = stablehlo.constant dense<0> : tensor<i32>\n"
                                    " %p = stablehlo.pad %a, %z, low = [1, 0], high = [-1, 0], interior = [0, 0] : "
                                    "(" BIG ", tensor<i32>) -> " BIG "\n"
                                    " %s = stablehlo.reduce(%p init: %z) applies stablehlo.add across dimensions = [0, "
                                    "1] : (" BIG ", tensor<i32>) -> tensor<i32>\n %n = stablehlo.negate %s "
                                    "{mhlo.sharding = \"{maximal device=3}\"} : tensor<i32>\n"
                                    " return %p, %a, %n : " BIG ", " BIG ", tensor<i32>\n}");
    msg_source_t source = planning_source(program, (size_t)side * side);
    return planning_plan(&planning, &source);
}

Test(sharding, the_program_does_not_grow_with_the_cores) {
    planned_t few = plan_square(4), many = plan_square(64);
    cr_expect_geq(planned_collectives(&many), 5);
    cr_expect_eq(count_lines(&many), count_lines(&few));
    cr_expect_leq(many.plan.module.size, few.plan.module.size + 64); /* its numbers have more digits */
}

static void keep_propagated(void *context, const char *pass, const char *module_text) {
    if (strcmp(pass, "propagate") == 0)
        *(char **)context = arena_strdup(&planning.arena, module_text);
}

Test(sharding, the_dump_is_a_program_with_every_sharding) {
    char *dumped = NULL;
    msg_source_t source = planning_source(BINARY("", "", AS("[{\"y\"}, {}]"), DOT("r", "a", "b")), 4);
    cr_assert_null(
        rewrite_program(&source, &(rewrite_observer_t){keep_propagated, &dumped}, &planning.arena, &(msg_plan_t){}));
    cr_assert_not_null(dumped);
    cr_expect(strstr(dumped, "{devices=[2,1,1,2]<=[2,2]T(1,0)"));
    planned_t again = plan(dumped);
    EXPECT_LAYOUT(again, 0, ROWS_Y);
}
