"""Everyday ways to move the elements of a sharded array give the right values, and results that JAX can name.

Run as a script under `shoal exec`, this file prints the collectives of each case, or how it failed.
"""

import json
import math
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

# Each takes f32[96, 8] with its rows on four devices, a host's f32[40, 5] and an index, and gives rows on four devices.
# Beside it are the most rows that one permute may carry; nothing else may carry any.
MOVES = {
    "roll": (lambda x, u, i: jnp.roll(x, 1, 0), 1),
    "roll_back": (lambda x, u, i: jnp.roll(x, -5, 0), 5),
    "roll_by_index": (lambda x, u, i: jnp.roll(x, i, 0), 24),
    "shift": (lambda x, u, i: jnp.pad(x[:-3], ((3, 0), (0, 0))), 3),
    "reverse": (lambda x, u, i: x[::-1], 24),
    "stride": (lambda x, u, i: x[1::2], 0),
    "stride_with_index": (lambda x, u, i: x[::2, i % 8], 0),
    "interleave": (lambda x, u, i: lax.pad(x, 0.0, ((0, 1, 1), (0, 0, 0))), 0),
    "crop": (lambda x, u, i: lax.pad(x, 0.0, ((-2, -2, 0), (0, 0, 0))), 1),
    "wrap": (lambda x, u, i: jnp.pad(x, ((2, 2), (0, 0)), "wrap"), 2),
    "difference": (lambda x, u, i: jnp.diff(x, axis=0, prepend=0.0), 1),
    "concatenate": (lambda x, u, i: jnp.concatenate([x, x[:0], -x]), 24),
    "window": (lambda x, u, i: lax.dynamic_slice_in_dim(x, i, 92), 4),
    "window_of_columns": (lambda x, u, i: jax.vmap(lambda c: lax.dynamic_slice(c, (i,), (92,)), 1, 1)(x), 4),
    "write_block": (lambda x, u, i: x.at[10:50, 3:8].set(u), 0),
    "scale_block": (lambda x, u, i: x.at[10:50].multiply(2.0), 0),
    "write_at_index": (lambda x, u, i: lax.dynamic_update_slice(x, u, (i, 1)), 0),
    "write_shifted": (lambda x, u, i: x.at[1:].set(x[:-1]), 1),
    "write_all": (lambda x, u, i: x.at[:].add(x), 0),
    "write_strided": (lambda x, u, i: x.at[::2].set(x[1::2]), 0),
    "add_strided_backwards": (lambda x, u, i: x.at[::-2, 1::3].add(x[::2, :3]), 12),
    "stencil": (lambda x, u, i: x.at[1:-1].add(x[2:] + x[:-2]), 2),
    "grad_of_shift": (lambda x, u, i: jax.grad(lambda x: (x[1:] * x[:-1]).sum())(x), 1),
    "grad_of_strided_write": (lambda x, u, i: jax.grad(lambda v: (x.at[::2].add(v) * x).sum())(x[::2]), 0),
    "scan_along_columns": (lambda x, u, i: lax.associative_scan(jnp.add, x, axis=1), 0),
}
# Each takes f32[8, 384] with its rows or its columns on four devices, and a host's f32[6, 384].
UNNAMED = {
    "rows_that_two_devices_divide": lambda x, w: x[:6],
    "split_rows": lambda x, w: x.reshape(2, 4, 384) + 1,
    "split_columns": lambda x, w: x.reshape(8, 6, 64) + 1,
    "pad": lambda x, w: jnp.pad(x, 1),
    "top_k": lambda x, w: lax.top_k(x.T, 2)[0],
    "negative_padding": lambda x, w: lax.reduce_window(x, 0.0, lax.add, (2, 1), (1, 1), ((0, -1), (-2, 0))),
    "host_argument": lambda x, w: (x[:6] * w).max(),
}


def whole_numbers(*shape):
    return np.random.default_rng(0).integers(-9, 10, shape).astype(np.float32)


def expect_as_on_cpu(actual, function, *arguments):
    with jax.default_device(jax.devices("cpu")[0]):
        np.testing.assert_array_equal(actual, jax.jit(function)(*arguments))


def collectives_in(compiled):
    return re.findall(r"((?:all|collective|reduce)-[a-z-]+)\(\w+\[([\d,]*)", compiled.as_text())


def collectives_of_move(name, mesh):
    function, rows = MOVES[name][0], NamedSharding(mesh, PartitionSpec("d"))
    x, others = whole_numbers(96, 8), (whole_numbers(40, 5), np.int32(3))
    compiled = jax.jit(function, out_shardings=rows).lower(jax.device_put(x, rows), *others).compile()
    expect_as_on_cpu(compiled(jax.device_put(x, rows), *others), function, x, *others)
    return collectives_in(compiled)


