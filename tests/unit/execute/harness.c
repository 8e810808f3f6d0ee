#include "tests/unit/execute/harness.h"

#include <pthread.h>

#include "common/base/bounds.h"
#include "common/net/address.h"
#include "common/tensor/layout.h"

static void release_inner(blob_t *self) {
    blob_release(self->owner);
}

static blob_t *hide(blob_t *inner) {
    return blob_wrap(NULL, inner->size, release_inner, inner);
}

typedef struct {
    device_executable_t *inner;
    size_t argument_count, result_count;
} opaque_executable_t;

static shoal_status_t opaque_compile(device_t *base, ir_module_t *module, device_executable_t **out_executable) {
    opaque_device_t *self = (opaque_device_t *)base;
    const ir_function_t *function = ir_module_find(module, "main");
    opaque_executable_t executable = {NULL, function->body->argument_count, function->result_count};
    self->compiles++;
    TRY(self->inner->vtable->compile(self->inner, module, &executable.inner));
    *out_executable = mem_copy(&executable, sizeof executable);
    return NULL;
}

static shoal_status_t opaque_launch(device_t *base, device_executable_t *handle, const device_launch_t *launch) {
    opaque_device_t *self = (opaque_device_t *)base;
    const opaque_executable_t *executable = (opaque_executable_t *)handle;
    self->launches++;
    self->donated = 0;
    for (size_t i = 0; i < executable->argument_count; i++) {
        blob_t *buffer = launch->arguments[i];
        self->donated += blob_is_unique(buffer);
        launch->arguments[i] = blob_retain(buffer->data ? buffer : buffer->owner);
        blob_release(buffer);
    }
    TRY(self->inner->vtable->launch(self->inner, executable->inner, launch));
    for (size_t i = 0; !self->is_host && i < executable->result_count; i++)
        launch->out_results[i] = hide(launch->out_results[i]);
    return NULL;
}

static void opaque_unload(device_t *base, device_executable_t *handle) {
    opaque_device_t *self = (opaque_device_t *)base;
    self->inner->vtable->unload(self->inner, ((opaque_executable_t *)handle)->inner);
    free(handle);
}

static shoal_status_t opaque_upload(device_t *base, const shoal_shape_t *shape, blob_t *host, blob_t **out_buffer) {
    cr_assert(host->data && host->size == shoal_shape_size(shape));
    ((opaque_device_t *)base)->uploads++;
    *out_buffer = hide(blob_retain(host));
    return NULL;
}

static shoal_status_t opaque_download(device_t *base, blob_t *buffer, blob_t **out_host) {
    if (buffer->data)
        return status_errorf(SHOAL_INTERNAL, "host bytes were passed as a buffer");
    ((opaque_device_t *)base)->downloads++;
    *out_host = blob_retain(buffer->owner);
    return NULL;
}

typedef struct {
    device_download_t base;
    opaque_device_t *device;
    blob_t *source;
} slow_download_t;

static shoal_status_t poll_download(device_download_t *base, bool wait) {
    slow_download_t *self = (slow_download_t *)base;
    size_t size = wait ? MIN(DEVICE_CHUNK_BYTES, base->host->size - base->ready_bytes) : 0;
    if (wait && self->device->loses_last_chunk && base->ready_bytes + size == base->host->size)
        return status_errorf(SHOAL_DATA_LOSS, "the last chunk is lost");
    if (!self->device->chunks)
        self->device->launches_before_chunks = self->device->launches;
    memcpy((char *)base->host->data + base->ready_bytes, (char *)self->source->data + base->ready_bytes, size);
    base->ready_bytes += size;
    self->device->chunks += wait;
    return NULL;
}

static void destroy_download(device_download_t *base) {
    blob_release(((slow_download_t *)base)->source);
    blob_release(base->host);
    free(base);
}

static shoal_status_t begin_download(device_t *base, blob_t *buffer, device_download_t **out_download) {
    slow_download_t self = {{NULL, 0, poll_download, destroy_download}, (opaque_device_t *)base, buffer->owner};
    TRY(blob_new(base->pool, buffer->size, &self.base.host));
    memset(self.base.host->data, 0xff, buffer->size);
    blob_retain(self.source);
    *out_download = mem_copy(&self, sizeof self);
    return NULL;
}

static opaque_device_t open_device(const char *kind, blob_pool_t *pool, bool is_host) {
    static const device_vtable_t vtable = {opaque_compile,  opaque_launch, opaque_unload, opaque_upload,
                                           opaque_download, NULL,          NULL};
    device_list_t devices = {0};
    cr_assert_null(device_open(&(device_config_t){kind, 1, .pool = pool}, &devices));
    opaque_device_t device = {{&vtable, .pool = pool}, devices.items[0], .is_host = is_host};
    VEC_FREE(&devices);
    return device;
}

static size_t position_count(harness_t *self) {
    self->replicas = MAX(self->replicas, 1);
    self->cores = MAX(self->cores, 1);
    if (!self->arguments) {
        self->arguments = mem_alloc(self->replicas * self->cores, sizeof *self->arguments);
        self->results = mem_alloc(self->replicas * self->cores, sizeof *self->results);
    }
    return self->replicas * self->cores;
}

