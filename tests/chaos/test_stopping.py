"""However a run ends early, the same command goes on from where it was."""

import json
import os
import pty
import signal
import subprocess

import jsonschema
import pytest
from churn import await_steps
from cluster import PATIENCE, ROOT, SHOAL, command_line, environment, shoal, wait_until
from faults import ENDLESS, FaultyCluster, await_notice, check_same_bytes, outputs, undisturbed
from jobs import count_lines, program, read_lines, read_variables, summing_job, write_job
from saved import await_checkpoint, manifest_of, whole_steps
from web import HTTP, address_of, samples

pytestmark = pytest.mark.sanitize


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with FaultyCluster(tmp_path_factory.mktemp("stopping"), 2) as cluster:
        yield cluster


def check_goes_on(cluster, job, out):
    """From the last step that was reported, to the bytes of an undisturbed run."""
    done = count_lines(out)
    assert whole_steps(out / "checkpoints") == [done]
    text = cluster.run(job, out, "--set", f"steps={done + 10}").stderr
    assert f"going on from the checkpoint of step {done} " in text
    assert outputs(out) == undisturbed(job, out, done + 10)


@pytest.mark.parametrize("names", ["TERM", "INT", "HUP", "HUP HUP HUP", "TERM HUP"])
def test_a_signal_saves_a_job_that_has_no_checkpoint_key(cluster, job, out, names):
    run = cluster.start_endless(job, out)
    first, *later = (signal.Signals[f"SIG{name}"] for name in names.split())
    run.signal(first)
    await_notice(run, "stopping, and saving")
    for number in later:
        run.signal(number)
    run.wait(status=1)
    assert f"the same command goes on from the checkpoint of step {count_lines(out)} " in run.stderr
    check_goes_on(cluster, job, out)


def test_a_local_run_saves_when_its_terminal_closes(cluster, job, out):
    outer, inner = pty.openpty()
    line = ["setsid", "--ctty", *command_line(["run", job, "--local", 2, "--out", out, *ENDLESS])]
    with subprocess.Popen(line, env=environment(), stdin=inner, stdout=inner, stderr=inner) as run:
        try:
            os.close(inner)
            wait_until(lambda: count_lines(out) > 20, "some steps")
            os.close(outer)
            assert run.wait(PATIENCE) == 1
        finally:
            run.kill()
    check_goes_on(cluster, job, out)


def test_a_run_under_nohup_outlives_its_terminal(cluster, job, out):
    words = ["run", job, *cluster.flags, "--out", out, *ENDLESS]
    with cluster.start("run", *words, launcher=["nohup", SHOAL]) as run:
        await_steps(run, out)
        run.signal(signal.SIGHUP)
        await_steps(run, out, 200)
        assert "stopping" not in run.stderr


@pytest.mark.threads
def test_cancel_returns_once_the_job_has_a_checkpoint(cluster, job, out):
    run = cluster.start_endless(job, out)
    (running,) = [each["job"] for each in cluster.status()["jobs"] if each["state"] == "running"]
    shoal("cancel", running, *cluster.flags)
    assert whole_steps(out / "checkpoints") == [count_lines(out)]
    run.wait(status=1)
    assert cluster.status()["ended_jobs"][-1]["state"] == "cancelled" and "the job was cancelled" in run.stderr
    check_goes_on(cluster, job, out)


@pytest.mark.parametrize("flags", [["--force"], ["--grace", "100ms"]])
def test_cancel_ends_a_job_whose_client_does_not_save(tmp_path, job, out, flags):
    with FaultyCluster(tmp_path, 1, flags=["--heartbeat-timeout", "10m"]) as cluster:
        run = cluster.start_endless(job, out)
        run.signal(signal.SIGSTOP)
        text = shoal("cancel", "churn", *cluster.flags, *flags).stderr
        assert cluster.status()["jobs"] == [] and ("did not end within --grace" in text) == (flags != ["--force"])
        run.signal(signal.SIGCONT)
        run.wait(status=1)
    assert "the job was cancelled" in run.stderr


def test_cancel_saves_a_job_whose_last_worker_is_draining(tmp_path, job, out):
    with FaultyCluster(tmp_path, 1, worker_flags=["--grace", "10m"]) as own:
        run = own.start_endless(job, out)
        own.processes["w0"].signal(signal.SIGTERM)
        await_checkpoint(run, out / "checkpoints")
        await_steps(run, out)
        shoal("cancel", "churn", *own.flags)
        run.wait(status=1)
        own.processes["w0"].wait()
    assert whole_steps(out / "checkpoints")[1:] == [count_lines(out)]


