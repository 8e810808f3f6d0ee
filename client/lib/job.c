/* A job's connection and threads: the shell around the client's state machine.
 *
 * One lock guards the machine and all handles, and whoever holds it may step: the user's threads to submit, the
 * job's thread for messages and ticks, the transfer engine's for tensors. So a call of the user's runs the machine
 * itself, and is not handed over to another thread. Effects are performed at once, still under the lock. Those that
 * call the user's code are queued for a thread of their own (callbacks.c). A caller that must wait sleeps on
 * `changed`. */
#include <assert.h>
#include <sodium.h>
#include <stdio.h>
#include <unistd.h>

#include "client/lib/handles.h"
#include "client/lib/pace.h"
#include "client/lib/run_support.h"
#include "client/lib/settings.h"
#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/protocol/placement.h"

#define TICK_NS (50 * NS_PER_MS)
/* Releases leave with the next command. A tick sends them on their own only if none has left for this long. */
#define RELEASE_DELAY_NS (10 * NS_PER_MS)
#define STOPPED_NS NS_PER_S /* between ticks: the process was not running */
#define INTERRUPT_POLL_NS (50 * NS_PER_MS)

const char *shoal_version(void) {
    return SHOAL_VERSION;
}

shoal_status_t sized_read(void *to, size_t size, const void *from, const char *type) {
    size_t given = from ? *(const size_t *)from : 0;
    memset(to, 0, size);
    if (given < sizeof given)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "the %s is NULL, or its struct_size is not set", type);
    memcpy(to, from, MIN(size, given));
    return NULL;
}

void sized_write(void *to, const void *from, size_t size) {
    size_t room = *(size_t *)to;
    memcpy(to, from, MIN(size, room));
    *(size_t *)to = room;
}

bool job_try_lock(shoal_job_t *job) {
    if (fork_has_inherited(job))
        return false;
    shell_lock(&job->shell);
    return true;
}

shoal_status_t job_lock(shoal_job_t *job) {
    if (!job)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a handle is NULL");
    if (!job_try_lock(job))
        return status_errorf(SHOAL_FAILED_PRECONDITION, "a job cannot be used after fork; ${after-fork}");
    return NULL;
}

static void job_free(shoal_job_t *job) {
    assert(!job->references && job->closing);
    client_destroy(&job->client);
    verify_clear(job);
    shell_free(&job->shell);
    keys_destroy(&job->keys);
    blob_pool_destroy(&job->pool);
    MAP_EACH (entry, &job->usage)
        free(entry->value);
    map_free(&job->usage);
    VEC_FREE(&job->effects.list);
    VEC_FREE(&job->acknowledged);
    VEC_FREE(&job->released);
    text_free(&job->lost_worker);
    pthread_cond_destroy(&job->changed);
    free(job);
}

void job_unlock(shoal_job_t *job) {
    bool last = job->references == 0;
    if (client_next_deadline_ns(job->client) < job->sleeps_until_ns)
        shell_wake(&job->shell);
    if (client_is_ahead(job->client, job->unsent))
        shell_unlock_batching(&job->shell);
    else
        shell_unlock(&job->shell);
    if (last)
        job_free(job);
}

static void perform(shoal_job_t *job, client_effect_t *effect) {
    const msg_placement_t *placement = client_placement(job->client);
    const msg_peer_t *peer = placement ? &placement->peers.items[effect->peer] : NULL;
    if (effect->kind == CLIENT_DO_FINISH)
        event_on_finish(effect);
    else if (effect->kind == CLIENT_DO_CALL_HOST)
        callbacks_post_transfer(job, effect);
    else if (effect->kind == CLIENT_DO_NOTICE)
        callbacks_post_notice(job, effect->text);
    else if (effect->kind == CLIENT_DO_CORRECT)
        verify_on_correction(job, effect);
    else if (effect->kind == CLIENT_DO_ALERT)
        verify_on_alert(job, effect->status);
    else if (!peer)
        return;
    else if (effect->kind == CLIENT_DO_ADMIT)
        transfer_admit(job->transfer_engine, placement->stamp.job, placement->stamp.epoch, CLIENT_NODE,
                       placement->link_secret.data);
    else if (effect->kind == CLIENT_DO_CONNECT)
        transfer_connect(job->transfer_engine, placement->stamp.job, placement->stamp.epoch, peer->node, peer->address);
    else
        transfer_send(job->transfer_engine, placement->stamp.job, placement->stamp.epoch, peer->node, peer->address,
                      effect->sequence, effect->blob);
    if (effect->kind == CLIENT_DO_SEND)
        blob_release(effect->blob);
}

