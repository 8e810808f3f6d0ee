/* Runs a launch in rounds. Every strand first goes as far as it can without computing. Each then runs one piece, so
 * strands stay level, and those that share a piece reach it together and can all give up their references. */
#include "worker/execute/run.h"

#include <stdio.h>

#include "common/base/clock.h"

label_t run_label(const run_t *self, size_t position) {
    size_t cores = self->program->grid.cores;
    label_t label;
    if (cores == 1)
        snprintf(label.text, sizeof label.text, "replica %zu", position);
    else
        snprintf(label.text, sizeof label.text, "replica %zu, core %zu", position / cores, position % cores);
    return label;
}

shoal_status_t run_blame(const run_t *self, const strand_t *strand, const ir_op_t *op, shoal_status_t status) {
    if (!status)
        return NULL;
    if (op)
        status = ir_op_blame(strand->routine->module, op, status);
    return status_context(status, "%s", run_label(self, strand->position).text);
}

static shoal_status_t check_cancel(const run_t *self) {
    const atomic_bool *cancel = self->launch->cancel;
    if (cancel && atomic_load_explicit(cancel, memory_order_relaxed))
        return status_errorf(SHOAL_CANCELLED, "the launch was cancelled");
    return NULL;
}

static bool is_ready(const run_t *self, strand_t *strand) {
    const step_t *step = strand->step;
    if (step->kind == STEP_RETURN || !strand->awaited_count)
        return !strand->awaited_count;
    if (step->kind == STEP_COLLECTIVE && strand->has_started[step->outputs[0]])
        return true;
    if (run_may_start_without_inputs(self, step))
        strand->ready_count = MAX(strand->ready_count, step->input_count);
    for (size_t *at = &strand->ready_count; *at < step->input_count + step->output_count; ++*at)
        if (strand
                ->is_awaited[*at < step->input_count ? step->inputs[*at].slot : step->outputs[*at - step->input_count]])
            return false;
    return true;
}

static void go_to(strand_t *strand, const step_t *step) {
    strand->step = step;
    strand->ready_count = 0;
    strand->has_work = false;
}

static shoal_status_t branch(run_t *self, strand_t *strand, const step_t *step, const step_t **out_next) {
    size_t choice = 0;
    if (step->input_count) {
        blob_t *host;
        TRY(run_download(self, run_take(strand, step->inputs[0]), &host));
        choice = step->type->dtype == SHOAL_BOOL ? !*(const uint8_t *)host->data : *(const uint32_t *)host->data;
        blob_release(host);
    }
    *out_next = strand->routine->steps.items + step->targets[MIN(choice, step->target_count - 1)];
    return check_cancel(self);
}

static void move(run_t *self, strand_t *strand, const step_t *step) {
    for (size_t i = 0; i < step->input_count; i++)
        self->inputs[i] = run_take(strand, step->inputs[i]);
    for (size_t i = 0; i < step->input_count; i++) {
        if (step->kind == STEP_MOVE)
            run_store(strand, step->outputs[i], self->inputs[i]);
        else if (step->kind == STEP_RETURN)
            strand->results[step->outputs[i]] = self->inputs[i];
        else
            blob_release(self->inputs[i]);
    }
}

static shoal_status_t reach_collective(run_t *self, strand_t *strand, const step_t *step) {
    uint64_t occurrence = run_count_collective(self, strand, step, 1);
    bool has_started = strand->has_started[step->outputs[0]];
    strand->has_started[step->outputs[0]] = false;
    return has_started ? NULL : run_start_collective(self, strand, step, occurrence);
}

/* Goes on until the strand must wait, has work, or has returned. Counts its steps in `*taken`. */
static shoal_status_t advance(run_t *self, strand_t *strand, size_t *taken) {
    while (strand->step && !strand->has_work && is_ready(self, strand)) {
        const step_t *step = strand->step, *next = step->kind == STEP_RETURN ? NULL : step + 1;
        shoal_status_t status = NULL;
        ++*taken;
        switch (step->kind) {
        case STEP_PIECE:
        case STEP_HOST_RECEIVE: strand->has_work = true; return NULL;
        case STEP_COLLECTIVE: status = reach_collective(self, strand, step); break;
        case STEP_SEND: status = run_send(self, strand, step); break;
        case STEP_RECEIVE: status = run_start_receive(self, strand, step); break;
        case STEP_HOST_SEND: status = run_host_send(self, strand, step); break;
        case STEP_MARK:
            if (self->launch->on_step)
                self->launch->on_step(self->launch->step_context, strand->position);
            break;
        case STEP_BRANCH: status = branch(self, strand, step, &next); break;
        default: move(self, strand, step); break;
        }
        TRY(run_blame(self, strand, step->op, status));
        go_to(strand, next);
    }
    return NULL;
}

