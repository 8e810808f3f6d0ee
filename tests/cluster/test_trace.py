"""`--trace`: what the timeline holds, that its clocks agree, and that it outlives faults and says what it lacks."""

import os
import re
import shutil
import signal
import subprocess
from collections import Counter

import pytest
from churn import await_steps, churning_job
from cluster import ROOT, SHOAL, Cluster, shoal
from faults import FaultyCluster, await_notice, check_same_bytes, outputs, stop
from jobs import program, summing_job, write_job
from traces import Trace, count_events

DAY = 86400
WORKERS = ("worker w0", "worker w1")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


def check_causality(trace):
    """Each effect follows its cause on another host, within the error that the trace states for their clocks."""
    errors = {pid: trace.clock_error(pid) for pid in trace.processes}
    checked = Counter()

    def precedes(kind, cause, cause_time, effect, effect_time):
        assert cause_time <= effect_time + errors[cause.pid] + errors[effect.pid], (cause, effect)
        checked[kind] += 1

    submits = {span.args["sequence"]: span for span in trace.find("submit")}
    commits = {span.args["sequence"]: span for span in trace.find("command", name="launch")}
    dispatches = {span.launch: span for span in trace.find("dispatch")}
    heard = {(span.launch, f"worker {span.args['detail']}"): span for span in trace.find("done")}
    for launch in trace.find("launch"):
        dispatch, done = dispatches.get(launch.launch), heard.get((launch.launch, launch.process))
        if dispatch and done:
            submit, commit = submits[launch.args["sequence"]], commits[launch.args["sequence"]]
            assert submit.flow == dispatch.flow == launch.flow is not None
            precedes("dispatch", submit, submit.start, dispatch, dispatch.start)
            precedes("launch", dispatch, dispatch.start, launch, launch.start)
            precedes("done", launch, launch.end, done, done.start)
            if launch.args["epoch"] == 1 and "error" not in commit.args:
                precedes("commit", done, done.start, commit, commit.end)
    return checked, precedes


def check_collectives(trace, precedes):
    """No worker leaves an all-reduce before the last has come to it. Each launch has one."""
    for meeting in trace.by("collective", lambda span: span.args["sequence"]).values():
        assert sorted(span.process for span in meeting) == list(WORKERS)
        for cause, effect in (meeting, meeting[::-1]):
            precedes("collective", cause, cause.start, effect, effect.end)


@pytest.mark.sanitize
@pytest.mark.threads
def test_a_run_is_traced_from_dispatch_to_kernels_and_no_bit_changes(tmp_path, two_workers):
    job, path = summing_job(tmp_path, rows=40_000, batch=4096, steps=6), tmp_path / "new" / "folder" / "trace.json"
    done = two_workers.run(job, tmp_path / "traced", "--min-workers", 2, "--trace", path)
    two_workers.run(job, tmp_path / "plain", "--min-workers", 2)
    assert outputs(tmp_path / "traced") == outputs(tmp_path / "plain")
    trace = Trace(path)
    assert sorted(trace.processes.values()) == ["client", "coordinator", *WORKERS]
    assert "the trace" not in done.stderr
    assert trace.find("dropped") == []

    steps = list(range(6))
    for category, process in [("submit", "client"), ("dispatch", "coordinator"), *(("launch", w) for w in WORKERS)]:
        assert [span.args["step"] for span in trace.find(category, process)] == steps
    assert all(span.args["detail"].endswith("step.mlir") for span in trace.find("submit"))
    marks = sorted((span.args["step"], span.args["position"]) for span in trace.find("step"))
    assert marks == [(step, replica) for step in steps for replica in range(4)]

    lines = (tmp_path / "step.mlir").read_text().split("\n")
    for worker in WORKERS:
        kernels = trace.find("kernel", worker)
        assert {(span.parent.category, span.parent.parent.category) for span in kernels} == {("piece", "launch")}
        named = Counter(re.fullmatch(r"(\w+) step\.mlir:(\d+)", span.name).groups() for span in kernels)
        assert all(f"stablehlo.{op}" in lines[int(line) - 1] for op, line in named)
        # Each of its two replicas sums its rows, and they share the addition.
        assert {op: count for (op, _), count in named.items()} == {"reduce": 2 * 6, "add": 6}
        collectives = trace.find("collective", worker)
        assert [(span.name, span.args["bytes"], span.args["step"]) for span in collectives] == [
            ("all_reduce", 4, step) for step in steps
        ]
        assert "all_reduce" in lines[int(collectives[0].args["source"].split(":")[1]) - 1]
        for name in "received from the client", "send to the client":
            assert [span.args["bytes"] for span in trace.find("transfer", worker, name)].count(4 * 4096) == 2 * 6
        assert trace.find("compile", worker)
        assert trace.find("move", worker, "checksum")
    assert sum(category == "collective" for _, category, *_ in trace.track_ends) == len(WORKERS)
    assert {span.parent.category for span in trace.find("wait")} == {"launch"}
    for name in "put", "fetch":
        assert [span.args.get("bytes") for span in trace.find("command", name=name)].count(4 * 4096) == 4 * 6
    assert [span.process for span in trace.find("compile")[:2]] in (
        ["client", "coordinator"],
        ["coordinator", "client"],
    )
    assert {span.name for span in trace.find("snapshot")} >= {"snapshot", "pin"}