static void note_lost_worker(shoal_job_t *job, uint64_t node) {
    const msg_placement_t *placement = client_placement(job->client);
    for (size_t i = 0; placement && i < placement->peers.count; i++)
        if (placement->peers.items[i].node == node && !job->lost_worker.size)
            text_puts(&job->lost_worker, placement->peers.items[i].name);
}

void job_step(shoal_job_t *job, client_event_t event) {
    if (job->stepping) {
        assert(event.kind == CLIENT_ACKNOWLEDGE); /* the only event that an effect causes */
        VEC_PUSH(&job->acknowledged, event.sequence);
        return;
    }
    event.now_ns = clock_now_ns();
    if (job->tracing)
        tracing_before_step(job->tracing, job->client, &event);
    if (!job->shell.outbox.frames.count)
        job->unsent = client_next_sequence(job->client);
    client_step(job->client, &event, &job->effects);
    if (job->checks_invariants)
        client_check_invariants(job->client);
    if (job->tracing)
        tracing_after_step(job->tracing, job->client, &event, &job->effects);
    job->stepping = true;
    VEC_EACH (effect, &job->effects.list)
        perform(job, effect);
    job->effects.list.count = 0;
    job->stepping = false;
    if (job->lost_worker.size && !client_activity(job->client).recovery_cause)
        text_free(&job->lost_worker);
    while (job->acknowledged.count)
        job_step(job,
                 (client_event_t){CLIENT_ACKNOWLEDGE, .sequence = job->acknowledged.items[--job->acknowledged.count]});
    if (!job->shell.is_turning && event.kind != CLIENT_SUBMIT)
        pthread_cond_broadcast(&job->changed);
}

static bool is_interrupted(shoal_job_t *job) {
    if (!job->options.interrupted || runner_is_current(job->saver))
        return false;
    shell_unlock(&job->shell);
    bool interrupted = job->options.interrupted(job->options.context);
    shell_lock(&job->shell);
    return interrupted;
}

static shoal_status_t interruption(void) {
    return status_errorf(SHOAL_CANCELLED, "the wait was interrupted");
}

shoal_status_t job_wait(shoal_job_t *job, bool (*is_ready)(const void *), const void *subject) {
    uint64_t poll_ns = 0;
    while (!is_ready(subject)) {
        TRY(status_clone(client_failure(job->client)));
        if (runner_is_current(job->callbacks))
            return status_errorf(SHOAL_FAILED_PRECONDITION, "a callback cannot wait for its own job");
        uint64_t now_ns = clock_now_ns();
        if (now_ns >= poll_ns) {
            bool first = !poll_ns;
            poll_ns = now_ns + INTERRUPT_POLL_NS;
            if (!first && is_interrupted(job))
                return interruption();
            continue;
        }
        if (client_next_deadline_ns(job->client) < job->sleeps_until_ns)
            shell_wake(&job->shell);
        shell_send(&job->shell);
        struct timespec until = {(time_t)(poll_ns / NS_PER_S), (long)(poll_ns % NS_PER_S)};
        pthread_cond_timedwait(&job->changed, &job->shell.lock, &until);
    }
    return NULL;
}

static bool has_room(const void *job) {
    return !client_is_full(((const shoal_job_t *)job)->client);
}

static shoal_status_t pace(shoal_job_t *job) {
    if (runner_is_current(job->callbacks))
        return NULL;
    if (!has_room(job)) {
        TRY(job_wait(job, has_room, job));
        if (is_interrupted(job))
            return interruption();
    }
    return verify_take_alert(job);
}

