"""What a worker asks of a plugin, and what it does when the plugin misbehaves. meddler.c stands between the two."""

import json
import subprocess

import numpy as np
import pytest
from churn import await_steps, churning_job
from cluster import Cluster, shoal
from faults import FaultyCluster, await_notice, outputs, stop
from jobs import all_reduce, program, read_bytes, read_lines, read_variables, row_sum, summing_job, write_job
from meddling import checked_tangent, meddling, read_log, start_worker

MIB = 1 << 20


@pytest.mark.parametrize("platform", ["cpu", "tpu"])
def test_state_stays_on_the_device_and_is_donated(meddler, tmp_path, platform):
    """Only the all-reduce's 3 MiB cross at each step; in chunks, unless the platform's layouts may be tiled."""
    steps, size, kind = 6, 3 * MIB // 4, f"{3 * MIB // 4}xf32"
    body = f"""
  %i = stablehlo.iota dim = 0 : tensor<{kind}>
  %r = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<1xf32>) -> tensor<{kind}>
  %g = stablehlo.add %i, %r : tensor<{kind}>{all_reduce("all", "g", kind)}
  %next = stablehlo.add %w, %all : tensor<{kind}>"""
    files = {
        "step.mlir": program({"w": kind, "x": "1xf32"}, {"next": kind}, body),
        "x.npy": np.arange(2, dtype=np.float32),
    }
    args = [{"name": "w", "kind": "variable", "value": 0}, {"name": "x", "kind": "per_replica", "from": "x.npy"}]
    # A run that lasts a second would also bring its results to the host, to look for NaNs.
    job = write_job(tmp_path, files, replicas=2, steps=steps, args=args, results=[{"updates": "w"}], allow_nan=True)
    cluster = ["--local", 2, "--min-workers", 2, "--device", meddler, "--device-option", "cpu_device_count=1"]
    variables = meddling(log=tmp_path / "log", platform=platform)
    shoal("run", job, *cluster, "--snapshot-interval", "1h", "--out", tmp_path, env=variables)
    np.testing.assert_array_equal(read_variables(tmp_path)["w"], steps * (2 * np.arange(size) + 1))
    seen = read_log(tmp_path / "log")
    assert len(seen["compile"]) == 2 * 2
    assert len(seen["donated"]) >= 2 * (steps - 1)
    # Beyond the steps: the first put, the first snapshot and the last read.
    assert seen["uploaded_elements"].count(size // 2) == 2 * (steps + 1)  # the rewrite shards the update
    assert 2 * steps <= sum(seen["chunk"] + seen["whole"]) // (3 * MIB) <= 2 * (steps + 1)
    assert max(seen["chunk"], default=None) == (MIB if platform == "cpu" else None)


def doubling_job(folder):
    """Each step multiplies by the weight, and then doubles it. The sum over its one replica is no reason for a cut."""
    kind, matrix = "512x512xf32", "tensor<512x512xf32>"
    body = f"""
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : ({matrix}, {matrix}) -> {matrix}
  {all_reduce("g", "y", kind)}
  %next = stablehlo.add %w, %g : {matrix}"""
    files = {"step.mlir": program({"w": kind, "x": kind}, {"next": kind}, body), "x.npy": np.eye(512, dtype=np.float32)}
    args = [{"name": "w", "kind": "variable", "value": 1}, {"name": "x", "kind": "per_replica", "from": "x.npy"}]
    return write_job(folder, files, replicas=1, steps=8, args=args, results=[{"updates": "w"}])


def test_a_dot_sees_a_weight_that_was_updated_in_place(meddler, tmp_path):
    flags = ["--local", 1, "--device", meddler, "--snapshot-interval", "1h", "--out", tmp_path]
    shoal("run", doubling_job(tmp_path), *flags, env=meddling(log=tmp_path / "log"))
    np.testing.assert_array_equal(read_variables(tmp_path)["w"], np.full((512, 512), 2**8))
    seen = read_log(tmp_path / "log")
    assert len(seen["compile"]) == 1
    assert len(seen["donated"]) == 8


def test_a_plugin_need_not_know_the_switch_for_xnnpack(meddler, tmp_path):
    done = shoal("check", "--device", meddler, checked_tangent(tmp_path), env=meddling(unknown="xla_cpu_use_xnnpack"))
    assert done.stdout.endswith("1 passed, 0 failed\n")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"refuse": "stablehlo.sine"}, ["stablehlo.sine: the cpu plugin cannot compile it: the meddler", "model.py:7"]),
        ({"fail": 1}, ["stablehlo.tan: ", "f32[1048576], failed: the meddler has no room", "model.py:8"]),
        ({"no_attributes": 1, "memory": MIB}, ["stablehlo.sine: ", "4.0 MiB needed", "of 1.0 MiB"]),
    ],
)
def test_an_error_names_the_op(meddler, tmp_path, settings, words):
    text = shoal("check", "--device", meddler, checked_tangent(tmp_path), env=meddling(**settings), status=1).stdout
    assert all(word in text for word in words), text


