"""Checkpoints: saving through faults, choosing a whole one, and going on from it."""

import json
import os
import shutil
import signal

import jsonschema
import numpy as np
import pytest
from churn import await_steps, churning_job
from cluster import ROOT, SHOAL, shoal
from faults import ENDLESS, FaultyCluster, await_notice, check_same_bytes, outputs, undisturbed
from jobs import count_lines, program, read_lines, read_variables, write_job
from safetensors.numpy import load_file
from saved import await_checkpoint, tree, whole_steps


@pytest.fixture
def job(tmp_path):
    return churning_job(tmp_path / "job", steps=100, checkpoint={"every": 30})


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Its workers have no data folder."""
    with FaultyCluster(tmp_path_factory.mktemp("plain"), 2) as cluster:
        yield cluster


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@pytest.mark.sanitize
@pytest.mark.threads
def test_workers_and_the_client_write_the_same_checkpoints_and_keep_the_newest(tmp_path, job, out, data):
    with FaultyCluster(tmp_path, 2, worker_flags=["--data-dir", data]) as cluster:
        cluster.run(job, out)
        cluster.run(job, tmp_path / "other", "--data-dir", data)
    assert whole_steps(out / "checkpoints") == [60, 90, 100] and not (tmp_path / "other" / "checkpoints").exists()
    assert sorted(tree(out / "checkpoints").values()) == sorted(tree(data / "churn").values())
    newest = out / "checkpoints" / "step-000000100"
    manifest = json.loads((newest / "manifest.json").read_text())
    jsonschema.validate(manifest, json.loads((ROOT / "schemas" / "checkpoint.schema.json").read_text()))
    saved = [load_file(newest / name)["s"] for name in manifest["checkpoint"]["variables"]["s"]["files"]]
    assert (np.stack(saved) == read_variables(out)["s"]).all()


def truncate(folder):
    os.truncate(folder / "device-1.safetensors", 1000)


def flip(folder):
    content = bytearray((folder / "device-2.safetensors").read_bytes())
    content[-1] ^= 1
    (folder / "device-2.safetensors").write_bytes(content)


def edit_manifest(folder):
    path = folder / "manifest.json"
    path.write_text(path.read_text().replace("4096", "4097"))


DAMAGE = {
    "has 1000 bytes": truncate,
    "does not match its checksum": flip,
    "manifest.json is damaged": edit_manifest,
    "No such file": lambda folder: (folder / "device-0.safetensors").unlink(),
    "it was not finished": lambda folder: (folder / "manifest.json").rename(folder / "manifest.json.1-0.partial"),
}


@pytest.mark.sanitize
def test_the_newest_whole_checkpoint_is_restored_and_each_skip_is_reported(plain, job, out):
    flags = ["--set", "checkpoint={every: 10, keep: 20}"]
    plain.run(job, out, *flags)
    expected = outputs(out)
    for step, damage in zip(range(100, 0, -10), DAMAGE.values(), strict=False):
        damage(out / "checkpoints" / f"step-{step:09}")
    with (out / "results.jsonl").open("a") as results:
        results.write('{"step": 1')
    lines = plain.run(job, out, *flags, "--quiet").stderr.splitlines()
    for line, step, cause in zip(lines, range(100, 0, -10), DAMAGE, strict=False):
        assert line.startswith(f"skipping the checkpoint of step {step}: ") and cause in line
    assert lines[len(DAMAGE)].startswith("going on from the checkpoint of step 50")
    assert outputs(out) == expected
    assert "going on from the checkpoint of step 100" in plain.run(job, out, *flags).stderr


def test_the_same_run_resumes_after_the_client_and_then_everything_is_killed(tmp_path, job, out, data):
    flags = ["--data-dir", data, "--lease", "100ms", "--set", "checkpoint.every=7"]  # so that kills land in saves
    with FaultyCluster(tmp_path, 2, worker_flags=["--data-dir", data]) as cluster:
        for victims in (["run"], ["run"], ["run", "w0", "w1", "coordinator"]):
            run = cluster.start_run(job, out, *ENDLESS, *flags)
            await_checkpoint(run, data / "churn", after=count_lines(out))
            for name in victims:
                cluster.kill(name)
        for name in ("coordinator", "w0", "w1"):
            cluster.restart(name)
        steps = count_lines(out) + 10
        done = cluster.run(job, out, *flags, "--set", f"steps={steps}")
    assert "going on from the checkpoint" in done.stderr and not list((data / "churn").glob(".job-*"))
    assert outputs(out) == undisturbed(job, out, steps)


def test_saving_goes_on_after_a_full_disk_and_a_kill_in_mid_file(tmp_path, job, out, data):
    folder = data / "churn"
    with FaultyCluster(tmp_path, 3, worker_flags=["--data-dir", data]) as cluster:
        run = cluster.start_endless(job, out, "--data-dir", data)
        await_checkpoint(run, folder)
        cluster.order("w0", "full-disk")
        await_notice(run, "was not saved: worker w0: device-")
        assert "No space left on device" in run.stderr
        before = whole_steps(folder)
        await_steps(run, out, 100)
        assert before and whole_steps(folder) == before
        cluster.order("w0", "free-disk")
        await_checkpoint(run, folder, after=before[-1])
        failures = run.stderr.count("was not saved")
        cluster.order("w1", "crash-in-save")
        cluster.processes["w1"].wait(status=-signal.SIGKILL)
        await_checkpoint(run, folder, after=count_lines(out))
        assert run.stderr.count("was not saved") == failures
        check_same_bytes(run, job, out)


@pytest.mark.sanitize
def test_a_run_that_loses_its_last_copy_goes_on_from_its_checkpoint(tmp_path, job, out):
    with FaultyCluster(tmp_path, 2) as cluster:
        run = cluster.start_endless(job, out, "--set", "copies=1")
        await_checkpoint(run, out / "checkpoints")
        cluster.kill("w1")
        await_notice(run, "going on from the checkpoint")
        assert "the last copy of some of the job's state is gone" in run.stderr
        check_same_bytes(run, job, out)


def test_evaluations_are_neither_lost_nor_repeated(plain, tmp_path, job, out):
    (job.parent / "look.mlir").write_text(program({"w": "4096xui32"}, {"w": "4096xui32"}))
    evaluate = "{program: look.mlir, every: 15, args: [{name: w, kind: variable}], results: [{name: w, reduce: sum}]}"
    for folder, steps in ((out, 30), (out, 50), (out, 100), (tmp_path / "clean", 100)):
        plain.run(job, folder, "--set", f"evaluate={evaluate}", "--set", f"steps={steps}", "--quiet")
    assert read_lines(out, "evaluation.jsonl") == read_lines(tmp_path / "clean", "evaluation.jsonl")
    assert [line["step"] for line in read_lines(out, "evaluation.jsonl")] == [15, 30, 45, 60, 75, 90, 100]


def test_a_checkpoint_restores_onto_other_topologies_and_shardings(plain, tmp_path, out):
    first = np.arange(35, dtype=np.uint32).reshape(5, 7)
    body = "%next = stablehlo.add %w, %w : tensor<5x7xui32>"
    files = {"step.mlir": program({"w": "5x7xui32"}, {"next": "5x7xui32"}, body), "w.npy": first}
    layouts = [
        (1, 4, "{devices=[2,2]0,1,2,3}"),
        (2, 3, "{devices=[1,3]0,1,2}"),
        (3, 1, None),
        (1, 2, "{devices=[2,1]0,1}"),
    ]
    for steps, (replicas, cores, sharding) in enumerate(layouts, 1):
        args = [{"name": "w", "kind": "variable", "from": "w.npy", "sharding": sharding}]
        keys = {"replicas": replicas, "cores": cores, "steps": steps, "checkpoint": {"every": 1}}
        done = plain.run(write_job(tmp_path / "job", files, args=args, results=[{"updates": "w"}], **keys), out)
        assert (f"going on from the checkpoint of step {steps - 1}" in done.stderr) == (steps > 1)
        assert (read_variables(out)["w"] == first << steps).all()
        manifest = json.loads((out / "checkpoints" / f"step-{steps:09}" / "manifest.json").read_text())
        assert len(manifest["checkpoint"]["variables"]["w"]["files"]) == cores


def test_what_cannot_be_resumed_is_refused_and_left_alone(plain, job, out):
    plain.run(job, out)
    before = tree(out)
    for setting, status, cause in [
        ("seed=1", 2, "a checkpoint of another job"),
        ("name=other", 2, "a checkpoint of another job"),
        ("steps=50", 2, "the job has only 50 steps"),
        ("replicas=2", 1, 'variable "s": the checkpoint has a value for each of 4 replicas'),
        ("checkpoint.every=soon", 2, "must be a number of steps, or a time"),
    ]:
        assert cause in plain.run(job, out, "--set", setting, status=status).stderr
    np.save(job.parent / "x.npy", np.arange(1, 102, dtype=np.uint32))
    assert "a checkpoint of another job" in plain.run(job, out, status=2).stderr
    assert tree(out) == before
    assert "going on from" in plain.run(job, out, "--adopt", "--set", "steps=101").stderr
    manifest = out / "checkpoints" / "step-000000101" / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"version": 1', '"version": 2'))
    assert "is of version 2" in plain.run(job, out, "--adopt", status=2).stderr


@pytest.mark.sanitize
@pytest.mark.parametrize("name", ["manifest.json", "device-1.safetensors"])
def test_a_checkpoint_that_cannot_be_read_is_not_taken_for_a_damaged_one(plain, job, out, name):
    plain.run(job, out)
    before = tree(out)
    (out / "checkpoints" / "step-000000100" / name).chmod(0)
    launcher = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", SHOAL] if os.geteuid() == 0 else None
    text = plain.run(job, out, status=1, launcher=launcher).stderr
    assert "the checkpoint of step 100 cannot be read" in text and f"{name}: Permission denied" in text
    (out / "checkpoints" / "step-000000100" / name).chmod(0o600)
    assert tree(out) == before


def test_two_runs_cannot_share_a_folder(tmp_path, job, out, data):
    with FaultyCluster(tmp_path, 2, worker_flags=["--data-dir", data]) as cluster:
        run = cluster.start_endless(job, out, "--max-workers", 1, "--data-dir", data)
        await_checkpoint(run, data / "churn")
        assert f"another run is using {out}" in cluster.run(job, out, status=1).stderr
        done = cluster.run(job, tmp_path / "other", "--data-dir", data, status=1)
        assert f"another run is using {data}/churn" in done.stderr


def test_a_data_folder_that_is_not_shared_is_found_at_the_start(plain, tmp_path, job, out, data):
    assert "it has no --data-dir" in plain.run(job, out, "--data-dir", data, status=1).stderr
    shutil.copytree(data, tmp_path / "elsewhere")
    with FaultyCluster(tmp_path, 1, worker_flags=["--data-dir", tmp_path / "elsewhere"]) as cluster:
        done = cluster.run(job, out, "--data-dir", data, status=1)
    assert "worker w0: it does not share" in done.stderr and not out.exists()


def test_a_worker_follows_no_link_out_of_its_data_folder(tmp_path, job, out, data):
    (tmp_path / "outside").mkdir()
    (data / "churn").symlink_to(tmp_path / "outside")
    done = shoal("run", job, "--local", 1, "--out", out, "--data-dir", data, status=1)
    assert "it does not share" in done.stderr and not tree(tmp_path / "outside")


def test_a_joiner_without_the_data_folder_has_its_shards_streamed(tmp_path, job, out, data):
    with FaultyCluster(tmp_path, 1, worker_flags=["--data-dir", data]) as cluster:
        run = cluster.start_endless(job, out, "--data-dir", data)
        cluster.start_worker("w1")
        cluster.await_placement(run, "w0", "w1")
        await_checkpoint(run, data / "churn", after=count_lines(out))
        assert "was not saved" not in run.stderr
