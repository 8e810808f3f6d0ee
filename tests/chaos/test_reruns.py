"""Running again in a folder that has results: nothing is lost, and what has changed is said."""

import gzip
import os
import re
import shutil
import signal

import numpy as np
import pytest
from churn import await_steps
from cluster import FULL, shoal
from faults import ENDLESS, FaultyCluster, await_notice, check_same_bytes, outputs, undisturbed
from jobs import count_lines, program, read_bytes, read_lines, read_variables, summing_job, write_job
from saved import await_checkpoint, sharing_cluster, tree, whole_steps

pytestmark = pytest.mark.sanitize


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with sharing_cluster(tmp_path_factory, FaultyCluster) as cluster:
        yield cluster


def stopped(cluster, job, out):
    run = cluster.start_endless(job, out)
    run.signal(signal.SIGTERM)
    run.wait(status=1)
    return read_bytes(out)


def test_two_jobs_with_the_default_out_keep_each_others_results(cluster, tmp_path):
    out, earlier = tmp_path / "job-out", []
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    for batch, keys in [(1, {"record": 0, "accounting": True}), (2, {}), (2, {})]:
        job = summing_job(tmp_path / str(batch), batch=batch, steps=2, **keys)
        text = shoal("run", job, *cluster.flags, cwd=tmp_path).stderr
        assert (f"results are now in job-out/earlier-{len(earlier)}\n" in text) == bool(earlier)
        earlier.append(read_bytes(out))
        assert earlier[-1].pop("notes.txt") == b"mine" and read_variables(out)["total"] == sum(range(8 * batch + 1))
    assert [read_bytes(out / f"earlier-{number}") for number in (1, 2)] == earlier[:2]
    assert len(earlier[0]) == 4 and len(earlier[1]) == 2


def test_a_run_that_gets_nowhere_moves_nothing(cluster, tmp_path, out):
    job = summing_job(tmp_path, steps=2)
    cluster.run(job, out)
    before = tree(out)
    cluster.run(job, out, "--min-workers", 3, "--wait", "100ms", status=1)
    assert tree(out) == before


@pytest.mark.parametrize("setting", ["seed=1", "steps=3"])
def test_checkpoints_that_were_not_asked_for_make_room(cluster, job, out, setting):
    before = stopped(cluster, job, out)
    text = cluster.run(job, out, *(["--set", "steps=3"] if setting != "steps=3" else []), "--set", setting).stderr
    assert "results and checkpoints are now in" in text and count_lines(out) == 3
    aside = out / "earlier-1"
    assert read_bytes(aside) == before
    assert "going on from" in cluster.run(job, aside, "--set", f"steps={count_lines(aside) + 1}").stderr
    assert not list(aside.glob("earlier-*"))


def test_a_resumed_run_does_not_cut_back_what_another_left(cluster, tmp_path, out):
    first = summing_job(tmp_path / "first", steps=4, name=tmp_path.name, checkpoint={"every": 2})
    shared = ["--data-dir", cluster.folder / "data"]
    cluster.run(first, out, *shared)
    others = [(summing_job(tmp_path / "second", batch=1, steps=9), []), (first, ["--set", "checkpoint.every=never"])]
    for number, (other, flags) in enumerate(others, 1):
        cluster.run(other, out, *flags, "--set", "steps=9")
        theirs = outputs(out)
        assert "going on from" in cluster.run(first, out, *shared, "--set", f"steps={4 + number}").stderr
        assert outputs(out / f"earlier-{2 * number}") == theirs and count_lines(out) == 1


def test_adopting_adds_to_the_lines_and_keeps_the_other_jobs_variables(cluster, tmp_path, out):
    job = summing_job(tmp_path, steps=2, checkpoint={"every": 2})
    cluster.run(job, out)
    theirs = outputs(out)
    cluster.run(job, out, "--adopt", "--set", "seed=1", "--set", "steps=3")
    assert outputs(out / "earlier-1") == theirs and [line["step"] for line in read_lines(out)] == [0, 1, 2]


