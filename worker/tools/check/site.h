/* The places where a self-checking program turns to the host, and their rewriting into transfers. */
#pragma once

#include "common/stablehlo/ir/ir.h"

/* Site n has this channel plus n, far above a program's own. */
#define SITE_FIRST_CHANNEL (INT64_C(1) << 48)

/* A check or an interpreter.run_parallel, taken out of its function. The program sends the op's operands. For
 * run_parallel it then receives one bool, which starts the grid, and the op's results. Tokens are left out. */
typedef struct {
    const ir_module_t *module;
    const ir_op_t *op;
} check_site_t;

typedef VEC(check_site_t) site_list_t;

/* Also drops sharding annotations, which mean nothing on one device. */
SHOAL_MUST_USE shoal_status_t site_rewrite(ir_module_t *module, ir_region_t *region, site_list_t *sites);
/* Before ir_normalize: keeps a check that does not declare its side effect from being taken for dead code. */
void site_protect(ir_module_t *module, ir_region_t *region);
