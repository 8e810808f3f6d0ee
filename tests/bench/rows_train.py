"""Training on two workers, a core each: `shoal run` and the JAX plugin, beside JAX's multi-process mode and PyTorch."""

from contextlib import ExitStack

from tests.bench import contenders
from tests.bench.contenders import Contender, Multiplier, with_new_libsodium
from tests.bench.measure import Row
from tests.bench.workloads import WORKERS, WORKLOADS

JAX, TORCH, MATMUL = "JAX, gloo", "PyTorch, gloo", "at the matrix-multiply rate"


def row(name, folder):
    workload = WORKLOADS[name]
    ours = {"shoal run": contenders.shoal_run(name, with_new_libsodium), "shoal exec": contenders.shoal_exec(name)}
    peers = {JAX: contenders.jax_with_gloo(name), TORCH: contenders.torch_with_gloo(name)}
    targets = {JAX: 1.8, TORCH: 1.3, MATMUL: 0.75}
    if workload.family == "mlp":
        ours["with Debian's libsodium"] = contenders.shoal_run(name, dict)
        targets = {JAX: 2, TORCH: 1.5}
    everyone = {who: Contender(folder / who, launch) for who, launch in (ours | peers).items()}
    if workload.family == "transformer":
        everyone[MATMUL] = Multiplier(folder / MATMUL, workload.operations)
    title = (
        f"{name}: {workload.parameters / 1e6:.2f} M parameters, AdamW, "
        f"{WORKERS} workers with a core and {workload.model.batch} rows each"
    )
    return Row(title, "step", everyone, 1e-4, workload.share, len(ours), targets, larger=JAX)


def rows(folder):
    for name in WORKLOADS:
        with ExitStack() as stack:
            one = row(name, folder / name)
            for contender in one.contenders.values():
                stack.enter_context(contender)
            yield one
