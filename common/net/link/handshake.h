/* The two greetings that open a tensor link, and the keys that follow from them. No I/O.
 *
 * Both carry an ephemeral public key and a MAC under the epoch's secret. So that secret says who may open a link, and
 * opens no recording of one. A recorded hello still verifies, so the acceptor trusts nothing until the dialer's first
 * record opens. */
#pragma once

#include "common/net/link/link.h"
#include "common/net/transfer/engine.h"

typedef enum { LINK_FOR_TRANSFER, LINK_FOR_COMMUNICATOR, LINK_PURPOSES } link_purpose_t;

typedef enum {
    VERDICT_HELLO, /* not an answer */
    VERDICT_ACCEPTED,
    VERDICT_RETRY, /* too many unauthenticated peers, or our own link to the dialer comes first */
    VERDICT_VERSION,
    VERDICT_UNKNOWN_EPOCH,
    VERDICT_OLD_EPOCH,
    VERDICT_WRONG_NODE,
    VERDICT_WRONG_SECRET,
} handshake_verdict_t;

typedef struct {
    uint64_t version, verdict, purpose, ciphers, job, epoch, from_node, to_node;
} greeting_fields_t;

enum { GREETING_BYTES = 136, GREETING_STABLE_BYTES = 24 /* the magic, version and verdict: in every version */ };

typedef struct {
    uint8_t bytes[GREETING_BYTES];
} greeting_t;

/* `hello` is what this answers, or NULL. A refusal has no `public_key` and no `secret`, and so no MAC. */
greeting_t handshake_write(greeting_fields_t fields, const uint8_t *public_key, const uint8_t *secret,
                           const greeting_t *hello);
/* False if it is no greeting of any version. */
bool handshake_read(const greeting_t *greeting, greeting_fields_t *out_fields);
bool handshake_verify(const greeting_t *greeting, const uint8_t secret[LINK_SECRET_BYTES], const greeting_t *hello);
/* The error that a refusal stands for. */
SHOAL_MUST_USE shoal_status_t handshake_refusal(const greeting_fields_t *answer);

/* Wipes `exchange`, whose public key is in our own greeting. False if the peer's key is unfit. */
SHOAL_MUST_USE bool handshake_finish(key_exchange_t *exchange, const uint8_t secret[LINK_SECRET_BYTES],
                                     const greeting_t *hello, const greeting_t *answer, bool is_dialer,
                                     link_secrets_t *out_secrets);
