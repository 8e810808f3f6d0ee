#include "coordinator/shell/monitor/monitor.h"

#include "common/base/memory.h"
#include "common/observe/metrics/metrics.h"
#include "common/protocol/status_json.h"
#include "coordinator/shell/monitor/metrics.h"
#include "coordinator/shell/monitor/page.h"

struct monitor {
    monitor_subject_t subject;
    text_t content_policy;
    http_server_t *server;
};

static const char *why_unhealthy(void *context) {
    const monitor_t *self = context;
    return self->subject.why_unhealthy(self->subject.context);
}

static const char *why_unready(void *context) {
    const monitor_t *self = context;
    return self->subject.why_unready(self->subject.context);
}

static void write_metrics(void *context, text_t *out_body) {
    const monitor_t *self = context;
    arena_t arena = {0};
    cluster_metrics_write(out_body, self->subject.describe(self->subject.context, false, &arena));
    arena_clear(&arena);
}

static void write_status(void *context, text_t *out_body) {
    const monitor_t *self = context;
    arena_t arena = {0};
    status_json_append(out_body, self->subject.describe(self->subject.context, true, &arena), NULL, false);
    arena_clear(&arena);
}

static void write_page(void *context, text_t *out_body) {
    (void)context;
    page_append(out_body);
}

shoal_status_t monitor_new(const http_options_t *options, const monitor_subject_t *subject, monitor_t **out_monitor) {
    static const http_route_t routes[] = {
        {"/", "text/html; charset=utf-8", write_page, .asks_for_token = true},
        {"/metrics", METRICS_CONTENT_TYPE, .write = write_metrics},
        {"/status.json", "application/json", .write = write_status},
    };
    *out_monitor = NULL;
    if (!options->address)
        return NULL;
    monitor_t *self = NEW(monitor_t);
    self->subject = *subject;
    page_append_policy(&self->content_policy);
    http_site_t site = {"coordinator", why_unhealthy, why_unready, routes, COUNT_OF(routes), self->content_policy.data,
                        self};
    shoal_status_t status = http_server_new(options, &site, &self->server);
    if (status)
        monitor_destroy(&self);
    *out_monitor = self;
    return status;
}

void monitor_destroy(monitor_t **self) {
    if (!*self)
        return;
    http_server_destroy(&(*self)->server);
    text_free(&(*self)->content_policy);
    free(*self);
    *self = NULL;
}