def test_an_old_plugin_is_not_given_new_ops_or_calls(meddler, tmp_path):
    variables = meddling(no_attributes=1, old_table=1, refuse="stablehlo.tan", log=tmp_path / "log")
    shoal("check", "--device", meddler, checked_tangent(tmp_path), env=variables)
    seen = read_log(tmp_path / "log")
    assert 4 * MIB in seen["whole"] and not seen["chunk"] and not any(seen["deterministic"])


def test_bad_plugins_and_options_are_refused(meddler, tmp_path):
    def refusal(*flags, status=2, **options):
        done = shoal("check", *flags, checked_tangent(tmp_path), status=status, **options)
        return done.stdout + done.stderr

    assert "has PJRT API 1." in refusal("--device", meddler, env=meddling(major=1))
    assert "missing.so" in refusal("--device", "missing.so")
    assert "invalid ELF" in refusal("--device", tmp_path / "tan.mlir")
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "empty.so"], check=True)
    assert "no GetPjrtApi" in refusal("--device", tmp_path / "empty.so")
    nowhere = dict.fromkeys(["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PATH", "HOME"], "")
    assert "jax-cuda13-pjrt" in refusal("--device", "cuda", env=nowhere)
    assert "not KEY=VALUE" in refusal("--device", "xla", "--device-option", "fast")
    assert "needs a time" in refusal("--device", "xla", "--device-option", "call_timeout=soon")
    assert "xla_nonsense" in refusal("--device", "xla", "--device-option", "xla_nonsense=1")
    assert "needs a number" in refusal("--device", "xla", "--device-option", "memory_fraction=half")
    assert "needs a list" in refusal("--device", "xla", "--device-option", "visible_devices=0,")
    assert "such as 2/4" in refusal("--device", "xla", "--device-option", "share=3/2")


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_plugin_that_crashes_or_hangs_costs_one_worker(meddler, tmp_path, fault):
    job = summing_job(tmp_path / "job", steps=30)
    with Cluster(tmp_path) as cluster:
        start_worker(cluster, "good", meddler)
        flags = ["--device-option", "call_timeout=4s"] if fault == "hang" else []
        bad = start_worker(cluster, "bad", meddler, *flags, **{fault: 25})
        cluster.await_workers(2)
        done = cluster.run(job, tmp_path / "out")
        assert bad.popen.wait(60) != 0 and ("the plugin hangs" in bad.stderr) == (fault == "hang")
        assert json.loads(done.stdout)["recoveries"] >= 1
        cluster.run(job, tmp_path / "calm")
    assert read_bytes(tmp_path / "out") == read_bytes(tmp_path / "calm")
    assert read_variables(tmp_path / "out")["total"] == 6 * sum(range(1, 41))


@pytest.mark.parametrize("devices", [2, 4])
def test_a_host_survives_a_process_with_two_devices(tmp_path, devices):
    """With one failure domain, copies go to the other process, whether or not the job computes there."""
    job, out = churning_job(tmp_path / "job"), tmp_path / "out"
    flags = ["--domain", "host", "--device", "xla", "--device-option", "cpu_device_count=2"]
    with FaultyCluster(tmp_path) as cluster:
        for count, name in enumerate("ab", 1):
            cluster.start_worker(name, *flags)
            cluster.await_workers(2 * count)
        run = cluster.start_endless(job, out, "--max-workers", devices)
        await_steps(run, out, 200)
        cluster.kill("a")
        await_notice(run, "going on with 2 workers")
        steps = stop(run, out)
        cluster.run(job, tmp_path / "calm", "--set", f"steps={steps}")
    assert outputs(out) == outputs(tmp_path / "calm")