def test_variables_that_a_job_starts_from_stay_where_it_reads_them(cluster, tmp_path, out):
    cluster.run(summing_job(tmp_path, steps=1), out)
    before = outputs(out)
    args = [{"name": "total", "kind": "variable", "from": "out/variables.safetensors"}]
    job = summing_job(tmp_path, steps=1, args=[*args, {"name": "x", "kind": "per_replica", "from": "x.npy"}])
    cluster.start_endless(job, out).kill()
    assert outputs(out / "earlier-1") == before
    cluster.run(job, out)
    assert read_variables(out)["total"] == 2 * 36


def test_a_folder_in_use_is_refused_before_its_run_has_written_anything(cluster, job, tmp_path, out):
    with cluster.start_run(job, out, *ENDLESS, "--min-workers", 3) as run:
        run.wait_until(lambda: "waiting" in run.stderr, "word of the wait")
        other = summing_job(tmp_path / "other", steps=1, checkpoint={"every": "never"})
        assert f"another run is using {out}" in cluster.run(other, out, status=1).stderr
    with cluster.start_endless(job, out) as run:
        cluster.run(other, out, status=1)
        await_steps(run, out)
    assert [line["step"] for line in read_lines(out)] == list(range(count_lines(out)))


@pytest.mark.parametrize("keys", [{}, {"checkpoint": {"every": 1000}}], ids=["no-key", "key"])
def test_any_changed_byte_of_large_data_is_noticed_and_a_copy_is_the_same(cluster, tmp_path, out, keys):
    size = (1024 if FULL else 96) << 20
    (folder := tmp_path / "job").mkdir()
    rows = np.lib.format.open_memmap(folder / "x.npy", "w+", np.uint8, (size // 4, 4))
    args = [{"name": "x", "kind": "per_replica", "from": "x.npy"}]
    files = {"step.mlir": program({"x": "1x4xf32"}, {"x": "1x4xf32"})}
    job = write_job(folder, files, steps=10**6, args=args, results=[{"name": "x"}], **keys)
    stopped(cluster, job, out)
    before = tree(out)
    for at in [0, 300_000, size // 2 - 1, size - 1]:
        rows.reshape(-1)[at] ^= 1
        text = cluster.run(job, out, status=2).stderr
        assert "x.npy has changed" in text if at else "the data differs" in text
        rows.reshape(-1)[at] ^= 1
    with (folder / "x.npy").open("r+b") as file:
        header = file.read(128)
        os.pwrite(file.fileno(), header.replace(b"|u1", b"|i1"), 0)
        assert "x.npy has changed" in cluster.run(job, out, status=2).stderr
        os.pwrite(file.fileno(), header, 0)
    assert tree(out) == before
    moved = folder.rename(tmp_path / "moved")
    with (moved / "x.npy").open("rb") as plain, gzip.open(moved / "packed", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    (moved / "packed").replace(moved / "x.npy")
    (last,) = whole_steps(out / "checkpoints")[-1:]
    text = cluster.run(moved / "job.yaml", out, "--set", f"steps={last + 1}", "--quiet").stderr
    assert text == f"going on from the checkpoint of step {last} in {out}/checkpoints\n"


@pytest.mark.parametrize("change", ["overwritten", "emptied", "shortened"])
def test_data_that_changes_under_a_run_stops_it_with_a_checkpoint_of_the_old(cluster, job, out, change):
    path, folder = job.parent / "x.npy", out / "checkpoints"
    run = cluster.start_endless(job, out)
    path.touch()
    await_steps(run, out, 100)
    original = path.read_bytes()
    with path.open("r+b") as file:
        if change == "overwritten":
            file.write(original[:128] + bytes(len(original) - 128))
        else:
            file.truncate(0 if change == "emptied" else len(original) - 8)
    run.wait(status=1)
    assert re.search(r"x\.npy was (changed|cut short.*) during the run", run.stderr)
    assert whole_steps(folder) == [count_lines(out)] and not (out / "variables.safetensors").exists()
    path.write_bytes(original)
    steps = count_lines(out) + 1
    assert "going on from" in cluster.run(job, out, "--set", f"steps={steps}").stderr
    assert outputs(out) == undisturbed(job, out, steps)


def test_a_run_that_goes_back_to_a_checkpoint_keeps_the_program_that_it_began_with(tmp_path, job, out):
    with FaultyCluster(tmp_path, 1) as cluster:
        run = cluster.start_endless(job, out, "--set", "checkpoint.every=30")
        await_checkpoint(run, out / "checkpoints")
        texts = {path: path.read_text() for path in (job, job.parent / "step.mlir")}
        for path in texts:
            path.write_text("")
        cluster.restart("w0")
        await_notice(run, "going on from the checkpoint")
        for path, text in texts.items():
            path.write_text(text)
        check_same_bytes(run, job, out)


def sparse_job(folder):
    """Its data takes minutes to read, and no room."""
    args = [{"name": "x", "kind": "per_replica", "from": "x.bin", "format": "bytes", "stride": 4}]
    files = {"step.mlir": program({"x": "1x4xui8"}, {"x": "1x4xui8"}), "x.bin": b""}
    job = write_job(folder, files, steps=10**6, args=args, results=[{"name": "x"}])
    os.truncate(folder / "x.bin", 256 << 30)
    return job


def test_data_that_is_cut_short_while_its_checksum_is_taken_is_an_error(cluster, tmp_path, out):
    run = cluster.start_endless(sparse_job(tmp_path), out)
    os.truncate(tmp_path / "x.bin", 0)
    run.wait(status=1)
    assert "during the run" in run.stderr and whole_steps(out / "checkpoints") == [count_lines(out)]


@pytest.mark.skipif(not FULL, reason="it reads for 10 s; set SHOAL_TEST_FULL=1")
def test_a_checkpoint_from_before_the_checksums_still_notices_any_write(cluster, tmp_path, out):
    job = sparse_job(tmp_path)
    run = cluster.start_endless(job, out)
    run.signal(signal.SIGTERM)
    run.wait(status=1)
    steps = ["--set", f"steps={count_lines(out)}"]
    assert "going on from" in cluster.run(job, out, *steps).stderr
    with (tmp_path / "x.bin").open("r+b") as file:
        os.pwrite(file.fileno(), b"!", 300_000)
    assert "x.bin was written, touched or copied since" in cluster.run(job, out, *steps, status=2).stderr
    assert "going on from" in cluster.run(job, out, *steps, "--adopt").stderr


def test_a_resume_says_what_will_change_its_course(cluster, tmp_path, out):
    files = {"step.mlir": program({"w": "4xf32", "x": "?xf32"}, {"w": "4xf32"}), "x.npy": np.arange(64.0)}
    settings = {"replicas": 2, "cores": 1, "options": {}, "batch": 2}
    for steps, (change, words) in enumerate(
        [
            ({}, None),
            ({}, ""),
            ({"replicas": 4}, "saved with 2 replicas, and the job now has 4"),
            ({"cores": 2}, "saved with 1 core for each replica, and the job now has 2"),
            ({"batch": 3}, "took 2 rows a step when the checkpoint was saved, and now takes 3"),
            ({"options": {"shard_updates": False}}, "other `options` or shardings"),
        ],
        1,
    ):
        settings |= change
        keys = {key: value for key, value in settings.items() if key != "batch"}
        args = [{"name": "w", "kind": "variable", "value": 1}]
        args.append({"name": "x", "kind": "per_replica", "from": "x.npy", "batch": settings["batch"]})
        job = write_job(tmp_path, files, steps=steps, args=args, results=[{"updates": "w"}], checkpoint={}, **keys)
        lines = cluster.run(job, out, "--quiet").stderr.splitlines()
        notices = [line for line in lines if not line.startswith("going on from")]
        assert len(lines) - len(notices) == (words is not None)
        assert [words in notice for notice in notices] == ([True] if words else [])
    text = shoal("run", job, "--local", 1, "--device", "reference", "--out", out).stderr
    assert 'saved with the numerics "cpu ' in text and 'and the job now has "reference ' in text
