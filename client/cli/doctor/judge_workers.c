/* What the doctor makes of the coordinator's and the workers' answers. */
#include "client/cli/doctor/diagnosis.h"
#include "common/net/link/cipher.h"

#define CLOCK_TOLERANCE_NS NS_PER_S
#define RECENT_NS (600 * NS_PER_S)

enum { GROUPS_SHOWN = 4 };

/* Workers, by some word that they have in common. */
typedef struct {
    size_t count; /* of groups */
    struct {
        const char *word;
        name_sample_t names;
    } shown[GROUPS_SHOWN];
} worker_classes_t;

/* `word_of` gives NULL for a worker that has none. */
static worker_classes_t group_workers(diagnosis_t *self,
                                      const char *(*word_of)(diagnosis_t *, const checked_worker_t *)) {
    worker_classes_t groups = {0};
    map_t seen = {0};
    VEC_EACH (worker, &self->workers) {
        const char *word = word_of(self, worker);
        if (word && !map_put(&seen, hash_checksum(word, strlen(word)).low, worker) && groups.count++ < GROUPS_SHOWN)
            groups.shown[groups.count - 1].word = word;
        for (size_t i = 0; word && i < MIN(groups.count, GROUPS_SHOWN); i++)
            if (strcmp(groups.shown[i].word, word) == 0)
                names_add(&groups.shown[i].names, worker->identity->name);
    }
    map_free(&seen);
    return groups;
}

static const char *groups_text(diagnosis_t *self, const worker_classes_t *groups) {
    const char *text = "";
    for (size_t i = 0; i < MIN(groups->count, GROUPS_SHOWN); i++)
        text = arena_printf(&self->arena, "%s%s%s on %s", text, i ? "; " : "", groups->shown[i].word,
                            names_text(&groups->shown[i].names, &self->arena));
    return groups->count > GROUPS_SHOWN
               ? arena_printf(&self->arena, "%s; and %zu more", text, groups->count - GROUPS_SHOWN)
               : text;
}

static void judge_complaints(diagnosis_t *self) {
    VEC_EACH (complaint, &self->roster->complaints)
        diagnosis_find(self, complaint->age_ns < RECENT_NS ? FINDING_WARNING : FINDING_NOTE, "refusals",
                       "if that was one of yours, run `shoal doctor` on its host, with its --keys",
                       "%s ago, the coordinator logged: %s", label_duration(complaint->age_ns).text, complaint->text);
}

static void judge_presence(diagnosis_t *self) {
    name_sample_t silent = {0};
    VEC_EACH (worker, &self->workers)
        if (!worker->process)
            names_add(&silent, worker->identity->name);
    if (!self->workers.count)
        diagnosis_find(self, FINDING_ERROR, "workers", "start `shoal worker` on each host; if it runs, see its log",
                       "no worker has joined");
    else if (silent.count)
        diagnosis_find(self, FINDING_ERROR, "workers", "see whether the process is stopped, or its host is down",
                       "no answer came from %s", names_text(&silent, &self->arena));
    else
        diagnosis_find(self, FINDING_OK, "workers", NULL, "%zu joined, with keys that the coordinator accepts",
                       self->workers.count);
}

static const char *version_of(diagnosis_t *self, const checked_worker_t *worker) {
    (void)self;
    return worker->process ? worker->process->version : NULL;
}

static void judge_versions(diagnosis_t *self) {
    worker_classes_t groups = group_workers(self, version_of);
    const char *version = self->roster->version;
    if (strcmp(version, SHOAL_VERSION) == 0 && groups.count <= 1 &&
        (!groups.count || strcmp(groups.shown[0].word, version) == 0))
        diagnosis_find(self, FINDING_OK, "versions", NULL, "all run Shoal %s", version);
    else
        diagnosis_find(self, FINDING_NOTE, "versions", "upgrade the workers one by one, and then the coordinator",
                       "releases are mixed: %s on the coordinator; " SHOAL_VERSION " here%s%s", version,
                       groups.count ? "; " : "", groups_text(self, &groups));
}

static bool judge_clock(diagnosis_t *self, name_sample_t *wrong, const char *name, int64_t ahead_ns,
                        uint64_t error_ns) {
    uint64_t size_ns = ahead_ns < 0 ? -(uint64_t)ahead_ns : (uint64_t)ahead_ns;
    if (size_ns > CLOCK_TOLERANCE_NS + error_ns)
        names_add(wrong, arena_printf(&self->arena, "%s is %s %s", name, label_duration(size_ns).text,
                                      ahead_ns < 0 ? "behind" : "ahead"));
    return error_ns <= CLOCK_TOLERANCE_NS;
}

static void judge_clocks(diagnosis_t *self) {
    name_sample_t wrong = {0};
    bool precise = judge_clock(self, &wrong, "this host", self->own_clock_ahead_ns, self->round_trip_ns / 2);
    VEC_EACH (worker, &self->workers)
        if (worker->process)
            precise &=
                judge_clock(self, &wrong, worker->identity->name, worker->clock_ahead_ns, worker->clock_error_ns);
    if (wrong.count)
        diagnosis_find(self, FINDING_WARNING, "clocks", "run NTP on each host; jobs do not mind, but logs mislead",
                       "against the coordinator's clock, %s", names_text(&wrong, &self->arena));
    else if (precise)
        diagnosis_find(self, FINDING_OK, "clocks", NULL, "none is off by more than a second");
    else
        diagnosis_find(self, FINDING_NOTE, "clocks", "run the doctor again", "answers were too slow to compare clocks");
}

