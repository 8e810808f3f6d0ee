/* `shoal check`: runs self-checking StableHLO files on one device, and counts those that pass. */
#pragma once

#include "common/base/flags.h"

int check_command(invocation_t *call);
