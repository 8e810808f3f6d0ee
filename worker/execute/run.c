/* Runs a launch: a cooperative scheduler of fibers, on the one thread that also drives the device and the communicator.
 *
 * It goes in rounds. Every fiber first goes as far as it can without computing, which starts its collectives and
 * transfers. Starting one does not block: it marks the result's slot as awaited, and the fiber stops only at an
 * instruction that touches such a slot. Each fiber that is ready then runs one piece, so fibers stay level, and those
 * that share a piece reach it together and can all give up their references.
 *
 * When no fiber can compute, the thread waits for the device, the client or the communicator. If none of them has
 * anything under way and a fiber has not returned, the program has deadlocked, and the launch fails with who waits for
 * what. */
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

shoal_status_t run_locate_error(const run_t *self, const fiber_t *fiber, const ir_op_t *op, shoal_status_t status) {
    if (!status)
        return NULL;
    if (op)
        status = ir_op_locate_error(fiber->routine->module, op, status);
    return status_context(status, "%s", run_label(self, fiber->position).text);
}

static shoal_status_t check_cancel(const run_t *self) {
    const atomic_bool *cancel = self->launch->cancel;
    if (cancel && atomic_load_explicit(cancel, memory_order_relaxed))
        return status_errorf(SHOAL_CANCELLED, "the launch was cancelled");
    return NULL;
}

static bool is_ready(const run_t *self, fiber_t *fiber) {
    const instruction_t *instruction = fiber->instruction;
    if (instruction->kind == INSTRUCTION_RETURN || !fiber->awaited_count)
        return !fiber->awaited_count;
    if (instruction->kind == INSTRUCTION_COLLECTIVE && fiber->has_started[instruction->outputs[0]])
        return true;
    if (run_may_start_without_inputs(self, instruction))
        fiber->ready_count = MAX(fiber->ready_count, instruction->input_count);
    for (size_t *at = &fiber->ready_count; *at < instruction->input_count + instruction->output_count; ++*at)
        if (fiber->is_awaited[*at < instruction->input_count ? instruction->inputs[*at].slot
                                                             : instruction->outputs[*at - instruction->input_count]])
            return false;
    return true;
}

static void go_to(fiber_t *fiber, const instruction_t *instruction) {
    fiber->instruction = instruction;
    fiber->ready_count = 0;
    fiber->has_work = false;
}

static shoal_status_t branch(run_t *self, fiber_t *fiber, const instruction_t *instruction,
                             const instruction_t **out_next) {
    size_t choice = 0;
    if (instruction->input_count) {
        blob_t *host;
        TRY(run_download(self, run_take(fiber, instruction->inputs[0]), &host));
        choice = instruction->type->dtype == SHOAL_BOOL ? !*(const uint8_t *)host->data : *(const uint32_t *)host->data;
        blob_release(host);
    }
    *out_next = fiber->routine->instructions.items + instruction->targets[MIN(choice, instruction->target_count - 1)];
    return check_cancel(self);
}

static void move(run_t *self, fiber_t *fiber, const instruction_t *instruction) {
    for (size_t i = 0; i < instruction->input_count; i++)
        self->inputs[i] = run_take(fiber, instruction->inputs[i]);
    for (size_t i = 0; i < instruction->input_count; i++) {
        if (instruction->kind == INSTRUCTION_MOVE)
            run_store(fiber, instruction->outputs[i], self->inputs[i]);
        else if (instruction->kind == INSTRUCTION_RETURN)
            fiber->results[instruction->outputs[i]] = self->inputs[i];
        else
            blob_release(self->inputs[i]);
    }
}

static shoal_status_t reach_collective(run_t *self, fiber_t *fiber, const instruction_t *instruction) {
    uint64_t occurrence = run_count_collective(self, fiber, instruction, 1);
    bool has_started = fiber->has_started[instruction->outputs[0]];
    fiber->has_started[instruction->outputs[0]] = false;
    return has_started ? NULL : run_start_collective(self, fiber, instruction, occurrence);
}

