/* Finds out who shares a folder: all try to make one small file in it, and read who was first. These calls may block.
 */
#pragma once

#include "common/base/status.h"

/* Gives `node`, or the node that marked this folder with `token` before. Fails unless the folder can be written. */
SHOAL_MUST_USE shoal_status_t folder_mark(const char *folder, uint64_t token, uint64_t node, uint64_t *out_first);
void folder_unmark(const char *folder, uint64_t token);
