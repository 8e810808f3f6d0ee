/* The invariants that look across processes. */
#include <inttypes.h>

#include "client/core/state.h"
#include "tests/sim/sim.h"

/* Far more than its commands, the faults and the other jobs explain. */
#define MOST_EPOCHS 1000

/* A new coordinator cannot know of a worker that is silent, unless the client names it. */
static bool can_be_awaited(const sim_t *sim, const client_t *client, const sim_worker_t *worker) {
    bool is_named = false;
    VEC_EACH (name, &client->placement->copy_workers)
        is_named |= strcmp(*name, worker->name) == 0;
    return is_named || worker->process.frozen_until_ns + NS_PER_S <= sim->now_ns;
}

/* How many live workers hold the least copied tensor of the job's snapshot. */
static size_t fewest_copies(const sim_t *sim, const client_t *client, bool only_awaited) {
    size_t fewest = SIM_WORKERS;
    for (size_t s = 0; client->manifest && s < client->manifest->shards.count; s++) {
        size_t copies = 0;
        for (size_t w = 0; w < sim->worker_count; w++)
            copies += (!only_awaited || can_be_awaited(sim, client, &sim->workers[w])) &&
                      sim_worker_has_copy(&sim->workers[w], client->id, client->manifest->shards.items[s].digest);
        fewest = MIN(fewest, copies);
    }
    return fewest;
}

void check_snapshots(sim_t *sim, bool killed) {
    for (sim_user_t *user = sim->users; user < sim->users + sim->user_count; user++) {
        const client_t *client = user->core;
        if (client_has_ended(client))
            continue;
        if (client->epoch > MOST_EPOCHS)
            sim_fail(sim, "a job keeps moving");
        if (killed)
            user->disturbed_epoch = client->epoch;
        size_t copies = fewest_copies(sim, client, false);
        bool fresh = client->counts.snapshots != user->checked_snapshots;
        bool undisturbed = client->manifest && client->manifest->stamp.epoch > user->disturbed_epoch;
        user->checked_snapshots = client->counts.snapshots;
        if (fresh && undisturbed && copies < MIN(client_copies(client), client->placement->peers.count))
            sim_fail(sim, "a snapshot committed with %zu copies", copies);
        /* A copy may be dropped, as planned, just after the worker that took it over has died. */
        bool overtaken = sim->pruned_epoch && sim->pruned_epoch <= user->disturbed_epoch;
        if (!copies && !killed && !fresh && !overtaken && !user->state_lost)
            sim_fail(sim, "the last copy of a snapshot's tensor was dropped");
        user->state_lost = !copies;
    }
    sim->pruned_epoch = 0;
}

static size_t count_roomy(const sim_t *sim) {
    size_t roomy = 0;
    for (size_t w = 0; w < sim->worker_count; w++)
        roomy += sim->workers[w].is_roomy;
    return roomy;
}

/* Jobs can fill a small cluster to the last tensor, and then be unable to replay their logs on it. */
bool check_is_crowded_out(const sim_t *sim, shoal_status_t failure) {
    return shoal_status_code(failure) == SHOAL_DEADLINE_EXCEEDED && sim->shortages && !count_roomy(sim) &&
           sim->now_ns >= SIM_WAIT_NS;
}

/* Intact state is never given up. Nobody cancels a job here, and no fault lasts as long as its wait or its lease. */
static void check_job_failure(const sim_t *sim, const sim_user_t *user, shoal_status_t failure) {
    /* A worker that was wrong is quarantined for longer than a new job waits for its min_workers. */
    bool never_started = !user->core->placement && user->core->options.spec.min_workers > 1 && sim->flips;
    bool is_lost =
        shoal_status_code(failure) == SHOAL_DATA_LOSS && (user->state_lost || !fewest_copies(sim, user->core, true));
    if (!is_lost && !never_started && !check_is_crowded_out(sim, failure))
        sim_fail(sim, "a job whose state is intact was ended: %s", shoal_status_message(failure));
}

void check_lack_of_memory(const sim_t *sim, const sim_user_t *user) {
    size_t roomy = count_roomy(sim), wanted = 0;
    for (size_t u = 0; u < sim->user_count; u++)
        wanted += &sim->users[u] == user ? 1 : sim->users[u].core->options.spec.min_workers;
    bool all_have_joined = sim->now_ns > NS_PER_S + 100 * NS_PER_MS;
    if (!sim->elements || (!sim->faults && all_have_joined && roomy >= wanted))
        sim_fail(sim, "a command failed for lack of memory, though a worker had room for its whole job");
}

/* A worker that keeps dying counts once against the launch, unless there was no other to compare it with. */
static bool may_fail_for_deaths(const sim_t *sim, const sim_user_t *user) {
    bool has_steady_peer = !user->has_run_alone && sim->faults == 1;
    return sim->kills + sim->faults >= MAX_WORKER_DEATHS && !has_steady_peer;
}

static void check_outcome(const sim_t *sim, const sim_user_t *user, uint64_t sequence) {
    const record_t *root = &user->records[user->records[sequence].root];
    bool has_cause =
        root->code == SHOAL_RESOURCE_EXHAUSTED || (root->code == SHOAL_INTERNAL && may_fail_for_deaths(sim, user)) ||
        (root->kind == DID_STEP && root->code != SHOAL_INTERNAL && (root->cancelled || root->step & STEP_FAILS));
    if (!has_cause || root > &user->records[sequence])
        sim_fail(sim, "command %" PRIu64 " failed without cause", sequence);
}

void check_results(const sim_t *sim, const sim_user_t *user) {
    shoal_status_t failure = client_failure(user->core);
    if (failure)
        check_job_failure(sim, user, failure);
    if (user->program && user->program->failure && !sim->elements)
        sim_fail(sim, "a program was refused: %s", shoal_status_message(user->program->failure));
    uint64_t weight = 1, state[SIM_DEVICES] = {2, 2, 2, 2};
    const record_t *last_step = NULL;
    for (uint64_t sequence = 1; sequence < client_next_sequence(user->core); sequence++) {
        const record_t *record = &user->records[sequence];
        last_step = record->kind == DID_STEP ? record : last_step;
        if (record->code && !failure)
            check_outcome(sim, user, sequence);
        if (record->code)
            continue;
        if (record->kind == DID_STEP) {
            uint64_t sum = 0;
            for (size_t device = 0; device < user->devices; device++)
                sum += model_contribution(weight, state[device], record->input + record->batched * device,
                                          model_host_value(record->step));
            for (size_t device = 0; device < user->devices; device++)
                state[device] += sum + (user->devices - 1 - device);
            weight = sum;
        } else if (record->kind == DID_FETCH) {
            bool of_output = !id_is_variable(record->id);
            uint64_t expected = of_output         ? hash_mix(state[record->device])
                                : record->id == 1 ? weight
                                                  : state[record->device];
            if (of_output && (!last_step || last_step->code))
                sim_fail(sim, "fetch %" PRIu64 " delivered the result of a launch that failed", sequence);
            if (record->fetched != expected)
                sim_fail(sim, "fetch %" PRIu64 " delivered other bits than an undisturbed run", sequence);
        }
    }
}
