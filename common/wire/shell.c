#include "common/wire/shell.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Answers leave at least this often under a flood. */
#define EVENTS_PER_TURN 256

shoal_status_t shell_init(shell_t *self, control_t *control) {
    *self = (shell_t){.control = control, .wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (self->wake_fd < 0) {
        shoal_status_t status = status_errno(errno, "eventfd");
        control_destroy(&self->control);
        return status;
    }
    pthread_mutex_init(&self->lock, NULL);
    return NULL;
}

/* Takes the lock's outbox, unlocks, and sends: encryption and system calls do not hold up other threads. */
static void unlock_and_flush(shell_t *self) {
    outbox_t leaving = {0};
    if (self->outbox.frames.count) {
        leaving = self->outbox;
        self->outbox = (outbox_t){0};
    }
    self->awake = false;
    pthread_mutex_unlock(&self->lock);
    VEC_EACH (frame, &leaving.frames)
        control_send(self->control, (*frame)->session, (*frame)->bytes.data, (*frame)->bytes.size);
    outbox_free(&leaving);
}

void shell_close(shell_t *self) {
    if (!self->control)
        return;
    shell_lock(self);
    unlock_and_flush(self);
    shell_lock(self);
    control_destroy(&self->control);
    pthread_mutex_unlock(&self->lock);
}

void shell_free(shell_t *self) {
    shell_close(self);
    outbox_free(&self->outbox);
    close(self->wake_fd);
    pthread_mutex_destroy(&self->lock);
}

static void handle_frame(shell_t *self, const control_event_t *event, const shell_handlers_t *handlers, void *context) {
    arena_t arena = {0};
    for (wire_BYTES rest = event->frame; rest.size;) {
        message_t message;
        shoal_status_t status = message_decode(&rest, &arena, &message);
        if (status) {
            control_close(self->control, event->session, shoal_status_message(status));
            shoal_status_free(status);
            break;
        }
        handlers->on_message(context, event->session, &message);
        if (arena.reserved_bytes > MIB) /* the limit on decoding is for one message, and a frame may hold many */
            arena_clear(&arena);
    }
    arena_clear(&arena);
}

void shell_turn(shell_t *self, uint64_t timeout_ns, const shell_handlers_t *handlers, void *context) {
    control_wait(self->control, self->wake_fd, timeout_ns);
    shell_lock(self);
    eventfd_t ignored;
    if (self->awake)
        eventfd_read(self->wake_fd, &ignored);
    self->awake = true;
    control_event_t event;
    for (int count = 0; count < EVENTS_PER_TURN && control_next(self->control, &event); count++) {
        if (event.kind == CONTROL_FRAME)
            handle_frame(self, &event, handlers, context);
        else
            handlers->on_link(context, &event);
    }
    handlers->on_tick(context);
    unlock_and_flush(self);
}

void shell_lock(shell_t *self) {
    pthread_mutex_lock(&self->lock);
}

void shell_wake(shell_t *self) {
    if (!self->awake)
        eventfd_write(self->wake_fd, 1);
    self->awake = true;
}

void shell_unlock(shell_t *self) {
    if (self->outbox.frames.count)
        shell_wake(self);
    pthread_mutex_unlock(&self->lock);
}
