"""Makes a sample of each stored format with the programs of a release. Samples that are committed never change.

PYTHONPATH=tests/support python tests/stored/samples.py RELEASE/build/bin/shoal tests/stored/version-N
"""

import hashlib
import shutil
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from cluster import shoal
from jobs import all_reduce, program, write_job

SAVED_STEP = 3
LARGE_ROWS = 20_000  # of 4 KiB
# Each element type by its name in a program, with NumPy's.
TYPES = {
    "i1": np.bool_,
    "i2": ml_dtypes.int2,
    "i4": ml_dtypes.int4,
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "ui2": ml_dtypes.uint2,
    "ui4": ml_dtypes.uint4,
    "ui8": np.uint8,
    "ui16": np.uint16,
    "ui32": np.uint32,
    "ui64": np.uint64,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "f4E2M1FN": ml_dtypes.float4_e2m1fn,
    "f6E2M3FN": ml_dtypes.float6_e2m3fn,
    "f6E3M2FN": ml_dtypes.float6_e3m2fn,
    "f8E3M4": ml_dtypes.float8_e3m4,
    "f8E4M3": ml_dtypes.float8_e4m3,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
    "f8E4M3B11FNUZ": ml_dtypes.float8_e4m3b11fnuz,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E5M2FNUZ": ml_dtypes.float8_e5m2fnuz,
    "f8E8M0FNU": ml_dtypes.float8_e8m0fnu,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}


def seeded_bytes(seed, size):
    """SHAKE is a standard, so these never change, as NumPy's streams may."""
    return hashlib.shake_128(seed.encode()).digest(size)


def seeded_words(seed, *shape):
    return np.frombuffer(seeded_bytes(seed, 4 * int(np.prod(shape))), "<u4").reshape(shape)


def variable_name(kind):
    return kind.replace("<", "_").replace(">", "")


def first_value(kind):
    """Five numbers that the type holds exactly, and that differ after each of four turns."""
    return [1, 0, 0, 1, 0] if kind.endswith(("i1", "i2")) else [1, 2, 4, 2, 1] if "i" in kind else [0.5, 1, 2, 4, 1]


def layouts_job(folder):
    """`w` is in uneven tiles over a replica's cores, `s` is each replica's own, and the update of `p` is sharded."""
    matrix, vector = "tensor<5x7xui32>", "tensor<16xf32>"
    body = f"""
  %row = stablehlo.reshape %x : (tensor<1x5x7xui32>) -> {matrix}
  %own = stablehlo.add %s, %row : {matrix}{all_reduce("all", "own", "5x7xui32")}
  %next = stablehlo.xor %w, %all : {matrix}
  %gradient = stablehlo.reshape %g : (tensor<1x16xf32>) -> {vector}{all_reduce("total", "gradient", "16xf32")}
  %moved = stablehlo.subtract %p, %total : {vector}"""
    takes = {"w": "5x7xui32", "s": "5x7xui32", "p": "16xf32", "x": "1x5x7xui32", "g": "1x16xf32"}
    files = {
        "step.mlir": program(takes, {"next": "5x7xui32", "own": "5x7xui32", "moved": "16xf32"}, body),
        "x.npy": seeded_words("x", 12, 5, 7),
        "g.npy": (seeded_words("g", 12, 16) % 100).astype(np.float32),
    }
    args = [
        {"name": "w", "kind": "variable", "value": 1, "sharding": "{devices=[2,1]0,1}"},
        {"name": "s", "kind": "distributed", "value": 2},
        {"name": "p", "kind": "variable", "value": 3},
        {"name": "x", "kind": "per_replica", "from": "x.npy"},
        {"name": "g", "kind": "per_replica", "from": "g.npy"},
    ]
    results = [{"updates": "w"}, {"updates": "s"}, {"updates": "p", "name": "p"}]
    options = {"shard_updates_from": 0}
    write_job(folder, files, name="layouts", replicas=2, cores=2, options=options, args=args, results=results, steps=6)


def types_job(folder):
    """A step turns a variable of each element type by one place."""
    takes = {variable_name(kind): f"5x{kind}" for kind in TYPES}
    body = ""
    for kind in TYPES:
        name, whole, head, tail = variable_name(kind), *(f"tensor<{size}x{kind}>" for size in (5, 1, 4))
        body += f"""
  %{name}_head = stablehlo.slice %{name} [0:1] : ({whole}) -> {head}
  %{name}_tail = stablehlo.slice %{name} [1:5] : ({whole}) -> {tail}
  %{name}_next = stablehlo.concatenate %{name}_tail, %{name}_head, dim = 0 : ({tail}, {head}) -> {whole}"""
    step = program(takes, {f"{name}_next": kind for name, kind in takes.items()}, body)
    args = [{"name": variable_name(kind), "kind": "variable", "value": first_value(kind)} for kind in TYPES]
    write_job(folder, {"step.mlir": step}, name="types", args=args, results=[{"updates": list(takes)}], steps=4)


def write_large_data(folder):
    """It is past the 64 MiB above which version 1 compared data by samples, and is not committed."""
    rows = seeded_words("large", LARGE_ROWS, 1024)
    np.save(folder / "rows.npy", rows)
    return rows


def large_job(folder):
    body = """
  %row = stablehlo.slice %x [0:1, 0:4] : (tensor<1x1024xui32>) -> tensor<1x4xui32>
  %next = stablehlo.add %total, %row : tensor<1x4xui32>"""
    step = program({"total": "1x4xui32", "x": "1x1024xui32"}, {"next": "1x4xui32"}, body)
    args = [{"name": "total", "kind": "variable", "value": 0}, {"name": "x", "kind": "per_replica", "from": "rows.npy"}]
    write_job(folder, {"step.mlir": step}, name="large", args=args, results=[{"updates": "total"}], steps=6)
    write_large_data(folder)


def make(release, samples):
    def run(job, *flags):
        """From the job's folder, so that no file holds a path."""
        common = ["--local", 2, "--set", "checkpoint={every: 100}", "--set", f"steps={SAVED_STEP}"]
        shoal("run", "job.yaml", *common, *flags, launcher=[release], cwd=samples / job)

    for write in (layouts_job, types_job, large_job):
        job = write.__name__.removesuffix("_job")
        write(samples / job)
        run(job, "--out", "out")
    (samples / "large" / "rows.npy").unlink()
    (samples / "layouts" / "shared").mkdir()
    run("layouts", "--out", "scratch", "--data-dir", "shared", "--set", "record=1", "--trace", "../trace.json")
    shutil.move(samples / "layouts" / "scratch" / "step-1.recording", samples)
    shutil.rmtree(samples / "layouts" / "scratch")


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
