#include "client/cli/status/watch.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "client/cli/status/text.h"
#include "client/cli/table.h"
#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/net/os.h"
#include "common/protocol/status_json.h"

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[2K"
#define CLEAR_BELOW "\033[J"
#define EVENTS_SHOWN 8
/* For an answer, before the screen says that there is none. Keys and signals wait as long. */
#define PATIENCE_NS NS_PER_S
/* The link's heartbeats are sent only while it is looked after. */
#define TEND_NS (100 * NS_PER_MS)

typedef struct {
    inquiry_t *inquiry;
    bool json, on_screen, reads_keys;
    struct termios usual;
    int signals;
    text_t frame;
    shoal_status_t failure;
} status_watch_t;

static void enter_screen(status_watch_t *self) {
    if (!self->on_screen)
        return;
    self->reads_keys = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &self->usual) == 0;
    struct termios keys = self->usual;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    if (self->reads_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs(ENTER_SCREEN, stdout);
}

static void leave_screen(const status_watch_t *self) {
    if (self->reads_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &self->usual);
    fputs(self->on_screen ? LEAVE_SCREEN : "", stdout);
    fflush(stdout);
}

/* Lines are cut at the screen's edge, and the last says how many did not fit. */
static void draw(const status_watch_t *self) {
    struct winsize size = {0};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || !size.ws_row || !size.ws_col)
        size = (struct winsize){.ws_row = 24, .ws_col = 80};
    fputs(HOME, stdout);
    size_t row = 0;
    for (const char *line = text_string(&self->frame), *end; (end = strchr(line, '\n')); line = end + 1) {
        size_t columns = size.ws_col;
        if (++row < size.ws_row)
            printf(CLEAR_LINE "%.*s\r\n", (int)table_fit(line, end - line, &columns), line);
    }
    fputs(CLEAR_BELOW, stdout);
    if (row >= size.ws_row)
        printf("(%zu more lines)", row + 1 - size.ws_row);
    fflush(stdout);
}

/* Only an error that asking again cannot cure comes back. */
static shoal_status_t refresh(status_watch_t *self) {
    arena_t arena = {0};
    msg_cluster_status_t answer;
    shoal_status_t status =
        inquiry_request(self->inquiry, &(msg_status_query_t){.history = true}, PATIENCE_NS, &arena, &answer);
    text_free(&self->frame);
    if (!status && self->json) {
        status_json_append(&self->frame, &answer, NULL, false);
    } else if (!status) {
        status_text_cluster(&self->frame, &answer, self->inquiry->address);
        status_text_history(&self->frame, &answer, EVENTS_SHOWN);
    }
    arena_clear(&arena);
    if (status && shoal_status_code(status) != SHOAL_UNAVAILABLE)
        return status;
    if (status)
        text_printf(&self->frame, "no answer from a coordinator at %s; trying again\n", self->inquiry->address);
    if (self->on_screen)
        draw(self);
    else
        fprintf(status ? stderr : stdout, self->json || status ? "%s" : "%s\n", self->frame.data);
    shoal_status_free(status);
    return fflush(stdout) == 0 ? NULL : status_errno(errno, "writing the status");
}

/* Returns whether to go on. */
static bool obey_signal(status_watch_t *self) {
    struct signalfd_siginfo signal = {0};
    if (read(self->signals, &signal, sizeof signal) != sizeof signal)
        return true;
    if (signal.ssi_signo != SIGTSTP && signal.ssi_signo != SIGWINCH)
        return false;
    if (signal.ssi_signo == SIGTSTP) {
        leave_screen(self);
        raise(SIGSTOP);
        enter_screen(self);
    }
    if (self->on_screen)
        draw(self);
    return true;
}

/* Returns whether to go on. */
static bool rest(status_watch_t *self, uint64_t until_ns) {
    uint64_t now_ns = clock_now_ns();
    do {
        struct pollfd news[] = {{self->signals, POLLIN, 0}, {self->reads_keys ? STDIN_FILENO : -1, POLLIN, 0}};
        os_poll(news, COUNT_OF(news), until_ns > now_ns ? MIN(until_ns - now_ns, TEND_NS) : 0);
        char key = 0;
        if ((news[0].revents && !obey_signal(self)) ||
            (news[1].revents && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q')))
            return false;
        if ((self->failure = inquiry_tend(self->inquiry)))
            return false;
    } while ((now_ns = clock_now_ns()) < until_ns);
    return true;
}

shoal_status_t status_watch(inquiry_t *inquiry, uint64_t interval_ns, bool json) {
    static const int heeded[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    const char *terminal = getenv("TERM");
    status_watch_t self = {inquiry, json,
                           .on_screen = !json && isatty(STDOUT_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0)};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(heeded); i++)
        sigaddset(&signals, heeded[i]);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    if ((self.signals = signalfd(-1, &signals, SFD_CLOEXEC)) < 0)
        return status_errno(errno, "signalfd");
    enter_screen(&self);
    do
        self.failure = refresh(&self);
    while (!self.failure && rest(&self, clock_now_ns() + interval_ns));
    leave_screen(&self);
    close(self.signals);
    text_free(&self.frame);
    return self.failure;
}
