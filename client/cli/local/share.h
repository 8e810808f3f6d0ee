/* What each of the workers that a command starts on this machine may use, unless the options say. */
#pragma once

#include "client/shoal.h"

int share_threads(const shoal_local_options_t *options);
/* 0 leaves it to the worker. */
uint64_t share_memory_bytes(const shoal_local_options_t *options);
