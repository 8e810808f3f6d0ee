/* Plans that clients keep. A job runs the plan that it first got, whichever coordinator serves it later, so its client
 * hands that plan back when asked. The seal shows that a coordinator with this cluster's key made it. */
#pragma once

#include "common/net/keys/keys.h"
#include "common/protocol/codec.h"

/* Appends a `seal` message, then the plan. Equal plans of one source give equal bytes. */
void seal_plan(const keys_t *keys, digest_t source_key, const msg_plan_t *plan, text_t *out_bytes);
/* `plan` is what follows the seal. */
bool seal_is_authentic(const keys_t *keys, const msg_seal_t *seal, wire_BYTES plan);
