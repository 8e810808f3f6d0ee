"""The commands of `shoal`, and what happens to a run when things go wrong around it."""

import json
import os
import re
import signal
import subprocess

import psutil
import pytest
from cluster import ROOT, Cluster, Process, shoal, wait_until
from jobs import count_lines, program, read_lines, read_variables, summing_job, write_job

ENDLESS = 10**9
STATE_GRACE = 2  # seconds for which the coordinator looks for missing state

# Counts its steps in `done`, and never returns from step 3.
STUCK = program(
    {"done": "i32"},
    {"next": "i32"},
    """
  %one = stablehlo.constant dense<1> : tensor<i32>
  %three = stablehlo.constant dense<3> : tensor<i32>
  %same = stablehlo.while(%value = %done) : tensor<i32> cond {
    %stuck = stablehlo.compare EQ, %value, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %stuck : tensor<i1>
  } do {
    stablehlo.return %value : tensor<i32>
  }
  %next = stablehlo.add %same, %one : tensor<i32>""",
)


def stuck_job(folder, **keys):
    args = [{"name": "done", "kind": "variable", "value": 0}]
    return write_job(
        folder, {"step.mlir": STUCK}, replicas=2, steps=9, args=args, results=[{"updates": "done"}], **keys
    )


def distributed_job(folder, replicas, **keys):
    """Each replica has a value that no other has."""
    args = [{"name": "own", "kind": "distributed", "value": list(range(1, replicas + 1))}]
    step = program({"own": "f32"}, {"next": "f32"}, "  %next = stablehlo.negate %own : tensor<f32>")
    results = [{"updates": "own"}]
    return write_job(folder, {"step.mlir": step}, replicas=replicas, steps=ENDLESS, args=args, results=results, **keys)


def total_of(lines):
    return sum(value for line in lines for rows in line["x"] for value in rows)


def await_steps(process, out, steps=1):
    process.wait_until(lambda: count_lines(out) >= steps, f"step {steps}")


class LocalRun(Process):
    """`shoal run --local`, with a temporary folder of its own, under way."""

    def __init__(self, folder, job, *flags, steps=1):
        self.out, self.scratch = folder / "out", folder / "scratch"
        self.scratch.mkdir()
        super().__init__(folder / "run", ["run", job, "--out", self.out, *flags], {"TMPDIR": str(self.scratch)})
        await_steps(self, self.out, steps)
        self.children = psutil.Process(self.pid).children(recursive=True)
        assert list(self.scratch.glob("shoal-keys-*"))

    def child(self, word):
        (child,) = [child for child in self.children if word in child.cmdline()]
        return child

    def has_left_nothing(self):
        def lives(child):
            try:
                return child.is_running() and child.status() != psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return False

        return not any(map(lives, self.children)) and not list(self.scratch.iterdir())


