#pragma once

/* Stands for Shoal's own code in every device's fingerprint. Raise it with any change to the order or the rounding of
 * what a worker computes from a plan: in a kernel, a lowering, the executor or a collective. A job stays on one
 * revision, so a release that keeps the number can replace the workers of a running job.
 * tests/cluster/test_numerics.py has the bits of the current one. */
#define NUMERICS_REVISION 4