def in_time_namespace(seconds):
    return ["unshare", "--time", f"--monotonic={seconds}"]


def test_hosts_whose_clocks_are_days_apart_share_one_timeline(tmp_path, path):
    if not shutil.which("unshare") or subprocess.run([*in_time_namespace(1), "true"], capture_output=True).returncode:
        pytest.skip("making time namespaces needs util-linux and root")
    ahead = {"coordinator": 3 * DAY, "w0": 0, "w1": 400 * DAY + 1, "run": DAY}

    class Skewed(Cluster):
        def start(self, name, *words, **options):
            return super().start(name, *words, launcher=[*in_time_namespace(ahead[name]), SHOAL], **options)

    with Skewed(tmp_path, 2) as cluster:
        job = summing_job(tmp_path, steps=400)
        cluster.start_run(job, tmp_path / "out", "--min-workers", 2, "--trace", path).wait()
    trace = Trace(path)
    clocks = trace.by("clock", lambda span: span.process.removeprefix("worker "))
    assert clocks.keys() == {"coordinator", "w0", "w1"}
    for name, estimates in clocks.items():
        for span in estimates:
            assert abs(span.args["offset_seconds"] - (ahead[name] - ahead["run"])) <= span.args["error_seconds"] < 60
    checked, precedes = check_causality(trace)
    check_collectives(trace, precedes)
    assert checked == dict.fromkeys(["dispatch", "launch", "done", "commit", "collective"], 2 * 400)


@pytest.mark.sanitize
@pytest.mark.threads
def test_it_goes_on_through_a_killed_worker_and_a_killed_coordinator(tmp_path, path):
    job, out = churning_job(tmp_path / "job"), tmp_path / "out"
    with FaultyCluster(tmp_path, 3) as cluster:
        run = cluster.start_endless(job, out, "--trace", path)
        run.wait_until(lambda: count_events(path, "clock") >= 12, "spans came from all")
        cluster.order("w1", "slow 200ms")  # so that the others lose it in the middle of a wait
        await_steps(run, out, 2)
        cluster.kill("w1")
        await_notice(run, "worker w1 was lost")
        cluster.restart("coordinator")
        await_notice(run, "the coordinator was lost")
        cluster.await_placement(run, "w0", "w2")
        check_same_bytes(run, job, out)
    trace = Trace(path)
    assert sorted(trace.processes.values()) == ["client", "coordinator", "coordinator", *WORKERS, "worker w2"]
    assert "lacks" in run.stderr
    assert "the last events of 2 processes" in run.stderr
    first_coordinator = min(pid for pid, name in trace.processes.items() if name == "coordinator")
    silent = [span for span in trace.find("dropped") if "count" not in span.args]
    assert sorted(span.process for span in silent) == ["coordinator", "worker w1"]
    assert first_coordinator in {span.pid for span in silent}

    recoveries = trace.find("recovery", "client")
    (lost_worker,) = (span for span in recoveries if "worker w1 was lost" in span.args["detail"])
    (lost_coordinator,) = (span for span in recoveries if "the coordinator was lost" in span.args["detail"])
    assert any("worker w1 was lost" in span.name for span in trace.find("notice", "client"))
    assert len({span.pid for span in trace.find("recovery", name="fence")}) == 2
    assert trace.find("launch", "worker w1")[0].end < lost_worker.start
    assert trace.find("launch", "worker w0")[-1].start > lost_coordinator.end
    assert trace.find("transfer", name="send a snapshot's copy")
    assert check_causality(trace)[0]["launch"] > 0


def test_a_drained_worker_hands_over_its_events(tmp_path, path):
    job, out = churning_job(tmp_path / "job"), tmp_path / "out"
    with FaultyCluster(tmp_path, 2) as cluster:
        run = cluster.start_endless(job, out, "--trace", path)
        cluster.processes["w1"].signal(signal.SIGTERM)
        cluster.processes["w1"].wait()
        stop(run, out)
    trace = Trace(path)
    assert trace.find("dropped") == []
    heard = {span.launch for span in trace.find("done") if span.args["detail"] == "w1"}
    assert set() < heard <= {span.launch for span in trace.find("launch", "worker w1")}


def test_a_killed_client_leaves_a_file_that_opens(tmp_path, path):
    out = tmp_path / "out"
    with FaultyCluster(tmp_path, 1) as cluster:
        run = cluster.start_endless(churning_job(tmp_path / "job"), out, "--trace", path)
        run.wait_until(lambda: count_events(path, "kernel"), "a kernel was in the file")
        run.signal(signal.SIGSTOP)  # lets a write that is under way finish
        run.wait_until(lambda: path.read_bytes().endswith(b"\n]\n"), "the write ended")
        run.kill()
    assert Trace(path).find("kernel")


