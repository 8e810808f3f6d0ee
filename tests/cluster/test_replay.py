"""Recording a launch from a job file, and `shoal replay`."""

from pathlib import Path

import numpy as np
import pytest
from cluster import shoal
from jobs import all_reduce, program, read_lines, write_job

VERSION_1 = Path(__file__).parent / "version-1.recording"

# Two turns of a loop take the logarithm of x, and every replica adds the sum of those to `total`.
BODY = """
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %loop:2 = stablehlo.while(%i = %zero, %v = %x) : tensor<i32>, tensor<2xf32> cond {
    %more = stablehlo.compare LT, %i, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %j = stablehlo.add %i, %one : tensor<i32>
    %w = stablehlo.log %v : tensor<2xf32> loc("model.py":12:8)
    stablehlo.return %j, %w : tensor<i32>, tensor<2xf32>
  }
  %y = stablehlo.negate %loop#1 : tensor<2xf32> loc("model.py":13:8)"""
BODY += all_reduce("all", "y", "2xf32") + "\n  %next = stablehlo.add %total, %all : tensor<2xf32>"


def logarithm_job(folder, **keys):
    """Step 2 meets the one value whose logarithm is negative."""
    x = np.arange(3, 43, dtype=np.float32)
    x[23] = 0.5
    step = program({"total": "2xf32", "x": "2xf32"}, {"next": "2xf32", "y": "2xf32"}, BODY)
    args = [{"name": "total", "kind": "variable", "value": 0}, {"name": "x", "kind": "per_replica", "from": "x.npy"}]
    results = [{"updates": "total"}, {"name": "y"}]
    return write_job(folder, {"step.mlir": step, "x.npy": x}, replicas=4, steps=5, args=args, results=results, **keys)


@pytest.mark.sanitize
def test_the_first_nan_and_a_step_on_request_are_saved(two_workers, tmp_path):
    out = tmp_path / "out"
    done = two_workers.run(logarithm_job(tmp_path, record=[1, "nan"]), out, "--min-workers", 2)
    assert f"shoal replay {out}/step-2.recording" in done.stderr
    assert sorted(path.name for path in out.glob("*.recording")) == ["step-1.recording", "step-2.recording"]
    assert {path.stat().st_mode & 0o777 for path in out.glob("*.recording")} == {0o600}
    assert len(read_lines(out)) == 5
    assert shoal("replay", out / "step-1.recording").stdout.endswith("8 results, 0 differ, 0 not finite\n")
    for device in ("cpu", "reference"):
        text = shoal("replay", out / "step-2.recording", "--device", device, "--ulps", 64, status=1).stdout
        assert "first NaN: stablehlo.log: element 1 of f32[2] is NaN\n  from model.py:12:8\n" in text
        assert text.endswith("8 results, 0 differ, 5 not finite\n")


def test_the_op_that_differs_between_devices_is_named(two_workers, tmp_path):
    """The cpu device flushes subnormal numbers to zero, and the reference device keeps them."""
    body = """
  %a = stablehlo.negate %x : tensor<f32> loc("model.py":3:1)
  %b = stablehlo.multiply %a, %a : tensor<f32> loc("model.py":4:1)
  %y = stablehlo.sqrt %b : tensor<f32> loc("model.py":5:1)"""
    files = {"step.mlir": program({"x": "f32"}, {"y": "f32"}, body)}
    args = [{"name": "x", "kind": "broadcast", "value": 1e-20}]
    two_workers.run(write_job(tmp_path, files, steps=1, args=args, results=[{"name": "y"}], record=0), tmp_path)
    text = shoal("replay", tmp_path / "step-0.recording", "--device", "reference", status=1).stdout
    assert 'result "y" of replica 0 differs' in text
    assert "first difference: stablehlo.multiply" in text
    assert "model.py:4:1" in text


def test_a_version_1_file_opens():
    text = shoal("replay", VERSION_1, "--device", "reference", "--ulps", 64, status=1).stdout
    assert "first NaN: stablehlo.log" in text
    assert text.endswith("8 results, 0 differ, 5 not finite\n")


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[:-9], "damaged or cut short"),
        (lambda data: data[:64] + b"\xff" + data[65:], "a tensor does not match its checksum"),
        (lambda data: data[:-40] + bytes([data[-40] ^ 1]) + data[-39:], "its index does not match"),
        (lambda data: data[:8] + b"\x02" + data[9:], "has version 2"),
        (lambda data: b"", "not a recording"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, damage, words):
    (tmp_path / "bad").write_bytes(damage(VERSION_1.read_bytes()))
    assert words in shoal("replay", tmp_path / "bad", status=2).stderr


def test_what_to_record_is_checked(tmp_path):
    assert "a step's number, or nan" in shoal("plan", logarithm_job(tmp_path, record="always"), status=2).stderr
