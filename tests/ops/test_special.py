"""The CHLO functions against SciPy and NumPy in double precision. docs/reference/ops.md states these bounds."""

import math

import ml_dtypes
import numpy as np
import pytest
from jax import lax
from op_oracle import FULL, normal
from scipy import special

COUNT = 200_000 if FULL else 2_000


def spread(low, high):
    return np.random.default_rng(0).uniform(low, high, COUNT)


def magnitudes(low, high):
    return 10 ** spread(low, high)


def signed(values):
    return np.concatenate([values, -values, [0.0, np.inf, -np.inf, np.nan]])


def exact_erfc(x):
    """SciPy's loses digits in the tail."""
    return np.vectorize(math.erfc)(x)


# function, its reference, inputs, ULP in f32, ULP in f64
REAL = {
    "erf": (lax.erf, special.erf, signed(np.append(spread(0, 7), magnitudes(-30, 0))), 2, 4),
    "erfc": (lax.erfc, exact_erfc, signed(spread(0, 9)), 4, 6),
    "erf_inv": (lax.erf_inv, special.erfinv, signed(np.append(spread(0, 0.97), [1, 2])), 4, 6),
    "asin": (lax.asin, np.arcsin, signed(spread(0, 1.1)), 1, 3),
    "acos": (lax.acos, np.arccos, signed(spread(0, 1.1)), 1, 3),
    "atan": (lax.atan, np.arctan, signed(magnitudes(-20, 20)), 1, 2),
    "asinh": (lax.asinh, np.arcsinh, signed(magnitudes(-30, 38)), 1, 3),
    "acosh": (lax.acosh, np.arccosh, signed(1 + magnitudes(-7, 38)), 1, 3),
    "atanh": (lax.atanh, np.arctanh, signed(np.append(magnitudes(-20, 0), [1, 2])), 1, 3),
    "sinh": (lax.sinh, np.sinh, signed(spread(0, 4)), 5, 5),
    "cosh": (lax.cosh, np.cosh, signed(spread(0, 4)), 5, 5),
    "bessel_i1e": (lax.bessel_i1e, special.i1e, signed(magnitudes(-10, 4)), 1, 20),
}


@pytest.mark.parametrize("name", REAL)
def test_real_functions(oracle, name):
    function, reference, inputs, single_ulps, double_ulps = REAL[name]
    for x, ulps in ((inputs.astype(np.float32), single_ulps), (inputs, double_ulps)):
        oracle.check(function, x, expected=reference(x.astype(np.float64)), ulps=ulps)


def test_erf_inv_near_one_matches_xla(oracle):
    for dtype, end in ((np.float32, -7), (np.float64, -15.9)):
        oracle.check(lax.erf_inv, (1 - magnitudes(end, -1)).astype(dtype), ulps=4)


def test_hyperbolic_functions_are_finite_up_to_the_largest_float(oracle):
    x = np.array([89.4, -89.4, 89.5, -89.5], np.float32)
    wide = x.astype(np.float64)
    oracle.check(lambda x: (lax.sinh(x), lax.cosh(x)), x, expected=(np.sinh(wide), np.cosh(wide)), ulps=90)


def test_gamma_functions(oracle):
    x = np.concatenate([spread(-30, 30), [1, 2, 0, -1, -7, np.inf, np.nan]])
    logarithm, slope = special.gammaln(x), np.where(x == 0, np.nan, special.digamma(x))
    oracle.check(lax.lgamma, x, expected=logarithm, atol=1e-13)
    oracle.check(lambda x: lax.digamma(x).astype("f4"), x, expected=slope, ulps=1)
    x = magnitudes(-30, 30)
    oracle.check(lambda x: lax.lgamma(x).astype("f4"), x, expected=special.gammaln(x), ulps=1)
    x = x[(x < 0.5) | (x > 3)]
    oracle.check(lax.lgamma, x, expected=special.gammaln(x), ulps=8)
    # SciPy loses digits beside the zeros; these values are mpmath's.
    expected = np.array([5.772164873855652e-07, -5.772148423874147e-07, -4.227840125965854e-07, 4.2278465762452923e-07])
    oracle.check(lax.lgamma, np.array([0.999999, 1.000001, 1.999999, 2.000001]), expected=expected, ulps=8)


