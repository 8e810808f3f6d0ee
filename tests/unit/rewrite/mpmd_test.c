#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/rewrite/trial.h"

#define T "tensor<5x3xf32>"
#define ON(core) "{mhlo.sharding = \"{maximal device=" #core "}\"}"

/* Writes random ops on values of one type. `visible` lists those that the next op may use. */
typedef struct {
    uint64_t seed;
    int cores, names, visible[256], count;
    text_t plain, placed;
} writer_t;

static int below(writer_t *self, int limit) {
    return (int)(random_next(&self->seed) % limit);
}

static int any_value(writer_t *self) {
    return self->visible[self->count - 1 - below(self, self->count < 6 ? self->count : 6)];
}

PRINTF_LIKE(2) static void emit(writer_t *self, const char *format, ...) {
    for (int i = 0; i < 2; i++) {
        va_list arguments;
        va_start(arguments, format);
        text_vprintf(i ? &self->plain : &self->placed, format, arguments);
        va_end(arguments);
    }
}

static void maybe_place(writer_t *self) {
    if (below(self, 2))
        text_printf(&self->placed, " {mhlo.sharding = \"{maximal device=%d}\"}", below(self, self->cores));
}

static void write_ops(writer_t *self, int count, int depth);

static void write_region_end(writer_t *self, int depth, int outer_count, const char *first) {
    write_ops(self, 1 + below(self, 3), depth + 1);
    int a = any_value(self), b = any_value(self);
    emit(self, "stablehlo.return %s%%v%d, %%v%d : %s" T ", " T "\n", first, a, b, *first ? "tensor<i32>, " : "");
    self->count = outer_count;
}

static void write_control(writer_t *self, int name, int depth) {
    int outer_count = self->count, a = any_value(self), b = any_value(self), first = self->names;
    self->names += 3;
    if (below(self, 2)) {
        label_t next;
        snprintf(next.text, sizeof next.text, "%%j%d, ", name);
        emit(self,
             "%%r%d, %%v%d, %%v%d = stablehlo.while(%%i%d = %%k, %%v%d = %%v%d, %%v%d = %%v%d) : tensor<i32>, " T ", " T
             "\n",
             name, name, first + 2, name, first, a, first + 1, b);
        emit(self, "cond { %%c%d = stablehlo.compare LT, %%i%d, %%four : (tensor<i32>, tensor<i32>) -> tensor<i1>\n",
             name, name);
        emit(self, "stablehlo.return %%c%d : tensor<i1> } do { %%j%d = stablehlo.add %%i%d, %%one : tensor<i32>\n",
             name, name, name);
        self->visible[self->count++] = first;
        self->visible[self->count++] = first + 1;
        write_region_end(self, depth, outer_count, next.text);
        emit(self, "}\n");
    } else {
        emit(self, "%%v%d, %%v%d = \"stablehlo.case\"(%%k) ({\n", name, first + 2);
        for (int branch = 0; branch < 3; branch++) {
            write_region_end(self, depth, outer_count, "");
            emit(self, branch < 2 ? "}, {\n" : "}) : (tensor<i32>) -> (" T ", " T ")\n");
        }
    }
    self->visible[self->count++] = first + 2;
}

static void write_ops(writer_t *self, int count, int depth) {
    static const char *const binary[] = {"add", "subtract", "maximum", "atan2"};
    for (int i = 0; i < count; i++) {
        int name = self->names++, a = any_value(self), b = any_value(self), choice = below(self, 10);
        if (choice == 0 && depth < 2) {
            write_control(self, name, depth);
        } else if (choice == 1) {
            emit(self, "%%v%d = %s", name, "\"stablehlo.all_reduce\"(");
            emit(self, "%%v%d) %s {replica_groups = dense<> : tensor<0x0xi64>} : (" T ") -> " T "\n", a,
                 SUM_REGION("f32"));
        } else if (choice == 2) {
            emit(self, "%%s%d = stablehlo.reduce(%%v%d init: %%zero) applies stablehlo.add across dimensions = [0]",
                 name, a);
            emit(self, " : (" T ", tensor<f32>) -> tensor<3xf32>\n");
            emit(self, "%%v%d = stablehlo.broadcast_in_dim %%s%d, dims = [1] : (tensor<3xf32>) -> " T "\n", name, name);
        } else if (choice == 3) {
            emit(self, "%%v%d, %%unused%d = stablehlo.optimization_barrier %%v%d, %%v%d : " T ", " T "\n", name, name,
                 a, b);
        } else {
            emit(self, "%%v%d = \"stablehlo.%s\"(%%v%d, %%v%d)", name, binary[choice % COUNT_OF(binary)], a, b);
            maybe_place(self);
            emit(self, " : (" T ", " T ") -> " T "\n");
        }
        self->visible[self->count++] = name;
    }
}

