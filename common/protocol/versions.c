#include "common/protocol/versions.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/memory.h"
#include "schemas/messages.h"

uint64_t protocol_newest(uint64_t range) {
    return range & UINT32_MAX;
}

uint64_t protocol_oldest(uint64_t range) {
    return protocol_newest(range) - MIN(range >> 32, protocol_newest(range));
}

uint64_t protocol_own_range(void) {
    static const uint64_t first = OLDEST_PROTOCOL_VERSION, last = PROTOCOL_VERSION;
    return (last - first) << 32 | last;
}

uint64_t protocol_agree(uint64_t range, uint64_t other_range) {
    uint64_t version = MIN(protocol_newest(range), protocol_newest(other_range));
    return version >= MAX(protocol_oldest(range), protocol_oldest(other_range)) ? version : 0;
}

label_t protocol_label(uint64_t range) {
    label_t label;
    if (protocol_oldest(range) == protocol_newest(range))
        snprintf(label.text, sizeof label.text, "protocol %" PRIu64, protocol_newest(range));
    else
        snprintf(label.text, sizeof label.text, "protocols %" PRIu64 " to %" PRIu64, protocol_oldest(range),
                 protocol_newest(range));
    return label;
}