/* Until nothing more can happen without computing or waiting. */
static shoal_status_t settle(run_t *self) {
    for (size_t events = 1; events;) {
        events = 0;
        TRY(run_poll_collectives(self, &events));
        TRY(run_poll_transfers(self, &events));
        VEC_EACH (strand, &self->strands)
            TRY(advance(self, strand, &events));
    }
    return NULL;
}

/* Takes each blob and leaves the same tensor on the other side, or on failure NULL. */
static shoal_status_t cross_over(run_t *self, const shoal_shape_t *upload_shapes, blob_t **blobs, size_t count) {
    device_t *device = self->program->device;
    shoal_status_t status = NULL;
    for (size_t i = 0; i < count && !status; i++) {
        blob_t *crossed = NULL;
        status = upload_shapes ? device->vtable->upload(device, &upload_shapes[i], blobs[i], &crossed)
                               : device->vtable->download(device, blobs[i], &crossed);
        blob_release(blobs[i]);
        blobs[i] = status ? NULL : crossed;
    }
    for (size_t i = 0; status && i < count; i++)
        blob_release(blobs[i]);
    return status;
}

static bool keep_moving(void *context);

static shoal_status_t launch_piece(run_t *self, strand_t *strand, const step_t *step) {
    run_overlap_t overlap;
    const piece_t *piece = step->piece;
    uint64_t seed = hash_mix(hash_mix(hash_mix(self->launch->seed) + self->launch->step) + strand->position);
    device_launch_t launch = {
        self->inputs, self->outputs, self->launch->cancel, hash_mix(seed + strand->pieces_run),
        keep_moving,  self,          self->launch->trace,  run_begin_overlap(self, strand, &overlap)};
    RUN_TRACE(self, idle, false);
    if (piece->shapes)
        TRY(cross_over(self, NULL, self->inputs, step->input_count));
    uint64_t start_ns = clock_now_ns();
    shoal_status_t status = piece->device->vtable->launch(piece->device, piece->executable, &launch);
    self->stats.compute_ns += clock_now_ns() - start_ns - overlap.paused_ns;
    self->stats.pieces_run++;
    RUN_TRACE(self, step, strand, step, start_ns);
    return status || !piece->shapes ? status : cross_over(self, piece->shapes, self->outputs, step->output_count);
}

/* For `leader` and the strands that share with it. */
static shoal_status_t run_piece(run_t *self, strand_t *leader) {
    const step_t *step = leader->step;
    for (size_t i = 0; i < step->input_count; i++) {
        self->inputs[i] = leader->is_awaited[step->inputs[i].slot] ? NULL : run_take(leader, step->inputs[i]);
        for (strand_t *other = leader->sharer; other && step->inputs[i].is_last; other = other->sharer)
            run_store(other, step->inputs[i].slot, NULL);
    }
    shoal_status_t status = launch_piece(self, leader, step);
    if (status && self->deferred) {
        shoal_status_free(status);
        return status_clone(self->deferred);
    }
    TRY(run_blame(self, leader, NULL, status));
    for (strand_t *strand = leader; strand; strand = strand->sharer) {
        for (size_t i = 0; i < step->output_count; i++) {
            if (self->early[i].is_taken)
                blob_release(self->outputs[i]);
            else
                run_store(strand, step->outputs[i],
                          strand == leader ? self->outputs[i] : blob_retain(self->outputs[i]));
        }
        self->stats.pieces_shared += strand != leader;
        strand->pieces_run++;
        go_to(strand, step + 1);
    }
    TRY(status_clone(self->deferred));
    size_t taken = 0;
    for (strand_t *strand = leader; strand; strand = strand->sharer)
        TRY(advance(self, strand, &taken));
    return NULL;
}

static bool has_step(const strand_t *strand, step_kind_t kind) {
    return strand->has_work && strand->step->kind == kind;
}

static bool have_same_work(const strand_t *a, const strand_t *b) {
    for (size_t i = 0; a->step == b->step && i < a->step->input_count; i++)
        if (a->slots[a->step->inputs[i].slot] != b->slots[a->step->inputs[i].slot])
            return false;
    return a->step == b->step;
}