static const char *any_sharding(writer_t *self, arena_t *arena) {
    int choice = below(self, 5);
    return choice == 0   ? "{replicated}"
           : choice == 1 ? arena_printf(arena, "{devices=[%d,1]<=[%d]}", self->cores, self->cores)
           : choice == 2 ? arena_printf(arena, "core %d", below(self, self->cores))
                         : "";
}

Test(mpmd, random_placements_give_the_bits_of_one_core) {
    for (uint64_t seed = 1; seed <= (getenv("SHOAL_TEST_FULL") ? 3000U : 150U); seed++) {
        writer_t writer = {.seed = seed, .cores = 2 + (int)(seed % 3), .names = 3, .visible = {0, 1, 2}, .count = 3};
        emit(&writer,
             "func.func @main(%%v0: " T ", %%v1: " T ", %%v2: " T ", %%k: tensor<i32>) -> (" T ", " T ") {\n"
             "%%one = stablehlo.constant dense<1> : tensor<i32>\n %%four = stablehlo.constant dense<4> : tensor<i32>\n"
             "%%zero = stablehlo.constant dense<0.0> : tensor<f32>\n");
        write_ops(&writer, 14, 0);
        int last = writer.visible[writer.count - 1], other = any_value(&writer);
        emit(&writer, "return %%v%d, %%v%d : " T ", " T " }", last, other);
        trial_t one = {.program = writer.plain.data,
                       .replicas = 1 + seed % 2,
                       .argument_count = 4,
                       .result_count = 2,
                       .arguments = {{.kind = SHOAL_KIND_VARIABLE}, [3] = {.kind = SHOAL_KIND_BROADCAST}},
                       .results = {{.updates = 1}},
                       .options = {"spmd=false", "shard_updates=true", "shard_updates_from=0"}};
        trial_t many = one;
        many.program = writer.placed.data;
        many.cores = writer.cores;
        many.arguments[3].sharding = seed % 4 < 2 ? "core 1" : "";
        for (size_t i = 0; i < 3; i++)
            many.arguments[i].sharding = any_sharding(&writer, &many.arena);
        many.results[1].sharding = any_sharding(&writer, &many.arena);
        trial_fill(&one, seed, 0);
        trial_fill(&many, seed, 0);
        trial_run(&one);
        trial_run(&many);
        trial_assert_same(&one, &many, 0);
        trial_free(&one);
        trial_free(&many);
        text_free(&writer.plain);
        text_free(&writer.placed);
    }
}

static unsigned argument_cores(const trial_t *trial, size_t index) {
    return trial_holders(trial, &trial->plan.signature.arguments.items[index]);
}

static unsigned result_cores(const trial_t *trial, size_t index) {
    return trial_holders(trial, &trial->plan.signature.results.items[index]);
}

Test(mpmd, an_own_sharding_wins_and_then_the_lowest_neighbour) {
    trial_t trial = {
        .program = "func.func private @same(%x: " T ") -> " T " { return %x : " T " }\n"
                   "func.func @main(%a: " T " " ON(3) ", %b: " T ", %c: " T " " ON(2) ") -> (" T ", " T ", " T " " ON(
                       0) ") {\n"
                          "%through = call @same(%b) : (" T ") -> " T "\n"
                          "%p = \"stablehlo.add\"(%a, %b) " ON(2) " : (" T ", " T ") -> " T "\n"
                                                                  "%q = \"stablehlo.sine\"(%through) " ON(
                                                                      1) " : (" T ") -> " T "\n"
                                                                         "%r = stablehlo.add %a, %c : " T "\n"
                                                                         "return %p, %r, %q : " T ", " T ", " T " }",
        .cores = 4};
    trial_plan(&trial);
    cr_assert_eq(argument_cores(&trial, 0), 1 << 3);
    cr_assert_eq(argument_cores(&trial, 1), 1 << 1);
    cr_assert_eq(result_cores(&trial, 0), 1 << 2);
    cr_assert_eq(result_cores(&trial, 1), 1 << 2);
    cr_assert_eq(result_cores(&trial, 2), 1 << 0);
    cr_assert_not_null(strstr(trial.plan.signature.notices.items[0], "each core runs its own program"));
    trial_free(&trial);
    trial.cores = 3;
    trial_refused(&trial, "argument 0: it is on core 3, and a replica has cores 0 to 2");
}

