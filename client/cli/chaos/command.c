/* `shoal chaos`: runs a job twice, undisturbed and with faults, and compares what the two runs wrote. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sodium.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "client/cli/chaos/trial.h"
#include "client/cli/commands.h"
#include "client/cli/run/out_folder.h"
#include "client/lib/settings.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/net/keys/keys.h"

#define LEAST_PATIENCE_NS (60 * NS_PER_S)

typedef struct {
    harness_config_t config;
    fault_schedule_t schedule;
    int seed;
    const char *folder;
    uint64_t patience_ns, pace_ns;
    arena_t *arena;
} chaos_t;

/* Its SHA-256, as sha256sum prints it. */
static label_t hash_file(const char *path) {
    label_t label = {"missing"};
    blob_t *content = NULL;
    shoal_status_t status = file_read(path, UINT64_MAX, &content);
    unsigned char hash[crypto_hash_sha256_BYTES];
    if (!status && crypto_hash_sha256(hash, content->data, content->size) == 0)
        sodium_bin2hex(label.text, sizeof label.text, hash, sizeof hash);
    shoal_status_free(status);
    blob_release(content);
    return label;
}

/* A `shoal run` that is restarted before its first checkpoint moves its lines aside. */
static bool is_result(const chaos_t *self, const char *name) {
    if (self->config.job)
        return *name != '.' && strncmp(name, EARLIER_PREFIX, strlen(EARLIER_PREFIX)) != 0;
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Goes through the files under `name` in one run's folder. The second pass, over the faulted run, reports only those
 * that the clean run lacks. Returns how many differ. */
static size_t compare(const chaos_t *self, const char *name, bool second_pass) {
    const char *clean = arena_printf(self->arena, "%s/clean/%s", self->folder, name);
    const char *faulted = arena_printf(self->arena, "%s/faulted/%s", self->folder, name);
    struct dirent **entries = NULL;
    struct stat info;
    size_t differing = 0;
    int count = scandir(second_pass ? faulted : clean, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (is_result(self, entries[i]->d_name))
            differing += compare(self, arena_printf(self->arena, "%s/%s", name, entries[i]->d_name), second_pass);
        free(entries[i]);
    }
    free(entries);
    if (count >= 0 || (second_pass && stat(clean, &info) == 0))
        return differing;
    label_t ours = hash_file(clean), theirs = hash_file(faulted);
    bool same = strcmp(ours.text, theirs.text) == 0;
    printf("%-28s sha256 %.16s clean, %.16s with faults: %s\n", label_printable(name + strlen("out/")).text, ours.text,
           theirs.text, same ? "same" : "DIFFERENT");
    return !same;
}

static void print_counts(const chaos_t *self, const trial_result_t *clean, const trial_result_t *faulted) {
    printf("%zu of %zu faults", faulted->total, self->schedule.faults.count);
    const char *separator = ": ";
    for (fault_kind_t kind = 0; kind < FAULT_KIND_COUNT; kind++) {
        if (faulted->counts[kind])
            printf("%s%zu %s", separator, faulted->counts[kind], fault_traits(kind)->name);
        separator = faulted->counts[kind] ? ", " : separator;
    }
    printf("\n%.1f s clean, %.1f s with faults\n", (double)clean->duration_ns / NS_PER_S,
           (double)faulted->duration_ns / NS_PER_S);
}

static shoal_status_t judge(const chaos_t *self, const trial_result_t *faulted) {
    size_t differing = compare(self, "out", false) + compare(self, "out", true);
    if (faulted->outcome)
        return status_errorf(SHOAL_ABORTED, "the job failed");
    if (differing)
        return status_errorf(SHOAL_DATA_LOSS, "%zu file%s", differing, differing == 1 ? " differs" : "s differ");
    if (!faulted->total)
        return status_errorf(SHOAL_FAILED_PRECONDITION, "the job ended before the first fault; give it more steps");
    return NULL;
}

static shoal_status_t run_both(chaos_t *self) {
    trial_result_t clean, faulted;
    self->config.keys = arena_printf(self->arena, "%s/keys", self->folder);
    TRY(keys_generate(self->config.keys));
    fprintf(stderr, "a clean run on %d workers\n", self->config.workers.workers);
    TRY(trial_run(&self->config, arena_printf(self->arena, "%s/clean", self->folder), &(fault_schedule_t){0}, 0,
                  &clean));
    if (clean.outcome) {
        bool refused = self->config.job && WIFEXITED(clean.outcome) && WEXITSTATUS(clean.outcome) == EXIT_BAD_INPUT;
        return status_errorf(refused ? SHOAL_INVALID_ARGUMENT : SHOAL_ABORTED, "the job fails even without faults");
    }
    fprintf(stderr, "the same run with faults\n");
    self->config.peak_bytes = clean.peak_bytes;
    self->config.pace_ns = self->pace_ns;
    if (self->schedule.seeded)
        printf("seed %d\n", self->seed);
    fflush(stdout);
    shoal_status_t status =
        trial_run(&self->config, arena_printf(self->arena, "%s/faulted", self->folder), &self->schedule,
                  self->patience_ns ? self->patience_ns : LEAST_PATIENCE_NS + 2 * clean.duration_ns, &faulted);
    if (!status) {
        print_counts(self, &clean, &faulted);
        status = judge(self, &faulted);
    }
    printf("verdict: %s\n", status ? "FAILED" : "the same bytes");
    fflush(stdout);
    return self->schedule.seeded ? status_hint(status, "--seed %d replays the schedule", self->seed) : status;
}

/* A folder of our own, so that nothing of the user's is overwritten, and no earlier run is resumed. */
static shoal_status_t make_folder(chaos_t *self, const char *parent) {
    const char *temporary = getenv("TMPDIR");
    if (parent)
        TRY(file_make_folders(parent, 0777));
    char *folder = arena_printf(self->arena, "%s/shoal-chaos-XXXXXX",
                                parent                    ? parent
                                : temporary && *temporary ? temporary
                                                          : "/tmp");
    char *absolute = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
    if (!absolute)
        return status_errno(errno, "%s", folder);
    self->folder = arena_strdup(self->arena, absolute);
    free(absolute);
    return NULL;
}

static void take_over_process(void) {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGPIPE, 0}; *number; number++)
        sigaddset(&signals, *number);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    unsetenv("SHOAL_LOCAL");
    unsetenv("SHOAL_HTTP");
    setenv("SHOAL_LOG", "error", false);
}