def test_every_command_has_help_and_is_in_the_manual():
    assert re.fullmatch(r"shoal \d+\.\d+\.\d+\n", shoal("--version").stdout)
    manual = (ROOT / "docs/reference/cli.md").read_text()
    commands = re.findall(r"^  (\w+) ", shoal("--help").stdout, re.MULTILINE)
    assert {"run", "status", "jobs", "cancel", "keygen", "coordinator", "worker", "check"} <= set(commands)
    for command in commands:
        text = shoal(command, "--help").stdout
        assert text.startswith(f"usage: shoal {command}") and f"shoal {command}" in manual
        for flag in re.findall(r"^  --([\w-]+)", text, re.MULTILINE):
            assert f"[SHOAL_{flag.upper().replace('-', '_')}]" in text


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "usage: shoal COMMAND"),
        ("stauts", 'did you mean "status"?'),
        ("run", "JOB.yaml is missing"),
        ("run job.yaml", "name a cluster"),
        ("run job.yaml --coordinator 127.0.0.1:1", "--coordinator needs --keys DIR"),
        ("run job.yaml --locl 2", "did you mean --local?"),
        ("run job.yaml --local", "--local needs a value"),
        ("run job.yaml --local two", 'from 1 to 256, not "two"'),
        ("run job.yaml other.yaml --local 1", '"other.yaml" is one word too many'),
        ("run job.yaml --local 1 --coordinator 127.0.0.1:1", "not both"),
        ("run job.yaml --local 2 --min-workers 3", "above --local 2"),
        ("run job.yaml --local 1 --wait 0", "--wait takes a time above zero"),
        ("run job.yaml --local 1 --lease 0s", "--lease takes a time above zero"),
        ("run job.yaml --local 1 --snapshot-interval 0", "--snapshot-interval takes a time above zero"),
        ("run job.yaml --local 1 --set stepz=1", '--set stepz=1: there is no key "stepz"'),
        ("run job.yaml --local 1 --out x.npy/out", "give --out a folder"),
        ("run job.yaml --local 2 --device gpu", "gpu"),
        ("run job.yaml --coordinator 127.0.0.1:1 --keys nowhere", "nowhere"),
        ("run nothing.yaml --local 1", "nothing.yaml: No such file"),
        ("worker --keys keys", "--coordinator HOST:PORT is missing"),
    ],
)
def test_bad_usage(tmp_path, line, message):
    summing_job(tmp_path, steps=1)
    before = sorted(tmp_path.iterdir())
    assert message in shoal(*line.split(), cwd=tmp_path, env={"TMPDIR": str(tmp_path)}, status=2).stderr
    assert sorted(tmp_path.iterdir()) == before


def test_variables_stand_for_flags_and_flags_win(tmp_path):
    job = summing_job(tmp_path, steps=9)
    env = {"SHOAL_LOCAL": "2", "SHOAL_DEVICE": "reference", "SHOAL_OUT": "unused", "SHOAL_SET": "steps=2 replicas=2"}
    done = shoal("run", job, "--out=out", cwd=tmp_path, env=env)
    assert "2 replicas on 2 reference workers" in done.stderr
    assert re.search(r"step 2/2 .* steps/s .* left", done.stderr)
    assert json.loads(done.stdout)["steps"] == len(read_lines(tmp_path / "out")) == 2
    assert "SHOAL_LOCAL takes a whole number" in shoal("run", job, env={"SHOAL_LOCAL": "x"}, status=2).stderr


@pytest.mark.sanitize
@pytest.mark.threads
def test_ctrl_c_saves_the_variables_of_the_last_reported_step(tmp_path):
    with LocalRun(tmp_path, summing_job(tmp_path, steps=ENDLESS), "--local", 2, "--pin", steps=20) as run:
        cores = [set(run.child(f"--name=local-{index}").cpu_affinity()) for index in (0, 1)]
        assert not cores[0] & cores[1] or len(os.sched_getaffinity(0)) == 1
        os.killpg(run.pid, signal.SIGINT)  # as a terminal does
        run.wait(status=1)
    lines = read_lines(run.out)
    assert f"stopped after {len(lines)} of {ENDLESS} steps" in run.stderr
    assert read_variables(run.out) == {"total": total_of(lines)}
    assert run.has_left_nothing()


@pytest.mark.sanitize
def test_ctrl_c_cancels_a_step_that_never_ends(tmp_path):
    with LocalRun(tmp_path, stuck_job(tmp_path), "--local", 2, steps=3) as run:
        run.signal(signal.SIGINT)
        run.wait(status=1)
    assert read_variables(run.out) == {"done": 3}
    assert run.has_left_nothing()


def test_a_step_that_takes_too_long_is_named(two_workers, tmp_path):
    done = two_workers.run(stuck_job(tmp_path, timeout="2s"), tmp_path / "out", status=1)
    assert "step 3: it took longer than the timeout of 2 s" in done.stderr
    assert count_lines(tmp_path / "out") == 3
    two_workers.run(stuck_job(tmp_path), tmp_path / "out", "--set", "steps=3")
    assert "goes on from the checkpoint of step 3" in done.stderr and read_variables(tmp_path / "out") == {"done": 3}


