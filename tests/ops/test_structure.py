"""Ops that move, contract, reduce and sort, on seeded random shapes, against XLA and NumPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from op_oracle import normal, sample, seeds


def sizes(random, count, low=1, high=5):
    return tuple(random.integers(low, high, count).tolist())


def paddings(random, count, low=-1):
    return [sizes(random, 2, low, 3) for _ in range(count)]


def shuffled(random, letters):
    return "".join(random.permutation(list(letters)))


@pytest.mark.parametrize("seed", seeds(6))
def test_convolution(oracle, seed):
    random = np.random.default_rng(seed)
    rank, dtype = int(random.integers(1, 4)), [np.float32, np.int32, np.complex64][seed // 3 % 3]
    feature_groups, batch_groups = [(1, 1), (2, 1), (1, 3)][seed % 3]
    spatial = "HWD"[:rank]
    layouts = [shuffled(random, letters + spatial) for letters in ("NC", "IO", "NC")]
    inputs = dict(zip(spatial, sizes(random, rank, 5, 8), strict=True), N=2 * batch_groups, C=2 * feature_groups)
    weights = dict(zip(spatial, sizes(random, rank, 1, 4), strict=True), I=2, O=3 * feature_groups * batch_groups)
    lhs = sample(random, [inputs[letter] for letter in layouts[0]], dtype)
    rhs = sample(random, [weights[letter] for letter in layouts[1]], dtype)
    window = sizes(random, rank, 1, 3), paddings(random, rank), sizes(random, rank, 1, 3), sizes(random, rank, 1, 3)
    options = *window, tuple(layouts), feature_groups, batch_groups
    oracle.check(lambda x, y: lax.conv_general_dilated(x, y, *options) + 0j, lhs, rhs)


@pytest.mark.parametrize("seed", seeds(4))
def test_dot_general(oracle, seed):
    random = np.random.default_rng(seed)
    dims = dict(zip("abcdef", sizes(random, 6, 0 if seed % 4 == 3 else 1, 11), strict=True))
    left, right = shuffled(random, "abcde"), shuffled(random, "abcf")
    x, y = (sample(random, [dims[letter] for letter in side], np.int8) for side in (left, right))
    formula = f"{left},{right}->adef"
    expected = np.einsum(formula, x.astype(int), y.astype(int))
    oracle.check(lambda x, y: jnp.einsum(formula, x, y, preferred_element_type=np.int32), x, y, expected=expected)


@pytest.mark.parametrize("seed", seeds(4))
def test_windows(oracle, seed):
    random = np.random.default_rng(seed)
    x = sample(random, sizes(random, 3, 5, 9))
    window, strides = sizes(random, 3, 1, 4), sizes(random, 3, 1, 3)
    padding, dilations = paddings(random, 3), (sizes(random, 3, 1, 3), sizes(random, 3, 1, 3))

    def pooled(x):
        margins = [(size // 2, (size - 1) // 2) for size in window]
        return (lax.reduce_window(x, -np.inf, lax.max, window, strides, margins) ** 2).sum()

    def both(x):
        return lax.reduce_window(x, 0.0, lax.add, window, strides, padding, *dilations), jax.grad(pooled)(x) + 9

    oracle.check(both, x)


@pytest.mark.parametrize("seed", seeds(4))
def test_pad_slice_and_update(oracle, seed):
    random = np.random.default_rng(seed)
    x, starts = sample(random, sizes(random, 3, 4, 7), np.int16), random.integers(-9, 9, 3)
    config = [(*edges, int(random.integers(3))) for edges in paddings(random, 3, -2)]
    block = sizes(random, 3, 0)

    def move(x, starts):
        piece = lax.dynamic_slice(x, starts, block)
        return lax.pad(x, np.int16(7), config), piece, lax.dynamic_update_slice(x, -piece, starts[::-1]), x[::-2, 1::3]

    oracle.check(move, x, starts)


@pytest.mark.parametrize("mode", ["clip", "fill"])
def test_batched_gather_and_scatter_with_indices_out_of_range(oracle, mode):
    random = np.random.default_rng(0)
    x, rows, columns = sample(random, (3, 5, 4, 2), np.int32), random.integers(-8, 8, (6, 3)), random.integers(-6, 6, 6)

    def one(x, rows, columns):
        picked = x.at[rows, :, columns].get(mode=mode)
        return picked, x.at[rows, :, columns].add(picked, mode=mode), x.at[:, rows].max(2, mode=mode)

    oracle.check(jax.vmap(one, (0, 1, None)), x, rows, columns)


@pytest.mark.parametrize("scatter", [lax.scatter, lax.scatter_add, lax.scatter_min])
def test_a_scatter_from_jax_drops_a_window_that_hangs_over_an_edge(oracle, scatter):
    random = np.random.default_rng(0)
    x, updates = sample(random, (9, 6), np.int32), sample(random, (5, 3, 2), np.int32)
    starts = np.array([[-1, 0], [7, 2], [0, 5], [3, 1], [6, 4]])
    numbers = lax.ScatterDimensionNumbers((1, 2), (), (0, 1))
    oracle.check(lambda *operands: scatter(*operands, numbers, mode="drop"), x, starts, updates)


@pytest.mark.parametrize(("length", "k"), [(1, 1), (37, 0), (37, 1), (1000, 5), (1025, 200), (300, 300)])
def test_top_k_of_long_rows_with_ties(oracle, length, k):
    x = np.random.default_rng(0).integers(0, length // 2 + 1, (3, length)).astype(np.float32)
    order = np.argsort(-x, kind="stable")[:, :k]
    oracle.check(lambda x: lax.top_k(x, k), x, expected=(np.take_along_axis(x, order, 1), order))


@pytest.mark.parametrize("shape", [(3, 33), (2, 1025), (70, 3, 64), (300, 5), (0, 40), (40, 0)])
def test_reductions_and_scans_of_any_length(oracle, shape):
    x = sample(np.random.default_rng(0), shape, np.int32)
    expected = [x.sum(-1), x.sum(0), x.sum(), x.cumsum(-1), np.flip(np.flip(x, 0).cumsum(0), 0)]
    expected += [x.argmax(-1), x.argmin()] if x.size else []

    def reduce(x):
        sums = [x.sum(-1), x.sum(0), x.sum(), lax.cumsum(x, x.ndim - 1), lax.cumsum(x, 0, reverse=True)]
        return sums + ([x.argmax(-1), x.argmin()] if x.size else [])

    oracle.check(reduce, x, expected=expected)


def test_a_long_sum_keeps_its_precision_and_a_long_scan_ends(oracle):
    count = 1 << 20
    oracle.check(lambda x: jnp.full(count, x).sum(), np.float32(0.1), expected=count * 0.1, ulps=32)
    oracle.check(lambda x: lax.cumsum(jnp.full(count, x))[-1], np.int32(3), expected=3 * count)


@pytest.mark.parametrize(("shape", "axis"), [((5000,), 0), ((131, 3), 0), ((2, 300, 2), 1), ((600, 7), 1)])
def test_sort_is_stable_and_puts_nan_last(oracle, shape, axis):
    random = np.random.default_rng(0)
    keys, ties = sample(random, shape), sample(random, shape, np.int8)
    keys[keys == 4] = np.nan
    order = np.lexsort((ties, keys), axis)
    indices = np.indices(shape)[axis]
    expected = [np.take_along_axis(x, order, axis) for x in (keys, ties, indices)]
    oracle.check(lambda *all: lax.sort(all, axis, num_keys=2), keys, ties, indices, expected=expected)


def test_top_k_exact_and_approximate(oracle):
    x = np.random.default_rng(0).permutation(600).reshape(200, 3).astype(np.float32)
    order = np.argsort(x, 0)
    largest, least = order[:-6:-1], order[:5]
    expected = [np.take_along_axis(x, largest, 0), largest, np.take_along_axis(x, least, 0), least]
    expected += [expected[0].T, largest.T]
    oracle.check(
        lambda x: (lax.approx_max_k(x, 5, 0), lax.approx_min_k(x, 5, 0), lax.top_k(x.T, 5)), x, expected=expected
    )


def test_ragged_dot_and_its_gradients(oracle):
    random = np.random.default_rng(0)
    x, weights, groups = sample(random, (2, 9, 4)), sample(random, (2, 3, 4, 5)), np.int32([[2, 0, 6], [4, 4, 1]])

    def step(x, weights, groups):
        y, back = jax.vjp(lambda x, weights: lax.ragged_dot(x, weights, groups), x, weights)
        return [part + 0.5 for part in (y, *back(y))]

    oracle.check(step, x[0], weights[0], groups[0])
    oracle.check(jax.vmap(step), x, weights, groups)


@pytest.mark.parametrize("shape", [(1,), (8,), (3, 7), (2, 6, 5), (2, 3, 4, 10), (1009,)])
def test_fft(oracle, shape):
    z, axes = normal(np.random.default_rng(0), shape, np.complex128), tuple(range(-min(len(shape), 3), 0))
    lengths = shape[axes[0] :]

    def transforms(fft, z):
        half = z[..., : shape[-1] // 2 + 1]
        return [fft.fftn(z, axes=axes), fft.ifft(z), fft.rfftn(z.real, axes=axes), fft.irfftn(half, lengths, axes)]

    oracle.check(lambda z: transforms(jnp.fft, z), z, expected=transforms(np.fft, z), atol=1e-11)


@pytest.mark.parametrize("algorithm", list(lax.RandomAlgorithm))
def test_random_bits_are_those_of_xla(oracle, algorithm):
    forms = [((), "u4"), ((5, 7), "u4"), ((3, 4, 2), "u4"), ((3,), "u8"), ((9,), "u1"), ((2, 3), "u2")]
    key = np.array([0x0123456789ABCDEF, 2**64 - 2], np.uint64)
    oracle.check(lambda key: [lax.rng_bit_generator(key, *form, algorithm=algorithm) for form in forms], key)


def test_loops_and_branches_see_outer_values_and_leave_them_intact(oracle):
    def run(x, index):
        def step(total, i):
            branch = lax.switch(i - index, [lambda: x[i], lambda: total[0] + 1, lambda: -x[0]])
            return total.at[i].add(branch), total

        return lax.scan(step, x, jnp.arange(len(x))), x

    oracle.check(run, np.arange(6), np.int64(2))
