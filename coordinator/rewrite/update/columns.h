/* Between two stationary weights, rows need not go home.
 *
 * One product gives each member some columns of all rows, and the next may want just those. The elementwise work in
 * between, such as a bias and an activation, is then done on the columns, and both all_to_alls fall away. */
#pragma once

#include "coordinator/rewrite/update/update_groups.h"

/* On a body without pending replacements. Leaves dead code. */
void columns_keep(update_groups_t *update_groups);
