#include "worker/shell/monitor.h"

#include "common/base/clock.h"
#include "common/observe/metrics/metrics.h"

struct worker_monitor {
    http_server_t *server;
    uint64_t started_wall_ns;
    pthread_mutex_t lock; /* for the actors */
    worker_actor_t *const *actors;
    size_t count;
};

static const char *first_problem(worker_monitor_t *self, const char *(*ask)(worker_actor_t *), const char *if_none) {
    pthread_mutex_lock(&self->lock);
    const char *problem = self->count ? NULL : if_none;
    for (size_t i = 0; i < self->count && !problem; i++)
        problem = ask(self->actors[i]);
    pthread_mutex_unlock(&self->lock);
    return problem;
}

static const char *why_unhealthy(void *context) {
    return first_problem(context, worker_actor_why_unhealthy, NULL);
}

static const char *why_unready(void *context) {
    return first_problem(context, worker_actor_why_unready, "starting");
}

#define EACH_DEVICE(declare, family, help, value) \
    declare(&out, family, help); \
    VEC_EACH (device, &devices) \
    metrics_sample(&out, LABELS("worker", device->name), (double)(value))

static void write_metrics(void *context, text_t *out_body) {
    worker_monitor_t *self = context;
    metrics_t out = {.text = out_body};
    VEC(worker_metrics_t) devices = {0};
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < self->count; i++)
        VEC_PUSH(&devices, worker_actor_metrics(self->actors[i]));
    metrics_of_process(&out, "worker", self->started_wall_ns);
    EACH_DEVICE(metrics_gauge, "shoal_device_connected", "1 while it has a coordinator.", device->connected);
    EACH_DEVICE(metrics_gauge, "shoal_device_memory_used_bytes", "In tensors.", device->memory.used_bytes);
    EACH_DEVICE(metrics_gauge, "shoal_device_memory_limit_bytes", "Its budget.", device->memory.limit_bytes);
    EACH_DEVICE(metrics_counter, "shoal_device_launches_total", "That it completed.", device->launches);
    EACH_DEVICE(metrics_counter, "shoal_device_failed_launches_total", "That failed or were stopped.",
                device->failed_launches);
    EACH_DEVICE(metrics_counter, "shoal_device_compute_seconds_total", "That launches computed.",
                (double)device->compute_ns / NS_PER_S);
    EACH_DEVICE(metrics_counter, "shoal_device_collective_seconds_total", "That launches spent in collectives.",
                (double)device->collective_ns / NS_PER_S);
    EACH_DEVICE(metrics_counter, "shoal_device_collective_bytes_total", "That collectives sent.",
                device->collective_bytes);
    pthread_mutex_unlock(&self->lock);
    VEC_FREE(&devices);
}

shoal_status_t worker_monitor_new(const worker_config_t *config, worker_monitor_t **out_monitor) {
    static const http_route_t routes[] = {{"/metrics", METRICS_CONTENT_TYPE, .write = write_metrics}};
    worker_monitor_t *self = NEW(worker_monitor_t);
    self->started_wall_ns = clock_wall_ns();
    pthread_mutex_init(&self->lock, NULL);
    http_site_t site = {config->name, why_unhealthy, why_unready, routes, COUNT_OF(routes), .context = self};
    shoal_status_t status = http_server_new(&config->http, &site, &self->server);
    if (status)
        worker_monitor_destroy(&self);
    *out_monitor = self;
    return status;
}

void worker_monitor_destroy(worker_monitor_t **self) {
    if (!*self)
        return;
    http_server_destroy(&(*self)->server);
    pthread_mutex_destroy(&(*self)->lock);
    free(*self);
    *self = NULL;
}

void worker_monitor_watch(worker_monitor_t *self, worker_actor_t *const *actors, size_t count) {
    pthread_mutex_lock(&self->lock);
    self->actors = actors;
    self->count = count;
    pthread_mutex_unlock(&self->lock);
}