/* Goes on until the fiber must wait, has work, or has returned. Counts its instructions in `*taken`. */
static shoal_status_t advance(run_t *self, fiber_t *fiber, size_t *taken) {
    while (fiber->instruction && !fiber->has_work && is_ready(self, fiber)) {
        const instruction_t *instruction = fiber->instruction,
                            *next = instruction->kind == INSTRUCTION_RETURN ? NULL : instruction + 1;
        shoal_status_t status = NULL;
        ++*taken;
        switch (instruction->kind) {
        case INSTRUCTION_PIECE:
        case INSTRUCTION_HOST_RECEIVE: fiber->has_work = true; return NULL;
        case INSTRUCTION_COLLECTIVE: status = reach_collective(self, fiber, instruction); break;
        case INSTRUCTION_SEND: status = run_send(self, fiber, instruction); break;
        case INSTRUCTION_RECEIVE: status = run_start_receive(self, fiber, instruction); break;
        case INSTRUCTION_HOST_SEND: status = run_host_send(self, fiber, instruction); break;
        case INSTRUCTION_MARK:
            if (self->launch->on_step)
                self->launch->on_step(self->launch->step_context, fiber->position);
            break;
        case INSTRUCTION_BRANCH: status = branch(self, fiber, instruction, &next); break;
        default: move(self, fiber, instruction); break;
        }
        TRY(run_locate_error(self, fiber, instruction->op, status));
        go_to(fiber, next);
    }
    return NULL;
}

