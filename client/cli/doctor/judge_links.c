/* What the doctor makes of the probes.
 *
 * One closed port breaks a link from every other worker, and a list of those would hide the cause. So a fault that
 * one worker explains is told once, of that worker: first those that nobody reaches, then those that reach nobody
 * else, and only then single links. */
#include "client/cli/doctor/diagnosis.h"

/* A link is slow at this fraction of the bandwidth, or multiple of the round trip, of the better links of its kind. */
enum { SLOW_BANDWIDTH = 5, SLOW_ROUND_TRIP = 10, FAULTS_SHOWN = 16 };
#define NEGLIGIBLE_ROUND_TRIP_NS (2 * NS_PER_MS)

/* The links into one worker, or out of it. */
typedef struct {
    size_t working;
    name_sample_t failed; /* the other ends */
    const checked_link_t *example;
} worker_links_t;

static const char *name_of(const checked_worker_t *worker) {
    return worker->identity->name;
}

static void add_to_side(worker_links_t *side, const checked_link_t *link, const checked_worker_t *other) {
    side->working += link_works(link);
    if (!link_fails(link))
        return;
    names_add(&side->failed, name_of(other));
    side->example = side->example ? side->example : link;
}

static bool is_cut_off(const worker_links_t *side, size_t least) {
    return !side->working && side->failed.count >= least;
}

static const char *remedy_for(diagnosis_t *self, const checked_link_t *link) {
    if (link->code == SHOAL_FAILED_PRECONDITION)
        return "use releases that have a protocol in common";
    return arena_printf(&self->arena,
                        "set --advertise on %s to an address that its peers reach, or open that port to them",
                        name_of(link->to));
}

static void judge_reach(diagnosis_t *self) {
    worker_links_t *in = ARENA_ARRAY(&self->arena, worker_links_t, self->workers.count);
    worker_links_t *out = ARENA_ARRAY(&self->arena, worker_links_t, self->workers.count);
    const checked_worker_t *workers = self->workers.items;
    size_t faults = 0;
    VEC_EACH (link, &self->links)
        if (link->from)
            add_to_side(&in[link->to - workers], link, link->from);
    VEC_EACH (link, &self->links)
        if (link->from && !is_cut_off(&in[link->to - workers], 1))
            add_to_side(&out[link->from - workers], link, link->to);
    for (size_t i = 0; i < self->workers.count; i++) {
        if (is_cut_off(&in[i], 1) && faults++ < FAULTS_SHOWN)
            diagnosis_find(self, FINDING_ERROR, "links", remedy_for(self, in[i].example),
                           "%s cannot reach %s at %s (%s)", names_text(&in[i].failed, &self->arena),
                           name_of(&workers[i]), workers[i].identity->address, in[i].example->error);
        if (is_cut_off(&out[i], 2) && faults++ < FAULTS_SHOWN)
            diagnosis_find(self, FINDING_ERROR, "links", "check the routes, DNS and firewall on its host",
                           "%s cannot reach %s, though others can (%s)", name_of(&workers[i]),
                           names_text(&out[i].failed, &self->arena), out[i].example->error);
    }
    VEC_EACH (link, &self->links)
        if (link->from && link_fails(link) && !is_cut_off(&in[link->to - workers], 1) &&
            !is_cut_off(&out[link->from - workers], 2) && faults++ < FAULTS_SHOWN)
            diagnosis_find(self, FINDING_ERROR, "links", remedy_for(self, link), "%s cannot reach %s at %s (%s)",
                           name_of(link->from), name_of(link->to), link->to->identity->address, link->error);
    if (faults > FAULTS_SHOWN)
        diagnosis_find(self, FINDING_ERROR, "links", "--json lists every link", "and %zu more faults like these",
                       faults - FAULTS_SHOWN);
}

