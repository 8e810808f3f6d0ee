/* The records of a tensor link.
 *
 * A tensor may take gigabytes, and a cipher vouches for bytes only once it has seen them all. So, as in TLS, a message
 * is cut into records of bounded size, each sealed by itself. A record is decrypted straight into its place in the
 * tensor.
 *
 *   header (32 bytes, in the clear but authenticated) | ciphertext | tag
 *
 * The nonce is the count of records so far, and is not sent. A record that is dropped, repeated or moved therefore
 * fails to open, and that ends the link. A short message is one WHOLE record. A long one is a START and then MOREs,
 * between which short ones may pass, so that a small tensor does not wait for a large one:
 *
 *   START a   MORE a   WHOLE b   MORE a   RECEIPT   MORE a
 *
 * START has no body. The receiver must allocate the tensor before it decrypts into it, and should not do that on the
 * word of a size that nothing has vouched for yet.
 *
 * Nothing here blocks. Sealing fills a buffer that link_flush drains, and link_peek says when a whole record is in. */
#include "common/net/link/link.h"

#include <assert.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include "common/base/memory.h"
#include "common/net/address.h"
#include "common/net/os.h"

/* A header is four numbers: ENDS_KEY | kind << 32 | size, the label, and the message's size. The sender alone decides
 * when a key ends, so a change costs no round trip, and the reader acts on it only once the record has opened. */
#define ENDS_KEY (1ULL << 63)
enum { HEADER_BYTES = 32, READ_AHEAD_BYTES = 16 * KIB, BATCH_BYTES = 64 * KIB };
enum { KEEPALIVE_IDLE_S = 5, KEEPALIVE_INTERVAL_S = 2, KEEPALIVE_PROBES = 5, SILENCE_MS = 15000, UNANSWERED_TRIES = 4 };

/* Grows on demand, so that a link that carries little costs little. */
typedef struct {
    uint8_t *bytes;
    size_t start, end, capacity;
} link_buffer_t;

struct link {
    cipher_t outgoing, incoming;
    int fd;
    link_buffer_t out, in;
    size_t long_size, long_done; /* of the long message that is arriving */
};

static void make_room(link_buffer_t *buffer, size_t more) {
    assert(buffer->start <= buffer->end && buffer->end <= buffer->capacity);
    if (buffer->start > 0) {
        memmove(buffer->bytes, buffer->bytes + buffer->start, buffer->end - buffer->start);
        buffer->end -= buffer->start;
        buffer->start = 0;
    }
    if (buffer->end + more > buffer->capacity) {
        buffer->capacity = buffer->end + more + KIB;
        buffer->bytes = mem_resize(buffer->bytes, buffer->capacity, 1);
    }
}

static void set_option(int fd, int level, int option, int value) {
    setsockopt(fd, level, option, &value, sizeof value);
}

/* Within a host nothing can be congested, and an algorithm that paces, as BBR does, pays a timer for each segment. */
static void stop_pacing_within_host(int fd) {
    static const char plain[] = "reno"; /* always there, and allowed to every user */
    address_t own = address_of_socket(fd, false), other = address_of_socket(fd, true);
    if (strcmp(own.host, other.host) == 0)
        setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, plain, sizeof plain - 1);
}

link_t *link_new(int fd, const cipher_suite_t *suite, cipher_kind_t kind, link_secrets_t *secrets) {
    assert(fd >= 0);
    link_t *self = NEW(link_t);
    self->fd = fd;
    cipher_init(&self->outgoing, suite, kind, secrets->outgoing);
    cipher_init(&self->incoming, suite, kind, secrets->incoming);
    sodium_memzero(secrets, sizeof *secrets);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    stop_pacing_within_host(fd);
    return self;
}

void link_destroy(link_t **self) {
    link_t *link = *self;
    if (!link)
        return;
    os_close(&link->fd);
    free(link->out.bytes);
    free(link->in.bytes);
    cipher_free(&link->outgoing);
    cipher_free(&link->incoming);
    free(link);
    *self = NULL;
}

int link_fd(const link_t *self) {
    return self->fd;
}

void link_expect_prompt_reader(link_t *self) {
    set_option(self->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, SILENCE_MS);
}