def check_explicit_axes(mesh):
    """JAX then constrains the result of every op, also within a scatter's combiner."""
    with jax.set_mesh(jax.make_mesh((4,), ("d",), (jax.sharding.AxisType.Explicit,))):
        host = whole_numbers(96, 8)
        x, u = jax.device_put(host, PartitionSpec("d")), jax.device_put(host[:92], PartitionSpec("d"))
        compiled = (
            jax.jit(lambda x, u: (jnp.roll(x, 4, 0), x.at[:].add(x), x.at[4:].add(u, out_sharding=PartitionSpec("d"))))
            .lower(x, u)
            .compile()
        )
        results = compiled(x, u)
    found = collectives_in(compiled)
    assert found == [("collective-permute", rows) for rows in ("4,8", "4,8", "3,8")], found
    for result, expected in zip(
        results, [np.roll(host, 4, 0), 2 * host, host + np.pad(host[:92], ((4, 0), (0, 0)))], strict=True
    ):
        np.testing.assert_array_equal(result, expected)


def check_named(name, mesh):
    x, w = whole_numbers(8, 384), whole_numbers(6, 384)
    for spec in PartitionSpec("d"), PartitionSpec(None, "d"):
        for function in UNNAMED[name], jax.jit(UNNAMED[name]):
            result = function(jax.device_put(x, NamedSharding(mesh, spec)), w)
            assert result.sharding.mesh == mesh
            expect_as_on_cpu(result, UNNAMED[name], x, w)


def check_two_meshes(mesh):
    """A result is on the mesh of its constraint or its arguments, or else on the first mesh."""
    square = NamedSharding(Mesh(mesh.devices.reshape(2, 2), ("a", "b")), PartitionSpec("a"))
    line, whole = NamedSharding(mesh, PartitionSpec("d")), NamedSharding(mesh, PartitionSpec())
    x, constrain = whole_numbers(8, 3), lax.with_sharding_constraint
    cases = [
        (lambda a, b: (a[:6], b * 2, b * a.sum()), (line, square), [whole, square, whole]),
        (lambda a, b: (a[:6], b * 2, a * b.sum()), (square, whole), [square, whole, square]),
        (lambda a, b: (constrain(a, square) * 2, b[:6]), (line, line), [square, whole]),
        (lambda a, b: (constrain(a, line), constrain(b, square)), (None, None), [line, whole]),
    ]
    for function, placements, shardings in cases:
        results = jax.jit(function)(*(x if at is None else jax.device_put(x, at) for at in placements))
        for result, expected, sharding in zip(results, function(x, x), shardings, strict=True):
            assert result.sharding.is_equivalent_to(sharding, 2), (placements, result.sharding)
            np.testing.assert_array_equal(result, expected)


def check_starts_that_differ(mesh):
    """The groups of a manual axis take different branches, each with its own permutes."""
    square, x = Mesh(mesh.devices.reshape(2, 2), ("a", "b")), whole_numbers(2, 96)

    @jax.jit
    @jax.shard_map(mesh=square, in_specs=PartitionSpec("a"), out_specs=PartitionSpec(), axis_names={"a"})
    def function(row):
        return lax.psum(lax.dynamic_slice_in_dim(row, lax.axis_index("a") * 41 + 1, 48, 1), "a")

    result = function(jax.device_put(x, NamedSharding(square, PartitionSpec("a", "b"))))
    np.testing.assert_array_equal(result[0], x[0, 1:49] + x[1, 42:90])


def check_negative_zeros(mesh):
    """A picked element is summed with what the other devices give, which must not change its sign."""
    x = np.full(8, complex(-0.0, -0.0), np.complex64)
    picked = jax.jit(lambda x, i: (x[i], x[i[0]]))(
        jax.device_put(x, NamedSharding(mesh, PartitionSpec("d"))), np.array([5])
    )
    assert [np.asarray(value).tobytes() for value in picked] == [x[0].tobytes()] * 2


CHECKS = [check_explicit_axes, check_two_meshes, check_starts_that_differ, check_negative_zeros]


@pytest.fixture(scope="module")
def outcomes():
    from jax_runs import run_python

    return json.loads(run_python(__file__, timeout=280).stdout)


@pytest.mark.parametrize("name", MOVES)
def test_only_the_edge_moves(outcomes, name):
    assert isinstance(outcomes[name], list), outcomes[name]
    assert bool(outcomes[name]) == bool(MOVES[name][1])
    for kind, shape in outcomes[name]:
        assert kind == "collective-permute" and math.prod(map(int, shape.split(","))) <= 8 * MOVES[name][1], outcomes[
            name
        ]


@pytest.mark.parametrize("name", UNNAMED)
def test_jax_can_name_each_sharding(outcomes, name):
    assert outcomes[name] is None, outcomes[name]


@pytest.mark.parametrize("name", [check.__name__ for check in CHECKS])
def test_corners(outcomes, name):
    assert outcomes[name] is None, outcomes[name]


def attempt(function, *arguments):
    try:
        return function(*arguments, Mesh(np.array(jax.devices()), ("d",)))
    except Exception as error:
        return repr(error)


if __name__ == "__main__":
    moves = {name: attempt(collectives_of_move, name) for name in MOVES}
    named = {name: attempt(check_named, name) for name in UNNAMED}
    print(json.dumps(moves | named | {check.__name__: attempt(check) for check in CHECKS}))
