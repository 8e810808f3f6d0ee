"""Training on two workers, a core each: `shoal run` and the JAX plugin, beside JAX's multi-process mode and PyTorch."""

from tests.bench import contenders, matmul
from tests.bench.contenders import PATIENCE, run_job, with_new_libsodium
from tests.bench.measure import Row, Sample
from tests.bench.workloads import WORKERS, WORKLOADS, write_inputs

__all__ = ["PATIENCE", "rows", "write_inputs"]

JAX, TORCH, MATMUL = "JAX, gloo", "PyTorch, gloo", "at the matrix-multiply rate"


def row(name, scratch, plugin, jax, torch, multiplier):
    workload = WORKLOADS[name]
    ours = {"shoal run": lambda: run_job(name, scratch, with_new_libsodium()), "shoal exec": plugin}
    peers, targets = {JAX: jax, TORCH: torch}, {JAX: 1.8, TORCH: 1.3}
    if workload.family == "mlp":
        ours["with Debian's libsodium"] = lambda: run_job(name, scratch, {})
        targets = {JAX: 2, TORCH: 1.5}
    if workload.family == "transformer":
        peers[MATMUL] = lambda: Sample(multiplier().seconds * workload.operations / matmul.OPERATIONS)
        targets[MATMUL] = 0.75
    title = (
        f"{name}: {workload.parameters / 1e6:.2f} M parameters, AdamW, "
        f"{WORKERS} workers with a core and {workload.model.batch} rows each"
    )
    return Row(title, "step", ours | peers, share=workload.share, ours=len(ours), targets=targets, larger=JAX)


def rows(folder):
    with contenders.multiplying() as multiplier:
        for name in WORKLOADS:
            with (
                contenders.through_plugin(name) as plugin,
                contenders.with_jax(name) as jax,
                contenders.with_torch(name, folder) as torch,
            ):
                yield row(name, folder, plugin, jax, torch, multiplier)