shoal_status_t link_check_route(link_t *self) {
    struct tcp_info info = {0};
    getsockopt(self->fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    if (MAX(info.tcpi_retransmits, info.tcpi_probes) < UNANSWERED_TRIES || info.tcpi_last_ack_recv < SILENCE_MS)
        return NULL;
    return status_errorf(SHOAL_UNAVAILABLE, "its host has not answered for %u s", info.tcpi_last_ack_recv / 1000);
}

static void seal(link_t *self, record_kind_t kind, const link_message_t *message, size_t size) {
    assert(size <= TENSOR_RECORD_BYTES && size <= message->size - message->done_bytes);
    size_t record_bytes = HEADER_BYTES + size + self->outgoing.tag_bytes;
    make_room(&self->out, record_bytes);
    uint8_t *record = self->out.bytes + self->out.end;
    bool ends_key = cipher_spend(&self->outgoing, size, clock_now_ns());
    os_store64(record, (ends_key ? ENDS_KEY : 0) | (uint64_t)kind << 32 | size);
    os_store64(record + 8, message->label[0]);
    os_store64(record + 16, message->label[1]);
    os_store64(record + 24, message->size);
    cipher_seal(&self->outgoing, record, HEADER_BYTES, size ? message->data + message->done_bytes : NULL, size);
    self->out.end += record_bytes;
    if (ends_key)
        cipher_change_key(&self->outgoing);
}

bool link_seal(link_t *self, link_message_t *message) {
    assert(!message->started || message->done_bytes < message->size);
    record_kind_t kind = message->started                      ? RECORD_MORE
                         : message->size > TENSOR_RECORD_BYTES ? RECORD_START
                                                               : RECORD_WHOLE;
    size_t size = kind == RECORD_START ? 0 : MIN(message->size - message->done_bytes, TENSOR_RECORD_BYTES);
    seal(self, kind, message, size);
    message->started = true;
    message->done_bytes += size;
    return message->done_bytes == message->size;
}

void link_seal_receipt(link_t *self, uint64_t messages) {
    seal(self, RECORD_RECEIPT, &(link_message_t){.label = {messages}}, 0);
}

bool link_has_room(const link_t *self) {
    return self->out.start == 0 && self->out.end < BATCH_BYTES;
}

bool link_has_unsent(const link_t *self) {
    return self->out.end > 0;
}

static shoal_status_t closed(void) {
    return status_errorf(SHOAL_UNAVAILABLE, "the connection was closed");
}

/* A peer that closes with bytes unread causes a reset. */
static shoal_status_t socket_error(void) {
    char buffer[128];
    if (errno == ECONNRESET)
        return closed();
    return errno == EAGAIN || errno == EINTR
               ? NULL
               : shoal_status_new(SHOAL_UNAVAILABLE, strerror_r(errno, buffer, sizeof buffer));
}

shoal_status_t link_flush(link_t *self) {
    link_buffer_t *out = &self->out;
    if (out->end == 0)
        return NULL;
    ssize_t sent = send(self->fd, out->bytes + out->start, out->end - out->start, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0)
        return socket_error();
    out->start += sent;
    if (out->start == out->end)
        out->start = out->end = 0;
    return NULL;
}

static shoal_status_t damaged(void) {
    return status_errorf(SHOAL_UNAVAILABLE, "a record was altered, repeated or lost on the way");
}

static bool parse_header(const link_t *self, link_record_t *out_record) {
    const uint8_t *header = self->in.bytes + self->in.start;
    link_record_t record = {.kind = (os_load64(header) & ~ENDS_KEY) >> 32,
                            .ends_key = os_load64(header) & ENDS_KEY,
                            .size = (uint32_t)os_load64(header),
                            .label = {os_load64(header + 8), os_load64(header + 16)},
                            .message_bytes = os_load64(header + 24)};
    record.offset = record.kind == RECORD_MORE ? self->long_done : 0;
    *out_record = record;
    size_t left = self->long_size - self->long_done;
    switch (record.kind) {
    case RECORD_WHOLE: return record.size <= TENSOR_RECORD_BYTES && record.size == record.message_bytes;
    case RECORD_START:
        return record.size == 0 && left == 0 && record.message_bytes > TENSOR_RECORD_BYTES &&
               record.message_bytes <= MAX_TENSOR_BYTES;
    case RECORD_MORE:
        return record.size > 0 && record.size <= MIN(left, TENSOR_RECORD_BYTES) &&
               record.message_bytes == self->long_size;
    case RECORD_RECEIPT: return record.size == 0;
    }
    return false;
}

shoal_status_t link_peek(link_t *self, bool may_read, link_record_t *out_record) {
    link_buffer_t *in = &self->in;
    for (;;) {
        size_t held = in->end - in->start, needed = HEADER_BYTES;
        if (held >= HEADER_BYTES) {
            if (!parse_header(self, out_record))
                return damaged();
            needed += out_record->size + self->incoming.tag_bytes;
            if (held >= needed)
                return NULL;
        }
        out_record->kind = 0;
        if (!may_read)
            return NULL;
        /* Reading little past this record leaves little to move to the front for the next. */
        size_t wanted = needed - held + READ_AHEAD_BYTES;
        make_room(in, wanted);
        ssize_t got = recv(self->fd, in->bytes + in->end, wanted, MSG_DONTWAIT);
        if (got <= 0)
            return got < 0 ? socket_error() : closed();
        in->end += got;
        may_read = (size_t)got == wanted;
    }
}

shoal_status_t link_open(link_t *self, const link_record_t *record, void *destination) {
    assert(record->kind && self->in.end - self->in.start >= HEADER_BYTES + record->size + self->incoming.tag_bytes);
    uint8_t *bytes = self->in.bytes + self->in.start;
    if (!cipher_open(&self->incoming, bytes, HEADER_BYTES, destination ? destination : bytes + HEADER_BYTES,
                     record->size))
        return damaged();
    self->in.start += HEADER_BYTES + record->size + self->incoming.tag_bytes;
    if (record->ends_key)
        cipher_change_key(&self->incoming);
    if (record->kind == RECORD_START) {
        self->long_size = record->message_bytes;
        self->long_done = 0;
    } else if (record->kind == RECORD_MORE) {
        self->long_done += record->size;
    }
    return NULL;
}

bool link_is_mid_message(const link_t *self) {
    return self->in.end > self->in.start || self->long_done < self->long_size;
}
