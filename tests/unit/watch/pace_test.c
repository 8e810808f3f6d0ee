/* Who is named a straggler, and curves. The clock is the test's own. */
#include <criterion/criterion.h>
#include <math.h>

#include "common/base/printable.h"
#include "coordinator/core/observe/private.h"

enum { MOST_WORKERS = 4 };

typedef struct {
    coordinator_t coordinator;
    cluster_job_t job;
    msg_open_t open;
    msg_join_t identity;
    member_t members[MOST_WORKERS], *by_rank[MOST_WORKERS];
    int64_t member_of[2 * MOST_WORKERS];
    uint64_t step;
} harness_t;

static harness_t *harness_new(size_t workers, size_t devices) {
    harness_t *harness = NEW(harness_t);
    harness->open.spec = (msg_job_spec_t){.name = "job", .devices = devices};
    harness->identity.name = "worker";
    harness->coordinator.observe = observe_new();
    harness->job = (cluster_job_t){.id = 1,
                                   .open = &harness->open,
                                   .members = {harness->by_rank, workers, workers},
                                   .member_of = harness->member_of,
                                   .observe = observe_job_new()};
    for (size_t i = 0; i < workers; i++) {
        harness->members[i].identity = &harness->identity;
        harness->members[i].observe = observe_worker_new();
        harness->by_rank[i] = &harness->members[i];
    }
    for (size_t device = 0; device < devices; device++)
        harness->member_of[device] = (int64_t)(device * workers / devices);
    pace_restart(&harness->job);
    return harness;
}

static void harness_free(harness_t *harness) {
    VEC_EACH (member, &harness->job.members)
        observe_worker_destroy(&(*member)->observe);
    observe_job_destroy(&harness->job.observe);
    observe_destroy(&harness->coordinator.observe);
    free(harness);
}

/* Each worker computes for its time, then waits for the slowest and 1 ms more. */
static void launch(harness_t *harness, const double *compute_ms, bool on_all) {
    double slowest_ms = 0;
    for (size_t i = 0; i < harness->job.members.count; i++)
        slowest_ms = fmax(slowest_ms, compute_ms[i]);
    for (size_t i = 0; i < harness->job.members.count; i++)
        pace_on_done(&harness->members[i],
                     &(msg_cost_t){.compute_ns = (uint64_t)(compute_ms[i] * 1e6),
                                   .collective_ns = (uint64_t)((slowest_ms - compute_ms[i] + 1) * 1e6)},
                     on_all);
    harness->coordinator.now_ns += (uint64_t)((slowest_ms + 1) * 1e6);
    pace_on_launch(&harness->coordinator, &harness->job, harness->step);
}

static void run(harness_t *harness, double seconds, const double *compute_ms) {
    for (uint64_t end_ns = harness->coordinator.now_ns + (uint64_t)(seconds * 1e9);
         harness->coordinator.now_ns < end_ns; harness->step++)
        launch(harness, compute_ms, true);
}

static uint64_t lag_ms(const harness_t *harness, size_t worker) {
    return harness->members[worker].observe->timing.lag_ns / NS_PER_MS;
}

Test(pace, names_those_that_the_rest_wait_for) {
    static const struct {
        size_t workers, devices;
        double compute_ms[MOST_WORKERS];
        uint64_t lag_ms[MOST_WORKERS];
    } cases[] = {
        {4, 4, {10, 10, 60, 10}, {0, 0, 50, 0}},
        {2, 2, {60, 10}, {50, 0}},
        {4, 4, {10, 60, 10, 55}, {0, 50, 0, 45}},
        {4, 4, {10, 20, 10, 110}, {0, 0, 0, 100}}, /* the second still waits */
        {4, 4, {300, 300, 350, 300}, {0, 0, 50, 0}},
        {4, 4, {100, 104, 97, 105}, {0}},
        {2, 2, {0.1, 0.9}, {0}},
        {4, 4, {60, 60, 60, 60}, {0}},
        {1, 4, {60}, {0}},
        {2, 3, {40, 20}, {0}}, /* the first carries two devices */
        {2, 3, {22, 20}, {0}}, /* and does most of their work once */
        {2, 3, {90, 20}, {50, 0}},
        {3, 5, {40, 40, 90}, {0, 0, 50}},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        harness_t *harness = harness_new(cases[c].workers, cases[c].devices);
        run(harness, 10, cases[c].compute_ms);
        for (size_t i = 0; i < cases[c].workers; i++)
            cr_expect_eq(lag_ms(harness, i), cases[c].lag_ms[i], "case %zu, worker %zu: %d ms", c, i,
                         (int)lag_ms(harness, i));
        harness_free(harness);
    }
}

