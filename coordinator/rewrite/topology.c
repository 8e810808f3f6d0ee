#include "coordinator/rewrite/topology.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/bounds.h"
#include "common/base/memory.h"

static label_t label_four(const int64_t *items) {
    label_t label;
    snprintf(label.text, sizeof label.text, "(%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ")", items[0], items[1],
             items[2], items[3]);
    return label;
}

shoal_status_t topology_make(wire_INTS extents, size_t devices, topology_t *out_topology) {
    *out_topology = (topology_t){{(int64_t)devices, 1, 1, 1}};
    if (extents.count != 0 && extents.count != TOPOLOGY_RANK)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a topology has 4 extents (x, y, z, core), not %zu",
                             extents.count);
    for (size_t axis = 0; axis < extents.count; axis++)
        out_topology->extents[axis] = extents.items[axis];
    int64_t count = 1;
    for (int axis = 0; axis < TOPOLOGY_RANK; axis++) {
        int64_t extent = out_topology->extents[axis];
        if (extent < 1)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "the topology %s has an extent below 1",
                                 label_four(out_topology->extents).text);
        if (extent > MAX_LOGICAL_DEVICES || (count *= extent) > MAX_LOGICAL_DEVICES)
            return status_errorf(SHOAL_RESOURCE_EXHAUSTED, "the topology %s has more than %d devices",
                                 label_four(out_topology->extents).text, MAX_LOGICAL_DEVICES);
    }
    return NULL;
}

static int64_t topology_device_count(const topology_t *self) {
    return self->extents[0] * self->extents[1] * self->extents[2] * self->extents[3];
}

void topology_coordinates(const topology_t *self, int64_t device, int64_t out_coordinates[TOPOLOGY_RANK]) {
    for (int axis = TOPOLOGY_RANK; axis-- > 0; device /= self->extents[axis])
        out_coordinates[axis] = device % self->extents[axis];
}

/* "(1, 0, 0, 1)". */
static label_t topology_device_label(const topology_t *self, int64_t device) {
    int64_t coordinates[TOPOLOGY_RANK];
    topology_coordinates(self, device, coordinates);
    return label_four(coordinates);
}

/* -1 outside the mesh. */
static int64_t device_at(const topology_t *self, const int64_t *coordinates) {
    int64_t device = 0;
    for (int axis = 0; axis < TOPOLOGY_RANK; axis++) {
        if (coordinates[axis] < 0 || coordinates[axis] >= self->extents[axis])
            return -1;
        device = device * self->extents[axis] + coordinates[axis];
    }
    return device;
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

/* The block of `cores` devices that tiles the mesh, fills a chip first, and has the shortest diagonal. */
static bool find_block(const topology_t *self, int64_t cores, topology_t *out_block) {
    int64_t on_chip = common_divisor(cores, self->extents[3]), chips = cores / on_chip, shortest = INT64_MAX;
    for (int64_t x = 1; x <= MIN(chips, self->extents[0]); x++) {
        if (chips % x || self->extents[0] % x)
            continue;
        for (int64_t y = 1; y <= MIN(chips / x, self->extents[1]); y++) {
            int64_t z = chips / x / y;
            if (chips / x % y || self->extents[1] % y || self->extents[2] % z || x + y + z >= shortest)
                continue;
            shortest = x + y + z;
            *out_block = (topology_t){{x, y, z, on_chip}};
        }
    }
    return shortest < INT64_MAX;
}

static void assign_default(const topology_t *self, size_t replicas, size_t cores, int64_t *out_devices) {
    topology_t block, blocks;
    bool tiled = find_block(self, (int64_t)cores, &block);
    for (int axis = 0; tiled && axis < TOPOLOGY_RANK; axis++)
        blocks.extents[axis] = self->extents[axis] / block.extents[axis];
    for (size_t position = 0; position < replicas * cores; position++) {
        out_devices[position] = (int64_t)position;
        if (!tiled)
            continue;
        int64_t outer[TOPOLOGY_RANK], inner[TOPOLOGY_RANK];
        topology_coordinates(&blocks, (int64_t)(position / cores), outer);
        topology_coordinates(&block, (int64_t)(position % cores), inner);
        for (int axis = 0; axis < TOPOLOGY_RANK; axis++)
            inner[axis] += outer[axis] * block.extents[axis];
        out_devices[position] = device_at(self, inner);
    }
}

static shoal_status_t read_entry(const topology_t *self, const int64_t *entry, bool coordinates, int64_t *out_device) {
    *out_device = coordinates ? device_at(self, entry) : *entry;
    if (*out_device >= 0 && *out_device < topology_device_count(self))
        return NULL;
    if (coordinates)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "%s is outside the topology %s", label_four(entry).text,
                             label_four(self->extents).text);
    return status_errorf(SHOAL_INVALID_ARGUMENT, "device %" PRId64 " is outside the topology %s, which has %" PRId64,
                         *entry, label_four(self->extents).text, topology_device_count(self));
}

static shoal_status_t assign_given(const topology_t *self, size_t positions, size_t cores, wire_INTS given,
                                   arena_t *arena, int64_t *out_devices) {
    size_t width = given.count / positions, *taken_by = ARENA_ARRAY(arena, size_t, topology_device_count(self));
    for (size_t at = 0; at < positions; at++) {
        shoal_status_t status = read_entry(self, given.items + at * width, width > 1, &out_devices[at]);
        size_t other = status ? 0 : taken_by[out_devices[at]];
        if (other--)
            status = status_errorf(SHOAL_INVALID_ARGUMENT, "device %" PRId64 " at %s already has replica %zu, core %zu",
                                   out_devices[at], topology_device_label(self, out_devices[at]).text, other / cores,
                                   other % cores);
        TRY(status_context(status, "the assignment of replica %zu, core %zu", at / cores, at % cores));
        taken_by[out_devices[at]] = at + 1;
    }
    return NULL;
}

shoal_status_t topology_assign(const topology_t *self, size_t replicas, size_t cores, wire_INTS given, arena_t *arena,
                               wire_INTS *out_devices) {
    size_t positions = replicas * cores;
    if (positions > (size_t)topology_device_count(self))
        return status_hint(status_errorf(SHOAL_INVALID_ARGUMENT,
                                         "%zu replicas of %zu cores need %zu devices, and the topology %s has %" PRId64,
                                         replicas, cores, positions, label_four(self->extents).text,
                                         topology_device_count(self)),
                           "ask for more devices, or use fewer replicas or cores");
    int64_t *devices = ARENA_ARRAY(arena, int64_t, positions);
    *out_devices = (wire_INTS){devices, positions};
    if (given.count == positions || given.count == positions * TOPOLOGY_RANK)
        return assign_given(self, positions, cores, given, arena, devices);
    if (given.count)
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "the assignment has %zu entries, and %zu replicas of %zu cores need %zu", given.count,
                             replicas, cores, positions);
    assign_default(self, replicas, cores, devices);
    return NULL;
}
