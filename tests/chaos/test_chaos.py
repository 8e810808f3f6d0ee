"""`shoal chaos`, and long runs of faults with it."""

import os
import re
import signal
import sys
from collections import Counter
from pathlib import Path

import pytest
from churn import churning_job, fully_sharded_job
from cluster import FULL, SHOAL, Cluster, shoal

JAX_SCRIPT = Path(__file__).with_name("jax_training.py")
FIRST_SEED = int(os.environ.get("SHOAL_TEST_SEED", "1"))
LITTLE_MEMORY = "1MiB"
DRAWN = {"kill", "restart", "freeze", "drain", "partition", "mute", "deafen", "delay", "garble", "corrupt", "full-disk"}
DRAWN |= {"slow", "shrink", "join", "rival", "flap", "silence", "burst"}
DENSE = [
    "--interval",
    "50ms",
    "--heartbeat-timeout",
    "400ms",
    "--snapshot-interval",
    "100ms",
    "--threads",
    1,
    "--quiet",
]


def chaos(*words, status=0, timeout=280, env=None):
    return shoal("chaos", *words, status=status, timeout=timeout, env=env)


def faults_of(done):
    return re.findall(r"^ *[\d.]+ s  step \d+ +([\w-]+ \w+)$", done.stdout, re.MULTILINE)


def workload(kind, folder):
    """The pace spreads few steps over many faults, which saves processor time."""
    if kind == "jax":
        return ["--pace", "20ms" if FULL else 0, "--devices", 4, "--", sys.executable, JAX_SCRIPT, 800 if FULL else 300]
    write = churning_job if kind == "data_parallel" else fully_sharded_job
    return ["--pace", "10ms" if FULL else 0, write(folder, steps=1500 if FULL else 800, checkpoint={"every": 200})]


def counts_of(done):
    (summary,) = re.findall(r"^\d+ of \d+ faults: (.*)$", done.stdout, re.MULTILINE)
    return Counter({kind: int(count) for count, kind in map(str.split, summary.split(", "))})


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("kind", ["data_parallel", "fully_sharded", "jax"])
def test_seeded_faults_change_no_byte(tmp_path, kind):
    """The whole run has 350 faults for each kind of job, and every kind of fault. Odd seeds have little memory."""
    counts, faults = Counter(), 0
    for seed in range(FIRST_SEED, FIRST_SEED + 100):
        flags = ["--seed", seed, "--faults", 400 if FULL else 8, *DENSE, *["--memory", LITTLE_MEMORY] * (seed % 2)]
        done = chaos(*flags, *workload(kind, tmp_path), timeout=1200)
        assert done.stdout.endswith("verdict: the same bytes\n") and done.stdout.count(": same\n") == 2
        counts += counts_of(done)
        faults += len(faults_of(done))
        if not FULL or (faults >= 350 and len(counts) == len(DRAWN)):
            break
    print(f"{kind}: {faults} faults in {seed - FIRST_SEED + 1} runs: {dict(counts)}")
    assert set(counts) == DRAWN if FULL else faults


@pytest.mark.sanitize
def test_small_workers_rivals_flapping_and_silences_are_felt(job):
    script = ["join:10000%:0:0", "rival:100%:step50:300ms", "shrink:w1:step100:0", "flap:w0:step150:0"]
    script += [f"silence:{target}:step400:3s" for target in ("w0", "w1", "w2")] + ["silence:client:step500:2s"]
    done = chaos(job, *(f"--fault={fault}" for fault in script), *DENSE, "--pace", "4ms", env={"SHOAL_LOG": "info"})
    assert counts_of(done) == {"join": 1, "rival": 1, "shrink": 1, "flap": 1, "silence": 4}
    for felt in (
        "worker newcomer joined",
        r"\(chaos-rival.1\) asks for 3 devices",
        r"w1: computing with 1 thread and [\d.]+ KiB",
        r"worker w0.\d is quarantined",
        "no heartbeat.*; waiting: ",
        "this process was stopped for",
    ):
        assert re.search(felt, done.stderr), felt


def test_a_silence_that_will_end_is_no_hang(job):
    chaos(job, "--fault=silence:client:0:6s", "--patience", "5s", "--set=steps=300", "--pace", "4ms", "--quiet")