Test(pace, a_passing_stall_names_nobody_and_a_cure_clears_the_name) {
    harness_t *harness = harness_new(2, 2);
    for (int i = 0; i < 10; i++) {
        run(harness, 2, (double[]){10, 10});
        run(harness, 1, (double[]){10, 5000});
    }
    cr_assert_eq(harness->coordinator.observe->timeline.counts[TIMELINE_straggler], 0);
    run(harness, 4, (double[]){10, 60});
    run(harness, 1, (double[]){10, 10});
    cr_assert_gt(lag_ms(harness, 1), 0);
    run(harness, 2, (double[]){10, 10});
    cr_assert_eq(lag_ms(harness, 1), 0);
    cr_assert_eq(harness->coordinator.observe->timeline.events.count, 2);
    harness_free(harness);
}

Test(pace, a_step_may_have_several_launches_and_some_may_leave_workers_out) {
    harness_t *harness = harness_new(2, 2);
    for (; harness->step < 100; harness->step++) {
        launch(harness, (double[]){10, 35}, true);
        launch(harness, (double[]){10, 35}, true);
        launch(harness, (double[]){500, 0}, false);
    }
    cr_assert(lag_ms(harness, 0) == 0 && lag_ms(harness, 1) == 50);
    cr_assert_eq(harness->job.observe->history.pace.step_ns, 573 * NS_PER_MS);
    cr_assert_eq(harness->members[0].observe->timing.pace.compute_ns, 520 * NS_PER_MS);
    harness_free(harness);
}

Test(timeline, keeps_the_newest_and_counts_them_all) {
    harness_t *harness = harness_new(1, 1);
    for (int i = 0; i < 1000; i++)
        timeline_add(&harness->coordinator, TIMELINE_worker_lost, NULL, NULL, "%d\n  hint%*s", i, 2 * MAX_EVENT_BYTES,
                     "");
    const timeline_t *timeline = &harness->coordinator.observe->timeline;
    cr_assert(timeline->events.count == MAX_TIMELINE_EVENTS && timeline->counts[TIMELINE_worker_lost] == 1000);
    const char *newest = timeline->events.items[MAX_TIMELINE_EVENTS - 1].text;
    cr_assert(strncmp(newest, "999; hint", 9) == 0 && strlen(newest) == MAX_EVENT_BYTES);
    harness_free(harness);
}

Test(curve, covers_a_long_run_in_bounded_memory_with_true_means) {
    curve_t curve = {0};
    for (uint64_t step = 1; step <= 100001; step++) {
        curve_add(&curve, step, (double)step);
        curve_add(&curve, step / 2, -1); /* a replay */
    }
    cr_assert(curve.points.count > MAX_CURVE_POINTS / 2 && curve.points.count <= MAX_CURVE_POINTS);
    uint64_t before = 0;
    VEC_EACH (point, &curve.points) {
        cr_assert_float_eq(point->value, (double)(before + 1 + point->step) / 2, 1e-6);
        before = point->step;
    }
    cr_assert_eq(before, 100001);
    curve_free(&curve);
}

Test(printable, spells_out_what_would_act_and_what_is_not_utf8) {
    static const char *const cases[][2] = {
        {"plain é 魚 🐟 a\\b", "plain é 魚 🐟 a\\b"},
        {"\033[2J\n\177", "\\x1b[2J\\x0a\\x7f"},
        {"\\x1b", "\\x5cx1b"},
        {"\xc2\x9b", "\\xc2\\x9b"},
        {"cut \xe9\xad", "cut \\xe9\\xad"},
        {"\x80\xc0\xaf", "\\x80\\xc0\\xaf"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"},
        {"\xf8\x90\x80\x80", "\\xf8\\x90\\x80\\x80"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_t text = {0};
        printable_append(&text, cases[i][0]);
        cr_expect_str_eq(text.data, cases[i][1]);
        text_free(&text);
    }
}