def test_zeta_and_polygamma(oracle):
    random = np.random.default_rng(1)
    x, q, n = random.uniform(1.01, 20, 500), random.uniform(0.1, 50, 500), random.integers(1, 8, 500).astype(float)
    expected = special.zeta(x, q), special.polygamma(n.astype(int), q)
    oracle.check(lambda x, q, n: (lax.zeta(x, q), lax.polygamma(n, q)), x, q, n, expected=expected, ulps=100)
    x, q = np.array([1, 0.5, 2, 3, 2.5]), np.array([2, 2, -1, -1, -1.5])
    oracle.check(lax.zeta, x, q, expected=np.array([np.inf, np.nan, np.inf, np.nan, np.nan]))
    n, expected = np.array([0, -1, 0.5]), np.array([-np.euler_gamma, np.nan, np.nan])
    oracle.check(lax.polygamma, n, np.ones(3), expected=expected, atol=1e-14)


def test_complex_functions_on_and_off_their_cuts(oracle):
    cuts = [complex(a, b) for c in (2.0, -2.0) for zero in (0.0, -0.0) for a, b in ((c, zero), (zero, c))]
    z = np.append(normal(np.random.default_rng(2), 300, np.complex128), cuts)
    names = ["asin", "acos", "atan", "asinh", "acosh", "atanh", "sinh", "cosh", "tan", "square", "expm1", "log1p"]
    expected = [getattr(np, name)(z) for name in names]
    oracle.check(lambda z: [getattr(lax, name)(z) for name in names], z, expected=expected, atol=1e-12)


@pytest.mark.parametrize("name", ["asin", "acos", "atan", "asinh", "acosh", "atanh"])
def test_complex_inverses_far_from_zero(oracle, name):
    for dtype in (np.complex64, np.complex128):
        parts = [sign * size for sign in (1, -1) for size in (0.0, 0.5, 1e20, np.finfo(dtype).max / 1e12, np.inf)]
        z = np.array([complex(re, im) for re in parts for im in parts], dtype)
        oracle.check(getattr(lax, name), z, expected=getattr(np, "arc" + name[1:])(z.astype(complex)), atol=1e-6)


def test_a_complex_square_cancels_where_a_sum_overflows(oracle):
    oracle.check(lax.square, np.complex64(3e38 - 3e38j), expected=complex(0, -np.inf))


@pytest.mark.parametrize("dtype", ["f6E2M3FN", "f6E3M2FN"])
def test_next_after_of_every_6_bit_float(oracle, dtype):
    values = np.arange(64, dtype=np.uint8).view(getattr(ml_dtypes, f"float6_{dtype[2:].lower()}"))
    x, y = np.meshgrid(values.astype(np.float32), values.astype(np.float32))
    ladder = np.unique(x)
    stepped = ladder[np.searchsorted(ladder, x) + np.sign(y - x).astype(int)]
    expected = np.where(x == y, y, np.where(stepped == 0, np.copysign(0, x), stepped))
    wide, narrow = "tensor<64x64xf32>", f"tensor<64x64x{dtype}>"
    text = f"""module {{ func.func @main(%x: {wide}, %y: {wide}) -> {wide} {{
        %a = stablehlo.convert %x : ({wide}) -> {narrow}
        %b = stablehlo.convert %y : ({wide}) -> {narrow}
        %c = chlo.next_after %a, %b : {narrow}, {narrow} -> {narrow}
        %d = stablehlo.convert %c : ({narrow}) -> {wide}
        return %d : {wide}
    }} }}"""
    oracle.check_text(text, [x, y], [expected])


@pytest.mark.parametrize(
    ("function", "reference"),
    [(lax.log, np.log), (lax.cbrt, np.cbrt), (lax.rsqrt, lambda x: x**-0.5), (lambda x: x**0.25, lambda x: x**0.25)],
)
def test_normal_results_of_subnormal_numbers(oracle, function, reference):
    x = (1.5 ** np.arange(39)).astype(np.uint32).view(np.float32)
    oracle.check(function, x, expected=reference(x.astype(np.float64)), ulps=4)