void harness_set(harness_t *self, size_t position, size_t argument, const void *data, size_t size) {
    cr_assert_lt(position, position_count(self));
    blob_release(self->arguments[position][argument]);
    cr_assert_null(blob_copy(NULL, data, size, &self->arguments[position][argument]));
}

void harness_set_float(harness_t *self, size_t position, size_t argument, float value) {
    harness_set(self, position, argument, &value, sizeof value);
}

float harness_float(const harness_t *self, size_t position, size_t result) {
    return *(const float *)self->results[position][result]->data;
}

typedef struct worker {
    harness_t *harness;
    const msg_plan_t *plan;
    struct worker *all;
    size_t index, count;
    pthread_t thread;
    transfer_engine_t *transfer_engine;
    address_text_t address;
    communicator_t *communicator;
    shoal_status_t status;
} worker_t;

static size_t gather_fibers(worker_t *self, arena_t *arena, blob_pool_t *pool, executor_fiber_t *out_fibers) {
    harness_t *harness = self->harness;
    size_t count = 0;
    for (size_t position = 0; position < harness->replicas * harness->cores; position++) {
        if (harness->worker_at && harness->worker_at[position] != self->index)
            continue;
        blob_t **arguments = ARENA_ARRAY(arena, blob_t *, HARNESS_SLOTS);
        for (size_t i = 0; i < harness->argument_count; i++) {
            bool is_replicated = harness->replicated >> i & 1;
            const blob_t *given = harness->arguments[is_replicated ? 0 : position][i];
            if (is_replicated && count)
                arguments[i] = blob_retain(out_fibers[0].arguments[i]);
            else if (given && !blob_copy(pool, given->data, given->size, &arguments[i]))
                arguments[i] = harness->on_cpu ? arguments[i] : hide(arguments[i]);
        }
        out_fibers[count++] = (executor_fiber_t){position, arguments, ARENA_ARRAY(arena, blob_t *, HARNESS_SLOTS)};
    }
    return count;
}

static void launch(worker_t *self, executor_program_t *program, blob_pool_t *pool, executor_stats_t *out_stats) {
    harness_t *harness = self->harness;
    arena_t arena = {0};
    executor_fiber_t *fibers = ARENA_ARRAY(&arena, executor_fiber_t, harness->replicas * harness->cores);
    size_t count = gather_fibers(self, &arena, pool, fibers);
    executor_launch_t launch = {1,
                                harness->seed,
                                harness->step,
                                fibers,
                                count,
                                self->communicator,
                                harness->worker_at,
                                .host = harness->host,
                                .cancel = harness->cancel};
    self->status = executor_run(program, &launch, out_stats);
    for (size_t s = 0; !self->status && s < count; s++) {
        for (size_t i = 0; i < harness->result_count; i++) {
            blob_t *buffer = fibers[s].out_results[i], *host = buffer->data ? buffer : buffer->owner;
            self->status = status_join(
                self->status, blob_copy(NULL, host->data, host->size, &harness->results[fibers[s].position][i]));
            blob_release(buffer);
        }
    }
    arena_clear(&arena);
}

static void *work(void *argument) {
    worker_t *self = argument;
    blob_pool_t *pool = blob_pool_new(0);
    opaque_device_t device = open_device(self->harness->on_cpu ? "cpu" : "reference", pool, false);
    opaque_device_t host = open_device("reference", pool, true);
    device.base.begin_download = self->harness->downloads_in_chunks ? begin_download : NULL;
    device.loses_last_chunk = self->harness->loses_last_chunk && self->index == 0;
    device.base.collectives = self->harness->library;
    executor_program_t *program = NULL;
    executor_stats_t stats = {0};
    self->status = executor_load(self->harness->on_cpu ? device.inner : &device.base, &host.base, self->plan, &program);
    if (!self->status)
        launch(self, program, pool, &stats);
    for (size_t w = 0; self->status && self->communicator && w < self->count; w++)
        communicator_abort(self->all[w].communicator); /* as the coordinator would */
    executor_unload(&program);
    device_destroy(&device.inner);
    device_destroy(&host.inner);
    if (blob_pool_usage(pool).used_bytes)
        self->status = status_join(status_errorf(SHOAL_INTERNAL, "a buffer was never released"), self->status);
    if (self->index == (self->harness->worker_at ? self->harness->worker_at[0] : 0)) {
        self->harness->stats = stats;
        self->harness->device = device;
        self->harness->host_device = host;
        self->harness->peak_bytes = blob_pool_usage(pool).peak_bytes;
    }
    blob_pool_destroy(&pool);
    return NULL;
}

static void ignore_event(void *context, const transfer_event_t *event) {
    (void)context;
    blob_release(event->blob);
    shoal_status_free(event->status);
}

