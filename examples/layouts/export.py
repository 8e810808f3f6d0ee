"""The transformer of ../transformer, for jobs that lay it out across a replica's cores.

Neither program has a sharding in it: the job files give those. Write them again with
`python -m examples.layouts.export`.
"""

from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct

from examples.training import Model, Weights, batch_types, replica_mean, train_step, write_program
from examples.transformer.export import MODEL

ROWS = 32  # of a step, over all replicas
MICRO_BATCHES = 4


def write_step(path: Path, model: Model, replicas: int) -> None:
    def step(state: list[Weights], step: Array, rate: Array, batch: list[Array]) -> tuple[list[Weights], Array]:
        return train_step(model, replica_mean, state, step, rate, batch)

    weights = [ShapeDtypeStruct(shape, jnp.float32) for shape in model.shapes]
    scalars = ShapeDtypeStruct((), jnp.int32), ShapeDtypeStruct((), jnp.float32)
    write_program(path, step, [weights] * 3, *scalars, batch_types(model, ROWS // replicas))


def in_micro_batches(model: Model) -> Model:
    """Each part of the batch goes through the whole model by itself, so that the stages can overlap."""
    one = jax.jit(model.logits)

    def logits(weights: Weights, text: Array) -> Array:
        return jnp.concatenate([one(weights, part) for part in jnp.split(text, MICRO_BATCHES)])

    return replace(model, logits=logits)


def export(folder: Path) -> None:
    write_step(folder / "whole.mlir", MODEL, replicas=1)
    write_step(folder / "micro_batches.mlir", in_micro_batches(MODEL), replicas=2)


if __name__ == "__main__":
    export(Path(__file__).parent)