void job_pace_by_caller(shoal_job_t *job) {
    job->is_paced_by_caller = true;
}

void job_commit_in_order(shoal_job_t *job) {
    job->commits_in_order = true;
}

bool job_take_last_call(shoal_job_t *job) {
    return job->has_last_call && atomic_exchange(&job->has_last_call, false);
}

shoal_status_t job_pace(shoal_job_t *job) {
    TRY(job_lock(job));
    shoal_status_t status = pace(job);
    job_unlock(job);
    return status;
}

static void flush_releases(shoal_job_t *job) {
    if (!job->released.count)
        return;
    command_entry_t *command = NEW(command_entry_t);
    const int64_t *ids = arena_copy(&command->arena, job->released.items, job->released.count * sizeof *ids);
    command->message = (message_t){.kind = MSG_release, .release = {.ids = {ids, job->released.count}}};
    job->released.count = 0;
    job->flushed_ns = clock_now_ns();
    job_step(job, (client_event_t){CLIENT_SUBMIT, .command = command});
}

shoal_status_t job_wait_for_room(shoal_job_t *job) {
    TRY(status_clone(client_failure(job->client)));
    if (!job->is_paced_by_caller)
        TRY(pace(job));
    flush_releases(job);
    return status_clone(client_failure(job->client));
}

/* Ctrl-Z, a debugger, or a machine that slept. */
static void notice_stop(shoal_job_t *job) {
    uint64_t now_ns = clock_boot_ns(), gap_ns = job->awake_ns ? now_ns - job->awake_ns : 0;
    job->awake_ns = now_ns;
    if (gap_ns >= STOPPED_NS)
        job_step(job, (client_event_t){CLIENT_RESUMED, .stopped_ns = gap_ns});
}

static void on_link(void *context, const control_event_t *event) {
    notice_stop(context);
    const char *cause = shoal_status_message(event->status);
    if (event->kind == CONTROL_OPENED)
        job_step(context, (client_event_t){CLIENT_CONNECTED, .session = event->session});
    else if (event->kind == CONTROL_REFUSED &&
             !(control_refused_version(event) && client_placement(((shoal_job_t *)context)->client)))
        job_step(context, (client_event_t){CLIENT_END, .status = status_clone(event->status)});
    else
        job_step(context, (client_event_t){event->kind == CONTROL_CLOSED ? CLIENT_DISCONNECTED : CLIENT_DIAL_FAILED,
                                           .text = cause});
}

static void tell_of_cancel(void *context, shoal_status_t none) {
    const shoal_job_t *job = context;
    (void)none;
    job->options.on_cancel(job->options.context);
}

static void on_message(void *context, uint64_t session, const message_t *message) {
    shoal_job_t *job = context;
    (void)session;
    if (message->kind == MSG_restart)
        note_lost_worker(job, message->restart.lost_node);
    if (message->kind == MSG_cancel && job->options.on_cancel)
        callbacks_post_done(job, (event_callback_t){tell_of_cancel, job}, NULL);
    if (message->kind == MSG_last_call)
        job->has_last_call = true;
    if (message->kind == MSG_usage)
        free(map_put(&job->usage, message->usage.node, mem_copy(&message->usage, sizeof message->usage)));
    else
        job_step(job, (client_event_t){CLIENT_MESSAGE, .message = message});
}

static void on_tick(void *context) {
    shoal_job_t *job = context;
    notice_stop(job);
    job_step(job, (client_event_t){.kind = CLIENT_TICK});
    uint64_t now_ns = clock_now_ns();
    if (now_ns - job->flushed_ns >= RELEASE_DELAY_NS)
        flush_releases(job);
    if (!client_is_ahead(job->client, job->unsent))
        shell_send(&job->shell);
    job->sleeps_until_ns = MIN(now_ns + TICK_NS, client_next_deadline_ns(job->client));
}

