"""Dots and convolutions large enough for XLA to hand them to its libraries, on weights that change in place."""

import numpy as np
import pytest
from cluster import shoal, workers_of_local
from jobs import all_reduce, program, read_variables, write_job
from plugins import FLAGS

MATRIX, KERNEL, IMAGES = "512x512xf32", "3x3x64x64xf32", "4x16x16x64xf32"
M, K, X = (f"tensor<{kind}>" for kind in (MATRIX, KERNEL, IMAGES))
STEPS = 8


def convolution(result, left, right, numbers, types):
    return f"""
  %{result} = stablehlo.convolution(%{left}, %{right}) dim_numbers = {numbers}, window = {{pad = [[1, 1], [1, 1]]}}
      {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}} : {types}"""


def update(name, w, k, summed):
    """A step of descent for the matrix `w` and the kernel `k`, which gives %NAME_w and %NAME_k."""
    text = f"""
  %{name}_y = stablehlo.dot_general %x, %{w}, contracting_dims = [1] x [0] : ({M}, {M}) -> {M}
  %{name}_t = stablehlo.tanh %{name}_y : {M}
  %{name}_g = stablehlo.dot_general %x, %{name}_t, contracting_dims = [0] x [0] : ({M}, {M}) -> {M}"""
    text += convolution(f"{name}_c", "images", k, "[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]", f"({X}, {K}) -> {X}")
    text += convolution(
        f"{name}_h", "images", f"{name}_c", "[f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f]", f"({X}, {X}) -> {K}"
    )
    if summed:
        text += all_reduce(f"{name}_gs", f"{name}_g", MATRIX) + all_reduce(f"{name}_hs", f"{name}_h", KERNEL)
    ending = "s" if summed else ""
    return f"""{text}
  %{name}_w = stablehlo.subtract %{w}, %{name}_g{ending} : {M}
  %{name}_k = stablehlo.subtract %{k}, %{name}_h{ending} : {K}"""


def loop(name, w, k, summed):
    return f"""
  %{name}:3 = stablehlo.while(%{name}_i = %zero, %{name}_a = %{w}, %{name}_b = %{k}) : tensor<i32>, {M}, {K} cond {{
    %more = stablehlo.compare LT, %{name}_i, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }} do {{{update(name, f"{name}_a", f"{name}_b", summed)}
    %next = stablehlo.add %{name}_i, %one : tensor<i32>
    stablehlo.return %next, %{name}_w, %{name}_k : tensor<i32>, {M}, {K}
  }}"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """One pair of weights changes once a step, one in a loop of XLA's, and one in a loop that the executor drives."""
    body = "".join(
        f"\n  %{name} = stablehlo.constant dense<{number}> : tensor<i32>"
        for number, name in enumerate(("zero", "one", "two"))
    )
    body += update("plain", "w0", "k0", True) + loop("inner", "w1", "k1", False) + loop("driven", "w2", "k2", True)
    weights = {f"{letter}{pair}": kind for pair in range(3) for letter, kind in (("w", MATRIX), ("k", KERNEL))}
    updated = ["plain_w", "plain_k", "inner#1", "inner#2", "driven#1", "driven#2"]
    step = program(weights | {"x": MATRIX, "images": IMAGES}, dict(zip(updated, weights.values(), strict=True)), body)
    random = np.random.default_rng(0)
    shapes = {"w": (512, 512), "k": (3, 3, 64, 64), "x": (1024, 512), "images": (8, 16, 16, 64)}
    scales = {"w": 1, "k": 1, "x": 0.005, "images": 0.005}
    files = {f"{name}.npy": random.standard_normal(shapes[name], np.float32) * scales[name] for name in shapes}
    args = [
        {"name": name, "kind": "distributed" if name[1] == "1" else "variable", "from": f"{name[0]}.npy"}
        for name in weights
    ]
    for argument in args[2:4]:
        argument["from"] = [argument["from"]] * 2
    args += [{"name": name, "kind": "per_replica", "from": f"{name}.npy", "dataset": name} for name in ("x", "images")]
    keys = {"replicas": 2, "steps": STEPS, "args": args, "results": [{"updates": name} for name in weights]}
    return write_job(tmp_path_factory.mktemp("large"), files | {"step.mlir": step}, **keys)


def train(job, out, workers, interval, *flags):
    cluster = ["--local", workers, "--min-workers", workers, "--threads", 2, "--snapshot-interval", interval]
    shoal("run", job, *cluster, *flags, "--out", out)
    return read_variables(out)


@pytest.fixture(scope="module")
def calm(job):
    """Without snapshots, every update is in place."""
    return train(job, job.parent / "calm", 1, "1h", *FLAGS)


def test_they_agree_with_the_cpu_device(job, calm, tmp_path):
    for name, wanted in train(job, tmp_path, 1, "1h").items():
        assert np.abs(wanted - np.load(job.parent / f"{name[0]}.npy")).max() > 0.5, name
        np.testing.assert_allclose(calm[name], wanted, rtol=0, atol=1e-4, err_msg=name)


def test_snapshots_workers_and_a_kill_change_no_bit(job, calm, tmp_path):
    pace = ["--snapshot-interval", "1ms", "--threads", 2]
    text = shoal("chaos", job, "--workers", 2, "--fault", "kill:w1:step2", *pace, *FLAGS, "--out", tmp_path).stdout
    assert "1 of 1 faults" in text and text.endswith("verdict: the same bytes\n"), text
    files = list(tmp_path.rglob("variables.safetensors"))
    assert len(files) == 2
    assert {file.read_bytes() for file in files} == {(job.parent / "calm" / "variables.safetensors").read_bytes()}


def test_a_long_dot_has_the_same_bits_for_any_count_of_local_workers(tmp_path):
    """XLA splits such a dot only among six threads or more. On a host with fewer cores, the fingerprints tell."""
    wide, square = "16x65536xf32", "16x16xf32"
    body = f"""%dot = stablehlo.dot_general %x, %x, contracting_dims = [1] x [1]
        : (tensor<{wide}>, tensor<{wide}>) -> tensor<{square}>"""
    x = np.random.default_rng(0).standard_normal((16, 65536), np.float32)
    files = {"x.npy": x, "step.mlir": program({"x": wide, "old": square}, {"dot": square}, body)}
    args = [{"name": "x", "kind": "variable", "from": "x.npy"}, {"name": "dot", "kind": "variable", "value": 0}]
    job = write_job(tmp_path, files, replicas=1, steps=1, args=args, results=[{"updates": "dot"}])
    dots, fingerprints = [], set()
    for workers in (1, 3):
        shoal("run", job, "--local", workers, *FLAGS, "--out", tmp_path / f"on-{workers}")
        dots.append(read_variables(tmp_path / f"on-{workers}")["dot"])
        fingerprints |= {
            each["fingerprint"] for each in workers_of_local(tmp_path / f"local-{workers}", workers, *FLAGS)
        }
    assert dots[0].tobytes() == dots[1].tobytes()
    assert len(fingerprints) == 1
    np.testing.assert_allclose(dots[0], x.astype(np.float64) @ x.T, rtol=1e-4, atol=0.01)
