/* Runs a Criterion program's tests under a sanitizer, each in a forked child.
 *
 * Criterion's own runner maps shared memory at a random address, which TSan mostly refuses; it also leaks, and
 * does not fail a test that leaks. This file takes the place
 * of its `main` and of the calls by which a test reports to it. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_S = 300 };

/* The linker's bounds of the sections in which Test and TestSuite list themselves. */
extern struct criterion_test *const first_test[] __asm__("__start_cr_tst");
extern struct criterion_test *const last_test[] __asm__("__stop_cr_tst");
extern struct criterion_suite *const first_suite[] __asm__("__start_cr_sts") __attribute__((weak));
extern struct criterion_suite *const last_suite[] __asm__("__stop_cr_sts") __attribute__((weak));

/* TSan would otherwise sleep for a second as each test ends. */
const char *__tsan_default_options(void) { /* NOLINT(bugprone-reserved-identifier) */
    return "atexit_sleep_ms=0";
}

void criterion_internal_test_setup(void) {
}

void criterion_internal_test_teardown(void) {
}

void criterion_internal_test_main(void (*fn)(void)) {
    fn();
}

void cri_asserts_passed_incr(void) {
}

void criterion_send_assert(struct criterion_assert_stats *stats) {
    if (stats->passed)
        return;
    fprintf(stderr, "%s:%u: %s\n", stats->file, stats->line, stats->message);
    _exit(1);
}

void criterion_skip_test(const char *format, ...) {
    fprintf(stderr, "skipped: %s\n", format);
    exit(0);
}

static void run(const struct criterion_test *test) {
    struct criterion_test_extra_data fixture = {0};
    for (struct criterion_suite *const *suite = first_suite; suite < last_suite; suite++)
        if (*suite && strcmp((*suite)->name, test->category) == 0)
            fixture = *(*suite)->data;
    void (*steps[])(void) = {fixture.init, test->data->init, test->test, test->data->fini, fixture.fini};
    alarm(TIMEOUT_S);
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
        if (steps[i])
            steps[i]();
    exit(0); /* the sanitizer makes this a failure if it saw a race or a leak */
}

int main(void) {
    int passed = 0, failed = 0;
    for (struct criterion_test *const *test = first_test; test < last_test; test++) {
        if (!*test)
            continue;
        int status = 1;
        pid_t child = fork();
        if (child == 0)
            run(*test);
        if (child > 0)
            waitpid(child, &status, 0);
        if (status != 0)
            fprintf(stderr, "FAIL %s::%s\n", (*test)->category, (*test)->name);
        *(status == 0 ? &passed : &failed) += 1;
    }
    fprintf(stderr, "%d passed, %d failed\n", passed, failed);
    return failed > 0 || passed == 0;
}
