"""Long sums and products against their true values, and against XLA's error. docs/reference/ops.md has the rule.

By default each op runs at 10^6 terms on one drawn type and kind of data; with SHOAL_TEST_FULL, at 10^7 on all. With
pytest's -s, each case prints the errors of XLA, cpu and reference."""

import pickle

import accumulations
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_runs import run_python
from op_oracle import FULL

TERMS = 10**7 if FULL else 10**6
RUNS = [("cpu", 1), ("reference", 1), ("cpu", 3)]

# In epsilons. Two good orders differ by a few roundings, so XLA's error may be passed by the margin.
MARGIN, NARROW_MARGIN, BOUND = 2, 0.5, 4
# The matrix kernel adds 256 terms one after another, as XLA's does, and which is luckier depends on the data.
MATRIX_OPS, MATRIX_MARGIN = ("dot_of_matrices", "convolution", "convolution_gradient"), 4
# These too add from 128 to 256 terms one after another.
LOOSER_BOUNDS = dict.fromkeys(("segment_sum", "segment_sum_of_rows", "select_and_scatter", *MATRIX_OPS), 32)


def limit(op, dtype, xla):
    margin = NARROW_MARGIN if jnp.finfo(dtype).bits < 32 else MATRIX_MARGIN if op in MATRIX_OPS else MARGIN
    if jnp.finfo(dtype).bits == 64 and (op.startswith("cumprod") or op.endswith("of_long_windows")):
        return xla + margin  # these rely on a wider type, and there is none
    return np.fmin(LOOSER_BOUNDS.get(op, BOUND), xla + margin)


def choose_cases():
    random, cases = np.random.default_rng(0), []
    for op, (_, types, _) in accumulations.OPS.items():
        kinds = [(dtype, data, op) for dtype in types for data in ("constant", "random")]
        cases += kinds if FULL else [kinds[random.integers(len(kinds))]]
    return [f"{op}/{dtype}/{data}" for dtype, data, op in sorted(cases)]


CASES = choose_cases()


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    path, results = tmp_path_factory.mktemp("accumulations") / "results.pickle", []
    for device, threads in RUNS:
        flags = "--device", device, "--threads", threads
        run_python(accumulations.__file__, path, TERMS, *CASES, workers=1, devices=1, flags=flags, timeout=3000)
        results.append(pickle.loads(path.read_bytes()))
    return results


@pytest.mark.timeout(9000 if FULL else 300)
@pytest.mark.parametrize("case", CASES)
def test_the_error_is_small_and_no_worse_than_xlas(outcomes, case):
    op, dtype, _ = case.split("/")
    cpu, reference, threaded = (results[case] for results in outcomes)
    assert cpu.tobytes() == threaded.tobytes()
    xla, *ours = accumulations.errors(case, TERMS, cpu, reference)
    print(case, *(f"{error:.2f}" for error in (xla, *ours)))
    for error in ours:
        assert error <= limit(op, dtype, xla)


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
def test_equal_factors_do_not_repeat_one_rounding(oracle, dtype):
    """In a tree of f64 these are off by thousands of roundings."""
    count, factors = 100_000, (1 + np.array([1e-7, 3e-7, -7e-7])).astype(dtype)
    true = accumulations.extended(factors) ** count

    def is_close(factors, true):
        products = lax.optimization_barrier(jnp.tile(factors, (count, 1))).prod(0)
        return abs(products - true) <= 4 * np.finfo(dtype).eps

    oracle.check(is_close, factors, true.astype(dtype), expected=np.full(3, True))


def test_counting_goes_past_the_last_whole_number_of_f32(oracle):
    count = 20_000_000

    def counts(one):
        ones = jnp.full(count, one)
        return lax.cumsum(ones)[-1], jnp.zeros(1, one.dtype).at[jnp.zeros(count, np.int8)].add(ones)[0]

    oracle.check(counts, np.float32(1), expected=(count, count))


