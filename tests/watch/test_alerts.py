"""The alert rules, by promtool: each fires on its trouble, and not on the nearest thing that is harmless."""

import re
import subprocess

import yaml
from cluster import ROOT
from debian import unpacked

ALERTS = ROOT / "deploy" / "monitoring" / "alerts.yaml"
RULES = {rule["alert"]: rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]}
UP = 'up{job="shoal-coordinator"}'
STARTED = 'process_start_time_seconds{job="shoal-coordinator"}'
W1, MLP = {"worker": "w1"}, {"job_name": "mlp"}


def of_w1(family):
    return f'shoal_{family}{{worker="w1"}}'


def of_mlp(family, more=""):
    return f'shoal_job_{family}{{job_name="mlp"{more}}}'


def events(kind):
    return f'shoal_events_total{{kind="{kind}"}}'


def parts(**values):
    shares = {of_mlp("step_part_seconds", f',part="{part}"'): f"{value}x30" for part, value in values.items()}
    return shares | {of_mlp("step_seconds"): "1x30"}


# The alert, series with a sample each minute, and at the 30th minute its labels and summary, or nothing.
CASES = [
    ("ShoalCoordinatorDown", {UP: "1x26 0x3"}, {"job": "shoal-coordinator"},
     "The coordinator does not answer Prometheus."),
    ("ShoalCoordinatorDown", {UP: "1x20 stale"}, {"job": "shoal-coordinator"},
     "The coordinator does not answer Prometheus."),
    ("ShoalCoordinatorDown", {UP: "1x29 0"}),
    ("ShoalCoordinatorRestarting", {STARTED: "1x9 2x9 3x5 4x5"}, {"job": "shoal-coordinator"},
     "The coordinator has restarted 3 times in 30 minutes."),
    ("ShoalCoordinatorRestarting", {STARTED: "1x9 2x9 3x10"}),
    ("ShoalWorkersLost", {events("worker_lost"): "0x20 1x3 2x3 3x3"}, {"kind": "worker_lost"},
     "Workers have been lost at least three times in 15 minutes."),
    ("ShoalWorkersLost", {events("worker_lost"): "9x20 10x3 11x6", events("worker_left"): "0+1x30"}),
    ("ShoalWorkerDisconnected", {of_w1("device_connected"): "1x20 0x9"}, W1, "Worker w1 runs, and has no coordinator."),
    ("ShoalWorkerDisconnected", {of_w1("device_connected"): "1x27 0x2"}),
    ("ShoalWorkerSetAside", {of_w1("worker_set_aside"): "0x20 1 0 1 0 1 0 1 0 1 0"}, W1,
     "Worker w1 is kept from jobs."),
    ("ShoalWorkerSetAside", {of_w1("worker_set_aside"): "0x28 1 0"}),
    ("ShoalStraggler", {of_w1("worker_lag_seconds"): "0x20 0.05x9"}, W1,
     "Worker w1 takes 50ms longer each step than its peers."),
    ("ShoalStraggler", {of_w1("worker_lag_seconds"): "0x27 0.05x2"}),
    ("ShoalWorkerMemoryHigh", {of_w1("worker_memory_used_bytes"): "96x30",
      of_w1("worker_memory_limit_bytes"): "100x30"}, W1,
     "Worker w1 uses 96% of its memory."),
    ("ShoalWorkerMemoryHigh", {of_w1("worker_memory_used_bytes"): "94x30",
      of_w1("worker_memory_limit_bytes"): "100x30"}),
    ("ShoalWrongBits", {events("wrong_bits"): "0x5 1x24"}, {"kind": "wrong_bits"},
     "A worker has computed or kept wrong bits (wrong_bits)."),
    ("ShoalWrongBits", {events("copy_damaged"): "0x29 1"}, {"kind": "copy_damaged"},
     "A worker has computed or kept wrong bits (copy_damaged)."),
    ("ShoalWrongBits", {events("wrong_bits"): "1x30"}),
    ("ShoalJobFailed", {events("job_failed"): "0x25 1x4"}, {"kind": "job_failed"}, "A job has failed."),
    ("ShoalJobFailed", {events("job_failed"): "0x5 1x24", events("job_cancelled"): "0+1x30"}),
    ("ShoalJobNotRunning", {of_mlp("state", ',state="waiting"'): "_x26 1x2 stale",
      of_mlp("state", ',state="restoring"'): "_x29 1x1"}, MLP,
     "Job mlp has not run for three minutes."),
    ("ShoalJobNotRunning", {of_mlp("state", ',state="running"'): "1x28 stale",
      of_mlp("state", ',state="restoring"'): "_x29 1x1"}),
    ("ShoalJobStalled", {of_mlp("stalled_seconds"): "0x18 0+60x11"}, MLP,
     "The workers of job mlp have completed nothing for 11m 0s."),
    ("ShoalJobStalled", {of_mlp("stalled_seconds"): "0x20 0+60x9"}),
    ("ShoalJobKeepsRecovering", {of_mlp("recoveries_total"): "0x24 0+1x5"}, MLP,
     "Job mlp has recovered at least five times in 15 minutes."),
    ("ShoalJobKeepsRecovering", {of_mlp("recoveries_total"): "0x25 0+1x4"}),
    ("ShoalJobLacksCopies", {of_mlp("missing_copies"): "1x30"}, MLP,
     "The state of job mlp is in fewer failure domains than it asked for."),
    ("ShoalJobLacksCopies", {of_mlp("missing_copies"): "0x20 1x9"}),
    ("ShoalCheckpointsFail", {of_mlp("checkpoint_age_seconds"): "0+60x30", of_mlp("failed_checkpoints"): "0x9 1x20"},
     MLP, "Job mlp cannot save checkpoints, and has had no good one for 30m 0s."),
    ("ShoalCheckpointsFail", {of_mlp("checkpoint_age_seconds"): "0+60x30", of_mlp("failed_checkpoints"): "1x9 0x20"}),
    ("ShoalJobSlowedDown", {of_mlp("step_seconds"): "1x15 2x14"}, MLP,
     "A step of job mlp takes 2s, over 1.5 times its usual."),
    ("ShoalJobSlowedDown", {of_mlp("step_seconds"): "1x22 60 1x6"}),
    ("ShoalJobStarved", parts(compute=0.25, input=0.25, idle=0.5), MLP,
     "The workers of job mlp wait for its client 75% of the time."),
    ("ShoalJobStarved", parts(collectives=0.75, input=0.125, idle=0.125)),
    ("ShoalLossNotFinite", {of_mlp("loss"): "1x27 NaN NaN NaN"}, MLP, "The loss of job mlp is not a finite number."),
    ("ShoalLossNotFinite", {of_mlp("loss"): "1x27 Inf Inf Inf"}, MLP, "The loss of job mlp is not a finite number."),
    ("ShoalLossNotFinite", {of_mlp("loss"): "-3+1x30"}),
]  # fmt: skip


