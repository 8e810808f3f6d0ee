/* The form in which gradients are looked for: each is the one result of an all_reduce. */
#pragma once

#include "coordinator/rewrite/shard_group.h"

void gradients_expose(shard_group_t *shard_group, ir_region_t *body);
