"""JAX programs on floats, with each dimension cut in turn and unevenly, give what they give on one device.

Run as a script under `shoal exec`, this file prints the cases that differ.
"""

import json
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def pooled_convolution(x):
    def loss(image, kernel):
        features = lax.conv_general_dilated(image, kernel, (2, 1), "SAME")
        return lax.reduce_window(features, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID").sum()

    return jax.grad(loss, (0, 1))(x[None], x[:, :3, :2][None].repeat(2, 0))


def solved(x):
    factor = jnp.linalg.cholesky(x.mT @ x + jnp.eye(x.shape[2]))
    return jax.scipy.linalg.solve_triangular(factor, x.mT, lower=True)


# Each takes f32[6, 9, 5].
PROGRAMS = {
    "argmax": lambda x: [x.round().argmax(axis) for axis in range(3)],
    "any_and_all": lambda x: ((x > 1).any(1), (x > -2).all((0, 2))),
    "statistics": lambda x: (x.var(), jax.nn.logsumexp(x, 1), x.prod(0), x.astype(jnp.bfloat16).max(2)),
    "cumulative": lambda x: (x.cumsum(1), lax.cummax(x, 0, reverse=True)),
    "sorting": lambda x: (x.argsort(1), lax.top_k(x, 2)),
    "indexing": lambda x: (x[jnp.array([5, 0, 9], jnp.uint8)], x.at[:, jnp.array([1, 1, 8])].add(1.0), x[::-2, 1::3]),
    "complex": lambda x: (jnp.fft.rfft(x), (x * 1j + 1).sum(1)),
    "bitcast": lambda x: lax.bitcast_convert_type(x, jnp.uint8),
    "scan": lambda x: lax.scan(lambda carry, row: (carry * 0.5 + row, carry @ row.T), x[0], x),
    "random": lambda x: x + jax.random.normal(jax.random.key(1), x.shape),
    "empty": lambda x: (x[:, :0].sum(1), jnp.concatenate([x[:0], jnp.roll(x, 2, 1)])),
    "pooled_convolution": pooled_convolution,
    "solved": solved,
}
CUTS = [PartitionSpec(("a", "b")), PartitionSpec(None, "b", "a"), PartitionSpec("b", "a")]


def differing_cases():
    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("a", "b"))
    x = np.random.default_rng(0).standard_normal((6, 9, 5), np.float32)
    for name, program in PROGRAMS.items():
        expected = jax.tree.leaves(jax.jit(program)(x))
        for cut in CUTS:

            def sharded(x, program=program, cut=cut):
                return program(lax.with_sharding_constraint(x, NamedSharding(mesh, cut)))

            actual = jax.tree.leaves(jax.jit(sharded)(jax.device_put(x, NamedSharding(mesh, PartitionSpec()))))
            pairs = zip(actual, expected, strict=True)
            if not all(np.allclose(np.asarray(a, complex), np.asarray(b, complex), 1e-4, 1e-4) for a, b in pairs):
                yield f"{name} {cut}"


def test_sharded_programs_equal_one_device():
    from cluster import shoal

    done = shoal("exec", "--local", 1, "--devices", 4, "--", sys.executable, __file__, timeout=280)
    assert json.loads(done.stdout) == []


if __name__ == "__main__":
    print(json.dumps(list(differing_cases())))