/* Chains the strands that have the same piece and inputs behind the first of them. Returns how many lead. */
static size_t find_leaders(run_t *self) {
    map_t by_work = {0};
    size_t leaders = 0;
    VEC_EACH (strand, &self->strands) {
        strand->sharer = NULL;
        strand->leads = has_step(strand, STEP_PIECE);
        if (strand->leads && strand->step->piece->is_shareable && self->strands.count > 1) {
            uint64_t key = (uintptr_t)strand->step;
            for (size_t i = 0; i < strand->step->input_count; i++)
                key = hash_mix(key) + (uintptr_t)strand->slots[strand->step->inputs[i].slot];
            strand_t *last = map_put(&by_work, key, strand);
            if (last && have_same_work(last, strand)) {
                last->sharer = strand;
                strand->leads = false;
            }
        }
        leaders += strand->leads;
    }
    map_free(&by_work);
    return leaders;
}

/* The step that is to fill a slot which the strand waits for. */
static const step_t *awaited_step(const strand_t *strand) {
    VEC_EACH (step, &strand->routine->steps)
        if ((step->kind == STEP_COLLECTIVE || step->kind == STEP_RECEIVE) && strand->is_awaited[step->outputs[0]])
            return step;
    return NULL;
}

shoal_status_t run_blame_waiter(const run_t *self, shoal_status_t status) {
    for (size_t i = 0; status && i < self->strands.count; i++)
        if (self->strands.items[i].awaited_count)
            return run_blame(self, &self->strands.items[i], awaited_step(&self->strands.items[i])->op, status);
    return status;
}

bool run_uses_communicator(const run_t *self) {
    return self->launch->communicator && (self->started.count || self->transfers.count);
}

static shoal_status_t progress(run_t *self, bool wait) {
    return run_blame_waiter(self, communicator_progress(self->launch->communicator, wait));
}

/* Until a chunk has left the device or, if none is under way, until the communicator has finished a message. */
static shoal_status_t await_transfers(run_t *self) {
    TRY(progress(self, !self->departures));
    return run_poll_departures(self, true);
}

/* Enough before a piece on an accelerator, during which the rest goes on. */
static shoal_status_t start_sends(run_t *self) {
    TRY(run_uses_communicator(self) ? progress(self, false) : NULL);
    return check_cancel(self);
}

/* The communicator moves only while this thread drives it, so a peer would wait out the whole piece for an unsent
 * tensor. */
static shoal_status_t flush_sends(run_t *self) {
    size_t finished = 0;
    TRY(start_sends(self));
    while (self->unsent) {
        TRY(run_poll_transfers(self, &finished));
        TRY(run_poll_collectives(self, &finished));
        RUN_TRACE(self, idle, true);
        if (self->unsent)
            TRY(await_transfers(self));
    }
    return check_cancel(self);
}

/* While an accelerator computes, this thread is free to carry the collectives on. */
static bool keep_moving(void *context) {
    run_t *self = context;
    size_t finished = 0;
    if (!self->deferred && run_uses_communicator(self))
        self->deferred = progress(self, false);
    if (!self->deferred)
        self->deferred = run_poll_collectives(self, &finished);
    if (!self->deferred)
        self->deferred = run_poll_transfers(self, &finished);
    return !self->deferred && (self->arrivals.count || run_uses_communicator(self));
}

shoal_status_t run_report_deadlock(const run_t *self) {
    enum { SHOWN = 8 };
    shoal_status_t status = run_blame_waiter(
        self, status_errorf(SHOAL_FAILED_PRECONDITION, "deadlock: the devices that it waits for never get there"));
    for (size_t i = 0; i < MIN(self->strands.count, SHOWN); i++) {
        const strand_t *strand = &self->strands.items[i];
        const step_t *step = awaited_step(strand);
        status = status_hint(status, "%s %s%s", run_label(self, strand->position).text,
                             step ? "waits in " : "has finished", step ? ir_op_name(step->op->kind) : "");
    }
    return status;
}

/* With nothing to compute: a blocking receive from the host, or the communicator. */
static shoal_status_t wait_once(run_t *self, bool *out_finished) {
    *out_finished = !self->arrivals.count;
    if (self->arrivals.count) {
        TRY(run_uses_communicator(self) ? progress(self, false) : NULL);
        return run_poll_arrivals(self, true);
    }
    VEC_EACH (strand, &self->strands) {
        *out_finished &= !strand->step;
        if (strand->step && has_step(strand, STEP_HOST_RECEIVE)) {
            TRY(flush_sends(self));
            TRY(run_blame(self, strand, strand->step->op, run_host_receive(self, strand, strand->step)));
            go_to(strand, strand->step + 1);
            return NULL;
        }
    }
    if (!run_uses_communicator(self))
        return *out_finished ? NULL : run_report_deadlock(self);
    *out_finished = false;
    return await_transfers(self);
}

