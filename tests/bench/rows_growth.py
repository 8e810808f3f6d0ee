"""How processor time grows at ten times the parameters, the ops, the arguments and the workers. Linear is 10."""

import json
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
from churn import churning_job
from cluster import shoal
from jobs import all_reduce, program, write_job

from tests.bench.measure import Table, verdict
from tests.bench.phases import phase_costs

DEVICES_PER_WORKER = 32
MOST_GROWTH = 15  # ten times the data leave the caches, so linear work may grow by more than 10
LEAST_SECONDS = 0.005  # a shorter time is mostly noise
SQUARE = "16x16xf32"


def weights_job(folder, sizes):
    """Each weight has an update of its own, from a gradient that all replicas add to."""
    kinds = {f"w{index}": f"{size}xf32" for index, size in enumerate(sizes)}
    body = ""
    for name, kind in kinds.items():
        vector = f"tensor<{kind}>"
        body += f"""
  %{name}_x = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<1xf32>) -> {vector}
  %{name}_own = stablehlo.multiply %{name}, %{name}_x : {vector}{all_reduce(f"{name}_all", f"{name}_own", kind)}
  %{name}_change = stablehlo.tanh %{name}_all : {vector}
  %{name}_next = stablehlo.add %{name}, %{name}_change : {vector}"""
    step = program(kinds | {"x": "1xf32"}, {f"{name}_next": kind for name, kind in kinds.items()}, body)
    args = [{"name": name, "kind": "variable", "value": index + 1} for index, name in enumerate(kinds)]
    return training_job(folder, step, args, np.linspace(0, 1, 64, dtype=np.float32))


def training_job(folder, step, args, rows):
    results = [{"updates": [arg["name"] for arg in args]}]
    args = [*args, {"name": "x", "kind": "per_replica", "from": "x.npy"}]
    return write_job(folder, {"step.mlir": step, "x.npy": rows}, replicas=2, steps=1, args=args, results=results)


def of_parameters(folder, parameters):
    return weights_job(folder, [parameters // 4] * 4), 2


def of_arguments(folder, arguments):
    """Of many sizes, and large enough for the workers' pools to keep their blocks."""
    return weights_job(folder, [8192 + 2 * (2000 * index // arguments) for index in range(arguments)]), 2


def of_ops(folder, ops):
    """Layers and their backward pass, which needs every layer's output. A layer is five ops."""
    square, layers = f"tensor<{SQUARE}>", ops // 5
    dot = f"contracting_dims = [1] x [0] : ({square}, {square}) -> {square}"
    body = f"%h0 = stablehlo.tanh %x : {square}\n"
    for n in range(layers):
        body += f"%y{n} = stablehlo.dot_general %h{n}, %w, {dot}\n%h{n + 1} = stablehlo.tanh %y{n} : {square}\n"
    body += f"%g{layers} = stablehlo.subtract %h{layers}, %x : {square}\n"
    for n in reversed(range(layers)):
        body += f"""%e{n} = stablehlo.multiply %g{n + 1}, %h{n + 1} : {square}
  %b{n} = stablehlo.dot_general %e{n}, %w, {dot}
  %g{n} = stablehlo.add %b{n}, %h{n} : {square}\n"""
    body += f"{all_reduce('all', 'g0', SQUARE)}\n%next = stablehlo.tanh %all : {square}"
    step = program({"w": SQUARE, "x": SQUARE}, {"next": SQUARE}, body)
    rows = np.random.default_rng(0).standard_normal((64, 16), np.float32)
    return training_job(folder, step, [{"name": "w", "kind": "variable", "value": 0.01}], rows), 2


def of_workers(folder, workers):
    return churning_job(folder, size=64, replicas=workers * DEVICES_PER_WORKER), workers


def by_run(make, folder, size):
    return partial(phase_costs, *make(folder, size))


def by_jax(_, arguments):
    script = Path(__file__).with_name("arguments_jax.py")
    words = ["exec", "--local", 2, "--devices", 2, "--snapshot-interval", "1h", "--", sys.executable, script, arguments]
    return lambda: json.loads(shoal(*words).stdout)


def compare(prepare, folder, size, rounds):
    """The two sizes take turns. A line for each phase, with the median of each role."""
    runs = [prepare(folder / str(each), each) for each in (size, 10 * size)]
    small, large = zip(*([run() for run in runs] for _ in range(max(1, rounds // 3))), strict=True)
    lines, linear = [], True
    for phase, roles in small[0].items():
        cells = []
        for role in roles:
            low, high = (statistics.median(costs[phase][role] for costs in side) for side in (small, large))
            cells.append(f"{role} {low * 1e3:7.2f} to {high * 1e3:7.1f} ms ({high / max(low, 1e-5):4.1f}x)")
            linear &= high < max(MOST_GROWTH * low, LEAST_SECONDS)
        lines.append(f"{phase:<13} {'   '.join(cells)}")
    return [*lines, f"target, at most {MOST_GROWTH}x: {verdict(linear)}"], {"small": small, "large": large}


def rows(folder):
    axes = {
        "parameters": (partial(by_run, of_parameters), 1_000_000),
        "ops": (partial(by_run, of_ops), 2000),
        "arguments": (partial(by_run, of_arguments), 200),
        "arguments from JAX": (by_jax, 200),
        f"workers of {DEVICES_PER_WORKER} devices": (partial(by_run, of_workers), 10),
    }
    for what, (prepare, size) in axes.items():
        yield Table(f"From {size:,} to {10 * size:,} {what}", partial(compare, prepare, folder / what, size))
