/* `shoal plan`: what the rewrite makes of a job, with no cluster. */
#pragma once

#include "common/base/flags.h"

int plan_command(invocation_t *call);