def test_a_run_that_ends_on_a_full_disk_is_started_again(tmp_path):
    words = [fully_sharded_job(tmp_path, steps=300, checkpoint={"every": 100}), "--pace", "4ms", "--quiet"]
    assert "is started again" in chaos(*words, "--fault=full-disk:w1:0:8s").stdout
    assert chaos(*words, "--fault=full-disk:w1:0", status=1).stdout.endswith("verdict: FAILED\n")


def test_a_burst_is_several_faults_at_once(job):
    done = chaos(job, "--seed", 1, "--faults", 4, "--kinds", "burst", *DENSE, "--pace", "2ms")
    starts = re.findall(r"^ *([\d.]+) s  step \d+ +[\w-]+ (\w+)$", done.stdout, re.MULTILINE)
    assert len({time for time, _ in starts}) == 1 and len({target for _, target in starts}) == 4
    assert counts_of(done)["burst"] == 1


@pytest.mark.sanitize
def test_a_script_is_followed(job):
    script = ["kill:w0:step20:100ms", "restart:coordinator:0", "garble:w1:step100:0", "restart:client:step200"]
    done = chaos(
        job, *(f"--fault={fault}" for fault in script), "--set=checkpoint.every=500", "--set=steps=3000", "--quiet"
    )
    assert faults_of(done) == ["kill w0", "restart coordinator", "garble w1", "restart client"]
    assert "4 of 4 faults: 1 kill, 2 restart, 1 garble" in done.stdout


def test_a_seed_replays_its_schedule(job):
    words = [job, "--faults", 3, "--interval", 0, "--kinds", "slow,delay,full-disk", "--heartbeat-timeout", "400ms"]
    first, again, other = (faults_of(chaos(*words, "--seed", seed))[:2] for seed in (5, 5, 6))
    assert len(first) == 2 and first == again != other


def test_a_jax_process_that_dies_resumes_from_its_own_checkpoint(tmp_path):
    def train(name, *words, status=0):
        (tmp_path / name).mkdir(exist_ok=True)
        line = [
            "exec",
            *cluster.flags,
            "--lease",
            "100ms",
            "--devices",
            4,
            "--",
            sys.executable,
            JAX_SCRIPT,
            60,
            *words,
        ]
        return shoal(*line, env={"SHOAL_OUT": str(tmp_path / name)}, status=status)

    with Cluster(tmp_path, 2) as cluster:
        train("resumed", 55, status=-signal.SIGKILL)
        resumed = train("resumed")
        assert "from step 50" in resumed.stderr and resumed.stdout == train("clean").stdout


def test_the_verdict_can_fail(job):
    script = f'"{SHOAL}" run "{job}" --quiet --out "$SHOAL_OUT" >/dev/null; echo $$'
    done = chaos("--devices", 4, "--fault", "delay:w0:0:10ms", "--", "sh", "-c", script, status=1)
    assert re.search(r"results.jsonl .*: same\nstdout .*: DIFFERENT\n.*: same\nverdict: FAILED", done.stdout)
    done = chaos(
        job, "--workers", 2, "--fault", "slow:w0:0", "--fault", "freeze:coordinator:0", "--patience", 1, status=1
    )
    assert "the job hangs" in done.stderr
    assert "before the first fault" in chaos(job, "--set=steps=1", "--fault", "kill:w0:1h", status=1).stderr


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--fault=kill", "KIND:TARGET:WHEN"),
        ("--fault=melt:w0:1s", 'there is no fault "melt"'),
        ("--fault=kill:w3:1s", "from w0 to w2, or coordinator"),
        ("--fault=slow:coordinator:1s", "from w0 to w2, not"),
        ("--fault=kill:w0:soon", "WHEN is a time"),
        ("--fault=kill:w0:1s:long", "LENGTH is a time"),
        ("--fault=join:w0:1s", "from 1% to 10000%"),
        ("--fault=burst:w0:1s", "give several faults one WHEN"),
        ("--kinds=kill,,", 'there is no fault ""'),
        ("--set=steps=many", "fails even without faults"),
    ],
)
def test_bad_input(job, flag, cause):
    assert cause in chaos(job, flag, status=2).stderr