static void on_transfer_event(void *context, const transfer_event_t *event) {
    shoal_job_t *job = context;
    if (event->kind == TRANSFER_SENT)
        return;
    shell_lock(&job->shell);
    job_step(job, (client_event_t){CLIENT_TRANSFER_EVENT, .transfer_event = event});
    job_unlock(job);
}

static void *job_main(void *argument) {
    static const shell_handlers_t handlers = {on_link, on_message, on_tick};
    shoal_job_t *job = argument;
    while (!job->closing) {
        uint64_t now_ns = clock_now_ns(); /* only this thread writes sleeps_until_ns */
        shell_turn(&job->shell, job->sleeps_until_ns > now_ns ? job->sleeps_until_ns - now_ns : 0, &handlers, job);
        runner_wake(job->callbacks);
        pthread_cond_broadcast(&job->changed);
    }
    shell_close(&job->shell);
    return NULL;
}

static shoal_status_t resolve_topology(shoal_job_options_t *options) {
    int64_t product = 1;
    bool given = false;
    for (int axis = 0; axis < 4; axis++) {
        given |= options->topology[axis] != 0;
        if (options->topology[axis] < 0 || options->topology[axis] > MAX_LOGICAL_DEVICES)
            return status_errorf(SHOAL_INVALID_ARGUMENT, "axis %d of the topology is %d", axis,
                                 options->topology[axis]);
        options->topology[axis] = MAX(options->topology[axis], 1);
        product *= options->topology[axis];
    }
    if (!given && options->devices)
        product = options->topology[0] = options->devices;
    if (product < 1 || product > MAX_LOGICAL_DEVICES)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a job has from 1 to %d logical devices, not %lld",
                             MAX_LOGICAL_DEVICES, (long long)product);
    if (options->devices && options->devices != product)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "${topology} has %d devices, and ${devices} is %d", (int)product,
                             options->devices);
    options->devices = (int)product;
    return NULL;
}

static shoal_status_t resolve_options(shoal_job_options_t *options) {
    TRY(settings_complete_job(options));
    if (!options->coordinator || !options->keys)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a job needs a coordinator's address and a folder of keys");
    TRY(resolve_topology(options));
    if (options->min_workers < 0 || options->max_workers < 0 || options->copies < 0 || !(options->wait_seconds >= 0) ||
        !(options->snapshot_seconds >= 0) || !(options->lease_seconds >= 0))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "a count or a time among the job's options is negative");
    if (options->lease_seconds > MAX_LEASE_SECONDS)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "${lease} is at most %d hours", MAX_LEASE_SECONDS / 3600);
    if (!(options->joules_per_byte >= 0 && options->joules_per_byte <= MAX_JOULES_PER_BYTE))
        return status_errorf(SHOAL_INVALID_ARGUMENT, "joules_per_byte is from 0 to %g, not %g", MAX_JOULES_PER_BYTE,
                             options->joules_per_byte);
    options->min_workers = options->min_workers ? options->min_workers : 1;
    options->max_workers = options->max_workers ? options->max_workers : MAX(options->devices, options->min_workers);
    options->joules_per_byte = options->joules_per_byte > 0 ? options->joules_per_byte : 1e-9;
    options->copies = options->copies ? options->copies : 2;
    if (options->min_workers > options->max_workers)
        return status_errorf(SHOAL_INVALID_ARGUMENT, "min_workers (%d) is above max_workers (%d)", options->min_workers,
                             options->max_workers);
    return NULL;
}

static uint64_t to_ns(double seconds, double fallback) {
    return (uint64_t)(MIN(seconds > 0 ? seconds : fallback, 1e9) * NS_PER_S);
}