def looping_job(folder, turns):
    """One launch, whose loop runs a kernel to test its count and one to raise it."""
    body = f"""
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %turns = stablehlo.constant dense<{turns}> : tensor<i32>
  %n = stablehlo.while(%i = %start) : tensor<i32> cond {{
    %more = stablehlo.compare LT, %i, %turns : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }} do {{
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }}"""
    step = program({"start": "i32"}, {"n": "i32"}, body)
    args = [{"name": "start", "kind": "broadcast", "value": 0}]
    return write_job(folder, {"step.mlir": step}, steps=2, args=args, results=[{"name": "n"}])


def test_a_loop_can_mark_the_steps(tmp_path, path, two_workers):
    flags = "--trace", path, "--set", "options={step_marker: outer_loop}"
    two_workers.run(looping_job(tmp_path, 5), tmp_path / "out", *flags)
    assert [span.args["step"] for span in Trace(path).find("step")] == [0] * 5 + [1] * 5


@pytest.mark.sanitize
def test_a_full_file_keeps_the_launches_and_counts_the_rest(tmp_path, path, two_workers):
    job = looping_job(tmp_path, 1000)
    two_workers.run(job, tmp_path / "out", "--trace", path)
    fine = {"step", "piece", "kernel", "wait"}
    whole = sum(span.category in fine for span in Trace(path).spans)
    done = two_workers.run(job, tmp_path / "out", "--trace", path, "--trace-size", "256KiB")
    trace = Trace(path)
    (dropped,) = trace.find("dropped")
    assert 128 << 10 < path.stat().st_size < 256 << 10
    assert len(trace.find("launch")) == 2
    assert sum(span.category in fine for span in trace.spans) + dropped.args["count"] == whole > 4000
    assert f"lacks {dropped.args['count']} events that did not fit in its size of 256.0 KiB" in done.stderr


def test_a_disk_that_fills_up_fails_the_run_after_its_results_are_saved(tmp_path, path, two_workers):
    job = looping_job(tmp_path, 5000)
    done = two_workers.run(job, tmp_path / "out", "--trace", path, limit="--fsize=400000", status=1)
    assert re.search(r"the trace \S+ stops after .*: File too large", done.stderr)
    assert all(outputs(tmp_path / "out").values())
    assert Trace(path).find("kernel")


def test_jobs_that_share_a_cluster_see_only_their_own_events(tmp_path, path):
    job, out = churning_job(tmp_path / "job"), tmp_path / "out"
    with FaultyCluster(tmp_path, 2) as cluster:
        run = cluster.start_endless(job, out, "--trace", path)
        other, flags = looping_job(tmp_path, 3), ("--trace", tmp_path / "other.json")
        cluster.run(other, tmp_path / "other", *flags)
        refused = cluster.run(other, tmp_path / "other", "--trace", path, status=2)
        await_steps(run, out)
        stop(run, out)
    assert "another trace is being written to it" in refused.stderr
    ours, theirs = ({span.name for span in Trace(each).find("kernel")} for each in (path, flags[1]))
    assert any(name.startswith("while") for name in theirs)
    assert ours
    assert not ours & theirs


def test_another_device_shows_its_pieces(tmp_path, path):
    job = summing_job(tmp_path, steps=2, replicas=1)
    shoal("run", job, "--local", 1, "--device", "reference", "--out", tmp_path / "out", env={"SHOAL_TRACE": str(path)})
    assert path.stat().st_mode & 0o777 == 0o600
    trace = Trace(path)
    assert trace.find("kernel") == []
    assert {(span.parent.args["step"], span.args["source"][:10]) for span in trace.find("piece")} == {
        (0, "step.mlir:"),
        (1, "step.mlir:"),
    }


@pytest.mark.parametrize("command", ["run", "exec"])
def test_a_path_that_will_not_do_is_refused_before_anything_runs(tmp_path, command):
    job = summing_job(tmp_path, steps=1)
    before = job.read_bytes()
    os.mkfifo(tmp_path / "pipe")
    rest = ["--out", tmp_path / "out", job] if command == "run" else ["--", "touch", tmp_path / "out"]
    causes = {
        job: "is not a trace",
        tmp_path: "Is a directory",
        job / "x": "job.yaml",
        tmp_path / "pipe": "not a regular file",
    }
    for path, cause in causes.items():
        assert cause in shoal(command, "--local", 1, "--trace", path, *rest, status=2).stderr
    assert job.read_bytes() == before
    assert not (tmp_path / "out").exists()


def test_the_manual_lists_each_category():
    table = (ROOT / "client/lib/trace/events.c").read_text()
    categories = re.findall(r'\[SPAN_\w+\] = \{"(\w+)"', table)
    manual = (ROOT / "docs/reference/traces.md").read_text()
    assert len(categories) > 10
    assert [name for name in categories if f"| `{name}` |" not in manual] == []
