/* `shoal replay`: runs a recorded launch again, with all its positions in this process. */
#pragma once

#include "common/base/flags.h"

int replay_command(invocation_t *call);