static client_t *new_client(const shoal_job_t *job, digest_t secret) {
    const shoal_job_options_t *options = &job->options;
    char name[MAX_NAME_BYTES + 1];
    snprintf(name, sizeof name, "%s", options->name ? options->name : "");
    client_options_t client = {.secret = secret,
                               .spec = {.name = name,
                                        .devices = options->devices,
                                        .min_workers = options->min_workers,
                                        .max_workers = options->max_workers,
                                        .copies = options->copies,
                                        .kind = options->device_kind,
                                        .mixed_numerics = options->mixed_numerics,
                                        .lease_ns = to_ns(options->lease_seconds, DEFAULT_LEASE_SECONDS)},
                               .started_ns = clock_now_ns(),
                               .wait_ns = to_ns(options->wait_seconds, 300),
                               .snapshot_interval_ns = to_ns(options->snapshot_seconds, 0.5),
                               .paces_snapshots = !(options->snapshot_seconds > 0),
                               .pool = job->pool,
                               .takes_corrections = options->takes_corrections};
    client.spec.traced = job->tracing != NULL;
    client.spec.hears_cancel = options->on_cancel != NULL;
    return client_new(&client);
}

static shoal_status_t connect_job(shoal_job_t *job, digest_t *out_secret) {
    if (sodium_init() < 0)
        return status_errorf(SHOAL_INTERNAL, "libsodium could not start");
    randombytes_buf(out_secret, sizeof *out_secret);
    job->id = job_id_of(*out_secret);
    control_t *control = NULL;
    TRY(keys_load(job->options.keys, KEY_ROLE_CLIENT, &job->keys));
    TRY(tracing_new(job->options.trace, job->id, &job->shell.outbox, &job->tracing));
    TRY(transfer_engine_new(&(transfer_engine_config_t){NULL, job->pool, on_transfer_event, job},
                            &job->transfer_engine));
    TRY(control_dial(job->options.coordinator, job->keys, &control));
    return shell_init(&job->shell, control);
}

static void start_job(shoal_job_t *job, digest_t secret) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&job->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    fork_watch(job);
    job->client = new_client(job, secret);
    job->effects.outbox = &job->shell.outbox;
    job->callbacks = runner_new("shoal-callbacks", callbacks_run, job);
    job->thread = thread_start("shoal-job", job_main, job); /* by this name, JAX in a child process finds the job */
}

static bool is_placed(const void *job) {
    return client_placement(((const shoal_job_t *)job)->client);
}

shoal_status_t shoal_job_open(const shoal_job_options_t *asked, shoal_job_t **out_job) {
    shoal_job_options_t options;
    TRY(sized_read(&options, sizeof options, asked, "shoal_job_options_t"));
    TRY(resolve_options(&options));
    bool checks_invariants = false;
    TRY(flag_set_from_variable(NULL, &(flag_t){"check-invariants", .on = &checks_invariants}));
    shoal_job_t *job = NEW(shoal_job_t);
    *job = (shoal_job_t){.options = options,
                         .references = 1,
                         .pool = blob_pool_new(0),
                         .step = -1,
                         .checks_invariants = checks_invariants};
    digest_t secret = {0};
    shoal_status_t status = connect_job(job, &secret);
    if (status) {
        shoal_status_free(tracing_destroy(job->tracing, NULL));
        transfer_engine_destroy(&job->transfer_engine);
        keys_destroy(&job->keys);
        blob_pool_destroy(&job->pool);
        free(job);
        return status;
    }
    start_job(job, secret);
    shell_lock(&job->shell);
    status = job_wait(job, is_placed, job);
    shell_unlock(&job->shell);
    if (status)
        shoal_job_close(job);
    else
        *out_job = job;
    return status;
}

/* The cluster forgets a job's spans with the job, so this comes before its end. */
static void fetch_last_spans(shoal_job_t *job) {
    collector_finish(job->tracing->collector);
    shell_wake(&job->shell);
    while (!client_failure(job->client) && !collector_is_finished(job->tracing->collector))
        pthread_cond_wait(&job->changed, &job->shell.lock); /* each tick ends it */
}

static void end_tracing(shoal_job_t *job) {
    shell_lock(&job->shell);
    tracing_t *tracing = job->tracing;
    job->tracing = NULL;
    shoal_status_t status = tracing_destroy(tracing, client_failure(job->client));
    if (status)
        callbacks_post_notice(job, mem_strdup(shoal_status_message(status)));
    shoal_status_free(status);
    shell_unlock(&job->shell);
}

