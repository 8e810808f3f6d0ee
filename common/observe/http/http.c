#include "common/observe/http/http.h"

#include <stdatomic.h>
#include <unistd.h>

#include "common/base/bounds.h"
#include "common/base/clock.h"
#include "common/base/log.h"
#include "common/base/vec.h"
#include "common/net/os.h"
#include "common/observe/http/access.h"
#include "common/observe/http/library.h"

/* A body is written at most this often, however many ask: writing one holds up the state machine. */
#define FRESH_NS (100 * NS_PER_MS)
#define PLAIN_TEXT "text/plain; charset=utf-8"

/* Shared by the connections that are sending it. */
typedef struct {
    http_server_t *server;
    text_t text;
    size_t references;
    uint64_t stale_ns;
} body_t;

typedef struct {
    int fd;
    uint64_t deadline_ns;
    bool has_asked;
} http_client_t;

struct http_server {
    http_site_t site;
    http_library_t mhd;
    http_access_t access;
    struct MHD_Daemon *daemon;
    pthread_t thread;
    bool started;
    int bell;
    atomic_bool stopping;

    /* The thread's own. */
    VEC(http_client_t) clients; /* that have not been disconnected */
    body_t **bodies;            /* the newest of each route */
    size_t body_bytes;          /* of all that are alive */
};

static void body_release(void *argument) {
    body_t *body = argument;
    if (!body || --body->references)
        return;
    body->server->body_bytes -= body->text.size;
    text_free(&body->text);
    free(body);
}

/* While slow readers hold too many old bodies, the newest has to do. */
static body_t *body_of(http_server_t *self, const http_route_t *route) {
    body_t **newest = &self->bodies[route - self->site.routes];
    if (*newest && (clock_now_ns() < (*newest)->stale_ns ||
                    ((*newest)->references > 1 && self->body_bytes > MAX_HTTP_UNSENT_BYTES)))
        return *newest;
    body_release(*newest);
    body_t *body = *newest = NEW(body_t);
    route->write(self->site.context, &body->text);
    *body = (body_t){self, body->text, 1, clock_now_ns() + FRESH_NS};
    self->body_bytes += body->text.size;
    return body;
}

