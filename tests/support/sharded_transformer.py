"""A small transformer's training step in four layouts, with what XLA's partitioner makes of each.

JAX fixes its device count when it starts, so `export` runs this file in a process of its own.
"""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

CORES, STEPS = 4, 20
BATCH, LENGTH, VOCABULARY, WIDTH, HEADS, HIDDEN, BLOCKS = 8, 16, 96, 64, 4, 256, 2
SIZES = {"v": VOCABULARY, "l": LENGTH, "w": WIDTH, "n": WIDTH, "h": HEADS, "k": WIDTH // HEADS, "f": HIDDEN}

# Each weight's dimensions, as letters of SIZES.
BLOCK = {"gain1": "n", "q": "whk", "k": "whk", "v": "whk", "out": "hkw", "gain2": "n", "up": "wf", "down": "fw"}


def weights_of(blocks):
    outer = {"tokens": "vw", "positions": "lw", "gain": "n", "head": "wv"}
    return outer | {f"{name}_{block}": letters for block in range(blocks) for name, letters in BLOCK.items()}


WEIGHTS = weights_of(BLOCKS)

# The mesh (data, model), and the axis that cuts each letter. The batch is cut over "data".
TENSOR_PARALLEL = {"h": "model", "f": "model", "v": "model"}
LAYOUTS = {
    "data_parallel": ((CORES, 1), {}),
    "fully_sharded": ((CORES, 1), {"w": "data"}),
    "tensor_parallel": ((1, CORES), TENSOR_PARALLEL),
    "two_dimensional": ((2, CORES // 2), TENSOR_PARALLEL | {"w": "data"}),
}


def export(folder):
    """Writes LAYOUT.mlir and plain.mlir, the data, and returns {"bytes": by layout, "losses": on one device}."""
    flags = f"--xla_force_host_platform_device_count={CORES} --xla_backend_optimization_level=0"
    env = os.environ | {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": flags}
    done = subprocess.run([sys.executable, __file__, str(folder)], env=env, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def job_keys(folder, name):
    """Of a job file that trains the program `name`."""
    names = sorted(WEIGHTS)
    return {
        "program": str(Path(folder) / f"{name}.mlir"),
        "replicas": 1,
        "steps": STEPS,
        "args": [
            {"name": names, "kind": "variable", "from": str(Path(folder) / "init.safetensors")},
            {"name": names, "prefix": "m.", "kind": "variable", "value": 0},
            {"name": "text", "kind": "per_replica", "from": str(Path(folder) / "text.npy")},
        ],
        "results": [{"updates": names}, {"updates": names, "prefix": "m."}, {"name": "loss"}],
    }


def bytes_sent(hlo):
    """What one device sends in a compiled module without loops, each byte taking the shortest way."""
    assert " while(" not in hlo
    total = 0.0
    pattern = r"= (.*?) (all-reduce|all-gather|reduce-scatter|all-to-all|collective-permute)(?:-start)?\((.*)"
    for result, kind, rest in re.findall(pattern, hlo):
        shapes = re.findall(r"(pred|[a-z]+\d+)\[([\d,]*)\]", result)
        size = sum(element_bytes(t) * math.prod(int(d) for d in dims.split(",") if d) for t, dims in shapes)
        if kind == "collective-permute":
            pairs = re.findall(r"\{(\d+),(\d+)\}", re.search(r"source_target_pairs=\{(.*?\})\}", rest)[1])
            total += size * sum(source != target for source, target in pairs) / CORES
            continue
        members = group_size(rest)
        total += size * (members - 1) / members * {"all-reduce": 2, "reduce-scatter": members}.get(kind, 1)
    return total


def element_bytes(name):
    return 1 if name == "pred" else int(re.search(r"\d+", name)[0]) // 8


def group_size(attributes):
    """Groups are listed, or a reshaped count, or the axes of a mesh."""
    if listed := re.search(r"replica_groups=\{\{([\d,]*)\}", attributes):
        return len(listed[1].split(","))
    if counted := re.search(r"replica_groups=\[\d+,(\d+)\]", attributes):
        return int(counted[1])
    mesh, axes = re.search(r"replica_groups=mesh\[(.*?)\].*?\{(.*?)\}", attributes).groups()
    sizes = dict(re.findall(r"'(\w+)'=(\d+)", mesh))
    return math.prod(int(part or sizes[name]) for name, part in re.findall(r"'(\w+)'(?::\(\d+\)(\d+))?", axes))


def train(weights, momenta, text):
    import jax
    import jax.numpy as jnp

    def normalise(x, gain):
        return x * jax.lax.rsqrt((x * x).mean(-1, keepdims=True) + 1e-5) * (1 + gain)

    def loss_of(w):
        x = w["tokens"][text[:, :-1]] + w["positions"]
        for b in range(sum(name.startswith("up_") for name in w)):
            y = normalise(x, w[f"gain1_{b}"])
            q, k, v = (jnp.einsum("blw,whk->blhk", y, w[f"{name}_{b}"]) for name in "qkv")
            scores = jnp.einsum("blhk,bmhk->bhlm", q, k) * k.shape[-1] ** -0.5
            attention = jax.nn.softmax(jnp.where(jnp.tri(k.shape[1], dtype=bool), scores, -1e30))
            x += jnp.einsum("blhk,hkw->blw", jnp.einsum("bhlm,bmhk->blhk", attention, v), w[f"out_{b}"])
            x += jax.nn.gelu(normalise(x, w[f"gain2_{b}"]) @ w[f"up_{b}"]) @ w[f"down_{b}"]
        scores = jax.nn.log_softmax(normalise(x, w["gain"]) @ w["head"])
        return -jnp.take_along_axis(scores, text[:, 1:, None], -1).mean()

    loss, gradients = jax.value_and_grad(loss_of)(weights)
    momenta = jax.tree.map(lambda m, g: 0.9 * m + g, momenta, gradients)
    return jax.tree.map(lambda w, m: w - 0.05 * m, weights, momenta), momenta, loss


def sharded_step(mesh, axes, weights):
    import jax
    from jax.sharding import NamedSharding, PartitionSpec

    state = {name: NamedSharding(mesh, PartitionSpec(*map(axes.get, letters))) for name, letters in weights.items()}
    return jax.jit(
        train,
        in_shardings=(state, state, NamedSharding(mesh, PartitionSpec("data"))),
        out_shardings=(state, state, NamedSharding(mesh, PartitionSpec())),
    )


def main(folder):
    import jax

    random = np.random.default_rng(0)
    weights = {name: random.normal(0, 0.05, [SIZES[s] for s in of]).astype(np.float32) for name, of in WEIGHTS.items()}
    momenta = {name: np.zeros_like(weight) for name, weight in weights.items()}
    text = ((random.integers(0, VOCABULARY, (STEPS * BATCH, 1)) + np.arange(LENGTH + 1)) % VOCABULARY).astype(np.int32)
    save_file(weights, folder / "init.safetensors")
    np.save(folder / "text.npy", text)
    moved = {}
    for name, (shape, axes) in LAYOUTS.items():
        mesh = jax.sharding.Mesh(np.array(jax.devices()).reshape(shape), ("data", "model"))
        step = sharded_step(mesh, axes, WEIGHTS).lower(weights, momenta, text[:BATCH])
        (folder / f"{name}.mlir").write_text(step.as_text())
        moved[name] = CORES * bytes_sent(step.compile().as_text())
    plain = jax.jit(train).lower(weights, momenta, text[:BATCH])
    (folder / "plain.mlir").write_text(plain.as_text())
    step, losses = plain.compile(), []
    for batch in text.reshape(STEPS, BATCH, -1):
        weights, momenta, loss = step(weights, momenta, batch)
        losses.append(float(loss))
    print(json.dumps({"bytes": moved, "losses": losses}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
