"""Turns a JAX model into the three StableHLO programs of a Shoal job: init, step and evaluate."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, ShapeDtypeStruct
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

Weights = list[Array]


@dataclass(frozen=True)
class Model:
    shapes: list[tuple[int, ...]]
    logits: Callable[[Weights, Array], Array]
    row: ShapeDtypeStruct  # one row of the input
    batch: int  # rows for one replica
    weight_decay: float = 0.0
    predicts_next: bool = False  # a row is a sequence, and its own label


def _lower_replica_sum(_: Any, operand: Any) -> Any:
    # With no groups the sum is over all replicas, so the job file alone decides how many there are.
    groups = ir.Attribute.parse("dense<> : tensor<0x0xi64>")
    op = stablehlo.AllReduceOp([operand.type], [operand], groups)
    scalar = ir.RankedTensorType.get([], operand.type.element_type)
    block = op.regions[0].blocks.append(scalar, scalar)
    with ir.InsertionPoint(block):
        stablehlo.ReturnOp([stablehlo.add(*block.arguments)])
    return op.results


_replica_sum = Primitive("replica_sum")
_replica_sum.def_abstract_eval(lambda x: x)
mlir.register_lowering(_replica_sum, _lower_replica_sum)


def replica_mean(values: list[Array]) -> list[Array]:
    """One all_reduce for each value, with no dependence between them."""
    share = 1 / _replica_sum.bind(jnp.float32(1))
    return [_replica_sum.bind(value) * share for value in values]


def initial_weights(model: Model, seed: Array) -> Weights:
    """Matrices and filters are uniform with a variance of one over their fan-in; vectors are zero."""
    sizes = [math.prod(shape) if len(shape) > 1 else 0 for shape in model.shapes]
    noise = jax.random.uniform(jax.random.wrap_key_data(seed), (sum(sizes),), minval=-1, maxval=1)
    weights, start = [], 0
    for shape, size in zip(model.shapes, sizes, strict=True):
        scale = math.sqrt(3 / math.prod(shape[:-1]))
        weights.append(noise[start : start + size].reshape(shape) * scale if size else jnp.zeros(shape))
        start += size
    return weights


def row_scores(model: Model, weights: Weights, batch: list[Array]) -> tuple[Array, Array]:
    """Each row's cross-entropy, and whether (for a sequence, how often) the best guess is right."""
    inputs, labels = (batch[0][:, :-1], batch[0][:, 1:]) if model.predicts_next else batch
    logits = model.logits(weights, inputs)
    losses = -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, logits.shape[-1])).sum(-1)
    hits = (logits.argmax(-1) == labels).astype(jnp.float32)
    return (losses.mean(-1), hits.mean(-1)) if model.predicts_next else (losses, hits)


@jax.jit(static_argnums=5)
def adam(weight: Array, m: Array, v: Array, gradient: Array, factors: list[Array], decay: float) -> list[Array]:
    rate, m_scale, v_scale = factors
    m = 0.9 * m + 0.1 * gradient
    v = 0.999 * v + 0.001 * gradient * gradient
    change = m * m_scale / (jnp.sqrt(v * v_scale) + 1e-8)
    return [weight - rate * (change + decay * weight if decay else change), m, v]


def train_step(
    model: Model,
    mean: Callable[[list[Array]], list[Array]],
    state: list[Weights],
    step: Array,
    rate: Array,
    batch: list[Array],
) -> tuple[list[Weights], Array]:
    """`state` is the weights and Adam's two moments; `mean` averages over the replicas."""
    loss, gradients = jax.value_and_grad(lambda weights: row_scores(model, weights, batch)[0].mean())(state[0])
    count = step.astype(jnp.float32) + 1
    factors = [rate, 1 / (1 - 0.9**count), 1 / (1 - 0.999**count)]
    updated = [adam(*values, factors, model.weight_decay) for values in zip(*state, mean(gradients), strict=True)]
    return [list(part) for part in zip(*updated, strict=True)], loss


def batch_types(model: Model, rows: int) -> list[ShapeDtypeStruct]:
    inputs = ShapeDtypeStruct((rows, *model.row.shape), model.row.dtype)
    return [inputs] if model.predicts_next else [inputs, ShapeDtypeStruct((rows,), jnp.int32)]


def write_program(path: Path, function: Callable[..., Any], *arguments: Any) -> None:
    text = jax.jit(function, keep_unused=True).lower(*arguments).as_text()
    # The job file names the results and counts the replicas.
    text = re.sub(r' \{jax\.result_info = "[^"]*"\}', "", text)
    text = re.sub(r"^module @\S+ attributes \{[^}]*\}", f"module @{path.stem}", text)
    path.write_text(text)


def export(model: Model, folder: Path) -> None:
    weights = [ShapeDtypeStruct(shape, jnp.float32) for shape in model.shapes]
    batch = batch_types(model, model.batch)

    def evaluate(weights: Weights, batch: list[Array], mask: Array) -> list[Array]:
        return [(score * mask).sum() for score in row_scores(model, weights, batch)]

    def step(state: list[Weights], step: Array, rate: Array, batch: list[Array]) -> tuple[list[Weights], Array]:
        return train_step(model, replica_mean, state, step, rate, batch)

    scalars = ShapeDtypeStruct((), jnp.int32), ShapeDtypeStruct((), jnp.float32)
    write_program(folder / "init.mlir", lambda seed: initial_weights(model, seed), ShapeDtypeStruct((2,), jnp.uint32))
    write_program(folder / "step.mlir", step, [weights] * 3, *scalars, batch)
    write_program(folder / "evaluate.mlir", evaluate, weights, batch, ShapeDtypeStruct((model.batch,), jnp.float32))
