/* A tensor link after its handshake: AEAD records on a non-blocking TCP socket. One thread uses it at a time. */
#pragma once

#include "common/base/blob.h"
#include "common/base/bounds.h"
#include "common/net/link/key_exchange.h"

typedef struct link link_t;

typedef enum {
    RECORD_WHOLE = 1, /* a message that fits one record */
    RECORD_START,     /* the label and size of a longer one, so that these are authentic before memory is taken */
    RECORD_MORE,      /* its next bytes. WHOLE records may come in between; a second START may not */
    RECORD_RECEIPT,   /* label[0] messages have arrived. As a dialer's first record, it proves that it has the keys */
} record_kind_t;

typedef struct {
    record_kind_t kind;
    uint64_t label[2];
    uint64_t message_bytes;
    size_t offset, size; /* of this record's bytes in the message */
    bool ends_key;       /* the next record in this direction is under the next key */
} link_record_t;

/* A message on its way out or in. */
typedef struct link_message {
    struct link_message *next;
    uint64_t label[2];
    uint8_t *data;
    size_t size, done_bytes;
    bool started;
    blob_t *blob;    /* keeps `data` alive, if not NULL */
    size_t *pending; /* the communicator's counter */
} link_message_t;

typedef struct {
    link_message_t *first, *last;
} link_message_queue_t;

link_message_t *link_message_new(link_message_t fields);
/* Accepts NULL. */
void link_message_free(link_message_t *self);
void link_message_push(link_message_queue_t *queue, link_message_t *message);
/* Removes the first message with this label, or the very first for NULL. Returns NULL if there is none. */
link_message_t *link_message_take(link_message_queue_t *queue, const uint64_t label[2]);
void link_message_clear(link_message_queue_t *queue);

/* Takes `fd`, and wipes `secrets`. */
link_t *link_new(int fd, const cipher_suite_t *suite, cipher_kind_t kind, link_secrets_t *secrets);
void link_destroy(link_t **self);
int link_fd(const link_t *self);

/* Has the kernel end the link when sent bytes stay unread for long. Only for a peer that always reads. */
void link_expect_prompt_reader(link_t *self);
/* For the others: fails if the peer's host has stopped answering. A peer that is only slow to read is fine. */
SHOAL_MUST_USE shoal_status_t link_check_route(link_t *self);

/* Encrypts the message's next record into the link's buffer. True if that was its last. */
bool link_seal(link_t *self, link_message_t *message);
void link_seal_receipt(link_t *self, uint64_t messages);
/* Whether to seal more before a flush. */
bool link_has_room(const link_t *self);
bool link_has_unsent(const link_t *self);
SHOAL_MUST_USE shoal_status_t link_flush(link_t *self);

/* The next record's header, or kind 0 until all of the record has arrived. The header is not authentic until
 * link_open succeeds, but it is consistent: `size` is at most a record's, and MORE stays within its START. */
SHOAL_MUST_USE shoal_status_t link_peek(link_t *self, bool may_read, link_record_t *out_record);
/* Decrypts that record into `destination`, or checks and drops it for NULL. */
SHOAL_MUST_USE shoal_status_t link_open(link_t *self, const link_record_t *record, void *destination);
/* Whether some of a message has arrived and the rest has not. */
bool link_is_mid_message(const link_t *self);