def test_a_killed_client_leaves_no_process_and_no_key(tmp_path):
    with LocalRun(tmp_path, summing_job(tmp_path, steps=ENDLESS), "--local", 2) as run:
        assert len(run.children) == 4
        os.killpg(run.pid, signal.SIGKILL)
        wait_until(run.has_left_nothing, "the local cluster to go")


@pytest.mark.sanitize
@pytest.mark.parametrize("victim", ["--name=local-1", "coordinator"])
def test_a_run_outlives_a_lost_process(tmp_path, victim):
    with LocalRun(tmp_path, summing_job(tmp_path, steps=ENDLESS), "--local", 3, steps=20) as run:
        run.child(victim).kill()
        run.wait_until(lambda: "was ended by signal 9" in run.stderr, "word of the loss")
        await_steps(run, run.out, count_lines(run.out) + 200)
        run.signal(signal.SIGINT)
        run.wait(status=1)
    lines = read_lines(run.out)
    assert [line["step"] for line in lines] == list(range(len(lines)))
    assert read_variables(run.out) == {"total": total_of(lines)}
    assert json.loads(run.stdout)["recoveries"] >= 1 and run.has_left_nothing()


@pytest.mark.sanitize
def test_with_one_copy_a_lost_worker_is_an_error_that_names_it(two_workers, tmp_path):
    """Before the first snapshot, the client's log could make the state again."""
    job = distributed_job(tmp_path, 2, copies=1)
    with two_workers.start_run(job, tmp_path / "out", "--snapshot-interval", "1ms") as run:
        await_steps(run, tmp_path / "out", 1000)
        two_workers.restart("w1")
        wait_until(lambda: "joined" in two_workers.processes["w1"].stderr, "w1 to come back empty")
        run.wait(status=1)
    assert re.search(r"^step \d+: worker w1 was lost .* the last copy", run.stderr, re.MULTILINE), run.stderr
    assert not (tmp_path / "out" / "variables.safetensors").exists()


def test_losing_the_only_worker_before_a_snapshot_ends_when_no_other_comes(tmp_path):
    flags = ["--local", 1, "--wait", "2s", "--snapshot-interval", "1h"]
    with LocalRun(tmp_path, stuck_job(tmp_path), *flags) as run:
        run.child("worker").kill()
        run.wait(status=1)
    assert re.search(r"^step \d+: .*local-0 was lost.*gave up after 2 s", run.stderr, re.MULTILINE), run.stderr
    assert run.has_left_nothing()


def test_losing_the_only_worker_with_the_state_does_not_wait_for_another(tmp_path):
    flags = ["--local", 1, "--wait", "1h", "--snapshot-interval", "1ms"]
    with LocalRun(tmp_path, summing_job(tmp_path, steps=ENDLESS), *flags, steps=300) as run:
        run.child("worker").kill()
        run.wait(status=1)
    assert re.search(r"^step \d+: worker local-0 was lost .* the last copy", run.stderr, re.MULTILINE), run.stderr
    assert run.has_left_nothing()


@pytest.mark.sanitize
def test_a_job_with_too_few_workers_waits_only_while_its_state_exists(tmp_path):
    """The second worker can keep the job's copies, but has another device than the job's."""
    with Cluster(tmp_path, workers=1) as cluster:
        cluster.start_worker("w1", "--device", "reference")
        cluster.await_workers(2)
        flags = ["--device-kind", "cpu", "--wait", "1h", "--snapshot-interval", "1ms"]
        run = cluster.start_run(distributed_job(tmp_path, 4, copies=2), tmp_path / "out", *flags)
        await_steps(run, tmp_path / "out", 300)
        cluster.kill("w0")
        run.wait_until(lambda: re.search("w0 was lost.*0 of 1", run.stderr), "word of the wait")
        with pytest.raises(subprocess.TimeoutExpired):
            run.popen.wait(STATE_GRACE + 1)
        cluster.kill("w1")
        run.wait(status=1)
    assert re.search(r"^step \d+: worker w0 was lost .* the last copy", run.stderr, re.MULTILINE), run.stderr


