"""Bits that flip, in live variables and in copies."""

import json

import numpy as np
import pytest
from churn import await_steps, churning_job
from cluster import wait_until
from faults import FaultyCluster, await_notice, check_same_bytes, stop
from jobs import program, read_lines, read_variables, write_job
from safetensors.numpy import load_file


def counting_job(folder, **keys):
    """A replicated counter that no collective touches, so an error in it stays on its worker."""
    body = "%one = stablehlo.constant dense<1> : tensor<8xui32>\n%next = stablehlo.add %w, %one : tensor<8xui32>"
    files = {"step.mlir": program({"w": "8xui32"}, {"next": "8xui32"}, body)}
    args = [{"name": "w", "kind": "variable", "value": 0}]
    return write_job(folder, files, steps=1, args=args, results=[{"updates": "w"}], **keys)


@pytest.mark.sanitize
def test_a_flip_in_one_of_three_replicas_is_named_and_repaired_before_any_checkpoint(tmp_path, out):
    job = counting_job(tmp_path / "job", replicas=3, checkpoint={"every": 20, "keep": 100_000})
    with FaultyCluster(tmp_path, 3) as cluster:
        run = cluster.start_endless(job, out, "--snapshot-interval", "1h")
        cluster.order("w1", "flip")
        await_notice(run, 'the replicas of variable "w" disagreed, and a replay has repaired them: worker w1 was wrong')
        cluster.await_placement(run, "w0", "w2")
        assert {each["name"]: each["state"] for each in cluster.status()["workers"]}["w1"] == "set aside"
        steps = stop(run, out)
    assert (read_variables(out)["w"] == steps).all()
    checkpoints = sorted((out / "checkpoints").glob("step-*"))
    assert len(checkpoints) > 3
    for folder in checkpoints:
        (file,) = folder.glob("*.safetensors")
        assert (load_file(file)["w"] == int(folder.name.removeprefix("step-"))).all()


def test_a_replay_settles_which_of_two_replicas_was_wrong(tmp_path, out):
    job = counting_job(tmp_path / "job", replicas=2)
    with FaultyCluster(tmp_path, 2) as cluster:
        run = cluster.start_endless(job, out)
        cluster.order("w0", "flip")
        await_notice(run, "worker w0 was wrong")
        check_same_bytes(run, job, out)


def test_a_flip_that_a_collective_has_spread_is_repaired_too(tmp_path, out):
    job = churning_job(tmp_path / "job", replicas=3)
    with FaultyCluster(tmp_path, 3) as cluster:
        run = cluster.start_endless(job, out, "--snapshot-interval", "300ms")
        cluster.order("w2", "flip")
        await_notice(run, "worker w2 was wrong")
        check_same_bytes(run, job, out)


def test_replicas_that_never_agree_end_the_job(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2) as cluster:
        run = cluster.start_endless(job, out, "--snapshot-interval", "1s", "--set", "checkpoint.every=never")

        def flip_both():
            for name in ("w0", "w1"):
                cluster.order(name, "flip")
            return run.popen.poll() is not None

        wait_until(flip_both, "the job to end")
        run.wait(1)
    assert "disagreed in each of 3 replays, and never in the same way" in run.stderr


