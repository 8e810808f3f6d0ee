#include "common/protocol/codec.h"
#include "tests/fuzz/fuzz.h"

static bool is_known(msg_kind_t kind) {
    switch (kind) {
#define MESSAGE(name, number) case MSG_##name:
#include "schemas/all.def"
        return true;
    }
    return false;
}

/* A message that was accepted encodes to bytes that decode, and then encode the same. */
static void require_stable(const message_t *message, arena_t *arena) {
    text_t first = {0}, second = {0};
    message_t again;
    message_encode(message->kind, message_clone(arena, message->kind, &message->shape), &first);
    shoal_status_t status = message_decode(&(wire_BYTES){first.data, first.size}, arena, &again);
    fuzz_require(!status, shoal_status_message(status));
    message_encode(again.kind, &again.shape, &second);
    fuzz_require(first.size == second.size && memcmp(first.data, second.data, first.size) == 0, "the same bytes");
    text_free(&first);
    text_free(&second);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    arena_t arena = {0};
    message_t message;
    for (wire_BYTES bytes = {data, size}; bytes.size && fuzz_accepted(message_decode(&bytes, &arena, &message));)
        if (is_known(message.kind))
            require_stable(&message, &arena);
    arena_clear(&arena);
    return 0;
}
