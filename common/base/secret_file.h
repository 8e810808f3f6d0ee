/* Files that hold a secret. */
#pragma once

#include "common/base/status.h"

/* PERMISSION_DENIED, with the command that mends it, if every account may read or write the file. Its group may: that
 * is how Kubernetes gives a Secret to a pod's user. */
SHOAL_MUST_USE shoal_status_t secret_file_check(const char *path);