def test_a_damaged_copy_is_named_and_made_again(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2, worker_flags=["--scrub", "100ms"]) as cluster:
        run = cluster.start_endless(job, out)
        await_steps(run, out, 200)
        cluster.order("w1", "slow 1h")  # so that no newer snapshot takes the damaged one's place
        cluster.order("w1", "slow 2h")
        cluster.order("w0", "corrupt")
        coordinator = cluster.processes["coordinator"]
        coordinator.wait_until(lambda: "a copy on worker w0 no longer" in coordinator.stderr, "it was found")
        cluster.await_placement(run, "w0", "w1")
        cluster.kill("w1")
        await_notice(run, "a copy on worker w0 no longer matched its checksum")
        check_same_bytes(run, job, out)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_false_promise_of_mirroring_is_an_error(tmp_path, out, workers):
    body = "%id = stablehlo.replica_id : tensor<ui32>\n%next = stablehlo.add %w, %id : tensor<ui32>"
    files = {"step.mlir": program({"w": "ui32"}, {"next": "ui32"}, body)}
    args = [{"name": "w", "kind": "variable", "value": 0, "mirrored": True}]
    job = write_job(tmp_path / "job", files, replicas=2, steps=5, args=args, results=[{"updates": "w"}])
    with FaultyCluster(tmp_path, workers) as cluster:
        done = cluster.run(job, out, status=1)
        assert 'the replicas of variable "w" differ' in done.stderr and "that promise is false" in done.stderr
        assert not (out / "variables.safetensors").exists()
        assert all(each["state"] != "set aside" for each in cluster.status()["workers"])


def reporting_job(folder, reports):
    """Each step tells of a replicated counter, as a result or on the outfeed. So do evaluations, in three batches."""
    body = "%one = stablehlo.constant dense<1> : tensor<8xui32>\n%next = stablehlo.add %w, %one : tensor<8xui32>"
    results, keys = {"next": "8xui32"}, {}
    if reports == "outfeed":
        body += """
  %token = stablehlo.after_all : !stablehlo.token
  %sent = "stablehlo.outfeed"(%w, %next, %token)
      : (tensor<8xui32>, tensor<8xui32>, !stablehlo.token) -> !stablehlo.token"""
        keys = {"outfeed": [{"name": "before"}, {"name": "seen"}]}
    variable = {"name": "w", "kind": "variable", "value": 0}
    updates = {"updates": "w"} | ({"name": "seen"} if reports == "result" else {})
    kinds = {"w": "8xui32", "x": "1xf32"}
    files = {
        "step.mlir": program({"w": "8xui32"}, results, body),
        "evaluate.mlir": program(kinds, kinds),
        "x.npy": np.arange(6, dtype=np.float32),
    }
    evaluate = {
        "program": "evaluate.mlir",
        "every": 7,
        "args": [{"name": "w", "kind": "variable"}, {"name": "x", "kind": "per_replica", "from": "x.npy"}],
        "results": [{"name": "counter", "reduce": "mean"}, {"name": "row", "reduce": "sum"}],
    }
    return write_job(folder, files, replicas=2, steps=1, args=[variable], results=[updates], evaluate=evaluate, **keys)


@pytest.mark.sanitize
@pytest.mark.parametrize("reports", ["result", "outfeed"])
def test_results_that_were_wrong_are_written_again(tmp_path, out, reports):
    """The flip waits for the first launch. Checkpoints bring snapshots about, in the midst of the run."""
    job = reporting_job(tmp_path / "job", reports)
    flags = ["--set", "steps=60", "--set", "checkpoint.every=25", "--snapshot-interval", "1h"]
    with FaultyCluster(tmp_path, 2) as cluster:
        clean = cluster.run(job, tmp_path / "clean", *flags, "--min-workers", 2)
        cluster.order("w0", "flip")
        done = cluster.run(job, out, *flags, "--min-workers", 2)
    assert "were wrong, and have been written again" in done.stderr and "were wrong" not in clean.stderr
    for name in ("results.jsonl", "evaluation.jsonl", "variables.safetensors"):
        assert (out / name).read_bytes() == (tmp_path / "clean" / name).read_bytes(), name


def test_the_last_evaluation_is_corrected_in_the_summary_too(tmp_path, out):
    job = reporting_job(tmp_path / "job", "result")
    with FaultyCluster(tmp_path, 2) as cluster:
        cluster.order("w1", "flip")
        done = cluster.run(job, out, "--set", "steps=3", "--snapshot-interval", "1h")
    assert "have been written again" in done.stderr
    assert json.loads(done.stdout)["evaluation"] == read_lines(out, "evaluation.jsonl")[-1]
    assert read_lines(out, "evaluation.jsonl")[-1]["counter"] == [3] * 8