/* Until nothing more can happen without computing or waiting. */
static shoal_status_t settle(run_t *self) {
    for (size_t events = 1; events;) {
        events = 0;
        TRY(run_poll_collectives(self, &events));
        TRY(run_poll_transfers(self, &events));
        VEC_EACH (fiber, &self->fibers)
            TRY(advance(self, fiber, &events));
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

static shoal_status_t launch_piece(run_t *self, fiber_t *fiber, const instruction_t *instruction) {
    run_overlap_t overlap;
    const piece_t *piece = instruction->piece;
    uint64_t seed = hash_mix(hash_mix(hash_mix(self->launch->seed) + self->launch->step) + fiber->position);
    device_launch_t launch = {
        self->inputs, self->outputs, self->launch->cancel, hash_mix(seed + fiber->pieces_run),
        keep_moving,  self,          self->launch->trace,  run_begin_overlap(self, fiber, &overlap)};
    RUN_TRACE(self, idle, false);
    if (piece->shapes)
        TRY(cross_over(self, NULL, self->inputs, instruction->input_count));
    uint64_t start_ns = clock_now_ns();
    shoal_status_t status = piece->device->vtable->launch(piece->device, piece->executable, &launch);
    self->stats.compute_ns += clock_now_ns() - start_ns - overlap.paused_ns;
    self->stats.pieces_run++;
    RUN_TRACE(self, instruction, fiber, instruction, start_ns);
    return status || !piece->shapes ? status
                                    : cross_over(self, piece->shapes, self->outputs, instruction->output_count);
}

/* For `leader` and the fibers that share with it. */
static shoal_status_t run_piece(run_t *self, fiber_t *leader) {
    const instruction_t *instruction = leader->instruction;
    for (size_t i = 0; i < instruction->input_count; i++) {
        self->inputs[i] =
            leader->is_awaited[instruction->inputs[i].slot] ? NULL : run_take(leader, instruction->inputs[i]);
        for (fiber_t *other = leader->sharer; other && instruction->inputs[i].is_last; other = other->sharer)
            run_store(other, instruction->inputs[i].slot, NULL);
    }
    shoal_status_t status = launch_piece(self, leader, instruction);
    if (status && self->deferred) {
        shoal_status_free(status);
        return status_clone(self->deferred);
    }
    TRY(run_locate_error(self, leader, NULL, status));
    for (fiber_t *fiber = leader; fiber; fiber = fiber->sharer) {
        for (size_t i = 0; i < instruction->output_count; i++) {
            if (self->early[i].is_taken)
                blob_release(self->outputs[i]);
            else
                run_store(fiber, instruction->outputs[i],
                          fiber == leader ? self->outputs[i] : blob_retain(self->outputs[i]));
        }
        self->stats.pieces_shared += fiber != leader;
        fiber->pieces_run++;
        go_to(fiber, instruction + 1);
    }
    TRY(status_clone(self->deferred));
    size_t taken = 0;
    for (fiber_t *fiber = leader; fiber; fiber = fiber->sharer)
        TRY(advance(self, fiber, &taken));
    return NULL;
}

static bool has_instruction(const fiber_t *fiber, instruction_kind_t kind) {
    return fiber->has_work && fiber->instruction->kind == kind;
}

static bool have_same_work(const fiber_t *a, const fiber_t *b) {
    for (size_t i = 0; a->instruction == b->instruction && i < a->instruction->input_count; i++)
        if (a->slots[a->instruction->inputs[i].slot] != b->slots[a->instruction->inputs[i].slot])
            return false;
    return a->instruction == b->instruction;
}

/* Chains the fibers that have the same piece and inputs behind the first of them. Returns how many lead. */
static size_t find_leaders(run_t *self) {
    map_t by_work = {0};
    size_t leaders = 0;
    VEC_EACH (fiber, &self->fibers) {
        fiber->sharer = NULL;
        fiber->leads = has_instruction(fiber, INSTRUCTION_PIECE);
        if (fiber->leads && fiber->instruction->piece->is_shareable && self->fibers.count > 1) {
            uint64_t key = (uintptr_t)fiber->instruction;
            for (size_t i = 0; i < fiber->instruction->input_count; i++)
                key = hash_mix(key) + (uintptr_t)fiber->slots[fiber->instruction->inputs[i].slot];
            fiber_t *last = map_put(&by_work, key, fiber);
            if (last && have_same_work(last, fiber)) {
                last->sharer = fiber;
                fiber->leads = false;
            }
        }
        leaders += fiber->leads;
    }
    map_free(&by_work);
    return leaders;
}

/* The instruction that is to fill a slot which the fiber waits for. */
static const instruction_t *awaited_instruction(const fiber_t *fiber) {
    VEC_EACH (instruction, &fiber->routine->instructions)
        if ((instruction->kind == INSTRUCTION_COLLECTIVE || instruction->kind == INSTRUCTION_RECEIVE) &&
            fiber->is_awaited[instruction->outputs[0]])
            return instruction;
    return NULL;
}

shoal_status_t run_locate_error_at_waiter(const run_t *self, shoal_status_t status) {
    for (size_t i = 0; status && i < self->fibers.count; i++)
        if (self->fibers.items[i].awaited_count)
            return run_locate_error(self, &self->fibers.items[i], awaited_instruction(&self->fibers.items[i])->op,
                                    status);
    return status;
}

bool run_uses_communicator(const run_t *self) {
    return self->launch->communicator && (self->started.count || self->transfers.count);
}

static shoal_status_t progress(run_t *self, bool wait) {
    return run_locate_error_at_waiter(self, communicator_progress(self->launch->communicator, wait));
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
    shoal_status_t status = run_locate_error_at_waiter(
        self, status_errorf(SHOAL_FAILED_PRECONDITION, "deadlock: the devices that it waits for never get there"));
    for (size_t i = 0; i < MIN(self->fibers.count, SHOWN); i++) {
        const fiber_t *fiber = &self->fibers.items[i];
        const instruction_t *instruction = awaited_instruction(fiber);
        status = status_hint(status, "%s %s%s", run_label(self, fiber->position).text,
                             instruction ? "waits in " : "has finished",
                             instruction ? ir_op_name(instruction->op->kind) : "");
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
    VEC_EACH (fiber, &self->fibers) {
        *out_finished &= !fiber->instruction;
        if (fiber->instruction && has_instruction(fiber, INSTRUCTION_HOST_RECEIVE)) {
            TRY(flush_sends(self));
            TRY(run_locate_error(self, fiber, fiber->instruction->op,
                                 run_host_receive(self, fiber, fiber->instruction)));
            go_to(fiber, fiber->instruction + 1);
            return NULL;
        }
    }
    if (!run_uses_communicator(self))
        return *out_finished ? NULL : run_report_deadlock(self);
    *out_finished = false;
    return await_transfers(self);
}

static shoal_status_t run_fibers(run_t *self) {
    for (bool finished = false; !finished;) {
        TRY(check_cancel(self));
        TRY(settle(self));
        if (!find_leaders(self)) {
            RUN_TRACE(self, idle, true);
            TRY(wait_once(self, &finished));
            continue;
        }
        VEC_EACH (fiber, &self->fibers) {
            if (fiber->leads) {
                TRY(fiber->instruction->piece->device->begin_download ? start_sends(self) : flush_sends(self));
                TRY(run_piece(self, fiber));
            }
        }
    }
    return NULL;
}

/* Routes are kept for as long as launches keep their placement. */
static shoal_status_t adopt_placement(executor_program_t *program, const executor_launch_t *launch) {
    size_t positions = program->grid.replicas * program->grid.cores;
    if (launch->fiber_count != positions && (!launch->communicator || !launch->peer_at))
        return status_errorf(SHOAL_INVALID_ARGUMENT,
                             "the launch has %zu of the plan's %zu positions, and no way to the rest",
                             launch->fiber_count, positions);
    if (!launch->peer_at && !program->alone_at)
        program->alone_at = ARENA_ARRAY(&program->arena, uint32_t, positions);
    if (launch->placement != program->placement)
        program_drop_routes(program);
    program->placement = launch->placement;
    program->peer_at = launch->peer_at ? launch->peer_at : program->alone_at;
    program->self_peer = program->peer_at[launch->fibers[0].position];
    program->serial++;
    return NULL;
}

static void begin(run_t *self) {
    arena_t *arena = &self->arena;
    self->inputs = ARENA_ARRAY(arena, blob_t *, self->program->widest_instruction);
    self->outputs = ARENA_ARRAY(arena, blob_t *, self->program->widest_instruction);
    self->early = ARENA_ARRAY(arena, run_early_t, self->program->widest_instruction);
    self->is_early = ARENA_ARRAY(arena, bool, self->program->widest_instruction);
    self->fibers.count = self->launch->fiber_count;
    self->fibers.items = ARENA_ARRAY(arena, fiber_t, self->fibers.count);
    for (size_t i = 0; i < self->fibers.count; i++) {
        size_t position = self->launch->fibers[i].position;
        const routine_t *routine = program_routine_at(self->program, position);
        self->fibers.items[i] = (fiber_t){.position = position,
                                          .routine = routine,
                                          .instruction = routine->instructions.items,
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
    for (size_t s = 0; s < self->fibers.count; s++) {
        fiber_t *fiber = &self->fibers.items[s];
        for (size_t i = 0; i < fiber->routine->slot_count; i++)
            blob_release(fiber->slots[i]);
        for (size_t i = 0; i < fiber->routine->function->result_count; i++) {
            blob_t *result = fiber->results[i];
            if (succeeded) /* a token is a blob of no bytes */
                self->launch->fibers[s].out_results[i] = result ? result : blob_wrap("", 0, NULL, NULL);
            else
                blob_release(result);
        }
        map_free(&fiber->host_counts);
    }
    arena_clear(&self->arena);
}

shoal_status_t executor_run(executor_program_t *program, const executor_launch_t *launch, executor_stats_t *out_stats) {
    uint64_t start_ns = clock_now_ns();
    run_t self = {.program = program, .launch = launch};
    begin(&self);
    shoal_status_t status = run_bind_arguments(&self);
    if (!status && launch->fiber_count)
        status = adopt_placement(program, launch);
    if (!status)
        status = run_fibers(&self);
    RUN_TRACE(&self, idle, false);
    end(&self, !status);
    if (program->communicates)
        self.stats.collective_ns = clock_now_ns() - start_ns - self.stats.compute_ns;
    if (out_stats)
        *out_stats = self.stats;
    return status;
}
