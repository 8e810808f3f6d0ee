"""One fingerprint means the same bits in every release, or an upgrade would change a running job's results."""

import hashlib
import re
from pathlib import Path

import numpy as np
import pytest
from cluster import Cluster
from jobs import all_reduce, program, read_variables, write_job

# What each fingerprint gives. Never change a digest: raise NUMERICS_REVISION, and replace the table.
DIGESTS = {
    "reference x86_64+fma numerics-4 glibc-2.36": "c5c550f28bb42aa2",
    "cpu portable numerics-4 sleef-3.5.1 glibc-2.36": "a70d0c4484afc52a",
    "cpu avx2+native numerics-4 sleef-3.5.1 glibc-2.36": "f9afb118c50bd796",
}

MATRIX, IMAGES, FILTERS, ROWS, HALVES = "96x600xf32", "6x10x10x96xf32", "3x3x96x16xf32", "96xf32", "2x28800xf32"
FUNCTIONS = ("exponential", "tanh", "logistic", "sine", "cosine", "log_plus_one", "rsqrt")


def sample_job(folder):
    """Sums that depend on their order, and functions that depend on their rounding."""
    x = f"tensor<{MATRIX}>"
    body = f"""
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %size = stablehlo.abs %x : {x}
  %wide = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1] : ({x}, {x}) -> tensor<96x96xf32>
  %rows = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [1]
      : ({x}, tensor<f32>) -> tensor<{ROWS}>
  %columns = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
      : ({x}, tensor<f32>) -> tensor<600xf32>
  %thin = stablehlo.dot_general %x, %columns, contracting_dims = [1] x [0] : ({x}, tensor<600xf32>) -> tensor<{ROWS}>
  %images = stablehlo.reshape %x : ({x}) -> tensor<{IMAGES}>
  %some = stablehlo.slice %x [0:96, 0:144] : ({x}) -> tensor<96x144xf32>
  %filters = stablehlo.reshape %some : (tensor<96x144xf32>) -> tensor<{FILTERS}>
  %filtered = stablehlo.convolution(%images, %filters)
      dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {{pad = [[1, 1], [1, 1]]}}
      {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
      : (tensor<{IMAGES}>, tensor<{FILTERS}>) -> tensor<6x10x10x16xf32>
  %halves = stablehlo.reshape %x : ({x}) -> tensor<{HALVES}>
  %deep = stablehlo.dot_general %halves, %halves, contracting_dims = [1] x [1]
      : (tensor<{HALVES}>, tensor<{HALVES}>) -> tensor<2x2xf32>
  %long = stablehlo.reduce(%halves init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<{HALVES}>, tensor<f32>) -> tensor<2xf32>
  %running = "stablehlo.reduce_window"(%x, %zero)
      <{{window_dimensions = array<i64: 1, 600>, padding = dense<[[0, 0], [599, 0]]> : tensor<2x2xi64>}}> ({{
  ^bb0(%earlier: tensor<f32>, %later: tensor<f32>):
    %next = stablehlo.add %earlier, %later : tensor<f32>
    stablehlo.return %next : tensor<f32>
  }}) : ({x}, tensor<f32>) -> {x}"""
    body += "".join(f"\n  %{name} = stablehlo.{name} %size : {x}" for name in FUNCTIONS)
    results = {"wide": "96x96xf32", "rows": ROWS, "columns": "600xf32", "thin": ROWS, "filtered": "6x10x10x16xf32"}
    results |= {"deep": "2x2xf32", "long": "2xf32", "running": MATRIX} | dict.fromkeys(FUNCTIONS, MATRIX)
    body += "".join(all_reduce(f"all_{name}", name, kind) for name, kind in results.items())
    step = program(
        {"x": MATRIX} | {f"old_{n}": k for n, k in results.items()}, {f"all_{n}": k for n, k in results.items()}, body
    )
    values = np.frombuffer(hashlib.shake_128(b"shoal").digest(3 * 96 * 600 * 4), "<i4").reshape(-1, 600)
    args = [{"name": "x", "kind": "per_replica", "from": "x.npy"}]
    args += [{"name": name, "kind": "variable", "value": 0} for name in results]
    files = {"step.mlir": step, "x.npy": (values / 2**29).astype(np.float32)}
    return write_job(folder, files, replicas=3, steps=1, args=args, results=[{"updates": name} for name in results])


@pytest.mark.parametrize(("device", "isa"), [("reference", "portable"), ("cpu", "portable"), ("cpu", "avx2")])
def test_a_fingerprint_keeps_its_bits(tmp_path, device, isa):
    if isa != "portable" and isa not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this processor has no {isa}")
    with Cluster(tmp_path) as cluster:
        cluster.start_worker("w", "--device", device, env={"SHOAL_CPU_ISA": isa})
        cluster.run(sample_job(tmp_path / "job"), tmp_path / "out")
        (fingerprint,) = (worker["fingerprint"] for worker in cluster.status()["workers"])
    tensors = sorted(read_variables(tmp_path / "out").items())
    assert all(np.isfinite(tensor).all() and tensor.any() for _, tensor in tensors)
    digest = hashlib.sha256(b"".join(tensor.tobytes() for _, tensor in tensors)).hexdigest()[:16]
    revision = re.search(r" numerics-\d+ ", fingerprint)[0]
    assert any(revision in known for known in DIGESTS), f'a new revision; record "{fingerprint}": "{digest}"'
    if fingerprint not in DIGESTS:
        pytest.skip(f'nothing is recorded for "{fingerprint}", which gives {digest}')
    assert digest == DIGESTS[fingerprint], "the bits have changed: raise NUMERICS_REVISION in worker/device/numerics.h"