static void connect_workers(worker_t *workers, size_t count, arena_t *arena) {
    static const uint8_t secret[LINK_SECRET_BYTES] = {1};
    communicator_peer_t *peers = ARENA_ARRAY(arena, communicator_peer_t, count);
    for (size_t w = 0; w < count; w++) {
        cr_assert_null(transfer_engine_new(&(transfer_engine_config_t){"127.0.0.1:0", NULL, ignore_event, NULL},
                                           &workers[w].transfer_engine));
        transfer_admit(workers[w].transfer_engine, 1, 1, w + 1, secret);
        workers[w].address = address_format("127.0.0.1", transfer_port(workers[w].transfer_engine));
        peers[w] = (communicator_peer_t){w + 1, arena_printf(arena, "w%zu", w), workers[w].address.text};
    }
    for (size_t w = 0; w < count; w++)
        workers[w].communicator = communicator_new(workers[w].transfer_engine, 1, 1, peers, count, w);
}

static msg_plan_t make_plan(harness_t *self, const char *module, arena_t *arena) {
    size_t positions = position_count(self);
    int64_t *zeros = ARENA_ARRAY(arena, int64_t, positions), *own_tile = ARENA_ARRAY(arena, int64_t, positions);
    msg_layout_t *layouts = ARENA_ARRAY(arena, msg_layout_t, HARNESS_SLOTS);
    msg_slot_t *slots = ARENA_ARRAY(arena, msg_slot_t, HARNESS_SLOTS);
    for (size_t position = 0; position < positions; position++)
        own_tile[position] = position % self->cores;
    for (size_t i = 0; i < HARNESS_SLOTS; i++) {
        bool is_whole = self->replicated >> i & 1 || self->shapes[i].dtype;
        if (!self->shapes[i].dtype) /* stands in: the executor takes the true shape from the module */
            slots[i].shape = (msg_shape_t){.dtype = SHOAL_F32,
                                           .dims = {arena_copy(arena, &(int64_t){self->cores}, sizeof(int64_t)), 1}};
        else
            slots[i].shape = shape_to_message(&self->shapes[i]);
        int64_t *tiles = ARENA_ARRAY(arena, int64_t, 1);
        *tiles = is_whole ? 1 : self->cores;
        layouts[i] = (msg_layout_t){.per_replica = !(self->replicated >> i & 1),
                                    .tiles = {tiles, slots[i].shape.dims.count},
                                    .tile_at = {is_whole ? zeros : own_tile, positions}};
        slots[i].kind = self->kinds[i];
        slots[i].layout = i;
    }
    msg_signature_t signature = {.replicas = self->replicas,
                                 .cores = self->cores,
                                 .layouts = {layouts, HARNESS_SLOTS},
                                 .arguments = {slots, self->argument_count},
                                 .results = {slots, self->result_count}};
    return (msg_plan_t){.signature = signature, .module = {module, strlen(module)}};
}

static void release_all(blob_t *(*blobs)[HARNESS_SLOTS], size_t positions) {
    for (size_t position = 0; position < positions; position++) {
        for (size_t i = 0; i < HARNESS_SLOTS; i++) {
            blob_release(blobs[position][i]);
            blobs[position][i] = NULL;
        }
    }
}

shoal_status_t harness_try(harness_t *self, const char *module) {
    arena_t arena = {0};
    msg_plan_t plan = make_plan(self, module, &arena);
    size_t count = 1;
    release_all(self->results, position_count(self));
    for (size_t position = 0; self->worker_at && position < position_count(self); position++)
        count = MAX(count, self->worker_at[position] + 1);
    worker_t *workers = ARENA_ARRAY(&arena, worker_t, count);
    for (size_t w = 0; w < count; w++)
        workers[w] = (worker_t){self, &plan, workers, w, .count = count};
    if (count > 1)
        connect_workers(workers, count, &arena);
    for (size_t w = 0; w < count; w++)
        pthread_create(&workers[w].thread, NULL, work, &workers[w]);
    shoal_status_t status = NULL;
    for (size_t w = 0; w < count; w++) {
        pthread_join(workers[w].thread, NULL);
        shoal_code_t code = shoal_status_code(workers[w].status);
        bool is_cause = code != SHOAL_CANCELLED && code != SHOAL_UNAVAILABLE;
        status = is_cause ? status_join(workers[w].status, status) : status_join(status, workers[w].status);
    }
    for (size_t w = 0; count > 1 && w < count; w++) {
        communicator_destroy(&workers[w].communicator);
        transfer_engine_destroy(&workers[w].transfer_engine);
    }
    arena_clear(&arena);
    return status;
}

void harness_run(harness_t *self, const char *module) {
    shoal_status_t status = harness_try(self, module);
    cr_assert_null(status, "%s\n%s", shoal_status_message(status), module);
}

void harness_expect_error(harness_t *self, const char *module, shoal_code_t code, const char *part) {
    shoal_status_t status = harness_try(self, module);
    cr_assert(shoal_status_code(status) == code && strstr(shoal_status_message(status), part),
              "wanted \"%s\", got %s \"%s\"", part, shoal_code_name(shoal_status_code(status)),
              shoal_status_message(status));
    shoal_status_free(status);
}

void harness_free(harness_t *self) {
    size_t positions = position_count(self);
    release_all(self->arguments, positions);
    release_all(self->results, positions);
    free(self->arguments);
    free(self->results);
}
