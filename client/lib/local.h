/* What shoal_local_start shares with the `shoal local` command, which it starts. */
#pragma once

#include "common/base/status.h"

/* The path of one of Shoal's programs, for free(): beside the running code, in ../bin from there, or on the PATH. */
SHOAL_MUST_USE shoal_status_t local_find_program(const char *name, char **out_path);
