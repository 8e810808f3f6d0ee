"""Programs that JAX exports with a symbolic batch size, given a short last batch, against JAX on the real rows."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from cluster import FULL, Cluster
from jobs import read_lines, write_job

BATCH = 4


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), 2) as cluster:
        yield cluster


def check(cluster, folder, function, rows, replicas=1, sharding="replicated", **keys):
    """`function` takes a batch and returns a list of arrays."""
    (size,) = jax.export.symbolic_shape("b")
    jitted = jax.jit(function)
    exported = jax.export.export(jitted)(jax.ShapeDtypeStruct((size, *rows.shape[1:]), rows.dtype))
    names = [f"y{index}" for index in range(len(exported.out_avals))]
    args = [{"name": "x", "kind": "per_replica", "from": "x.npy", "batch": BATCH, "sharding": sharding}]
    files = {"step.mlir": exported.mlir_module_serialized, "x.npy": rows}
    keys |= {"replicas": replicas, "epochs": 1, "remainder": "pad", "args": args, "results": [{"name": names}]}
    cluster.run(write_job(folder, files, **keys), folder / "out")
    found = [[line[name][at] for name in names] for line in read_lines(folder / "out") for at in range(replicas)]
    assert len(found) * BATCH > len(rows)
    for index in range(0 if FULL else len(rows) // BATCH, len(found)):
        for name, got, wanted in zip(names, found[index], jitted(rows[index * BATCH :][:BATCH]), strict=True):
            np.testing.assert_allclose(np.array(got, float).reshape(wanted.shape), wanted, 1e-4, 1e-5, err_msg=name)


def along_the_batch(x):
    rows = x.shape[0]
    return [
        x[1:],
        x[:-1, ::2],
        x[::2],
        x[-1],
        x[::-1].cumsum(1),
        jnp.roll(x, 1, 1),
        jnp.pad(x, ((rows, 1), (0, 0)), constant_values=7),
        jax.lax.dynamic_update_slice(x, x[1:] * 2, (x[0, 0].astype(int) + 5, 0)),
        jax.lax.dynamic_update_slice(x, x[1:] * 2, (0, 0)),
        jax.lax.dynamic_slice(x, (x[0, 0].astype(int) + 5, 1), (rows - 1, 2)),
        x.at[:-1].add(x[1:] + 1),
        x.at[:, 1].set(3),
        x.at[:-1].set(x[1:]),
        x.at[1:].multiply(x[:-1]),
        jax.grad(lambda x: (x[:-1] * x[1:]).sum())(x),
        jax.lax.top_k(jax.scipy.special.erf(x), 2)[0],
        jnp.fft.rfft(x).real,
        jnp.sort(x, 0),
        jax.lax.scan(lambda total, row: (total + row, total * row), x[0], x)[1],
    ]


@pytest.mark.sanitize
@pytest.mark.parametrize(("rows", "cores"), [(7, 1), (6, 3)])
def test_indexing_along_the_batch(cluster, tmp_path, rows, cores):
    x = np.random.default_rng(0).normal(size=(rows, 4)).astype(np.float32)
    check(cluster, tmp_path, along_the_batch, x, cores=cores, sharding="[cores, _]")


class Convolutional(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.max_pool(nn.relu(nn.Conv(2, (3, 3))(x.reshape(x.shape[0], 4, 4, 1) / 9)), (2, 2), (2, 2))
        x = nn.BatchNorm(use_running_average=False)(nn.Conv(2, (2, 2), feature_group_count=2, use_bias=False)(x))
        return nn.Dense(9)(nn.Dropout(0.2, deterministic=False)(x.reshape(x.shape[0], 8)))


class Sequential(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = nn.Embed(9, 4)(x[:, :5])
        x += nn.MultiHeadDotProductAttention(2)(nn.LayerNorm()(x), mask=nn.make_causal_mask(x[..., 0]))
        gate, x = jnp.split(nn.gelu(x, approximate=False), 2, -1)
        return nn.Dense(9)(nn.RNN(nn.SimpleCell(3))(gate * x)[:, -1])


@pytest.mark.parametrize("model", [Convolutional(), Sequential()], ids=["convolutional", "sequential"])
def test_padded_rows_count_in_no_gradient(cluster, tmp_path, model):
    random = np.random.default_rng(1)
    rows = random.integers(0, 9, (7, 17), np.int32)
    shapes = jax.eval_shape(model.init, jax.random.key(0), rows[:, 1:])
    weights = jax.tree.map(lambda like: random.normal(size=like.shape).astype(np.float32), shapes)

    def step(batch):
        def loss(weights):
            logits, _ = model.apply(weights, batch[:, 1:], rngs={"dropout": jax.random.key(1)}, mutable=True)
            return optax.softmax_cross_entropy_with_integer_labels(logits, batch[:, 0]).mean()

        return jax.tree.leaves(jax.value_and_grad(loss)(weights))

    check(cluster, tmp_path, step, rows, replicas=3)  # with 4 rows, 3 and none
