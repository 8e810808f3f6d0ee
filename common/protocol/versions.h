/* The versions of the protocol that a build speaks, and the one that two builds agree on.
 *
 * On the wire a range is one number: the newest version in its low half, and the count of older ones in its high. */
#pragma once

#include "common/base/text.h"

uint64_t protocol_own_range(void);
uint64_t protocol_oldest(uint64_t range);
uint64_t protocol_newest(uint64_t range);
/* The newest version that both ranges have, or 0. */
uint64_t protocol_agree(uint64_t range, uint64_t other_range);
/* "protocol 1", "protocols 1 to 3". */
label_t protocol_label(uint64_t range);
