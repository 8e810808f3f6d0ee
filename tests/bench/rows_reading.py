"""Reading and verifying a long program, beside jaxlib's MLIR. Linear time shows as one rate at both sizes."""

import os
import subprocess
import time
from functools import partial
from pathlib import Path

import mlir_forms

from tests.bench.measure import Row, Sample

REPRINT = Path(os.environ.get("SHOAL_BUILD", "build")) / "tools/reprint"


def chain(ops):
    lines = "".join(f"%{i + 1} = stablehlo.add %{i}, %{i // 2} : tensor<8xf32>\n" for i in range(ops))
    return f"func.func @main(%0: tensor<8xf32>) -> tensor<8xf32> {{\n{lines}return %{ops} : tensor<8xf32>\n}}"


def by_shoal(path, ops):
    start = time.perf_counter()
    subprocess.run([REPRINT, "--verify", path], check=True)
    seconds = time.perf_counter() - start
    assert Path(f"{path}.out").read_text() == "valid"
    return Sample(seconds / ops * 1000)


def by_jaxlib(path, ops):
    start = time.perf_counter()
    module = mlir_forms.parse(path.read_bytes())
    seconds = time.perf_counter() - start
    del module
    return Sample(seconds / ops * 1000)


def rows(folder):
    for ops in [100_000, 1_000_000]:
        text = chain(ops)
        for form, data in {"text": text.encode(), "bytecode": mlir_forms.plain(mlir_forms.parse(text))}.items():
            path = folder / f"{form}-{ops}"
            path.write_bytes(data)
            contenders = {"Shoal": partial(by_shoal, path, ops), "jaxlib": partial(by_jaxlib, path, ops)}
            yield Row(f"Read and verify {ops:,} ops of {form}", "thousand ops", contenders, share=100_000 / ops)
