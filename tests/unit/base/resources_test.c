#include "common/base/resources.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/file.h"
#include "common/base/text.h"

#define VERSION_2 "30 23 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"

static void put(const char *root, const char *name, const char *content) {
    text_t path = {0};
    text_printf(&path, "%s/%s", root, name);
    char *slash = strrchr(path.data, '/');
    *slash = 0;
    cr_assert_null(file_make_folders(path.data, 0700));
    *slash = '/';
    cr_assert_null(file_write(path.data, content, strlen(content), 0600));
    text_free(&path);
}

/* Reads a made-up system. `files` is paths and contents in turn. */
static cgroup_limits_t read_system(const char *memberships, const char *mounts, const char *const *files) {
    char root[] = "/tmp/shoal-cgroup-XXXXXX";
    cr_assert(mkdtemp(root));
    put(root, "proc/self/cgroup", memberships);
    put(root, "proc/self/mountinfo", mounts);
    for (; *files; files += 2)
        put(root, files[0], files[1]);
    cgroup_limits_t limits = resources_read_cgroup(root);
    file_remove_tree(root);
    return limits;
}

static void expect(double cores, uint64_t memory_bytes, cgroup_limits_t limits) {
    cr_assert_eq(limits.cores, cores, "%g cores", limits.cores);
    cr_assert_eq(limits.memory_bytes, memory_bytes);
}

#define EXPECT(cores, memory_bytes, memberships, mounts, ...) \
    expect(cores, memory_bytes, read_system(memberships, mounts, (const char *const[]){__VA_ARGS__, NULL}))

Test(resources, a_container_sees_its_own_cgroup_as_the_top) {
    EXPECT(2.5, 4096, "0::/\n", VERSION_2, "cg/cpu.max", "250000 100000\n", "cg/memory.max", "4096\n");
}

Test(resources, the_tightest_ancestor_counts_and_no_other_cgroup_does) {
    EXPECT(3, 1000, "0::/slurm/job:7/step\n", VERSION_2, "cg/slurm/job:7/step/cpu.max", "max 100000\n",
           "cg/slurm/job:7/step/memory.max", "2000\n", "cg/slurm/job:7/cpu.max", "150000 50000\n",
           "cg/slurm/job:7/memory.max", "max\n", "cg/slurm/memory.high", "1000\n", "cg/slurm/cpu.max",
           "800000 100000\n", "cg/slurm/job:8/memory.max", "5\n", "memory.max", "5\n");
}

Test(resources, version_1_has_a_place_for_each_controller) {
    EXPECT(0.5, 8192, "5:cpuset:/other\n4:memory:/a\n3:cpu,cpuacct:/b\n0::/\n",
           "31 30 0:27 / /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
           "32 30 0:28 / /my\\040memory rw - cgroup cgroup rw,memory\n",
           "my memory/a/memory.limit_in_bytes", "8192\n", "my memory/b/memory.limit_in_bytes", "5\n",
           "cg/cpu,cpuacct/b/cpu.cfs_quota_us", "50000\n", "cg/cpu,cpuacct/b/cpu.cfs_period_us", "100000\n",
           "cg/cpu,cpuacct/other/cpu.cfs_quota_us", "1000\n", "cg/cpu,cpuacct/other/cpu.cfs_period_us", "100000\n");
}

Test(resources, a_mount_may_show_only_part_of_a_hierarchy) {
    EXPECT(INFINITY, 8192, "4:memory:/pods/12/main\n",
           "32 30 0:28 /pods/12 /cg ro - cgroup cgroup rw,memory\n"
           "33 30 0:28 /pods/1 /neighbour ro - cgroup cgroup rw,memory\n",
           "cg/main/memory.limit_in_bytes", "8192\n", "neighbour/memory.limit_in_bytes", "5\n");
}

Test(resources, no_limit_is_none_however_it_is_written) {
    EXPECT(INFINITY, UINT64_MAX, "4:memory,cpu:/\n", "32 30 0:28 / /cg rw - cgroup cgroup rw,cpu,memory\n",
           "cg/memory.limit_in_bytes", "9223372036854771712\n", "cg/cpu.cfs_quota_us", "-1\n", "cg/cpu.cfs_period_us",
           "100000\n");
    EXPECT(INFINITY, UINT64_MAX, "odd\n0::/\n", "odd\n1 2 - cgroup2\n" VERSION_2, "cg/cpu.max", "");
    expect(INFINITY, UINT64_MAX, resources_read_cgroup("/dev/null"));
}
