/* The invariants that look across processes. */
#include <inttypes.h>

#include "client/core/state.h"
#include "tests/sim/sim.h"

/* How many live workers hold the least copied tensor of the job's snapshot. */
static size_t fewest_copies(const sim_t *sim, const client_t *client) {
    size_t fewest = SIM_WORKERS;
    for (size_t s = 0; client->manifest && s < client->manifest->shards.count; s++) {
        size_t copies = 0;
        for (size_t w = 0; w < sim->worker_count; w++)
            copies += sim_worker_keeps(&sim->workers[w], client->id, client->manifest->shards.items[s].digest);
        fewest = MIN(fewest, copies);
    }
    return fewest;
}

void check_snapshots(sim_t *sim, bool killed) {
    for (sim_user_t *user = sim->users; user < sim->users + sim->user_count; user++) {
        const client_t *client = user->core;
        if (client->phase == CLIENT_ENDED)
            continue;
        if (killed)
            user->disturbed_epoch = client->epoch;
        size_t copies = fewest_copies(sim, client);
        bool fresh = client->counts.snapshots != user->checked_snapshots;
        bool undisturbed = client->manifest && client->manifest->stamp.epoch > user->disturbed_epoch;
        user->checked_snapshots = client->counts.snapshots;
        if (fresh && undisturbed && copies < MIN(client->options.spec.copies, client->placement->peers.count))
            sim_fail(sim, "a snapshot committed with %zu copies", copies);
        /* A copy may be dropped, as planned, just after the worker that took it over has died. */
        bool overtaken = sim->pruned_epoch && sim->pruned_epoch <= user->disturbed_epoch;
        if (!copies && !killed && !fresh && !overtaken && !user->state_lost)
            sim_fail(sim, "the last copy of a snapshot's tensor was dropped");
        user->state_lost = !copies;
    }
    sim->pruned_epoch = 0;
}

static void check_job_failure(const sim_t *sim, const sim_user_t *user, shoal_status_t failure) {
    if (shoal_status_code(failure) != SHOAL_DATA_LOSS || !user->state_lost)
        sim_fail(sim, "a job failed without cause: %s", shoal_status_message(failure));
}

static void check_outcome(const sim_t *sim, const sim_user_t *user, uint64_t sequence) {
    const record_t *root = &user->records[user->records[sequence].root];
    if (root->code == SHOAL_INTERNAL && sim->kills >= MAX_WORKER_DEATHS)
        return;
    if (root->kind != DID_STEP || !(root->cancelled || root->step & STEP_FAILS) || root > &user->records[sequence])
        sim_fail(sim, "command %" PRIu64 " failed without cause", sequence);
}

void check_results(const sim_t *sim, const sim_user_t *user) {
    shoal_status_t failure = client_failure(user->core);
    if (failure)
        check_job_failure(sim, user, failure);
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