static bool has_separator(const invocation_t *call) {
    char **word = call->words;
    while (*word && strcmp(*word, "--") != 0)
        word++;
    return *word;
}

int chaos_command(invocation_t *call) {
    chaos_t self = {.config = {.workers.workers = 3, .heartbeat_ns = NS_PER_S}, .seed = -1, .arena = &call->arena};
    harness_config_t *config = &self.config;
    draw_options_t draw = {.count = 20, .interval_ns = 500 * NS_PER_MS};
    const char *const *script = NULL, *parent = NULL;
    const flag_t flags[] = {
        {"seed", "N", "draws the schedule; default: a new one", .count = &self.seed},
        {"faults", "N", "the most to draw; default 20", .count = &draw.count, .least = 1, .most = MAX_FAULTS},
        {"interval", "TIME", "between drawn faults, on average; default 500ms", .duration_ns = &draw.interval_ns},
        {"kinds", "KIND,...", "those to draw from; default: all but flip", .string = &draw.kinds},
        {"fault", "KIND:TARGET:WHEN[:LENGTH]", "a script instead, such as kill:w1:step100:2s; may be repeated",
         .list = &script},
        LOCAL_WORKERS_FLAG(&config->workers, "workers", "N", "default 3"),
        MAX_WORKERS_FLAG(&config->options),
        LOCAL_DEVICE_FLAGS(&config->workers),
        {"heartbeat-timeout", "TIME", "default 1s", .duration_ns = &config->heartbeat_ns},
        SNAPSHOT_INTERVAL_FLAG(&config->options),
        COPIES_FLAG(&config->options),
        DEVICES_FLAG(&config->options, "one for each worker"),
        {"set", "KEY=VALUE", "in place of a key of the job file; may be repeated", .list = &config->settings},
        {"pace", "TIME", "added to each launch of the run with faults, so that a short job meets more",
         .duration_ns = &self.pace_ns},
        {"patience", "TIME", "without progress, before the job counts as hung", .duration_ns = &self.patience_ns},
        {"out", "DIR", "keep both runs' files in a new folder here", .string = &parent},
        {"quiet", NULL, "show no progress", .on = &config->quiet},
    };
    flags_parse(call, flags, COUNT_OF(flags));
    config->command = call->operands;
    config->job = has_separator(call) ? NULL : call->operands[0];
    if (config->job && call->operand_count > 1)
        flags_refuse(call, "give one job file, or put -- before a command");
    draw.seed = self.seed = self.seed < 0 ? (int)(clock_wall_ns() / 1000 % 1000000) : self.seed;
    draw.workers = config->workers.workers;
    draw.heartbeat_ns = config->heartbeat_ns;
    shoal_status_t status = script ? NULL : schedule_draw(&self.schedule, &draw);
    for (; script && *script && !status; script++)
        status = schedule_add(&self.schedule, *script, draw.workers);
    take_over_process();
    if (!status)
        status = make_folder(&self, parent);
    if (!status) {
        status = run_both(&self);
        file_remove_tree(parent ? config->keys : self.folder);
        if (parent)
            log_to_user(LOG_LEVEL_INFO, (log_fields_t){0}, "both runs are in %s", self.folder);
    }
    VEC_FREE(&self.schedule.faults);
    return command_judge(status);
}
