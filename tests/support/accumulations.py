"""Ops that accumulate many terms, and their true values.

As a program, `accumulations.py OUT TERMS CASE...` runs cases on JAX's default back end and pickles their results.
A case is named OP/TYPE/DATA."""

import functools
import pickle
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import scipy.fft
from jax import lax
from jax._src.interpreters import mlir
from jax._src.lib.mlir.dialects import hlo
from jax.extend.core import Primitive

REALS = ["bfloat16", "float16", "float32", "float64"]
FLOATS = [*REALS, "complex64", "complex128"]
ALL = ["float8_e5m2", *FLOATS]
SCALE = 2**-8  # of the terms, so that 10^7 of them fit in f16 and f8
KEPT = 1000  # about so many elements of a result are compared
OPS = {}


@functools.lru_cache(maxsize=1)
def inputs(terms, dtype, data):
    """Positive terms, and for each a class from 0 to 3."""
    random = np.random.default_rng(0)
    if data == "constant":
        x, classes = np.full(terms, 0.1), np.full(terms, 2, np.int8)
    else:
        x, classes = random.random(terms), random.integers(0, 4, terms, np.int8)
    if dtype.startswith("complex"):
        x = x + 0.7j * x[::-1]
    return (x * SCALE).astype(jnp.dtype(dtype)), classes


def thin(result):
    """Evenly spaced elements, the first and the last among them."""
    result = result.ravel()
    return result[np.linspace(0, result.size - 1, min(result.size, KEPT)).astype(np.int32)]


def run(op, x, classes):
    return np.asarray(jax.jit(lambda *both: thin(lax.optimization_barrier(OPS[op][0](*both))))(x, classes))


def extended(x):
    return x.astype(np.clongdouble) if np.iscomplexobj(x) else x.astype(np.float64).astype(np.longdouble)


def by_linearity(function, x):
    """A linear function, from two calls in f64. The terms of the first are so coarse that their sums are exact."""
    coarse = np.round(x * (2**24 / SCALE)) * (SCALE / 2**24)
    return extended(function(coarse)) + extended(function(x - coarse))


def truth(op, x, classes):
    """In long double."""
    if OPS[op][2]:
        return thin(OPS[op][2](x))
    if x.dtype in (np.float64, np.complex128):
        return by_linearity(lambda part: run(op, part, classes), x)
    return extended(run(op, x.astype(np.complex128 if np.iscomplexobj(x) else np.float64), classes))


def op(types, true=None):
    """Without `true`, the function is linear in its first argument."""

    def register(function):
        OPS[function.__name__] = function, types, true
        return function

    return register


def weights(classes, dtype):
    return ((classes + 1) / 4).astype(dtype)


def pair(x, axis):
    return jnp.stack([x, x[::-1]], axis)


