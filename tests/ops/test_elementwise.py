"""Elementwise ops and conversions on every element type, at their edges."""

import itertools

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax

NARROW_FLOATS = [
    "float4_e2m1fn",
    "float8_e3m4",
    "float8_e4m3",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e4m3b11fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
EDGES = np.array([0.0, -0.0, 0.5, -0.5, 1.0, -1.5, 2.5, 3.0, 300.0, -1e30, 1e30, np.inf, -np.inf, np.nan])


def pairs(values):
    return np.repeat(values, len(values)), np.tile(values, len(values))


def every_value(name):
    dtype = getattr(ml_dtypes, name)
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=np.uint8).view(dtype)


def test_the_oracle_sees_a_wrong_value_and_a_wrong_sign(oracle):
    for wrong in (1.0, 0.0):
        with pytest.raises(AssertionError, match="1 failed"):
            oracle.check(lax.neg, np.float32(0), expected=wrong)


@pytest.mark.parametrize("name", NARROW_FLOATS)
def test_narrow_floats_convert_and_compute_as_ml_dtypes_does(oracle, name):
    codes = every_value(name)
    wide = codes.astype(np.float32)
    ordered = np.sort(wide[np.isfinite(wide)])
    ties = ordered[:-1] / 2 + ordered[1:] / 2
    inputs = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf), EDGES[:-1]], dtype="f4")
    other = np.roll(codes, 5)
    oracle.check(
        lambda codes, other, inputs: (codes.astype("f4"), inputs.astype(codes.dtype), codes * other, codes < other),
        codes,
        other,
        inputs,
        expected=(wide, inputs, wide * other.astype(np.float64), codes < other),
    )


@pytest.mark.parametrize(("name", "spelling"), [("float6_e2m3fn", "f6E2M3FN"), ("float6_e3m2fn", "f6E3M2FN")])
def test_six_bit_floats_round_as_ml_dtypes_does(oracle, name, spelling):
    inputs = np.arange(-32, 32, 1 / 64, dtype=np.float32)
    wide, narrow = f"tensor<{len(inputs)}xf32>", f"tensor<{len(inputs)}x{spelling}>"
    text = f"""module {{ func.func @main(%x: {wide}) -> {wide} {{
        %0 = stablehlo.convert %x : ({wide}) -> {narrow}
        %1 = stablehlo.convert %0 : ({narrow}) -> {wide}
        return %1 : {wide}
    }} }}"""
    oracle.check_text(text, [inputs], [inputs.astype(getattr(ml_dtypes, name)).astype(np.float32)])


@pytest.mark.parametrize("name", INTEGERS)
def test_integer_edges_match_xla(oracle, name):
    info = np.iinfo(name)
    values = np.array([v % 2**info.bits for v in (0, 1, 2, 7, info.bits, -1, -7, info.min, info.max)], "u8").astype(
        name
    )
    binary = [lax.add, lax.sub, lax.mul, lax.div, lax.rem, lax.max, lax.min, lax.lt, lax.mulhi]
    binary += [lax.shift_left, lax.shift_right_arithmetic, lax.shift_right_logical]
    unary = [lax.neg, lax.clz, lax.population_count, lax.bitwise_not, lambda x: x.astype("f4")]
    oracle.check(lambda x, y: [f(x, y) for f in binary] + [f(x) for f in unary], *pairs(values))


@pytest.mark.parametrize("name", ["int2", "int4", "uint2", "uint4"])
def test_narrow_integers_wrap(oracle, name):
    dtype = getattr(ml_dtypes, name)
    info = ml_dtypes.iinfo(dtype)
    x, y = pairs(np.arange(info.min, info.max + 1, dtype=np.int8))

    def compute(x, y):
        a, b = x.astype(dtype), y.astype(dtype)
        return [r.astype(np.int8) for r in (lax.add(a, b), lax.mul(a, b), lax.max(a, b), lax.bitwise_not(a))]

    wrapped = [(r - info.min) % 2**info.bits + info.min for r in (x.astype(int) + y, x.astype(int) * y, ~x)]
    oracle.check(compute, x, y, expected=[wrapped[0], wrapped[1], np.maximum(x, y), wrapped[2]])


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_float_edges_match_xla(oracle, dtype):
    binary = [lax.add, lax.sub, lax.div, lax.rem, lax.max, lax.min, lax.eq, lax.ne, lax.ge]
    unary = [lax.sign, lax.abs, lax.floor, lax.ceil, lax.round, jnp.round, lax.is_finite]
    unary += [lambda x, to=to: x.astype(to) for to in [*INTEGERS, "bool"]]
    oracle.check(lambda x, y: [f(x, y) for f in binary] + [f(x) for f in unary], *pairs(EDGES.astype(dtype)))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
def test_next_after(oracle, dtype):
    x, y = pairs(np.append(EDGES, ml_dtypes.finfo(dtype).smallest_subnormal).astype(dtype))
    oracle.check(lax.nextafter, x, y, expected=np.where(x == y, y, np.nextafter(x, y)))


def test_reduce_precision_matches_xla(oracle):
    x = np.concatenate([EDGES, np.random.default_rng(0).normal(size=200) * np.logspace(-9, 9, 200)], dtype="f4")
    formats = itertools.product([2, 5, 8], [1, 7, 23])
    functions = [lambda x, e=e, m=m: lax.reduce_precision(x, e, m) for e, m in formats]
    oracle.check(lambda x: [f(x) for f in functions], x)


def test_bitcasts_between_widths_take_the_low_bits_first(oracle):
    def casts(x):
        pieces = lax.bitcast_convert_type(x, np.uint8)
        nibbles = lax.bitcast_convert_type(pieces, ml_dtypes.int4)
        back = lax.bitcast_convert_type(nibbles, np.int8)
        return pieces, nibbles.astype(np.int8), back, lax.bitcast_convert_type(x.reshape(2, 2), np.uint64)

    x = np.array([1, 0x89ABCDEF, 0xFFFFFFFF, 0x01234567], np.uint32)
    signed = x.view(np.int8).reshape(4, 4)
    oracle.check(casts, x, expected=(signed, np.stack([signed << 4, signed], -1) >> 4, signed, x.view(np.uint64)))