def test_a_run_saves_when_all_workers_are_told_to_leave_and_goes_on_with_the_next(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2, worker_flags=["--grace", "10m"]) as cluster:
        run = cluster.start_endless(job, out)
        done = count_lines(out)
        for name in ("w0", "w1"):
            cluster.processes[name].signal(signal.SIGTERM)
        await_checkpoint(run, out / "checkpoints", after=done - 1)
        for name in ("w0", "w1"):
            cluster.kill(name)
        await_notice(run, "last copy")
        cluster.start_worker("w2")
        await_notice(run, "going on from the checkpoint")
        check_same_bytes(run, job, out)


def test_cancel_does_not_wait_for_a_job_that_has_no_way_to_save(tmp_path, job, out):
    with FaultyCluster(tmp_path, 1, flags=["--heartbeat-timeout", "2s"]) as cluster:
        run = cluster.start_endless(job, out)
        cluster.processes["w0"].signal(signal.SIGSTOP)
        await_notice(run, "waiting")
        shoal("cancel", "churn", *cluster.flags)
        run.wait(status=1)
    assert "no workers to save with" in run.stderr


def test_a_launch_that_crashes_three_workers_leaves_a_checkpoint(cluster, tmp_path, job, out):
    with FaultyCluster(tmp_path, 4) as own:
        for name in list(own.processes)[1:]:
            own.order(name, "crash-at-step 100")
        assert "workers died" in own.run(job, out, "--max-workers", 1, status=1).stderr
        for process in own.processes.values():
            process.popen.poll()
    check_goes_on(cluster, job, out)


def test_a_job_that_wants_no_checkpoints_gets_none(cluster, job, out):
    run = cluster.start_endless(job, out, "--set", "checkpoint.every=never")
    run.signal(signal.SIGTERM)
    run.wait(status=1)
    assert not (out / "checkpoints").exists() and read_variables(out)


def counter(failing):
    """Adds one to a variable, from the infeed. It reads that twice when the variable is at `failing`."""
    return f"""
func.func @main(%n: tensor<i32>, %token: !stablehlo.token) -> tensor<i32> {{
  %when = stablehlo.constant dense<{failing}> : tensor<i32>
  %first, %after = "stablehlo.infeed"(%token) : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)
  %now = stablehlo.compare EQ, %n, %when : (tensor<i32>, tensor<i32>) -> tensor<i1>
  %more = "stablehlo.if"(%now) ({{
    %second, %last = "stablehlo.infeed"(%after) : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)
    stablehlo.return %second : tensor<i32>
  }}, {{
    stablehlo.return %first : tensor<i32>
  }}) : (tensor<i1>) -> tensor<i32>
  %next = stablehlo.add %n, %more : tensor<i32>
  return %next : tensor<i32>
}}"""


def counting_job(folder, failing, per_step):
    """Each of three programs adds one to `n`. The launch that finds it at `failing` needs a `per_step` of 2."""
    programs = [
        {
            "program": "count.mlir",
            "args": [{"name": "n", "kind": "variable"}, {"name": "token", "kind": "broadcast", "value": 0}],
            "results": [{"updates": "n", "name": name}],
            "infeed": [{"name": "ones", "value": [1, 1], "per_step": per_step}],
        }
        for name in "abc"
    ]
    programs[0]["args"][0]["value"] = 0
    look = {"program": "look.mlir", "every": 4, "args": [{"name": "n", "kind": "variable"}]}
    look["results"] = [{"name": "n", "reduce": "sum"}]
    files = {"count.mlir": counter(failing), "look.mlir": program({"n": "i32"}, {"n": "i32"})}
    return write_job(folder, files, steps=9, programs=programs, evaluate=look)