def rows_of(x, width):
    return x[: x.size // width * width].reshape(-1, width)


def total(x, axis):
    """In the type of `x`, where jnp.sum would first widen a narrow one."""
    return lax.reduce(x, np.zeros((), x.dtype), lax.add, (axis,))


def window_sums(x, window, strides):
    return lax.reduce_window(x, np.zeros((), x.dtype), lax.add, window, strides, "VALID")


@op(ALL)
def cumsum(x, _):
    return lax.cumsum(x)


@op(ALL)
def cumsum_down_columns_reversed(x, _):
    return lax.cumsum(pair(x, 1), 0, reverse=True)


@op(ALL)
def cumsum_of_short_rows(x, _):
    return lax.cumsum(rows_of(x[:32000], 32), 1)


def factors(x):
    """So near 1 that 10^7 have a finite product. Each step is exact but the last."""
    return 1 + x * x.dtype.type(2**-12)


def true_products(x):
    return np.cumprod(extended(factors(x)))


@op(["float32", "float64", "complex64", "complex128"], true_products)
def cumprod(x, _):
    return lax.cumprod(factors(x))


@op(["float32", "float64"], lambda x: true_products(x[::-1])[::-1])
def cumprod_reversed(x, _):
    return lax.cumprod(factors(x), reverse=True)


@op(["float32", "float64", "complex64", "complex128"], lambda x: true_products(x)[-1])
def product(x, _):
    return jnp.prod(factors(x))


@op(["float32", "float64", "complex128"], lambda x: true_products(x)[-1])
def product_of_a_window(x, _):
    return lax.reduce_window(factors(x), np.ones((), x.dtype), lax.mul, x.shape, (1,), "VALID")


def true_logsumexps(x):
    """exp(x) is 1 + expm1(x), and the ones have an exact sum."""
    return np.log(np.arange(1, x.size + 1) + by_linearity(np.cumsum, np.expm1(x.astype(np.float64))))


@op(REALS, true_logsumexps)
def cumlogsumexp(x, _):
    return lax.cumlogsumexp(x)


@op(["float32"], lambda x: true_logsumexps(x[::-1])[::-1])
def cumlogsumexp_reversed(x, _):
    return lax.cumlogsumexp(x, reverse=True)


@op(ALL)
def sum_of_all(x, _):
    return total(x, 0)


@op(ALL)
def sum_of_two_rows(x, _):
    return total(pair(x, 0), 1)


@op(ALL)
def sum_of_two_columns(x, _):
    return total(pair(x, 1), 0)


@op(ALL)
def sum_of_a_middle_axis(x, _):
    return total(x.reshape(2, -1, 1000), 1)


@op(FLOATS)
def sum_of_rows_of_whole_vectors(x, _):
    return total(rows_of(x, 50304), 1)


@op(FLOATS)
def sum_of_odd_rows(x, _):
    return total(rows_of(x, 50257), 1)


@op(FLOATS)
def mean(x, _):
    return jnp.mean(pair(x, 1), 0)


def spread(x):
    """Two values in turn, even if `x` has one."""
    return x.reshape(-1, 2) * np.array([256, 512], x.dtype)


def true_variance(x):
    return np.var(extended(spread(x)).ravel())  # NumPy adds along a contiguous axis pairwise


@op(FLOATS, true_variance)
def variance(x, _):
    return jnp.var(spread(x))


batch_variance = Primitive("batch_variance")
batch_variance.def_abstract_eval(lambda x, scale: scale)
mlir.register_lowering(
    batch_variance, lambda _, x, scale: hlo.BatchNormTrainingOp(x, scale, scale, 1e-5, 1).results[2:]
)


@op(REALS, true_variance)
def batch_norm(x, _):
    return batch_variance.bind(pair(spread(x).ravel(), 1), jnp.ones(2, x.dtype))[0]


@op(ALL)
def long_window(x, _):
    return window_sums(x, (x.size - 1,), (1,))


@op(ALL)
def pooling(x, _):
    return window_sums(rows_of(x[:40000], 200), (5, 5), (2, 2))


def pooling_gradient(x, window):
    """Every window selects the same element."""
    peak = lax.optimization_barrier((jnp.arange(2 * window - 1) == window - 1).astype(x.dtype))
    pool = functools.partial(lax.reduce_window, init_value=-np.inf, computation=lax.max, window_dimensions=(window,))
    return jax.vjp(lambda peak: pool(peak, window_strides=(1,), padding="VALID"), peak)[1](x[:window])[0][window - 1]


@op(REALS)
def select_and_scatter(x, _):
    return pooling_gradient(x, 200)


@op(REALS)
def select_and_scatter_of_long_windows(x, _):
    return pooling_gradient(x, int(x.size**0.5))


@op(ALL)
def segment_sum(x, classes):
    return jnp.zeros(4, x.dtype).at[classes].add(x)


@op(ALL)
def segment_sum_of_rows(x, classes):
    return jnp.zeros((4, 2), x.dtype).at[classes].add(pair(x, 1))


@op(ALL)
def dot_of_vectors(x, classes):
    return lax.dot(x, weights(classes, x.dtype))


@op(ALL)
def dot_of_vector_and_matrix(x, classes):
    return lax.dot(weights(classes, x.dtype), pair(x, 1))


@op(ALL)
def dot_of_matrices(x, classes):
    return lax.dot(pair(x, 0), pair(weights(classes, x.dtype), 1))


@op(FLOATS)
def convolution(x, classes):
    return lax.conv(x[None, None], pair(weights(classes[1:], x.dtype), 0)[:, None], (1,), "VALID")


def kernel_gradient(x, classes, groups):
    images, incoming = (pair(part, 1).reshape(-1, 50, 50, 2) for part in (x, weights(classes, x.dtype)))

    def convolve(kernel):
        layouts = "NHWC", "HWIO", "NHWC"
        return lax.conv_general_dilated(images, kernel, (1, 1), "SAME", None, None, layouts, groups)

    return jax.vjp(convolve, jnp.zeros((1, 2, 2 // groups, 2), x.dtype))[1](incoming)[0]


@op(FLOATS)
def convolution_gradient(x, classes):
    return kernel_gradient(x, classes, 1)


@op(FLOATS)
def depthwise_convolution_gradient(x, classes):
    return kernel_gradient(x, classes, 2)


@op(["complex64", "complex128"], lambda x: scipy.fft.fft(extended(x)))
def fft(x, _):
    return jnp.fft.fft(x)


def power_of_two(x):
    return x[: 1 << x.size.bit_length() - 1]


@op(["float32", "float64"], lambda x: scipy.fft.rfft(extended(power_of_two(x))))
def real_fft(x, _):
    return jnp.fft.rfft(power_of_two(x))


def errors(case, terms, *results):
    """XLA's error, then that of each result: the largest, in epsilons of the type, of the largest true value."""
    name, dtype, data = case.split("/")
    with jax.enable_x64(True):
        arguments = inputs(terms, dtype, data)
        true, results = truth(name, *arguments), [run(name, *arguments), *results]
    unit = np.abs(true).max() * float(jnp.finfo(dtype).eps)
    return [float(np.abs(extended(result) - true).max() / unit) for result in results]


def main(path, terms, *cases):
    jax.config.update("jax_enable_x64", True)
    put = functools.lru_cache(maxsize=1)(lambda *kind: jax.device_put(inputs(int(terms), *kind)))
    results = {case: run(case.split("/")[0], *put(*case.split("/")[1:])) for case in cases}
    Path(path).write_bytes(pickle.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
