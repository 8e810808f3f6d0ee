"""JAX programs that know nothing of Shoal, for four devices. Each returns a tree of arrays.

    python programs.py OUT.pickle NAME...

writes each one's arrays and their shardings, or its traceback.
"""

import pickle
import sys
import traceback
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import io_callback
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def grid(kind=AxisType.Auto):
    return Mesh(np.array(jax.devices()).reshape(2, 2), ("x", "y"), axis_types=(kind, kind))


def place(value, *spec, mesh=None):
    return jax.device_put(value, NamedSharding(mesh or grid(), P(*spec)))


def mlp_loss(weights, x):
    return jnp.mean(jax.nn.logsumexp(jax.nn.gelu(x @ weights[0]) @ weights[1]))


def single_eager():
    x = jnp.asarray(normal(3, 4))
    return x * 2 + 1, x.at[1].set(0), x[::-1, 1:3], jnp.argsort(x), x.argmax().item(), jnp.zeros((0, 3)).T


def single_strided_inputs():
    x = normal(4, 6, 2)
    views = [x.T, x[::2, ::-1], x[:, 1], np.broadcast_to(x[0, 0], (3, 2)), np.asfortranarray(x), x[:0]]
    return [jax.device_put(view) for view in views]


def single_grad_vmap_remat():
    weights = [normal(6, 8), normal(8, 3, seed=1)]
    return jax.jit(jax.vmap(jax.value_and_grad(jax.checkpoint(mlp_loss)), (None, 0)))(weights, normal(5, 2, 6))


def single_control_flow():
    def run(x):
        carry, ys = lax.scan(lambda c, row: (jnp.tanh(c + row), c.sum()), jnp.zeros(4), x)
        return lax.cond(carry[0] > 0, jnp.sin, jnp.cos, carry).sum() + lax.switch(1, [jnp.min, jnp.max], ys)

    doubled = lax.while_loop(lambda n: n < 1000, lambda n: n * 3, 1)
    return jax.jit(jax.value_and_grad(run))(normal(7, 4)), doubled