void shoal_job_close(shoal_job_t *job) {
    if (!job || fork_has_inherited(job))
        return;
    fork_forget(job);
    shell_lock(&job->shell);
    if (job->tracing)
        fetch_last_spans(job);
    if (job->alert.is_untold)
        callbacks_post_notice(job, mem_strdup(shoal_status_message(job->alert.status)));
    job_step(job, (client_event_t){CLIENT_END, .status = status_errorf(SHOAL_CANCELLED, "the job was closed")});
    variables_clear(job);
    job->closing = true;
    shell_wake(&job->shell);
    shell_unlock(&job->shell);
    pthread_join(job->thread, NULL);
    if (job->saver)
        runner_stop(job->saver);
    transfer_engine_destroy(&job->transfer_engine);
    end_tracing(job);
    runner_stop(job->callbacks);
    shell_lock(&job->shell);
    runner_destroy(&job->saver);
    runner_destroy(&job->callbacks);
    job->references--;
    job_unlock(job);
}

typedef struct {
    const client_t *client;
    uint64_t sequence;
} awaited_snapshot_t;

static bool is_taken(const void *subject) {
    const awaited_snapshot_t *awaited = subject;
    const msg_manifest_t *manifest = client_manifest(awaited->client);
    return (manifest ? manifest->stamp.sequence : 0) >= awaited->sequence;
}

shoal_status_t shoal_job_snapshot(shoal_job_t *job) {
    TRY(job_lock(job));
    flush_releases(job);
    awaited_snapshot_t awaited = {job->client, client_next_sequence(job->client) - 1};
    job_step(job, (client_event_t){.kind = CLIENT_SNAPSHOT});
    uint64_t alerts = job->alert.count - job->alert.is_untold;
    shoal_status_t status = job_wait(job, is_taken, &awaited);
    /* Also if another thread has been told meanwhile: this one may be about to save what rests on those values. */
    if (!status && job->alert.count != alerts)
        status = status_join(verify_take_alert(job), status_clone(job->alert.status));
    job_unlock(job);
    return status;
}

uint64_t shoal_job_id(const shoal_job_t *job) {
    return job->id;
}

int shoal_job_device_count(const shoal_job_t *job) {
    return job->options.devices;
}

shoal_status_t shoal_job_device(shoal_job_t *job, int device, shoal_device_info_t *out_info) {
    if (!job || device < 0 || device >= job->options.devices)
        return status_errorf(SHOAL_OUT_OF_RANGE, "the job has no device %d", device);
    TRY(job_lock(job));
    const msg_placement_t *placement = client_placement(job->client);
    shoal_device_info_t info = {.worker_index = (int)placement_peer_of(placement, device)};
    const msg_peer_t *peer = &placement->peers.items[info.worker_index];
    const msg_usage_t *usage = map_get(&job->usage, peer->node);
    for (int axis = 4, rest = device; axis-- > 0; rest /= job->options.topology[axis])
        info.coordinates[axis] = rest % job->options.topology[axis];
    snprintf(info.worker, sizeof info.worker, "%s", peer->name);
    snprintf(info.kind, sizeof info.kind, "%s", peer->kind);
    info.memory_limit_bytes = peer->memory_limit_bytes;
    info.memory_used_bytes = usage ? usage->used_bytes : 0;
    info.memory_peak_bytes = usage ? usage->peak_bytes : 0;
    job_unlock(job);
    sized_write(out_info, &info, sizeof info);
    return NULL;
}

void shoal_job_stats(shoal_job_t *job, shoal_stats_t *out_stats) {
    shoal_stats_t stats = {0};
    if (job_try_lock(job)) {
        stats = job->stats;
        stats.recoveries = client_counts(job->client).recoveries;
        stats.snapshots = client_counts(job->client).snapshots;
        job_unlock(job);
    }
    sized_write(out_stats, &stats, sizeof stats);
}
