#include <string.h>

#include "coordinator/rewrite/topology.h"
#include "tests/unit/rewrite/trial.h"

static void refused(shoal_status_t status, const char *expected) {
    cr_assert_not_null(strstr(shoal_status_message(status), expected), "got \"%s\"", shoal_status_message(status));
    shoal_status_free(status);
}

Test(topology, refuses_a_wrong_mesh) {
    topology_t topology;
    refused(topology_make((wire_INTS){(int64_t[]){2, 2}, 2}, 4, &topology), "4 extents");
    refused(topology_make((wire_INTS){(int64_t[]){2, 0, 1, 1}, 4}, 4, &topology), "(2, 0, 1, 1) has an extent below 1");
    refused(topology_make((wire_INTS){(int64_t[]){64, 64, 1, 2}, 4}, 4, &topology), "more than 4096");
    refused(topology_make((wire_INTS){(int64_t[]){2, INT64_MAX, 1, 1}, 4}, 4, &topology), "more than 4096");
}

Test(topology, names_the_entry_of_a_wrong_assignment) {
    const topology_t mesh = {{2, 1, 1, 2}};
    arena_t arena = {0};
    wire_INTS devices;
    refused(topology_assign(&mesh, 2, 2, (wire_INTS){(int64_t[]){0, 1, 3, 1}, 4}, &arena, &devices),
            "replica 1, core 1: device 1 at (0, 0, 0, 1) already has replica 0, core 1");
    refused(topology_assign(&mesh, 2, 1, (wire_INTS){(int64_t[]){0, 4}, 2}, &arena, &devices),
            "replica 1, core 0: device 4 is outside");
    refused(topology_assign(&mesh, 1, 1, (wire_INTS){(int64_t[]){0, 1, 0, 0}, 4}, &arena, &devices),
            "(0, 1, 0, 0) is outside");
    refused(topology_assign(&mesh, 2, 2, (wire_INTS){(int64_t[]){0, 1, 2}, 3}, &arena, &devices), "has 3 entries");
    refused(topology_assign(&mesh, 3, 2, (wire_INTS){0}, &arena, &devices), "need 6 devices");
    cr_assert_null(topology_assign(&mesh, 1, 2, (wire_INTS){(int64_t[]){1, 0, 0, 1, 0, 0, 0, 1}, 8}, &arena, &devices));
    cr_assert_arr_eq(devices.items, ((int64_t[]){3, 1}), 2 * sizeof(int64_t));
    arena_clear(&arena);
}

Test(topology, keeps_a_replica_in_a_compact_block) {
    arena_t arena = {0};
    wire_INTS devices;
    cr_assert_null(topology_assign(&(topology_t){{4, 4, 1, 2}}, 4, 8, (wire_INTS){0}, &arena, &devices));
    cr_assert_arr_eq(devices.items, ((int64_t[]){0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15}),
                     16 * sizeof(int64_t));
    arena_clear(&arena);
}

Test(topology, gives_each_position_a_device_of_its_own) {
    uint64_t seed = 7;
    for (int round = 0; round < 500; round++) {
        topology_t mesh;
        size_t count = 1;
        for (int axis = 0; axis < TOPOLOGY_RANK; axis++)
            count *= mesh.extents[axis] = 1 + (int64_t)(random_next(&seed) % 4);
        size_t cores = 1 + random_next(&seed) % count;
        arena_t arena = {0};
        wire_INTS devices, again;
        cr_assert_null(topology_assign(&mesh, count / cores, cores, (wire_INTS){0}, &arena, &devices));
        cr_assert_null(topology_assign(&mesh, count / cores, cores, devices, &arena, &again), "round %d", round);
        arena_clear(&arena);
    }
}