static const char *slow_cipher_of(diagnosis_t *self, const checked_worker_t *worker) {
    (void)self;
    bool slow = worker->process && strcmp(worker->process->cipher, cipher_name(CIPHER_AEGIS128L)) != 0;
    return slow ? worker->process->cipher : NULL;
}

static void judge_ciphers(diagnosis_t *self) {
    worker_classes_t slow = group_workers(self, slow_cipher_of);
    if (slow.count)
        diagnosis_find(self, FINDING_NOTE, "cipher",
                       "on a processor with AES instructions, set SHOAL_LIBSODIUM to a libsodium of 1.0.19 or later",
                       "tensor links use a slower cipher than %s: %s", cipher_name(CIPHER_AEGIS128L),
                       groups_text(self, &slow));
    else
        diagnosis_find(self, FINDING_OK, "cipher", NULL, "tensor links use %s", cipher_name(CIPHER_AEGIS128L));
}

static const char *numerics_of(diagnosis_t *self, const checked_worker_t *worker) {
    return arena_printf(&self->arena, "\"%s\"", worker->identity->fingerprint);
}

static void judge_numerics(diagnosis_t *self) {
    worker_classes_t groups = group_workers(self, numerics_of);
    if (groups.count > 1)
        diagnosis_find(self, FINDING_WARNING, "numerics",
                       "make them alike (the device, SHOAL_CPU_ISA, the libraries), or run jobs with --mixed-numerics",
                       "a job uses only one of %zu kinds of numerics: %s", groups.count, groups_text(self, &groups));
    else
        diagnosis_find(self, FINDING_OK, "numerics", NULL, "all give the same bits: %s", groups.shown[0].word);
}

static const char *domain_of(diagnosis_t *self, const checked_worker_t *worker) {
    (void)self;
    return worker->identity->domain;
}

static void judge_domains(diagnosis_t *self) {
    worker_classes_t groups = group_workers(self, domain_of);
    if (groups.count > 1)
        diagnosis_find(self, FINDING_OK, "domains", NULL, "the workers span %zu failure domains", groups.count);
    else
        diagnosis_find(self, FINDING_WARNING, "domains",
                       "add a worker on another host, or give workers that fail apart their own --domain",
                       "all workers are in one failure domain, \"%s\", and a job's state is lost with it",
                       groups.shown[0].word);
}

static bool has_usable_folder(const checked_worker_t *worker) {
    return worker->folder && worker->folder->mark && !*worker->folder->error;
}

/* Equal for workers that share it, whatever each calls it. */
static const char *folder_of(diagnosis_t *self, const checked_worker_t *worker) {
    if (!has_usable_folder(worker))
        return worker->folder && !*worker->folder->data_folder ? "no --data-dir" : NULL;
    const checked_worker_t *first = map_get(&self->workers_by_node, worker->folder->mark);
    first = first && first->folder ? first : worker;
    return arena_printf(&self->arena, "%s's %s", first->identity->name, first->folder->data_folder);
}

static void judge_folders(diagnosis_t *self) {
    name_sample_t broken = {0}, apart = {0};
    size_t usable = 0;
    VEC_EACH (worker, &self->workers) {
        usable += has_usable_folder(worker);
        if (worker->process && (!worker->folder || *worker->folder->error))
            names_add(&broken, arena_printf(&self->arena, "%s (%s)", worker->identity->name,
                                            worker->folder ? worker->folder->error : "its folder hangs"));
        else if (worker->folder && self->own_mark && worker->folder->mark != self->own_mark)
            names_add(&apart, worker->identity->name);
    }
    worker_classes_t groups = group_workers(self, folder_of);
    const char *share = "mount one folder on every host, and name it with each worker's --data-dir";
    if (broken.count)
        diagnosis_find(self, FINDING_ERROR, "data", "make the folder, and let the worker's user write in it",
                       "checkpoints cannot be written by %s", names_text(&broken, &self->arena));
    if (apart.count)
        diagnosis_find(self, FINDING_ERROR, "data", share, "%s of this host is not shared with %s",
                       self->options.data_folder, names_text(&apart, &self->arena));
    else if (groups.count > 1)
        diagnosis_find(self, FINDING_WARNING, "data", share, "the workers do not share a data folder: %s",
                       groups_text(self, &groups));
    else if (!usable && !broken.count)
        diagnosis_find(self, FINDING_NOTE, "data", share,
                       "no worker has a data folder, so checkpoints go through the client");
    else if (!broken.count)
        diagnosis_find(self, FINDING_OK, "data", NULL, "the workers%s share a data folder",
                       self->own_mark ? " and this host" : "");
}

void diagnosis_judge_workers(diagnosis_t *self) {
    judge_complaints(self);
    judge_presence(self);
    judge_versions(self);
    judge_clocks(self);
    if (!group_workers(self, version_of).count)
        return;
    judge_ciphers(self);
    judge_numerics(self);
    judge_domains(self);
    judge_folders(self);
}