static shoal_status_t run_strands(run_t *self) {
    for (bool finished = false; !finished;) {
        TRY(check_cancel(self));
        TRY(settle(self));
        if (!find_leaders(self)) {
            RUN_TRACE(self, idle, true);
            TRY(wait_once(self, &finished));
            continue;
        }
        VEC_EACH (strand, &self->strands) {
            if (strand->leads) {
                TRY(strand->step->piece->device->begin_download ? start_sends(self) : flush_sends(self));
                TRY(run_piece(self, strand));
            }
        }
    }
    return NULL;
}

/* Routes are kept for as long as launches keep their placement. */
static shoal_status_t adopt_placement(executor_program_t *program, const executor_launch_t *launch) {
    size_t positions = program->grid.replicas * program->grid.cores;
    if (launch->strand_count != positions && (!launch->communicator || !launch->peer_at))
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "the launch has %zu of the plan's %zu positions, and no way to the rest",
                             launch->strand_count, positions);
    if (!launch->peer_at && !program->alone_at)
        program->alone_at = ARENA_ARRAY(&program->arena, uint32_t, positions);
    if (launch->placement != program->placement)
        program_drop_routes(program);
    program->placement = launch->placement;
    program->peer_at = launch->peer_at ? launch->peer_at : program->alone_at;
    program->self_peer = program->peer_at[launch->strands[0].position];
    program->serial++;
    return NULL;
}

static void begin(run_t *self) {
    arena_t *arena = &self->arena;
    self->inputs = ARENA_ARRAY(arena, blob_t *, self->program->widest_step);
    self->outputs = ARENA_ARRAY(arena, blob_t *, self->program->widest_step);
    self->early = ARENA_ARRAY(arena, run_early_t, self->program->widest_step);
    self->is_early = ARENA_ARRAY(arena, bool, self->program->widest_step);
    self->strands.count = self->launch->strand_count;
    self->strands.items = ARENA_ARRAY(arena, strand_t, self->strands.count);
    for (size_t i = 0; i < self->strands.count; i++) {
        size_t position = self->launch->strands[i].position;
        const routine_t *routine = program_routine_at(self->program, position);
        self->strands.items[i] = (strand_t){.position = position,
                                            .routine = routine,
                                            .step = routine->steps.items,
                                            .slots = ARENA_ARRAY(arena, blob_t *, routine->slot_count),
                                            .results = ARENA_ARRAY(arena, blob_t *, routine->function->result_count),
                                            .is_awaited = ARENA_ARRAY(arena, bool, routine->slot_count),
                                            .has_started = ARENA_ARRAY(arena, bool, routine->slot_count)};
    }
}

static void end(run_t *self, bool succeeded) {
    if (!succeeded && self->launch->communicator) {
        communicator_abort(self->launch->communicator);
        shoal_status_free(communicator_progress(self->launch->communicator, false));
    }
    run_free_collectives(self);
    run_free_transfers(self);
    shoal_status_free(self->deferred);
    for (size_t s = 0; s < self->strands.count; s++) {
        strand_t *strand = &self->strands.items[s];
        for (size_t i = 0; i < strand->routine->slot_count; i++)
            blob_release(strand->slots[i]);
        for (size_t i = 0; i < strand->routine->function->result_count; i++) {
            blob_t *result = strand->results[i];
            if (succeeded) /* a token is a blob of no bytes */
                self->launch->strands[s].out_results[i] = result ? result : blob_wrap("", 0, NULL, NULL);
            else
                blob_release(result);
        }
        map_free(&strand->host_counts);
    }
    arena_clear(&self->arena);
}

shoal_status_t executor_run(executor_program_t *program, const executor_launch_t *launch, executor_stats_t *out_stats) {
    uint64_t start_ns = clock_now_ns();
    run_t self = {.program = program, .launch = launch};
    begin(&self);
    shoal_status_t status = run_bind_arguments(&self);
    if (!status && launch->strand_count)
        status = adopt_placement(program, launch);
    if (!status)
        status = run_strands(&self);
    RUN_TRACE(&self, idle, false);
    end(&self, !status);
    if (program->communicates)
        self.stats.collective_ns = clock_now_ns() - start_ns - self.stats.compute_ns;
    if (out_stats)
        *out_stats = self.stats;
    return status;
}