def promtool(*words):
    done = subprocess.run([unpacked("prometheus") / "usr/bin/promtool", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def unit_test(alert, series, labels=None, summary=None):
    firing = []
    if labels:
        firing = [{"exp_labels": labels | RULES[alert]["labels"], "exp_annotations": {"summary": summary}}]
    return {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "alert_rule_test": [{"eval_time": "30m", "alertname": alert, "exp_alerts": firing}],
    }


def test_each_rule_fires_on_its_trouble_and_only_then(tmp_path):
    assert {(case[0], len(case) > 2) for case in CASES} == {
        (alert, fires) for alert in RULES for fires in (True, False)
    }
    promtool("check", "rules", "--lint-fatal", ALERTS)
    tests = {"rule_files": [str(ALERTS)], "tests": [unit_test(*case) for case in CASES]}
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump(tests))
    promtool("test", "rules", tmp_path / "tests.yaml")


def test_the_manual_says_what_to_do_about_each_alert():
    manual = (ROOT / "docs/guide/operations.md").read_text()
    described = re.findall(r"^### (Shoal\w+)\n\n(\w+)\. .+(?:\n.+)*\n\n\S", manual, re.MULTILINE)
    assert described == [(alert, rule["labels"]["severity"].capitalize()) for alert, rule in RULES.items()]
    assert len(described) == manual.count("\n### Shoal")