def single_convolution_and_pooling():
    def run(kernel, x):
        y = lax.conv_general_dilated(x, kernel, (2, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
        return lax.reduce_window(y, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID").mean()

    return jax.jit(jax.value_and_grad(run, (0, 1)))(normal(3, 3, 2, 4), normal(2, 8, 8, 2))


def single_x64():
    with jax.enable_x64():
        x = np.linspace(0.1, 2, 9)
        return jax.jit(lambda x: (jnp.exp(x).cumsum(), (x * 2**40).astype(jnp.int64), x * 1j))(x)


def single_narrow_types():
    x = np.array([-3, -1, 0, 0.5, 1, 2, 3], np.float32)
    types = [jnp.bfloat16, jnp.float16, jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.float4_e2m1fn, jnp.int4, jnp.int8]
    inputs = [x.astype(type) for type in types]
    return jax.jit(lambda xs: [(x, x.astype(jnp.float32) * 2, lax.neg(x)) for x in xs])(inputs)


def single_random_keys():
    def draw(key):
        a, b, c = jax.random.split(key, 3)
        return jax.random.normal(a, (5,)), jax.random.randint(b, (5,), 0, 99), jax.random.permutation(c, 6)

    return jax.jit(draw)(jax.random.key(7)), jax.random.bits(jax.random.key(1, impl="rbg"), (4,))


def single_ops_of_newer_versions():
    """Of the multiply-adds, the first is a tie in f64 but not in fact; they are compared as bits."""
    x = np.array([0.25, 1, 3, 1024], np.float32)
    results = [jnp.exp2(x / 128), jnp.log2(x)]
    if hasattr(lax, "fma"):
        a, b, c = normal(3, 64)
        a[0], b[0], c[0] = 1 + 2**-23, (1 - 2**-23) * 2**-24, 1 + 2**-23
        results += [lax.fma(a, b, c).view(np.int32), lax.fma(a, b, -a * b).view(np.int32), lax.fmuladd(a, b[1], c)]
    return results


def single_linear_algebra():
    @jax.jit
    def run(a, b):
        square = a.T @ a + jnp.eye(4)
        (w, v), (u, s, vh), (q, r) = jnp.linalg.eigh(square), jnp.linalg.svd(a, False), jnp.linalg.qr(a)
        factors = jnp.linalg.cholesky(square), jax.scipy.linalg.lu(a), q, r, w, jnp.abs(v), s, (u * s) @ vh
        return factors, jnp.linalg.solve(square, b), jnp.linalg.slogdet(square), jnp.linalg.pinv(a)

    return run(normal(6, 4), normal(4)), jnp.linalg.svd(normal(2, 3, 5), compute_uv=False)


def single_top_k_and_fft():
    def run(x):
        return lax.top_k(x, 3), lax.approx_max_k(x, 2), jnp.fft.fft(x), jnp.fft.irfft2(jnp.fft.rfft2(x))

    return jax.jit(run)(normal(4, 12))


def single_callbacks():
    seen = []

    def step(total, x):
        io_callback(lambda x: seen.append(float(x)), None, x, ordered=True)
        count = io_callback(lambda: np.int32(len(seen)), jax.ShapeDtypeStruct((), np.int32), ordered=True)
        return total + jax.pure_callback(np.cbrt, jax.ShapeDtypeStruct((), x.dtype), x), count

    result = jax.block_until_ready(jax.jit(lambda x: lax.scan(step, 0.0, x))(normal(4)))
    jax.effects_barrier()
    return result, seen


def single_ahead_of_time():
    compiled = jax.jit(lambda x, y: x @ y).lower(normal(3, 4), normal(4, 2)).compile()
    exported = jax.export.export(jax.jit(jnp.cumsum))(jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32))
    return compiled(normal(3, 4), normal(4, 2)), exported.call(normal(5))


def many_pmap():
    def run(x):
        ring = [(i, (i + 1) % 4) for i in range(4)]
        moved = lax.ppermute(x, "i", ring), lax.all_gather(x, "i"), lax.all_to_all(x, "i", 0, 0)
        return lax.pmean(x, "i"), lax.psum(x, "i", axis_index_groups=[[0, 2], [1, 3]]), lax.axis_index("i"), moved

    return jax.pmap(run, "i")(normal(4, 4))


def many_shard_map():
    @partial(jax.shard_map, mesh=grid(), in_specs=(P("x", "y"), P("y")), out_specs=P("x", "y"))
    def product(a, b):
        return lax.psum_scatter(a @ b, "y", scatter_dimension=1, tiled=True)

    a, b = normal(8, 16), normal(16, 4)
    return product(a, b), jax.jit(jax.grad(lambda a: jnp.sin(product(a, b)).sum()))(a)


def many_automatic_axes():
    @partial(jax.jit, donate_argnums=0)
    def step(weights, x):
        loss, gradients = jax.value_and_grad(mlp_loss)(weights, x)
        return jax.tree.map(lambda w, g: w - 0.1 * g, weights, gradients), loss

    weights, x = [place(normal(8, 16), None, "y"), place(normal(16, 4), "y")], place(normal(12, 8), "x")
    for _ in range(3):
        donated, (weights, loss) = weights, step(weights, x)
    return weights, loss, [w.is_deleted() for w in donated]


def many_explicit_axes():
    mesh = grid(AxisType.Explicit)
    with jax.set_mesh(mesh):
        a, b = place(normal(8, 6), "x", "y", mesh=mesh), place(normal(6, 4), "y", mesh=mesh)
        c = jax.jit(lambda a, b: jnp.einsum("ij,jk->ik", a, b, out_sharding=P("x")))(a, b)
        return c, jax.sharding.reshard(c, P(None, ("y", "x"))), a.sum(0)


def many_unreduced_sums():
    mesh = grid(AxisType.Explicit)
    with jax.set_mesh(mesh):
        a, b = place(normal(8, 6), "x", "y", mesh=mesh), place(normal(6, 4), "y", mesh=mesh)
        parts = jax.jit(partial(jnp.matmul, out_sharding=P("x", None, unreduced={"y"})))(a, b)
        return [shard.data for shard in parts.addressable_shards], jax.sharding.reshard(parts + parts, P())


def many_resharding():
    x = place(normal(8, 8), "x", "y")
    backwards = Mesh(np.array(jax.devices()[::-1]), ("z",))
    one = jax.device_put(x, jax.devices()[2])
    return place(x, "y"), place(x), place(x, None, "z", mesh=backwards), one, place(one), place(one, ("y", "x"))


def many_sub_meshes():
    left, right = (Mesh(np.array(devices), ("z",)) for devices in (jax.devices()[:2], jax.devices()[:1:-1]))
    run = jax.jit(lambda x: x - x.mean(0))
    first = run(place(normal(6, 3), "z", mesh=left))
    return first, run(place(first * 2, "z", mesh=right)), run(jax.device_put(normal(3), jax.devices()[3]))


def many_donation_of_shared_values():
    """Equal arrays and single shards share memory on a worker; a donation must leave the others as they were."""
    double = jax.jit(lambda x: x * 2, donate_argnums=0)
    first, second = place(normal(64, 64)), place(normal(64, 64))
    whole = double(place(normal(4, 4), "x", "y"))
    kept = [shard.data for shard in whole.addressable_shards]
    offered = place(normal(8), "x")
    total = jax.jit(jnp.sum, donate_argnums=0)(offered)
    return double(first), second, double(kept[0]), kept[1:], total, offered, first.is_deleted()


def many_sharded_random_and_indexing():
    @partial(jax.jit, out_shardings=NamedSharding(grid(), P("x")))
    def run(key, table, rows):
        picked = table[rows] + jax.random.uniform(key, (8, 6))
        return picked, jnp.sort(picked, 0), jnp.cumsum(picked, 0), table.at[rows].add(picked)

    return run(jax.random.key(3), place(normal(10, 6), "y"), place(np.array([9, 0, 3, 3, 7, 1, 8, 2]), "x"))


def many_sharded_scatter_past_an_edge():
    numbers = lax.ScatterDimensionNumbers((1, 2), (), (0,))
    run = jax.jit(lambda table, starts, rows: lax.scatter_add(table, starts, rows, numbers, mode="drop"))
    starts = place(np.array([[-1], [8], [2], [7]]), "x")
    return run(place(normal(10, 6), None, "y"), starts, place(normal(4, 3, 6), "x"))


def many_callbacks():
    seen = []

    @partial(jax.shard_map, mesh=grid(), in_specs=P(("x", "y")), out_specs=P(("x", "y")), check_vma=False)
    def each(x):
        jax.debug.callback(lambda x: seen.append(float(x[0])), x)
        return jax.pure_callback(np.flip, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    @partial(jax.jit, out_shardings=NamedSharding(grid(), P("y")))
    def whole(x):
        return x + jax.pure_callback(np.flip, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    results = jax.block_until_ready((jax.jit(each)(normal(8)), whole(place(normal(8), "x"))))
    jax.effects_barrier()
    return results, sorted(seen)


def many_without_shardy():
    jax.config.update("jax_use_shardy_partitioner", False)
    try:
        total = jax.shard_map(lambda x: lax.psum(x, "x"), mesh=grid(), in_specs=P("x"), out_specs=P())
        return jax.jit(lambda x: (x @ x.T, total(x)))(place(normal(4, 6), "x", "y"))[0]
    finally:
        jax.config.update("jax_use_shardy_partitioner", True)


def describe(leaf):
    """The value, the index that each device holds, and the platform."""
    if not isinstance(leaf, jax.Array):
        return np.asarray(leaf), None, None
    held = {device.id: str(index) for device, index in leaf.sharding.devices_indices_map(leaf.shape).items()}
    return np.asarray(leaf), held, leaf.addressable_shards[0].device.platform


if __name__ == "__main__":
    outcomes = {}
    for name in sys.argv[2:]:
        try:
            outcomes[name] = [describe(leaf) for leaf in jax.tree.leaves(globals()[name]())]
        except Exception:
            outcomes[name] = traceback.format_exc()
    with open(sys.argv[1], "wb") as file:
        pickle.dump(outcomes, file)
