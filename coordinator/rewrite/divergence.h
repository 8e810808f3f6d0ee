/* Which values may differ between replicas, at the same core. The rest are proved to have the same bits. */
#pragma once

#include "coordinator/rewrite/shard_group.h"

/* A BOOL on a receive from another core, whose value is the same on all replicas. */
#define REWRITE_EQUAL_ATTR "shoal.equal"

/* By value id, for every function of the module. The caller frees it. */
bool *rewrite_divergence(const rewrite_t *self);
/* The same between a shard group's members. A shard group of cores needs a program that is partitioned. */
bool *rewrite_divergence_in(const shard_group_t *shard_group);
