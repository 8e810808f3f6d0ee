/* The form in which gradients are looked for: each is the one result of an all_reduce. */
#pragma once

#include "coordinator/rewrite/team.h"

void gradients_expose(team_t *team, ir_region_t *body);