Test(mpmd, leftovers_go_by_size_to_the_least_loaded_core) {
    trial_t trial = {.program =
                         "func.func @main(%a: tensor<2xf32>, %b: tensor<9xf32>, %c: tensor<4xf32>, %w: tensor<5xf32>)"
                         " -> tensor<9xf32> { return %b : tensor<9xf32> }",
                     .cores = 3,
                     .argument_count = 4,
                     .arguments = {[3] = {.kind = SHOAL_KIND_VARIABLE}},
                     .options = {"replicate_by_default=false"}};
    trial_plan(&trial);
    cr_assert_eq(argument_cores(&trial, 3), 1 << 0);
    cr_assert_eq(argument_cores(&trial, 1), 1 << 1);
    cr_assert_eq(argument_cores(&trial, 2) | argument_cores(&trial, 0), 1 << 2);
    cr_assert_eq(result_cores(&trial, 0), 1 << 0);
    trial_free(&trial);
    trial.options[1] = "distribute_variables=true";
    trial_plan(&trial);
    cr_assert_eq(argument_cores(&trial, 1), 1 << 0);
    cr_assert_eq(argument_cores(&trial, 3), 1 << 1);
    trial_free(&trial);
}

Test(mpmd, a_border_lies_where_the_fewest_bytes_cross) {
    trial_t trial = {
        .program = "func.func @main(%a: " T " " ON(0) ", %b: tensor<1x3xf32> " ON(
            1) ") -> tensor<1x3xf32> {\n"
               "%c = stablehlo.sine %a : " T "\n %d = stablehlo.cosine %c : " T "\n %e = stablehlo.tanh %d : " T "\n"
               "%f = stablehlo.abs %e : " T "\n %g = stablehlo.slice %f [0:1, 0:3] : (" T ") -> tensor<1x3xf32>\n"
               "%y = stablehlo.add %g, %b : tensor<1x3xf32>\n return %y : tensor<1x3xf32> }",
        .cores = 2};
    trial_plan(&trial);
    cr_assert_eq(trial_count(&trial, "\"stablehlo.send\""), 1);
    cr_assert_eq(trial_count(&trial, "-> (tensor<1x3xf32>, !stablehlo.token)"), 1);
    trial_free(&trial);
}

#define HOST_CALL(value) \
    "call @part(" value ") {mhlo.frontend_attributes = {_xla_compute_type = \"host\"}} : (" T ") -> " T "\n"

Test(host, marked_parts_run_on_one_core_at_the_head_the_tail_and_in_a_loop) {
    static const char program[] =
        "func.func private @part(%x: " T ") -> " T " { %r = stablehlo.reverse %x, dims = [0] : " T "\n"
        "  %y = stablehlo.atan2 %r, %x : " T "\n return %y : " T " }\n"
        "func.func @main(%x: " T ", %k: tensor<i32>) -> " T " {\n %head = " HOST_CALL(
            "%x") "%one = stablehlo.constant dense<1> : tensor<i32>\n %six = stablehlo.constant dense<6> : "
                  "tensor<i32>\n"
                  "%r:2 = stablehlo.while(%i = %k, %a = %head) : tensor<i32>, " T "\n"
                  "cond { %c = stablehlo.compare LT, %i, %six : (tensor<i32>, tensor<i32>) -> tensor<i1>\n "
                  "stablehlo.return %c : tensor<i1> }\n"
                  "do { %j = stablehlo.add %i, %one : tensor<i32>\n %b = stablehlo.add %a, %x : " T
                  "\n %h = func." HOST_CALL("%b") "  stablehlo.return %j, %h : tensor<i32>, " T " }\n"
                                                  "%m = stablehlo.multiply %r#1, %x : " T
                                                  "\n %tail = " HOST_CALL("%m") "return %tail : " T " }";
    static const struct {
        const char *sharding, *option, *link;
        size_t links;
    } cases[] = {{"{devices=[3,1]<=[3]}", "host_core=0", "\"stablehlo.if\"", 3},
                 {"{devices=[1,3]<=[3]}", "host_core=2", "collective_broadcast", 3},
                 {"core 1", "host_core=2", "dense<[[2, 1]]>", 6}};
    trial_t one = {.program = program, .replicas = 2, .argument_count = 2}, many = one;
    trial_run(&one);
    cr_assert_eq(trial_count(&one, "shoal.host"), 6);
    many.cores = 3;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        many.arguments[0].sharding = cases[i].sharding;
        many.options[0] = cases[i].option;
        trial_run(&many);
        trial_assert_same(&one, &many, 0);
        cr_assert_eq(trial_count(&many, "shoal.host ="), 6, "case %zu", i);
        cr_assert_geq(trial_count(&many, cases[i].link), cases[i].links / 2, "case %zu", i);
        trial_free(&many);
    }
    many.options[0] = "host_core=3";
    trial_refused(&many, "host_core is 3, and a replica has cores 0 to 2");
    trial_free(&one);
}
