/* Energy: measured where workers have counters, and else estimated. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/base/file.h"
#include "tests/unit/api/support.h"

TestSuite(energy, .timeout = 200);

static const char *const zone_files[][2] = {
    {"name", "package-0\n"}, {"max_energy_range_uj", "10000000\n"}, {"energy_uj", "9000000\n"}};

/* In place, as the kernel's files change. */
static void write_zone_file(const char *name, const char *content) {
    char path[64];
    snprintf(path, sizeof path, "intel-rapl:0/%s", name);
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(content, file) >= 0 && fclose(file) == 0);
}

static shoal_status_t spend_energy(void *metered, const shoal_transfer_t *transfer) {
    if (metered && transfer->channel == 8)
        write_zone_file("energy_uj", "1500000\n");
    return NULL;
}

static shoal_stats_t stats_of_a_launch(bool metered, double joules_per_byte) {
    shoal_local_t *local = cluster_of(1, 0);
    shoal_job_t *job = NULL;
    OK(open_job(local, (shoal_job_options_t){.devices = 1, .joules_per_byte = joules_per_byte}, &job));
    shoal_program_t *program = compile(job, echo_text);
    shoal_argument_t argument = {.buffer = put_int(job, 1)};
    shoal_event_t *event = NULL;
    OK(shoal_execute(program,
                     LAUNCH(.arguments = &argument, .argument_count = 1, .on_send = spend_energy,
                            .on_receive = spend_energy, .context = metered ? job : NULL),
                     &event));
    OK(finish(event));
    shoal_stats_t stats = {.struct_size = sizeof stats};
    shoal_job_stats(job, &stats);
    shoal_buffer_release(argument.buffer);
    shoal_program_release(program);
    shoal_job_close(job);
    cr_assert(shoal_local_stop(local));
    return stats;
}

Test(energy, is_read_from_a_counter_that_wraps) {
    char folder[] = "/tmp/shoal-powercap-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    OK(file_make_folders("intel-rapl:0", 0700));
    for (size_t i = 0; i < COUNT_OF(zone_files); i++)
        write_zone_file(zone_files[i][0], zone_files[i][1]);
    setenv("SHOAL_POWERCAP_DIR", folder, 1);
    shoal_stats_t stats = stats_of_a_launch(true, 0);
    cr_assert_eq(chdir("intel-rapl:0"), 0);
    for (size_t i = 0; i < COUNT_OF(zone_files); i++)
        unlink(zone_files[i][0]);
    cr_assert(chdir(folder) == 0 && rmdir("intel-rapl:0") == 0 && rmdir(folder) == 0);
    cr_assert_not(stats.energy_is_estimate);
    cr_assert_eq(stats.energy_joules, 2.5);
}

Test(energy, a_cost_that_makes_no_sense_is_refused) {
    shoal_job_options_t options = {.struct_size = sizeof options, .coordinator = "127.0.0.1:1", .keys = "unused"};
    const double costs[] = {-1, 1e300, __builtin_nan("")};
    for (size_t i = 0; i < COUNT_OF(costs); i++) {
        shoal_job_t *job = NULL;
        options.joules_per_byte = costs[i];
        FAILS(shoal_job_open(&options, &job), SHOAL_INVALID_ARGUMENT, "joules_per_byte");
    }
}

Test(energy, is_estimated_from_a_cost_per_byte_without_counters) {
    setenv("SHOAL_POWERCAP_DIR", "/dev/null", 1);
    shoal_stats_t cheap = stats_of_a_launch(false, 1), dear = stats_of_a_launch(false, 4);
    cr_assert(cheap.energy_is_estimate && cheap.energy_joules >= sizeof(int32_t));
    cr_assert_eq(dear.energy_joules, 4 * cheap.energy_joules);
}