/* Takes `response`. */
static enum MHD_Result reply(http_server_t *self, struct MHD_Connection *connection, unsigned code,
                             const char *content_type, struct MHD_Response *response) {
    if (!response)
        return MHD_NO;
    const char *const headers[][2] = {
        {"Content-Type", content_type},
        {"Connection", "close"},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Content-Security-Policy", self->site.content_policy ? self->site.content_policy : "default-src 'none'"},
        {"Allow", code == MHD_HTTP_METHOD_NOT_ALLOWED ? "GET, HEAD" : NULL},
        {"WWW-Authenticate", code == MHD_HTTP_UNAUTHORIZED ? "Bearer realm=\"shoal\"" : NULL},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        if (headers[i][1])
            self->mhd.add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = self->mhd.queue_response(connection, code, response);
    self->mhd.destroy_response(response);
    return result;
}

static enum MHD_Result reply_line(http_server_t *self, struct MHD_Connection *connection, unsigned code,
                                  const char *line) {
    text_t text = {0};
    text_printf(&text, "%s\n", line);
    return reply(self, connection, code, PLAIN_TEXT,
                 self->mhd.create_response_from_buffer_with_free_callback_cls(text.size, text.data, free, text.data));
}

static enum MHD_Result reply_probe(http_server_t *self, struct MHD_Connection *connection, const char *problem) {
    return reply_line(self, connection, problem ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK, problem ? problem : "ok");
}

static enum MHD_Result reply_route(http_server_t *self, struct MHD_Connection *connection, unsigned code,
                                   const http_route_t *route) {
    body_t *body = body_of(self, route);
    struct MHD_Response *response = self->mhd.create_response_from_buffer_with_free_callback_cls(
        body->text.size, body->text.data, body_release, body);
    body->references += response != NULL;
    return reply(self, connection, code, route->content_type, response);
}

static int descriptor_of(const http_server_t *self, struct MHD_Connection *connection) {
    return self->mhd.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static http_client_t *find_client(http_server_t *self, int fd) {
    VEC_EACH (client, &self->clients)
        if (client->fd == fd)
            return client;
    return NULL;
}

/* Called once the headers are in. The answer is given at once, so a request's body is never read. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *upload, size_t *upload_size,
                                  void **state) {
    (void)version, (void)upload, (void)upload_size, (void)state;
    http_server_t *self = context;
    const http_site_t *site = &self->site;
    http_client_t *client = find_client(self, descriptor_of(self, connection));
    if (client)
        client->has_asked = true;
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return reply_line(self, connection, MHD_HTTP_METHOD_NOT_ALLOWED, "this port is read-only");
    if (strcmp(path, "/healthz") == 0)
        return reply_probe(self, connection, site->why_unhealthy(site->context));
    if (strcmp(path, "/readyz") == 0)
        return reply_probe(self, connection, site->why_unready(site->context));

    const http_route_t *route = NULL;
    for (size_t i = 0; i < site->route_count; i++)
        route = strcmp(path, site->routes[i].path) == 0 ? &site->routes[i] : route;
    http_verdict_t verdict =
        http_access_judge(&self->access, descriptor_of(self, connection),
                          self->mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization"),
                          self->mhd.lookup_connection_value(connection, MHD_HEADER_KIND, "Host"));
    if (verdict == HTTP_FOREIGN_HOST)
        return reply_line(self, connection, MHD_HTTP_FORBIDDEN, "without --http-token-file, ask for localhost");
    if (verdict == HTTP_FOREIGN_USER)
        return reply_line(self, connection, MHD_HTTP_FORBIDDEN,
                          "without --http-token-file, this port answers only the account that started it");
    if (verdict == HTTP_NEEDS_TOKEN && route && route->asks_for_token)
        return reply_route(self, connection, MHD_HTTP_UNAUTHORIZED, route);
    if (verdict == HTTP_NEEDS_TOKEN)
        return reply_line(self, connection, MHD_HTTP_UNAUTHORIZED, "send the header \"Authorization: Bearer TOKEN\"");
    if (!route)
        return reply_line(self, connection, MHD_HTTP_NOT_FOUND, "there is no such page");
    if (client)
        client->deadline_ns = clock_now_ns() + MAX_HTTP_ANSWER_SECONDS * NS_PER_S;
    return reply_route(self, connection, MHD_HTTP_OK, route);
}

/* The library sees the end of the stream, and closes the descriptor. */
static void show_out(http_server_t *self, size_t index) {
    shutdown(self->clients.items[index].fd, SHUT_RDWR);
    VEC_REMOVE(&self->clients, index, 1);
}

/* A full server drops the client with the least time left, not the newcomer: else idlers could starve the probes. */
static void on_connection(void *context, struct MHD_Connection *connection, void **state,
                          enum MHD_ConnectionNotificationCode event) {
    (void)state;
    http_server_t *self = context;
    int fd = descriptor_of(self, connection);
    const http_client_t *known = find_client(self, fd);
    if (known)
        VEC_REMOVE(&self->clients, known - self->clients.items, 1);
    if (event != MHD_CONNECTION_NOTIFY_STARTED)
        return;
    if (self->clients.count == MAX_HTTP_CONNECTIONS) {
        size_t first = 0;
        for (size_t i = 1; i < self->clients.count; i++)
            first = self->clients.items[i].deadline_ns < self->clients.items[first].deadline_ns ? i : first;
        show_out(self, first);
    }
    VEC_PUSH(&self->clients, (http_client_t){fd, clock_now_ns() + MAX_HTTP_REQUEST_SECONDS * NS_PER_S, false});
}

/* The library's own timeout starts again with each byte, so it would keep a client that drips them for ever. */
static uint64_t enforce_deadlines(http_server_t *self) {
    uint64_t now_ns = clock_now_ns(), wait_ns = UINT64_MAX;
    for (size_t i = self->clients.count; i-- > 0;) {
        if (self->clients.items[i].deadline_ns <= now_ns)
            show_out(self, i);
        else
            wait_ns = MIN(wait_ns, self->clients.items[i].deadline_ns - now_ns);
    }
    return wait_ns;
}

/* The library misses the end of a stream that comes together with the last bytes of an unfinished request. */
static void await_news(http_server_t *self, uint64_t wait_ns) {
    size_t count = self->clients.count;
    struct pollfd news[MAX_HTTP_CONNECTIONS + 2];
    for (size_t i = 0; i < count; i++)
        news[i] = (struct pollfd){self->clients.items[i].has_asked ? -1 : self->clients.items[i].fd, POLLRDHUP, 0};
    news[count] =
        (struct pollfd){self->mhd.get_daemon_info(self->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0};
    news[count + 1] = (struct pollfd){self->bell, POLLIN, 0};
    os_poll(news, count + 2, wait_ns);
    for (size_t i = count; wait_ns && i-- > 0;)
        if (news[i].revents && recv(news[i].fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) <= 0)
            show_out(self, i);
}

static void *serve(void *argument) {
    http_server_t *self = argument;
    while (!self->stopping) {
        self->mhd.run(self->daemon);
        uint64_t wait_ns = enforce_deadlines(self);
        MHD_UNSIGNED_LONG_LONG due_ms;
        if (self->mhd.get_timeout(self->daemon, &due_ms) == MHD_YES)
            wait_ns = MIN(wait_ns, due_ms * NS_PER_MS);
        await_news(self, wait_ns);
    }
    return NULL;
}

static shoal_status_t start(http_server_t *self, const http_options_t *options) {
    int fd = -1;
    TRY(http_library_load(&self->mhd));
    TRY(os_bell_new(&self->bell));
    TRY(status_context(address_listen(options->address, &fd), "--http"));
    address_t bound = address_of_socket(fd, false);
    shoal_status_t status = http_access_init(&self->access, options, &bound);
    if (status) {
        close(fd);
        return status;
    }
    /* The library's limit leaves room for those who have been shown out and are not yet gone. */
    self->daemon = self->mhd.start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, self, MHD_OPTION_LISTEN_SOCKET, fd,
                                          MHD_OPTION_CONNECTION_LIMIT, (unsigned)(2 * MAX_HTTP_CONNECTIONS),
                                          MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HTTP_REQUEST_BYTES,
                                          MHD_OPTION_NOTIFY_CONNECTION, on_connection, self, MHD_OPTION_END);
    if (!self->daemon)
        return status_errorf(SHOAL_UNAVAILABLE, "--http: libmicrohttpd did not start");
    TRY(os_start_thread(&self->thread, "shoal-http", serve, self));
    self->started = true;
    log_line(LOG_LEVEL_INFO, self->site.name, "serving http://%s/", address_format(bound.host, bound.port).text);
    return NULL;
}

shoal_status_t http_server_new(const http_options_t *options, const http_site_t *site, http_server_t **out_server) {
    *out_server = NULL;
    if (!options->address)
        return NULL;
    http_server_t *self = NEW(http_server_t);
    self->site = *site;
    self->bell = -1;
    self->bodies = NEW_ARRAY(body_t *, site->route_count);
    shoal_status_t status = start(self, options);
    if (status)
        http_server_destroy(&self);
    *out_server = self;
    return status;
}

void http_server_destroy(http_server_t **self) {
    http_server_t *server = *self;
    if (!server)
        return;
    if (server->started) {
        server->stopping = true;
        os_bell_ring(server->bell);
        pthread_join(server->thread, NULL);
    }
    if (server->daemon)
        server->mhd.stop_daemon(server->daemon);
    for (size_t i = 0; i < server->site.route_count; i++)
        body_release(server->bodies[i]);
    os_close(&server->bell);
    VEC_FREE(&server->clients);
    free(server->bodies);
    free(server);
    *self = NULL;
}