def test_a_weighted_choice_is_unbiased(tmp_path):
    script = """
import sys, jax, numpy
count = 10_000_000
numpy.save(sys.argv[1], jax.random.choice(jax.random.key(0), count, (100_000,), p=jax.numpy.full(count, 1 / count)))"""
    run_python("-c", script, tmp_path / "picks.npy", workers=1, devices=1)
    tenths = np.bincount(np.load(tmp_path / "picks.npy") // 1_000_000)
    np.testing.assert_allclose(tenths, np.full(10, 10_000), atol=400)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_compensation_keeps_infinities_nans_and_untouched_zeros(oracle, dtype):
    length = 80_000

    def sums(odd):
        x = jnp.ones((2, length, 4), dtype).at[:, 5].set(odd[0]).at[:, length // 2].set(odd[1])
        scattered = jnp.full((2, 4), -0.0, dtype).at[jnp.zeros(length, int)].add(x[0])
        return x.sum(1), lax.cumsum(x[0])[np.array([6, -1])], scattered, jnp.ones((2, length), dtype) @ x[0]

    odd = np.array([[np.inf, np.inf, np.nan, 1], [1, -np.inf, 1, 1]], dtype)
    total = [np.inf, np.nan, np.nan, length]
    expected = [total] * 2, [[np.inf, np.inf, np.nan, 7], total], [total, [-0.0] * 4], [total] * 2
    oracle.check(sums, odd, expected=[np.array(part) for part in expected])


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("length", [17, 64, 65, 521, 4100])
def test_a_scan_with_any_body_keeps_the_order_of_its_terms(oracle, length, reverse):
    """The terms are maps x -> scale * x + shift on wrapping integers, whose composition does not commute."""
    scales, shifts = np.random.default_rng(length).integers(0, 1000, (2, 2, length, 3), np.int32) * 2 + 1

    def compose(first, second):
        return first[0] * second[0], first[1] * second[0] + second[1]

    def scan(*maps):
        padding = (0, 0), (0, length - 1) if reverse else (length - 1, 0), (0, 0)
        return lax.reduce_window(maps, (np.int32(1), np.int32(0)), compose, (1, length, 1), (1, 1, 1), padding)

    expected = np.array([scales, shifts])
    for i in range(length - 1)[::-1] if reverse else range(length - 1):
        expected[:, :, i + 1 - reverse] = compose(expected[:, :, i], expected[:, :, i + 1])
    oracle.check(scan, scales, shifts, expected=list(expected))


def test_a_scans_padding_counts_if_its_initial_value_is_no_identity(oracle):
    x = np.arange(40, dtype=np.float32)

    def scans(x, initial):
        return [lax.reduce_window(x, value, lax.add, (40,), (1,), [(39, 0)]) for value in (np.float32(5), initial)]

    oracle.check(scans, x, np.float32(5), expected=[x.cumsum() + 5 * (40 - x)] * 2)


@pytest.mark.parametrize("width", [1056, 1536, 50304, 50257])
def test_long_rows_meet_their_own_totals(oracle, width):
    """Generated code sums such a row in chunks, beside values that it has once for each row."""
    x = np.random.default_rng(0).integers(-4, 5, (3, width)).astype(np.float32)

    def centred(x):
        shifted = x - x.max(1, keepdims=True) + x[:, :1]
        return shifted.sum(1), (shifted * shifted).sum(1), shifted.min(1)

    oracle.check(centred, x, expected=centred(x))


def test_a_deep_product_of_many_rows_is_exact_on_whole_numbers(oracle):
    """Its totals are carried in several parts."""
    rows, depth, columns = 1600, 17_000, 3

    def product(left, right):
        return (left[:, None] + jnp.arange(depth) % 3).astype(np.float32) @ jnp.tile(right, (depth, 1))

    left, right = np.arange(rows) % 7, np.arange(1, columns + 1, dtype=np.float32)
    oracle.check(product, left, right, expected=np.outer(left * depth + (np.arange(depth) % 3).sum(), right))