def test_a_silent_worker_with_the_only_copy_is_waited_for(tmp_path):
    with Cluster(tmp_path, workers=1, flags=["--heartbeat-timeout", "1s"]) as cluster:
        out = tmp_path / "out"
        run = cluster.start_run(summing_job(tmp_path, steps=ENDLESS), out, "--snapshot-interval", "1ms")
        await_steps(run, out, 300)
        cluster.processes["w0"].signal(signal.SIGSTOP)
        run.wait_until(lambda: re.search(r"w0 was lost \(no heartbeat.*waiting", run.stderr), "word of the wait")
        with pytest.raises(subprocess.TimeoutExpired):
            run.popen.wait(STATE_GRACE + 1)
        cluster.processes["w0"].signal(signal.SIGCONT)
        await_steps(run, out, count_lines(out) + 100)
        run.signal(signal.SIGINT)
        run.wait(status=1)
    assert read_variables(out) == {"total": total_of(read_lines(out))}


@pytest.mark.sanitize
def test_three_of_four_workers(tmp_path):
    job = summing_job(tmp_path, steps=2, name="patient")
    with Cluster(tmp_path, workers=3) as cluster:
        done = cluster.run(job, tmp_path / "out", "--min-workers", 4, "--wait", "1s", status=1)
        assert "3 of 4" in done.stderr and not (tmp_path / "out").exists()
        run = cluster.start_run(job, tmp_path / "out", "--min-workers", 4)
        wait_until(lambda: [job["state"] for job in cluster.status()["jobs"]] == ["waiting"], "the job to wait")
        text = shoal("status", *cluster.flags).stdout
        assert all(word in text for word in ("3 of 4", "patient", "w0", "w1", "w2"))
        cluster.start_worker("w3")
        run.wait()
    assert "on 4 cpu workers" in run.stderr


@pytest.mark.sanitize
def test_jobs_lists_and_cancel_ends(two_workers, tmp_path):
    run = two_workers.start_run(summing_job(tmp_path, steps=ENDLESS, name="long"), tmp_path / "out")
    with run:
        await_steps(run, tmp_path / "out")
        (job,) = json.loads(shoal("jobs", *two_workers.flags, "--json").stdout)
        assert (job["name"], job["state"], sorted(job["workers"])) == ("long", "running", ["w0", "w1"])
        assert job["job"] in shoal("jobs", *two_workers.flags).stdout
        assert 'no job "short"' in shoal("cancel", "short", *two_workers.flags, status=2).stderr
        shoal("cancel", job["job"], *two_workers.flags)
        run.wait(status=1)
    assert "cancel" in run.stderr
    assert two_workers.status()["jobs"] == []


def test_only_the_given_address_is_bound(tmp_path):
    with Cluster(tmp_path, workers=1, host="127.0.0.2", worker_flags=["--listen", "127.0.0.3:0"]) as cluster:
        for name, host in ("coordinator", "127.0.0.2"), ("w0", "127.0.0.3"):
            sockets = psutil.Process(cluster.processes[name].pid).net_connections("all")
            assert [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN] == [host]


@pytest.mark.sanitize
def test_a_peer_with_the_wrong_keys_is_refused_and_says_why(two_workers, tmp_path):
    job, other = summing_job(tmp_path, steps=1), tmp_path / "other"
    shoal("keygen", other)
    assert str(other) in shoal("keygen", other, status=2).stderr
    for words in ["worker"], ["status"], ["run", job]:
        line = [*words, "--coordinator", two_workers.address, "--keys"]
        assert "key" in shoal(*line, other, status=1).stderr
        assert str(tmp_path) in shoal(*line, tmp_path, status=2).stderr
    line = ["--coordinator", two_workers.address, "--keys", two_workers.keys / "worker"]
    assert "client" in shoal("status", *line, status=2).stderr
    assert [worker["name"] for worker in two_workers.status()["workers"]] in (["w0", "w1"], ["w1", "w0"])
