/* Keeps two runs from using one folder at once.
 *
 * The lock is on a file in the folder, since NFS shows other hosts the locks of files and not those of folders. The
 * file goes with the lock; one that a killed run left is no obstacle. */
#pragma once

#include "common/base/status.h"

typedef struct folder_lock folder_lock_t;

/* `name` is the file's. FAILED_PRECONDITION if another run has the lock. */
SHOAL_MUST_USE shoal_status_t folder_lock_take(const char *folder, const char *name, folder_lock_t **out_lock);
/* Accepts a pointer to NULL. */
void folder_lock_release(folder_lock_t **self);
