/* Random programs, meshes and shardings give the one-core result. SHOAL_TEST_SEED replays one and prints it. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/base/hash.h"
#include "coordinator/rewrite/spmd/route.h"
#include "coordinator/rewrite/spmd/spec.h"
#include "tests/unit/spmd/generator.h"
#include "tests/unit/spmd/planning.h"

static const ir_op_kind_t collectives[] = {OP_ALL_GATHER,     OP_ALL_REDUCE,         OP_ALL_TO_ALL,
                                           OP_REDUCE_SCATTER, OP_COLLECTIVE_PERMUTE, OP_COLLECTIVE_BROADCAST};

static void check_seed(uint64_t seed, bool verbose, size_t *counts) {
    static const char *const automatic[] = {"sharding=auto"};
    int64_t cores = 0;
    char *plain = generate_program(seed, true, &cores), *sharded = generate_program(seed, false, &cores);
    msg_source_t one = planning_source(plain, 1), many = planning_source(sharded, cores);
    one.replicas = many.replicas = seed % 8 == 0 ? 2 : 1;
    if (seed % 16 == 1)
        many.options = (wire_STRS){automatic, 1};
    planning_t planning = {0};
    planned_t expected = {0}, actual = {0};
    if (verbose)
        fprintf(stderr, "%s\n", sharded);
    shoal_status_t status = planning_try(&planning, &one, &expected);
    status = status ? status : planning_try(&planning, &many, &actual);
    if (verbose && actual.plan.module.size)
        fprintf(stderr, "%s\n", (const char *)actual.plan.module.data);
    status = status ? status : planning_compare(&planning, &expected, &actual, seed);
    cr_expect_null(status, "SHOAL_TEST_SEED=%" PRIu64 ": %s", seed, shoal_status_message(status));
    for (size_t i = 0; !status && i < COUNT_OF(collectives); i++)
        counts[i] += planned_count(&actual, collectives[i]);
    shoal_status_free(status);
    planning_clear(&planning);
    free(plain);
    free(sharded);
}

Test(spmd_property, random_programs_equal_one_core) {
    const char *chosen = getenv("SHOAL_TEST_SEED");
    size_t counts[COUNT_OF(collectives)] = {0};
    if (chosen) {
        check_seed(strtoull(chosen, NULL, 10), true, counts);
        return;
    }
    for (uint64_t seed = 0; seed < (getenv("SHOAL_TEST_FULL") ? 20000 : 600); seed++)
        check_seed(seed, false, counts);
    for (size_t i = 0; i < COUNT_OF(collectives); i++)
        cr_expect_gt(counts[i], 20, "the programs hardly use %s", ir_op_name(collectives[i]));
}

static sharding_t random_sharding(const grid_t *grid, int rank, uint64_t *random) {
    sharding_t sharding = {.rank = rank};
    for (int tries = 0; tries < 2 * grid->count; tries++) {
        int axis = (int)(random_next(random) % grid->count), d = (int)(random_next(random) % (rank + 1));
        if (sharding_used(&sharding) >> axis & 1)
            continue;
        if (d < rank)
            sharding.dims[d] = axes_append(sharding.dims[d], axis);
        else if (random_next(random) % 4 == 0)
            sharding.partial |= 1U << axis;
    }
    return sharding;
}

Test(spmd_property, routes_arrive_and_beat_gathering_everything) {
    static const int64_t core_counts[] = {8, 12, 30, 64, 360, 4096};
    ir_module_t *module = ir_module_new();
    for (uint64_t seed = 0; seed < 20000; seed++) {
        uint64_t random = seed;
        grid_t grid = spec_grid(&(spec_cuts_t){0}, core_counts[seed % COUNT_OF(core_counts)], NULL);
        int rank = 1 + (int)(random_next(&random) % 3);
        int64_t dims[3];
        for (int d = 0; d < 3; d++)
            dims[d] = grid.cores + (random_next(&random) % 4 ? 0 : (int64_t)(random_next(&random) % 9));
        const ir_type_t *type = ir_type_tensor(module, SHOAL_I8, rank, dims);
        sharding_t from = random_sharding(&grid, rank, &random), to = random_sharding(&grid, rank, &random);
        reshard_route_t route, through_whole;
        route_find(&grid, type, &from, &to, &route);
        route_find(&grid, type, &from, &(sharding_t){.rank = rank}, &through_whole);
        for (int i = 0; i < route.count; i++)
            route_apply(&route, i, &from);
        if (!sharding_equal(&from, &to))
            cr_assert_fail("seed %" PRIu64 " ends elsewhere", seed);
        bool even = dims[0] == grid.cores && dims[1] == grid.cores && dims[2] == grid.cores;
        if (even && route.bytes > through_whole.bytes * (1 + 1e-9))
            cr_assert_fail("seed %" PRIu64 " sends %g bytes, against %g", seed, route.bytes, through_whole.bytes);
    }
    ir_module_destroy(&module);
}
