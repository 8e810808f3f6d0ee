"""A data-parallel step that donates its state has its update sharded, and JAX cannot tell. As a program, the checks."""

import re
import sys
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

SHAPES = [(256, 1024), (1024,), (1024, 512), (512, 64)]


def loss_of(weights, x):
    up, bias, down, head = weights
    return jnp.mean(jax.nn.logsumexp(jnp.tanh(jax.nn.gelu(x @ up + bias) @ down) @ head, -1))


def update(mean, state, x):
    """Momentum, after clipping by the norm."""
    gradients = mean(jax.grad(loss_of)(state[0], x))
    scale = 0.5 / jnp.sqrt(sum((g * g).sum() for g in gradients))
    moments = [0.9 * m + scale * g for m, g in zip(state[1], gradients, strict=True)]
    return [w - m for w, m in zip(state[0], moments, strict=True)], moments


def assert_close(ours, theirs, tolerance):
    for a, b in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance)


def check(step, whole, by_rows):
    random = np.random.default_rng(0)
    first = (
        [random.standard_normal(shape, np.float32) / 20 for shape in SHAPES],
        [*map(np.float32, map(np.zeros, SHAPES))],
    )
    x = jax.device_put(random.standard_normal((8, 2, 256), np.float32), by_rows)
    sharded = jax.jit(step, donate_argnums=0).lower(jax.device_put(first, whole), x).compile()
    plain = jax.jit(step, donate_argnums=0, compiler_options={"shoal_shard_updates": "false"})
    plan = sharded.as_text()
    assert "f32[128,64] reduce-scatter" in plan and "f32[1024,512] all-gather" not in plan
    # Between the two large matrices only the bias's gradient is exchanged.
    assert re.findall(r"(\w+\[[\d,]+\]) all-to-all", plan) == ["f32[1,1024]"]
    assert "reduce-scatter" not in plain.lower(jax.device_put(first, whole), x).compile().as_text()

    state = sharded(sharded(jax.device_put(first, whole), x), x)
    assert all(array.sharding.is_fully_replicated for array in jax.tree.leaves(state))
    last = jax.devices()[-1]
    copied, loss = jax.device_put(state[1][0].addressable_data(1), last), jax.jit(loss_of)(state[0], x)
    saved = jax.device_get(state)
    assert_close(saved, plain(plain(jax.device_put(first, whole), x), x), 1e-6)
    assert_close([copied, loss], [saved[1][0], jax.jit(loss_of)(jax.device_put(saved[0], whole), x)], 0)

    following = sharded(state, x)
    assert all(array.is_deleted() for array in jax.tree.leaves(state))
    assert_close(following, sharded(jax.device_put(saved, whole), x), 0)
    # From parts into a program that takes and donates whole arrays.
    return np.asarray(plain(sharded(following, x), x)[0][2])


def main(out):
    mesh = Mesh(np.array(jax.devices()[::-1]), "data")
    whole, by_rows = NamedSharding(mesh, P()), NamedSharding(mesh, P("data"))
    manual = partial(update, partial(jax.lax.pmean, axis_name="data"))
    manual = jax.shard_map(manual, mesh=mesh, in_specs=(P(), P("data")), out_specs=P(), check_vma=False)
    np.save(out, [check(step, whole, by_rows) for step in (partial(update, list), manual)])


def test_donated_state_stays_in_parts_with_the_same_bits_on_any_workers(tmp_path):
    from jax_runs import run_python

    for workers in 1, 3:
        run_python(__file__, tmp_path / f"{workers}.npy", workers=workers)
    assert (tmp_path / "1.npy").read_bytes() == (tmp_path / "3.npy").read_bytes()
    assert_close(*np.load(tmp_path / "1.npy"), 1e-5)


if __name__ == "__main__":
    main(sys.argv[1])
