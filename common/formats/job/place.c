#include <inttypes.h>

#include "common/base/bounds.h"
#include "common/formats/job/load.h"

enum { AXES = 4 };

static shoal_status_t read_topology(job_t *job, const document_node_t *node) {
    if (node->kind != NODE_LIST || node->count != AXES)
        return node_error(node, "write `topology: [x, y, z, core]`, as in [2, 2, 1, 2]", "a topology has four sizes");
    for (size_t axis = 0; axis < AXES; axis++)
        TRY(node_int(node->items[axis], "a size in the topology", 1, MAX_LOGICAL_DEVICES, &job->topology[axis]));
    return NULL;
}

static shoal_status_t read_device(const job_t *job, const document_node_t *entry, size_t position,
                                  int64_t *out_device) {
    static const char *const axes[] = {"x", "y", "z", "core"};
    if (entry->kind != NODE_LIST || entry->count != AXES)
        return node_error(entry, "write it as [x, y, z, core]", "entry %zu of the assignment needs four coordinates",
                          position);
    *out_device = 0;
    for (size_t axis = 0; axis < AXES; axis++) {
        int64_t coordinate = 0;
        TRY(node_int(entry->items[axis], "a coordinate", INT32_MIN, INT32_MAX, &coordinate));
        if (coordinate < 0 || coordinate >= job->topology[axis])
            return node_error(entry, "coordinates count from 0; change the entry, or the topology",
                              "entry %zu of the assignment (replica %zu, core %zu) has %s = %" PRId64
                              ", but the topology's size there is %" PRId64,
                              position, position / job->cores, position % job->cores, axes[axis], coordinate,
                              job->topology[axis]);
        *out_device = *out_device * job->topology[axis] + coordinate;
    }
    return NULL;
}

static shoal_status_t read_assignment(job_t *job, const document_node_t *list, int64_t device_count) {
    size_t positions = job->replicas * job->cores;
    if (list->kind != NODE_LIST || list->count != positions)
        return node_error(list, "list [x, y, z, core] for each core of replica 0, then of replica 1, and so on",
                          "the assignment has %zu entries, but %" PRId64 " replicas of %" PRId64 " cores need %zu",
                          node_length(list), job->replicas, job->cores, positions);
    int64_t *devices = ARENA_ARRAY(&job->arena, int64_t, positions);
    size_t *taken_by = ARENA_ARRAY(&job->arena, size_t, device_count);
    for (size_t position = 0; position < positions; position++) {
        TRY(read_device(job, list->items[position], position, &devices[position]));
        if (taken_by[devices[position]])
            return node_error(list->items[position], "give each core of each replica a device of its own",
                              "entry %zu of the assignment (replica %zu, core %zu) repeats entry %zu", position,
                              position / job->cores, position % job->cores, taken_by[devices[position]] - 1);
        taken_by[devices[position]] = position + 1;
    }
    job->assignment = (wire_INTS){devices, positions};
    return NULL;
}

shoal_status_t job_place(job_t *job, const document_node_t *root) {
    const document_node_t *topology = node_get(root, "topology"), *assignment = node_get(root, "assignment");
    memcpy(job->topology, (int64_t[]){job->replicas, 1, 1, job->cores}, sizeof job->topology);
    if (topology)
        TRY(read_topology(job, topology));
    int64_t devices = job->topology[0] * job->topology[1] * job->topology[2] * job->topology[3];
    if (devices > MAX_LOGICAL_DEVICES)
        return node_error(topology ? topology : root, "use fewer",
                          "%" PRId64 " logical devices are past the limit of %d", devices, MAX_LOGICAL_DEVICES);
    if (job->replicas * job->cores > devices)
        return node_error(topology ? topology : root, "enlarge the topology, or use fewer replicas or cores",
                          "%" PRId64 " replicas of %" PRId64 " cores need %" PRId64
                          " devices, but the topology has %" PRId64,
                          job->replicas, job->cores, job->replicas * job->cores, devices);
    return assignment ? read_assignment(job, assignment, devices) : NULL;
}
