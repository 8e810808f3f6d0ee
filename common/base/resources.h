/* What this process may use of its machine. Kubernetes, Slurm and systemd all say so through cgroups. */
#pragma once

#include <stdint.h>

/* The tightest limits of the process's cgroup and of those above it, in version 1 or 2. */
typedef struct {
    double cores;          /* CPU time per second; INFINITY if there is no quota */
    uint64_t memory_bytes; /* UINT64_MAX if there is no limit */
} cgroup_limits_t;

/* `root` is put before /proc and the mounts that it lists: "" for the system's own. */
cgroup_limits_t resources_read_cgroup(const char *root);

/* How many threads can compute all the time: the cores that we may run on, or the whole cores of the quota. At least 1.
 */
int resources_cores(void);
/* What tensors may take of the machine's memory, or of the cgroup's limit. The last tenth is for programs, links and
 * the system. */
uint64_t resources_tensor_bytes(void);