def test_the_devices_of_a_process_use_the_host_at_the_same_time(tmp_path):
    """An `add` of booleans is the host's, and this one is large enough for its threads."""
    steps, size = 60, 1 << 20
    vector, flags = f"tensor<{size}xi32>", f"tensor<{size}xi1>"
    body = f"""
  %i = stablehlo.iota dim = 0 : {vector}
  %limit = stablehlo.broadcast_in_dim %x, dims = [0] : (tensor<1xi32>) -> {vector}
  %below = stablehlo.compare LT, %i, %limit : ({vector}, {vector}) -> {flags}
  %at = stablehlo.compare EQ, %i, %limit : ({vector}, {vector}) -> {flags}
  %either = stablehlo.add %below, %at : {flags}
  %ones = stablehlo.convert %either : ({flags}) -> {vector}{row_sum("count", "ones", f"{size}xi32")}
  {all_reduce("all", "count", "i32")}
  %next = stablehlo.add %w, %all : tensor<i32>"""
    limits = np.arange(1, 5, dtype=np.int32) * (size // 5)
    files = {"step.mlir": program({"w": "i32", "x": "1xi32"}, {"next": "i32"}, body), "x.npy": limits}
    args = [{"name": "w", "kind": "variable", "value": 0}, {"name": "x", "kind": "per_replica", "from": "x.npy"}]
    job = write_job(tmp_path / "job", files, replicas=4, steps=steps, args=args, results=[{"updates": "w"}])
    with Cluster(tmp_path) as cluster:
        cluster.start_worker("four", "--device", "xla", "--device-option", "cpu_device_count=4", "--threads", 4)
        cluster.await_workers(4)
        cluster.run(job, tmp_path / "out", "--min-workers", 4, "--set", "copies=1")
    assert read_variables(tmp_path / "out")["w"] == steps * (limits + 1).sum()


def test_a_mixed_cluster(meddler, tmp_path):
    job = summing_job(tmp_path / "job", steps=5)
    with Cluster(tmp_path, workers=1) as cluster:
        start_worker(cluster, "pair", "xla", "--device-option", "cpu_device_count=2", "--memory", "1GiB")
        start_worker(cluster, "wide", "xla", "--threads", 2)
        start_worker(cluster, "small", meddler, "--device-option=cpu_device_count=1", memory=64 * MIB, platform="toy")
        cluster.await_workers(5)
        workers = {worker["name"]: worker for worker in cluster.status()["workers"]}
        assert workers["pair/0"]["memory_limit_bytes"] == 512 * MIB
        assert workers["small"]["memory_limit_bytes"] == 64 * MIB

        def placement(*flags):
            text = cluster.run(job, tmp_path / "out", *flags).stderr
            assert read_variables(tmp_path / "out")["total"] == sum(range(1, 41))
            return text

        assert "on 1 cpu worker\n" in placement("--device-kind", "cpu")
        assert "on 1 pjrt:toy worker\n" in placement("--device-kind", "pjrt:toy")
        assert "on 2 xla workers\n" in placement("--device-kind", "xla")
        assert "on 3 xla workers\n" in placement("--device-kind", "xla", "--mixed-numerics", "--min-workers", 3)
        assert " on 4 " in placement("--mixed-numerics", "--min-workers", 4)
        cluster.run(job, tmp_path / "out", "--min-workers", 3, "--wait", "1s", status=1)


def test_a_launch_is_recorded_and_replayed_across_devices(tmp_path):
    """rng is the host's on any device, and the division has a NaN to find."""
    body = """
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %shape = stablehlo.constant dense<2> : tensor<1xi64>
  %r = stablehlo.rng %zero, %x, %shape, distribution = UNIFORM
      : (tensor<f32>, tensor<f32>, tensor<1xi64>) -> tensor<2xf32>
  %low = stablehlo.floor %r : tensor<2xf32>
  %y = stablehlo.divide %low, %low : tensor<2xf32> loc("model.py":9:2)"""
    files = {"step.mlir": program({"x": "f32"}, {"r": "2xf32", "y": "2xf32"}, body)}
    args, results = [{"name": "x", "kind": "broadcast", "value": 1}], [{"name": "r"}, {"name": "y"}]
    job = write_job(tmp_path, files, steps=2, args=args, results=results, record="nan")
    shoal("run", job, "--local", 1, "--device", "xla", "--out", tmp_path)
    first, second = read_lines(tmp_path)
    assert first["r"] != second["r"]
    text = shoal("replay", tmp_path / "step-0.recording", "--against", "cpu", status=1).stdout
    assert "replayed on: xla" in text and "first NaN: stablehlo.divide" in text and "model.py:9:2" in text
    assert text.endswith("2 results, 0 differ, 1 not finite\n")


def test_a_launch_that_ignores_its_cancel_ends_the_worker(meddler, tmp_path):
    with Cluster(tmp_path) as cluster:
        worker = start_worker(cluster, "w", meddler, "--device-option", "cancel_timeout=300ms", hang=1)
        done = cluster.run(summing_job(tmp_path / "job", steps=1, timeout="1s"), tmp_path / "out", status=1)
        assert "timeout" in done.stderr
        worker.wait(status=1)
        assert "cancel_timeout" in worker.stderr


@pytest.mark.parametrize(("turns", "fetches"), [(4096, [0]), (4097, [2]), (1_000_000, range(3, 20))])
def test_a_long_loop_runs_in_stretches(meddler, tmp_path, turns, fetches):
    (tmp_path / "loop.mlir").write_text(f"""func.func @main() {{
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %limit = stablehlo.constant dense<{turns}> : tensor<i32>
  %end = stablehlo.while(%i = %zero) : tensor<i32> cond {{
    %more = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }} do {{
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }}
  check.expect_eq_const %end, dense<{turns}> : tensor<i32>
  return
}}""")
    shoal("check", "--device", meddler, tmp_path / "loop.mlir", env=meddling(log=tmp_path / "log"))
    assert read_log(tmp_path / "log")["whole"].count(1) in fetches
