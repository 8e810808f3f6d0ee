"""Training on two workers, a core each: `shoal run` and the JAX plugin, beside JAX's multi-process mode and PyTorch."""

from contextlib import ExitStack

from tests.bench import contenders
from tests.bench.contenders import Contender, Multiplier, with_new_libsodium
from tests.bench.measure import Row
from tests.bench.workloads import WORKERS, WORKLOADS

JAX, TORCH = "JAX, gloo", "PyTorch, gloo"
MULTIPLIERS = {"at OpenBLAS's multiply rate": "numpy", "at MKL's multiply rate": "torch"}


def row(name, folder):
    workload = WORKLOADS[name]
    ours = {"shoal run": contenders.shoal_run(name, with_new_libsodium), "shoal exec": contenders.shoal_exec(name)}
    peers = {JAX: contenders.jax_with_gloo(name), TORCH: contenders.torch_with_gloo(name)}
    targets = {JAX: 1.8, TORCH: 1.3} | dict.fromkeys(MULTIPLIERS, 0.75)
    if workload.family == "mlp":
        ours["with Debian's libsodium"] = contenders.shoal_run(name, dict)
        targets = {JAX: 2, TORCH: 1.5}
    everyone = {who: Contender(folder / who, launch) for who, launch in (ours | peers).items()}
    if workload.family == "transformer":
        everyone |= {who: Multiplier(folder / by, workload.operations, by) for who, by in MULTIPLIERS.items()}
    title = (
        f"{name}: {workload.parameters / 1e6:.2f} M parameters, AdamW, "
        f"{WORKERS} workers with a core and {workload.model.batch} rows each"
    )
    tolerance = 1e-4 if workload.family == "resnet" else 1e-5  # at ReLU's kink a rounding switches a gradient off
    return Row(title, "step", everyone, tolerance, workload.share, len(ours), targets, larger=JAX)


def rows(folder):
    for name in WORKLOADS:
        with ExitStack() as stack:
            one = row(name, folder / name)
            for contender in one.contenders.values():
                stack.enter_context(contender)
            yield one
