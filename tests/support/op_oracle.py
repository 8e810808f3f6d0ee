"""Turns a JAX function and known results into a self-checking program, and runs it on each device."""

import os
import subprocess
from pathlib import Path

import jax
import numpy as np
from jax._src.interpreters import mlir

DEVICES = ["reference", "cpu"]
FULL = bool(os.environ.get("SHOAL_TEST_FULL"))
WORKER = Path(os.environ.get("SHOAL_BUILD", Path(__file__).parents[2] / "build")) / "bin" / "shoal-worker"


def run_check(path, device):
    command = [WORKER, "check", "--device", device, path]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def assert_passes(path):
    for device in DEVICES:
        done = run_check(path, device)
        assert (done.returncode, done.stdout) == (0, "1 passed, 0 failed\n"), f"{device}: {done.stdout}{done.stderr}"


def type_of(array):
    with mlir.make_ir_context():
        return f"tensor<{''.join(f'{d}x' for d in array.shape)}{mlir.dtype_to_ir_type(array.dtype)}>"


def constant(array):
    if array.size == 0:
        literal = ""
    elif array.dtype == np.bool_:
        literal = str(array.tolist()).lower()
    else:
        literal = f'"0x{array.tobytes().hex()}"'
    return f"stablehlo.constant dense<{literal}> : {type_of(array)}"


def checks(got, want, expected, ulps, atol):
    kind = type_of(expected)
    if atol is not None:
        return [f'"check.expect_almost_eq"({got}, {want}) {{tolerance = {atol:.3e} : f64}} : ({kind}, {kind}) -> ()']
    if ulps is not None:
        return [f'"check.expect_close"({got}, {want}) {{max_ulp_difference = {ulps} : ui64}} : ({kind}, {kind}) -> ()']
    lines = [f'"check.expect_eq"({got}, {want}) : ({kind}, {kind}) -> ()']
    if jax.numpy.issubdtype(expected.dtype, np.floating):  # zeros must have the same sign, too
        flags = type_of(np.zeros(expected.shape, bool))
        lines += [
            f"{want}_same = stablehlo.compare EQ, {got}, {want}, TOTALORDER : ({kind}, {kind}) -> {flags}",
            f"{want}_nan = stablehlo.compare NE, {got}, {got}, FLOAT : ({kind}, {kind}) -> {flags}",
            f"{want}_good = stablehlo.or {want}_same, {want}_nan : {flags}",
            f"check.expect_eq_const {want}_good, dense<true> : {flags}",
        ]
    return lines


class Oracle:
    def __init__(self, folder):
        self.path = folder / "case.mlir"

    def check(self, function, *arguments, expected=None, ulps=None, atol=None):
        """Exact, unless a bound is given. Without `expected`, the results are those of XLA on the CPU.

        The program is lowered for TPU, whose rules call no library of the host."""
        arguments = [np.asarray(argument) for argument in arguments]
        with jax.enable_x64(True):
            compiled = jax.jit(function, keep_unused=True)
            traced = compiled.trace(*arguments)
            text = traced.lower(lowering_platforms=("tpu",)).as_text()
            values = jax.tree.leaves(compiled(*arguments) if expected is None else expected)
        shapes = jax.tree.leaves(traced.out_info)
        results = [np.asarray(value).astype(shape.dtype) for value, shape in zip(values, shapes, strict=True)]
        self.check_text(text, arguments, results, ulps, atol)

    def check_text(self, text, arguments, results, ulps=None, atol=None):
        """`text` is a module whose @main takes `arguments`."""
        lines = [f"%in{i} = {constant(argument)}" for i, argument in enumerate(arguments)]
        names = ", ".join(f"%in{i}" for i in range(len(arguments)))
        signature = f"({', '.join(map(type_of, arguments))}) -> ({', '.join(map(type_of, results))})"
        lines.append(f"%got:{len(results)} = func.call @subject({names}) : {signature}")
        for i, result in enumerate(results):
            lines += [f"%want{i} = {constant(result)}", *checks(f"%got#{i}", f"%want{i}", result, ulps, atol)]
        body = "\n".join(lines)
        subject = text.replace("@main(", "@subject(").rstrip().removesuffix("}")
        self.path.write_text(f"{subject}func.func @main() {{\n{body}\nfunc.return\n}}\n}}\n")
        assert_passes(self.path)


def seeds(count):
    return range(count * 20 if FULL else count)


def sample(random, shape, dtype=np.float32):
    """Small whole numbers, whose sums and products are exact in any order."""
    values = random.integers(-4, 5, shape)
    return (values + 1j * random.integers(-4, 5, shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)


def normal(random, shape, dtype):
    values = random.normal(size=shape)
    return (values + 1j * random.normal(size=shape) if np.dtype(dtype).kind == "c" else values).astype(dtype)
