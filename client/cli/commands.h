/* The commands of `shoal` itself. main.c lists them. */
#pragma once

#include "common/base/flags.h"

int run_command(invocation_t *call);
int exec_command(invocation_t *call);
int local_command(invocation_t *call);
int status_command(invocation_t *call);
int jobs_command(invocation_t *call);
int chaos_command(invocation_t *call);
int drain_command(invocation_t *call);
int cancel_command(invocation_t *call);
int keys_command(invocation_t *call);
int doctor_command(invocation_t *call);
