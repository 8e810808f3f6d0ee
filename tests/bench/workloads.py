"""The models that the training benchmarks run, and their files: first weights, data and Shoal's jobs.

As a program, it writes the files of the workloads that it is given by name, and prints their folders.
"""

import hashlib
import json
import math
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import jax
import numpy as np
from cluster import BUILD, ROOT
from jobs import fashion_mnist, write_job
from safetensors.numpy import save

from examples.resnet import export as resnet
from examples.training import Model, batch_types, replica_mean, train_step, write_program
from examples.transformer.export import transformer
from tests.bench import mlp

WORKERS = 2
BATCHES = 32  # that training goes round
HEAD_WIDTH = 64


@dataclass(frozen=True)
class Workload:
    family: str
    model: Model  # its batch is one worker's
    sharded: bool = False
    share: float = 1.5  # of the rounds

    @property
    def parameters(self):
        return sum(math.prod(shape) for shape in self.model.shapes)

    @property
    def operations(self):
        """Of a transformer's matrix multiplies in one worker's step, forward and backward."""
        _, (length, width), *rest = self.model.shapes
        weights = sum(math.prod(shape) for shape in rest if len(shape) == 2)
        attention = len(rest) // 6 * 2 * length * width
        return 6 * (weights + attention) * length * self.model.batch


def language_model(width, blocks, batch, length=128):
    return transformer(length=length, width=width, heads=width // HEAD_WIDTH, blocks=blocks, batch=batch)


SMALL = Workload("transformer", language_model(256, blocks=4, batch=8))
LARGE = Workload("transformer", language_model(640, blocks=6, batch=4), share=1)
WORKLOADS = {
    "mlp": Workload("mlp", mlp.MODEL, share=2),
    "resnet": Workload("resnet", replace(resnet.MODEL, batch=64, weight_decay=0.01)),
    "transformer-3m": SMALL,
    "transformer-3m-sharded": replace(SMALL, sharded=True),
    "transformer-30m": LARGE,
    "transformer-30m-sharded": replace(LARGE, sharded=True),
    # Shapes that nothing was tuned on.
    "other-mlp": Workload("mlp", replace(mlp.MODEL, batch=500), share=1),
    "other-transformer": Workload("transformer", language_model(448, blocks=2, batch=5, length=200), share=1),
}


def first_weights(model):
    random = np.random.default_rng(0)
    for shape in model.shapes:
        scale = math.sqrt(3 / math.prod(shape[:-1])) if len(shape) > 1 else 0
        yield (random.random(shape, np.float32) * 2 - 1) * np.float32(scale)


def first_rows(model, count):
    if model.predicts_next:
        windows = np.lib.stride_tricks.sliding_window_view(np.fromfile(ROOT / "LICENSE", np.uint8), model.row.shape)
        return {"text": np.random.default_rng(0).choice(windows, count)}
    images, labels = fashion_mnist("train")
    return {"images": images[:count], "labels": labels[:count].astype(np.int32)}


def write_step(path, model, rows):
    def step(state, number, rate, batch):
        return train_step(model, replica_mean, state, number, rate, batch)

    weights = [jax.ShapeDtypeStruct(shape, np.float32) for shape in model.shapes]
    scalars = jax.ShapeDtypeStruct((), np.int32), jax.ShapeDtypeStruct((), np.float32)
    write_program(path, step, [weights] * 3, *scalars, batch_types(model, rows))


def write_inputs(folder, model, workers, steps, sharded=False):
    """A job of one replica for each worker, or of one that has its weights and its batch cut across them."""

    def layout(rank):
        return {"sharding": f"[data{', _' * (rank - 1)}]"} if sharded else {}

    write_step(folder / "step.mlir", model, model.batch * (workers if sharded else 1))
    weights = {f"w{index}": weight for index, weight in enumerate(first_weights(model))}
    data = first_rows(model, steps * workers * model.batch)
    files = {"init.safetensors": save(weights)} | {f"{name}.npy": rows for name, rows in data.items()}
    origins = {"": {"from": "init.safetensors"}, "m.": {"value": 0}, "v.": {"value": 0}}
    variables = [
        {"name": prefix + name, "kind": "variable", **origin, **layout(weight.ndim)}
        for prefix, origin in origins.items()
        for name, weight in weights.items()
    ]
    args = [
        *variables,
        {"name": "step", "kind": "step"},
        {"name": "rate", "kind": "broadcast", "value": mlp.RATE},
        *({"name": name, "kind": "per_replica", "from": f"{name}.npy", **layout(x.ndim)} for name, x in data.items()),
    ]
    results = [*({"updates": variable["name"]} for variable in variables), {"name": "loss"}]
    devices = {"cores": workers, "options": {"mesh": f"data={workers}"}} if sharded else {"replicas": workers}
    return write_job(folder, files, **devices, steps=steps, args=args, results=results)


def folder_of(name):
    """The workload's files, which are kept in the build until a source of theirs changes."""
    sources = [Path(__file__), Path(mlp.__file__), *sorted((ROOT / "examples").rglob("*.py"))]
    stamp = hashlib.sha256(b"".join(path.read_bytes() for path in sources) + jax.__version__.encode()).hexdigest()
    folder, workload = BUILD / "bench" / name, WORKLOADS[name]
    described = folder / "workload.json"
    if described.exists() and json.loads(described.read_text())["stamp"] == stamp:
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    write_inputs(folder, workload.model, WORKERS, BATCHES, workload.sharded)
    facts = {
        "stamp": stamp,
        "name": name,
        "family": workload.family,
        "sharded": workload.sharded,
        "workers": WORKERS,
        "batch": workload.model.batch,
        "data": ["text.npy"] if workload.model.predicts_next else ["images.npy", "labels.npy"],
        "rate": mlp.RATE,
        "weight_decay": workload.model.weight_decay,
        "head_width": HEAD_WIDTH,
    }
    described.write_text(json.dumps(facts))
    return folder


if __name__ == "__main__":
    print(*map(folder_of, sys.argv[1:] or WORKLOADS), sep="\n")