@pytest.mark.parametrize("failing", [12, 13, 14, 15])
def test_a_failed_launch_leaves_a_checkpoint_even_within_a_step(cluster, tmp_path, out, failing):
    text = cluster.run(counting_job(tmp_path / "job", failing, per_step=1), out, status=1).stderr
    assert "raise its `per_step`" in text and f"goes on from the checkpoint of step {failing // 3} " in text
    assert not (out / "variables.safetensors").exists()
    schema = json.loads((ROOT / "schemas" / "checkpoint.schema.json").read_text())
    jsonschema.validate(manifest_of(out / "checkpoints", failing // 3), schema)
    done = cluster.run(counting_job(tmp_path / "job", failing, per_step=2), out)
    evaluations = [4, 8, 9][failing > 12 :]
    assert json.loads(done.stdout)["launches"] == 27 - failing + len(evaluations)
    assert read_lines(out) == [{"step": s, "a": [3 * s + 1], "b": [3 * s + 2], "c": [3 * s + 3]} for s in range(9)]
    assert [(line["step"], line["n"]) for line in read_lines(out, "evaluation.jsonl")] == [(4, 12), (8, 24), (9, 27)]


@pytest.mark.parametrize("second", ["independent", "overwriting"])
def test_no_program_goes_on_past_a_failed_launch(cluster, tmp_path, out, second):
    """The second program counts in `m`, or copies `n` there without taking `m`."""

    def write(per_step):
        count = {"program": "count.mlir", "results": [{"updates": "n"}]}
        count["args"] = [{"name": "n", "kind": "variable", "value": 0}, {"name": "t", "kind": "broadcast", "value": 0}]
        count["infeed"] = [{"name": "ones", "value": [1, 1], "per_step": per_step}]
        twice = {"program": "twice.mlir", "args": [{"name": "m", "kind": "variable", "value": 1}]}
        twice["results"] = [{"updates": "m", "name": "m"}]
        copy = {"program": "twice.mlir", "args": [{"name": "n", "kind": "variable"}], "results": [{"updates": "m"}]}
        doubling = program({"a": "i32"}, {"b": "i32"}, "%b = stablehlo.add %a, %a : tensor<i32>")
        programs = [count, twice, *([copy] if second == "overwriting" else [])]
        return write_job(tmp_path, {"count.mlir": counter(20), "twice.mlir": doubling}, steps=25, programs=programs)

    assert "goes on from the checkpoint of step 20 " in cluster.run(write(1), out, status=1).stderr
    check_goes_on(cluster, write(2), out)


def test_a_signal_cancels_long_launches_and_keeps_those_that_are_done(tmp_path, out):
    job = counting_job(tmp_path / "job", failing=-1, per_step=1)
    with FaultyCluster(tmp_path, 1) as cluster:
        cluster.order("w0", "slow 800ms")
        run = cluster.start_run(job, out, *ENDLESS)
        await_steps(run, out, 1)
        run.signal(signal.SIGTERM)
        run.wait(status=1)
        steps = count_lines(out) + 2
        cluster.order("w0", "slow 1ms")
        assert f"checkpoint of step {steps - 2} " in cluster.run(job, out, "--set", f"steps={steps}").stderr
    assert outputs(out) == undisturbed(job, out, steps)


def test_variables_that_cannot_be_written_are_in_a_checkpoint(cluster, job, out):
    run = cluster.start_run(job, out, "--set", "steps=300")
    await_steps(run, out, 1)
    run.signal(signal.SIGSTOP)
    (out / "variables.safetensors").mkdir()
    run.signal(signal.SIGCONT)
    run.wait(status=1)
    assert "variables.safetensors: Is a directory" in run.stderr
    (out / "variables.safetensors").rmdir()
    check_goes_on(cluster, job, out)


def test_results_that_cannot_be_written_cost_their_lines_and_no_step(cluster, tmp_path, out):
    job = summing_job(tmp_path / "job", steps=500)
    assert "results.jsonl: File too large" in cluster.run(job, out, limit="--fsize=4000", status=1).stderr
    written, (saved,) = count_lines(out), whole_steps(out / "checkpoints")
    assert f"lacks the results of steps {written} to {saved - 1}" in cluster.run(job, out).stderr
    assert [line["step"] for line in read_lines(out)] == [*range(written), *range(saved, 500)]
    assert read_variables(out)["total"] == 100 * sum(range(41))


def test_failing_checkpoints_show_in_the_metrics_and_fail_the_run(tmp_path, job, out):
    (data := tmp_path / "data").mkdir()
    flags = ["--data-dir", data, "--set", "checkpoint.every=30"]
    with FaultyCluster(tmp_path, 1, flags=HTTP, worker_flags=["--data-dir", data]) as cluster:
        address = address_of(cluster.processes["coordinator"])

        def metric(name):
            return samples(address, f"shoal_job_{name}", "job_name")["churn"]

        cluster.order("w0", "full-disk")
        text = cluster.run(job, out, *flags, "--set", "steps=90", status=1).stderr
        assert text.count("No space left on device") >= 3 and "has the variables after 90 steps" in text
        assert outputs(out) == undisturbed(job, out, 90) and not whole_steps(data / "churn")

        run = cluster.start_endless(job, tmp_path / "endless", *flags)
        run.wait_until(lambda: metric("failed_checkpoints") >= 2 and metric("checkpoint_age_seconds") > 1, "failures")
        age = metric("checkpoint_age_seconds")
        cluster.order("w0", "free-disk")
        run.wait_until(lambda: not metric("failed_checkpoints") and metric("checkpoint_age_seconds") < age, "a save")
        cluster.order("w0", "full-disk")
        run.wait_until(lambda: metric("failed_checkpoints"), "a failure")
        run.signal(signal.SIGTERM)
        run.wait(status=1)
        assert f"goes on from the checkpoint of step {whole_steps(data / 'churn')[-1]} " in run.stderr
