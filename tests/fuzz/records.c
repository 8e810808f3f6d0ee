/* The reader of a link's records. An input is a cipher, then steps. Each is a header, and a byte that says what is
 * sent: a record with that header as a holder of the key would seal it, the same with one bit changed, or the header
 * alone. */
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/memory.h"
#include "common/net/link/link.h"
#include "common/net/os.h"
#include "tests/fuzz/fuzz.h"

enum { HEADER_BYTES = 32, STEP_BYTES = HEADER_BYTES + 4, MOST_STEPS = 32, LONGEST = TENSOR_RECORD_BYTES + 64 };
enum { SEALED, ALTERED, RAW, MANNERS };

typedef struct {
    link_t *link;
    int fd; /* the sender's */
    cipher_t sender;
    size_t opened, authentic; /* records that have opened, and those sent before the first that was not authentic */
    uint64_t long_bytes, long_done;
    bool has_failed;
} trial_t;

static void check_record(trial_t *self, const link_record_t *record, const uint8_t *plain) {
    fuzz_require(self->opened++ < self->authentic, "only what was sealed opens");
    fuzz_require(sodium_is_zero(plain, record->size), "it opens to what was sealed");
    if (record->kind == RECORD_START) {
        fuzz_require(self->long_done == self->long_bytes, "one long message at a time");
        self->long_bytes = record->message_bytes;
        self->long_done = 0;
    } else if (record->kind == RECORD_MORE) {
        fuzz_require(record->offset == self->long_done, "a long message has no gap");
        self->long_done += record->size;
        fuzz_require(self->long_done <= self->long_bytes, "a long message stays within its start");
    }
}

/* Callers choose where a record goes before it has opened, so the header's promises are checked first. */
static void read_records(trial_t *self) {
    for (link_record_t record; !self->has_failed;) {
        self->has_failed = !fuzz_accepted(link_peek(self->link, true, &record));
        if (self->has_failed || !record.kind)
            return;
        fuzz_require(record.size <= TENSOR_RECORD_BYTES, "a record is bounded");
        fuzz_require(record.kind == RECORD_RECEIPT || (record.offset + record.size <= record.message_bytes &&
                                                       record.message_bytes <= MAX_TENSOR_BYTES),
                     "a record lies within its message");
        uint8_t *plain = mem_alloc(1, record.size + 1);
        memset(plain, 1, record.size);
        self->has_failed = !fuzz_accepted(link_open(self->link, &record, plain));
        fuzz_require(!self->has_failed || self->opened == self->authentic, "what was sealed opens");
        if (!self->has_failed)
            check_record(self, &record, plain);
        free(plain);
    }
}

static void send_in_two(trial_t *self, const uint8_t *bytes, size_t size, size_t cut) {
    for (size_t sent = 0; sent < size && !self->has_failed; read_records(self)) {
        ssize_t more = send(self->fd, bytes + sent, (sent < cut ? cut : size) - sent, MSG_DONTWAIT);
        sent += MAX(more, 0);
    }
}

static bool take_step(trial_t *self, const uint8_t *step, bool all_authentic) {
    static const uint8_t zeros[LONGEST];
    static uint8_t record[HEADER_BYTES + LONGEST + 32];
    unsigned manner = step[HEADER_BYTES] % MANNERS, place = step[HEADER_BYTES + 1] | step[HEADER_BYTES + 2] << 8;
    size_t claimed = (uint32_t)os_load64(step), size = HEADER_BYTES;
    memcpy(record, step, HEADER_BYTES);
    if (manner != RAW && claimed <= LONGEST) {
        cipher_seal(&self->sender, record, HEADER_BYTES, zeros, claimed);
        size += claimed + self->sender.tag_bytes;
        if (os_load64(step) >> 63)
            cipher_change_key(&self->sender);
    }
    if (manner == ALTERED)
        record[place % size] ^= 1 << step[HEADER_BYTES + 3] % 8;
    all_authentic = all_authentic && manner == SEALED && size > HEADER_BYTES;
    self->authentic += all_authentic;
    send_in_two(self, record, size, place % size);
    return all_authentic;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static cipher_suite_t suite;
    int ends[2];
    fuzz_require(suite.kinds || fuzz_accepted(cipher_find_suite(&suite)), "there are ciphers");
    cipher_kind_t kind = size ? cipher_best(data[0] & suite.kinds) : 0;
    if (!kind)
        return 0;
    fuzz_require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "there are sockets");
    link_secrets_t secrets = {{1}, {2}};
    trial_t trial = {.fd = ends[1]};
    cipher_init(&trial.sender, &suite, kind, secrets.incoming);
    trial.link = link_new(ends[0], &suite, kind, &secrets);
    bool all_authentic = true;
    for (size_t i = 0; i < MIN((size - 1) / STEP_BYTES, MOST_STEPS) && !trial.has_failed; i++)
        all_authentic = take_step(&trial, data + 1 + i * STEP_BYTES, all_authentic);
    fuzz_require(trial.has_failed || trial.opened == trial.authentic, "no record is held back");
    cipher_free(&trial.sender);
    link_destroy(&trial.link);
    close(trial.fd);
    return 0;
}