static void judge_coverage(diagnosis_t *self) {
    size_t workers = 0, working = 0, failing = 0, measured = 0;
    VEC_EACH (worker, &self->workers)
        workers += worker->process != NULL;
    VEC_EACH (link, &self->links) {
        working += link->from && link_works(link);
        failing += link->from && link_fails(link);
        measured += link->bytes_per_second > 0;
    }
    size_t all = workers * (workers - 1);
    if (working && !failing)
        diagnosis_find(self, FINDING_OK, "links", NULL, "%zu of the %zu links between workers were checked, and work",
                       working, all);
    if (working + failing < all)
        diagnosis_find(self, FINDING_NOTE, "links", "raise --max-links and --time-limit, while no worker comes or goes",
                       "%zu links were not checked", all - working - failing);
    if (measured < working && !self->options.quick)
        diagnosis_find(self, FINDING_NOTE, "speed", "run the doctor on an idle cluster, or raise --time-limit",
                       "the bandwidth of %zu links was not measured, since a job uses their workers or time ran out",
                       working - measured);
}

static void judge_own_links(diagnosis_t *self) {
    worker_links_t own = {0};
    VEC_EACH (link, &self->links)
        if (!link->from)
            add_to_side(&own, link, link->to);
    if (own.example)
        diagnosis_find(self, FINDING_NOTE, "client",
                       "that is slower; for large inputs, run the client beside the workers",
                       "this host cannot reach %s (%s), so the coordinator would relay its tensors",
                       names_text(&own.failed, &self->arena), own.example->error);
    else if (own.working)
        diagnosis_find(self, FINDING_OK, "client", NULL, "this host reaches the workers itself");
}

static int compare_numbers(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Links within a failure domain are often within a host, and no measure of the others. */
static bool is_of_kind(const checked_link_t *link, bool within_domain) {
    return link->from && link_works(link) &&
           (strcmp(link->from->identity->domain, link->to->identity->domain) == 0) == within_domain;
}

/* The better quartile, since one slow worker of three is at an end of most links. 0 if there are no measurements. */
static uint64_t usual(const diagnosis_t *self, bool within_domain, bool bandwidth) {
    VEC(uint64_t) values = {0};
    VEC_EACH (link, &self->links)
        if (is_of_kind(link, within_domain) && (!bandwidth || link->bytes_per_second))
            VEC_PUSH(&values, bandwidth ? link->bytes_per_second : link->round_trip_ns);
    if (!values.count)
        return 0;
    qsort(values.items, values.count, sizeof *values.items, compare_numbers);
    uint64_t value = values.items[bandwidth ? values.count - 1 - values.count / 4 : values.count / 4];
    VEC_FREE(&values);
    return value;
}

static void judge_speed(diagnosis_t *self, bool within_domain) {
    uint64_t rate = usual(self, within_domain, true), round_trip_ns = usual(self, within_domain, false);
    if (!round_trip_ns)
        return;
    name_sample_t slow = {0};
    VEC_EACH (link, &self->links) {
        bool narrow = link->bytes_per_second && link->bytes_per_second < rate / SLOW_BANDWIDTH;
        bool late = link->round_trip_ns > MAX(round_trip_ns * SLOW_ROUND_TRIP, NEGLIGIBLE_ROUND_TRIP_NS);
        if (is_of_kind(link, within_domain) && (narrow || late))
            names_add(&slow, arena_printf(&self->arena, "%s to %s (%s%s)", name_of(link->from), name_of(link->to),
                                          narrow ? label_bytes(link->bytes_per_second).text
                                                 : label_duration(link->round_trip_ns).text,
                                          narrow ? "/s" : ""));
    }
    const char *typical =
        arena_printf(&self->arena, "%s failure domains, a good link has a round trip of %s%s%s%s",
                     within_domain ? "within" : "between", label_duration(round_trip_ns).text,
                     rate ? " and carries " : "", rate ? label_bytes(rate).text : "", rate ? "/s" : "");
    if (slow.count)
        diagnosis_find(self, FINDING_WARNING, "speed",
                       "check the load, cable and route of the hosts that recur; --listen chooses a worker's network",
                       "%s; far slower are %s", typical, names_text(&slow, &self->arena));
    else
        diagnosis_find(self, FINDING_OK, "speed", NULL, "%s", typical);
}

void diagnosis_judge_links(diagnosis_t *self) {
    judge_reach(self);
    judge_coverage(self);
    judge_speed(self, false);
    judge_speed(self, true);
    judge_own_links(self);
}
