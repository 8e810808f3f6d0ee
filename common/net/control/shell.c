#include "common/net/control/shell.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* Answers leave at least this often under a flood. */
#define EVENTS_PER_TURN 256
/* A batch leaves with the first message after BATCH_NS, which saves waking the loop, or else after LONGEST_HOLD_NS. */
#define BATCH_NS (3 * NS_PER_MS / 2)
#define LONGEST_HOLD_NS (2 * NS_PER_MS)
#define AT_ONCE 1 /* a time long past */

shoal_status_t shell_init(shell_t *self, control_t *control) {
    *self = (shell_t){.control = control,
                      .alarm = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK),
                      .alarm_ns = UINT64_MAX,
                      .pipe_fd = -1};
    if (self->alarm < 0) {
        shoal_status_t status = status_errno(errno, "cannot make a timer");
        control_destroy(&self->control);
        return status;
    }
    pthread_mutex_init(&self->lock, NULL);
    return NULL;
}

/* Setting the timer also silences it. UINT64_MAX is never. */
static void set_alarm(shell_t *self, uint64_t time_ns) {
    struct itimerspec when = {0};
    if (time_ns != UINT64_MAX)
        when.it_value = (struct timespec){(time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S)};
    timerfd_settime(self->alarm, TFD_TIMER_ABSTIME, &when, NULL);
    self->alarm_ns = time_ns;
}

static size_t outbox_bytes(const outbox_t *outbox) {
    size_t bytes = 0;
    VEC_EACH (frame, &outbox->frames)
        bytes += (*frame)->bytes.size;
    return bytes;
}

static void flush(shell_t *self) {
    if (self->outbox.frames.count)
        self->sent_ns = clock_now_ns();
    VEC_EACH (frame, &self->outbox.frames)
        control_send(self->control, (*frame)->session, (*frame)->bytes.data, (*frame)->bytes.size);
    outbox_clear(&self->outbox);
}

void shell_close(shell_t *self) {
    shell_lock(self);
    control_t *control = self->control;
    if (control)
        flush(self);
    self->control = NULL;
    pthread_mutex_unlock(&self->lock);
    control_destroy(&control);
}

void shell_free(shell_t *self) {
    shell_close(self);
    outbox_free(&self->outbox);
    close(self->alarm);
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

bool shell_turn(shell_t *self, uint64_t timeout_ns, const shell_handlers_t *handlers, void *context) {
    shell_lock(self);
    bool has_command = control_wait_unlocked(self->control, self->alarm, self->pipe_fd, timeout_ns, &self->lock);
    bool is_set = self->alarm_ns != UINT64_MAX;
    size_t batch_bytes = is_set && clock_now_ns() < self->sent_ns + BATCH_NS ? outbox_bytes(&self->outbox) : 0;
    self->is_turning = true;
    control_event_t event;
    for (int count = 0; count < EVENTS_PER_TURN && control_next(self->control, &event); count++) {
        if (event.kind == CONTROL_FRAME)
            handle_frame(self, &event, handlers, context);
        else
            handlers->on_link(context, &event);
    }
    handlers->on_tick(context);
    /* A batch to which the turn has added nothing stays, or each message that comes would send a small one back. */
    if (!batch_bytes || batch_bytes != outbox_bytes(&self->outbox) || self->alarm_ns == AT_ONCE) {
        flush(self);
        if (is_set)
            set_alarm(self, UINT64_MAX);
        self->alarm_ns = UINT64_MAX;
    }
    self->is_turning = false;
    pthread_mutex_unlock(&self->lock);
    return has_command;
}

void shell_lock(shell_t *self) {
    pthread_mutex_lock(&self->lock);
}

void shell_wake(shell_t *self) {
    if (!self->is_turning && self->alarm_ns != AT_ONCE)
        set_alarm(self, AT_ONCE);
    self->alarm_ns = AT_ONCE;
}

void shell_send(shell_t *self) {
    VEC_EACH (frame, &self->outbox.frames) {
        if (!self->control || !control_can_send_aside(self->control, (*frame)->session, (*frame)->bytes.size)) {
            shell_wake(self);
            return;
        }
    }
    flush(self);
}

void shell_unlock(shell_t *self) {
    shell_send(self);
    pthread_mutex_unlock(&self->lock);
}

void shell_unlock_batching(shell_t *self) {
    uint64_t now_ns = self->outbox.frames.count ? clock_now_ns() : 0;
    if (now_ns >= self->sent_ns + BATCH_NS)
        shell_send(self);
    else if (now_ns && self->alarm_ns != AT_ONCE && self->alarm_ns != self->sent_ns + LONGEST_HOLD_NS)
        set_alarm(self, self->sent_ns + LONGEST_HOLD_NS);
    pthread_mutex_unlock(&self->lock);
}
