"""Standard error as text and as JSON: its fields, and names that try to be more than text."""

import json
import os
import re
from datetime import datetime

import numpy as np
import pytest
from churn import churning_job
from cluster import Cluster, shoal
from faults import FaultyCluster, await_notice, stop
from jobs import program, read_lines, write_job
from traces import ACTING, Trace

JSON = ("--log-format", "json")
FORGED = "2026-01-01T00:00:00.000Z error coordinator: forged"
# A quote, a backslash, a colour, a window title, a line of its own, CSI as one character, and writing right to left.
HOSTILE = f'a"b\\c\x1b[31m\x1b]0;t\x07\r\n{FORGED}\x9b\u202eé'
SHOWN = f'a"b\\c\\x1b[31m\\x1b]0;t\\x07\\x0d\\x0a{FORGED}\\xc2\\x9b\\xe2\\x80\\xaeé'
NOT_UTF8, NOT_UTF8_SHOWN = os.fsdecode(b"\xff\x9b"), "\\xff\\x9b"


def records(text):
    lines = [json.loads(line) for line in text.split("\n")[:-1]]
    for line in lines:
        assert datetime.fromisoformat(line["time"]).tzinfo
        assert line["level"] in ("debug", "info", "warning", "error")
        assert (
            {"source", "message"}
            <= line.keys()
            <= {"time", "level", "source", "message", "job", "job_name", "step", "worker"}
        )
    return lines


def first(lines, words):
    return next(line for line in lines if words in line["message"])


@pytest.mark.sanitize
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_lost_worker_is_logged_with_job_step_and_worker(tmp_path, form):
    flags, out = ("--log-format", form), tmp_path / "out"
    with FaultyCluster(tmp_path, 3, flags=flags, worker_flags=flags) as cluster:
        run = cluster.start_endless(churning_job(tmp_path / "job"), out, *flags, "--quiet=false", "--set", "name=churn")
        job = cluster.status()["jobs"][0]["job"]
        cluster.kill("w1")
        await_notice(run, "going on with 2 workers")
        steps = stop(run, out)
    coordinator, worker = cluster.processes["coordinator"].stderr, cluster.processes["w0"].stderr
    if form == "text":
        for log, words in (coordinator, "warning coordinator: worker w1 left"), (run.stderr, "worker w1 was lost"):
            found = re.search(rf"{words}.* \[job={job} job_name=churn step=(\d+) worker=w1\]\n", log)
            assert int(found[1]) >= 59
        assert re.search(r"^\S+Z info w0: joined .* \[worker=w0\]$", worker, re.MULTILINE)
        return
    left, lost = first(records(coordinator), "worker w1 left"), first(records(run.stderr), "worker w1 was lost")
    for line, source in (left, "coordinator"), (lost, "client"):
        assert (
            line.items()
            >= {"level": "warning", "source": source, "job": job, "job_name": "churn", "worker": "w1"}.items()
        )
        assert line["step"] >= 59
    assert {(line["source"], line["worker"]) for line in records(worker)} == {("w0", "w0")}
    assert {line["job"] for line in records(run.stderr)} == {job}
    assert first(records(run.stderr), "step 1/")["step"] == 0
    assert records(run.stderr)[-1].items() >= {"level": "error", "step": steps - 1}.items()


def test_a_worker_logs_the_step_that_failed(tmp_path):
    body = """
  %same = stablehlo.compare EQ, %x, %y : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xi1>
  %valid = stablehlo.reshape %same : (tensor<1xi1>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%valid) {error_message = "they differ", has_side_effect = true}
      : (tensor<i1>) -> ()"""
    files = {"step.mlir": program({"x": "1xf32", "y": "1xf32"}, {"x": "1xf32"}, body)}
    files |= {"x.npy": np.zeros(4, np.float32), "y.npy": np.array([0, 0, 1, 0], np.float32)}
    args = [{"name": name, "kind": "per_replica", "from": f"{name}.npy"} for name in "xy"]
    job = write_job(tmp_path, files, steps=4, args=args, results=[{"name": "x"}])
    done = shoal("run", job, "--local", 1, "--out", tmp_path / "out", *JSON, env={"SHOAL_LOG": "debug"}, status=1)
    lines = records(done.stderr)
    assert {line["source"] for line in lines} == {"client", "coordinator", "local-0"}
    failure = first([line for line in lines if line["source"] == "local-0"], "they differ")
    assert failure.items() >= {"job": first(lines, "asks for")["job"], "step": 2, "worker": "local-0"}.items()


def test_errors_of_usage_and_input_follow_the_format(tmp_path):
    for words in ["run", "x.yaml", "--local", 1], ["worker", "--coordinator", "127.0.0.1:1", "--keys", tmp_path]:
        assert "takes text or json" in shoal(*words, "--log-format", "xml", status=2).stderr
        (line,) = records(shoal(*words, env={"SHOAL_LOG_FORMAT": "json"}, status=2, cwd=tmp_path).stderr)
        assert (line["level"], line["source"]) == ("error", "client" if words[0] == "run" else "worker")


