/* The logical mesh (x, y, z, core), and the logical device at each position (replica * cores + core) of a program. */
#pragma once

#include "common/base/arena.h"
#include "common/base/text.h"
#include "schemas/messages.h"

#define TOPOLOGY_RANK 4

/* Devices are numbered in row-major order. */
typedef struct {
    int64_t extents[TOPOLOGY_RANK];
} topology_t;

/* No extents give a line of `devices`. */
SHOAL_MUST_USE shoal_status_t topology_make(wire_INTS extents, size_t devices, topology_t *out_topology);
void topology_coordinates(const topology_t *self, int64_t device, int64_t out_coordinates[TOPOLOGY_RANK]);

/* Checks `given`, which has a device or four coordinates for each position. If it is empty, each replica gets a compact
 * block of the mesh, or consecutive devices where no block tiles it. The devices are in `arena`. */
SHOAL_MUST_USE shoal_status_t topology_assign(const topology_t *self, size_t replicas, size_t cores, wire_INTS given,
                                              arena_t *arena, wire_INTS *out_devices);
