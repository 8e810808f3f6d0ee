/* How the releases of tests/support/releases.py differ from this one. The linker puts each function that a release
 * names in front of the real one. */
#include <assert.h>
#include <string.h>

#include "common/net/control/control.h"
#include "common/protocol/codec.h"
#include "coordinator/rewrite/rewrite.h"

#ifndef ASKS_FOR_FEATURE
#define ASKS_FOR_FEATURE 0
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(message_encode) __real_message_encode, __wrap_message_encode;
__typeof__(control_send) __real_control_send, __wrap_control_send;
__typeof__(rewrite_program) __real_rewrite_program, __wrap_rewrite_program;
__typeof__(clock_wall_ns) __real_clock_wall_ns, __wrap_clock_wall_ns;

/* Every message gains the field 120: {1: ["new", -1]}. A program's source does so only for a new feature. */
void __wrap_message_encode(msg_kind_t kind, const void *body, text_t *out_bytes) {
    static const uint8_t field[] = {120, 0x81, 1, 0x92, 0xa3, 'n', 'e', 'w', 0xff};
    size_t map_at = out_bytes->size + (kind < 128 ? 2 : 3);
    __real_message_encode(kind, body, out_bytes);
    if (kind == MSG_source && !ASKS_FOR_FEATURE)
        return;
    uint8_t *map = (uint8_t *)out_bytes->data + map_at;
    assert(*map == 0xde || (*map >= 0x80 && *map < 0x8f));
    map[*map == 0xde ? 2 : 0]++;
    text_append(out_bytes, field, sizeof field);
}

/* Every frame starts with the message [9000, {1: true}]. */
void __wrap_control_send(control_t *self, uint64_t session, const void *data, size_t size) {
    static const uint8_t message[] = {0x92, 0xcd, 0x23, 0x28, 0x81, 1, 0xc3};
    text_t frame = {0};
    text_append(&frame, message, sizeof message);
    text_append(&frame, data, size);
    __real_control_send(self, session, frame.data, frame.size);
    text_free(&frame);
}

/* Stands for an optimisation that changes bits: the constant 5 becomes 7. */
shoal_status_t __wrap_rewrite_program(const msg_source_t *source, const rewrite_observer_t *observer, arena_t *arena,
                                      msg_plan_t *out_plan) {
    TRY(__real_rewrite_program(source, observer, arena, out_plan));
    char *module = arena_strndup(arena, out_plan->module.data, out_plan->module.size);
    for (char *at = module; (at = strstr(at, "dense<5>"));)
        at[strlen("dense<")] = '7';
    out_plan->module.data = module;
    return NULL;
}

uint64_t __wrap_clock_wall_ns(void) {
    return __real_clock_wall_ns() + 3600 * NS_PER_S;
}
/* NOLINTEND(bugprone-reserved-identifier) */