def check_stays_text(text):
    assert not ACTING.search(text), text
    assert "\ufffd" not in text  # which is what the harness makes of a byte that is not UTF-8
    assert not re.search(f"^{FORGED}", text, re.MULTILINE)


@pytest.mark.sanitize
@pytest.mark.parametrize("form", ["text", "json"])
def test_names_stay_text_in_logs_traces_and_what_run_prints(tmp_path, form):
    flags, worker, folder = ("--log-format", form), HOSTILE + NOT_UTF8, tmp_path / (HOSTILE + NOT_UTF8)
    place = "".join(f"\\{byte:02X}" for byte in os.fsencode(worker))
    body = f'  %y = stablehlo.negate %x : tensor<f32> loc("{place}"("{place}":7:1))'
    args, results = [{"name": HOSTILE, "kind": "broadcast", "value": 1}], [{"name": HOSTILE}]
    step = program({"x": "f32"}, {"y": "f32"}, body)
    job = write_job(folder, {"step.mlir": step}, name=HOSTILE, replicas=2, steps=2, args=args, results=results)
    with Cluster(tmp_path, flags=flags) as cluster:
        words = ["--coordinator", cluster.address, "--keys", cluster.keys, "--name", worker, "--domain", worker]
        cluster.start("odd", "worker", *words, *flags)
        done = cluster.run(job, folder / "out", *flags, "--trace", tmp_path / "trace.json")
        waited = cluster.run(job, folder / "out-2", *flags, "--min-workers", 2, "--wait", "700ms", status=1)
        missing = cluster.run(job, folder / "out-3", *flags, "--set", "program=gone.mlir", status=2)
    started = shoal("exec", "--local", 1, *flags, "--", worker, status=127)
    logs = [done.stderr, waited.stderr, missing.stderr, started.stderr, *(p.stderr for p in cluster.processes.values())]
    for text in [*logs, done.stdout]:
        check_stays_text(text)
    for text in logs:
        lines = [line.get("message") + line.get("worker", "") for line in records(text)] if form == "json" else [text]
        assert any('a"b\\c' in line for line in lines), text
    if form == "json":
        log = records(cluster.processes["coordinator"].stderr)
        assert first(log, "joined")["worker"] == SHOWN + NOT_UTF8_SHOWN
        assert first(log, "asks for")["job_name"] == SHOWN
    assert json.loads(done.stdout)["variables"].endswith(f"{HOSTILE}{NOT_UTF8_SHOWN}/out/variables.safetensors")
    assert read_lines(folder / "out")[0] == {"step": 0, HOSTILE: [-1, -1]}
    trace = Trace(tmp_path / "trace.json")
    assert f"worker {SHOWN}{NOT_UTF8_SHOWN}" in trace.processes.values()
    assert {span.name for span in trace.find("kernel")} == {f"negate {SHOWN}{NOT_UTF8_SHOWN}:7"}


@pytest.mark.sanitize
def test_names_stay_text_in_the_commands_that_need_no_cluster(tmp_path):
    odd = HOSTILE + NOT_UTF8
    folder, place = tmp_path / odd, "".join(f"\\{byte:02X}" for byte in os.fsencode(odd))
    body = f'  %y = stablehlo.log %x : tensor<f32> loc("{place}"("{place}":7:1))'
    args, results = [{"name": HOSTILE, "kind": "broadcast", "value": -1}], [{"name": "y"}]
    step = program({"x": "f32"}, {"y": "f32"}, body)
    job = write_job(folder, {"step.mlir": step}, name="&lt;", steps=1, args=args, results=results, record=0)
    (folder / "bad.mlir").write_bytes(os.fsencode(f"nonsense {odd}"))
    shoal("run", job, "--local", 1, "--out", folder)
    plans = [shoal("plan", job, *flags).stdout for flags in ([], ["--dot"], ["--json"])]
    for text in [
        *plans,
        shoal("check", folder / "bad.mlir", status=1).stdout,
        shoal("replay", folder / "step-0.recording", status=1).stdout,
        shoal("keygen", folder / "keys").stderr,
        shoal("keys", "add", "ann", folder / "ann", "--keys", folder / "keys").stderr,
    ]:
        check_stays_text(text)
        assert FORGED in text
    assert f'"{"é" * 79}"' in shoal("é" * 100, status=2).stderr  # cut between characters
    assert 'label="&amp;lt;' in plans[1]
    (planned,) = json.loads(plans[2])["programs"]
    assert planned["arguments"][0]["name"] == HOSTILE
    assert planned["path"].endswith(f"{SHOWN}{NOT_UTF8_SHOWN}/step.mlir")
