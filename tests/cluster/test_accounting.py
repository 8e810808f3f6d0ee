"""What `shoal run` says that a job and its launches cost."""

import json

import pytest
from cluster import shoal
from jobs import read_bytes, read_lines, summing_job

TIMES = ["queue_seconds", "transfer_seconds", "compute_seconds", "collective_seconds"]


def run(job, out, *settings):
    """On workers that find no energy counters."""
    flags = [word for setting in settings for word in ("--set", setting)]
    done = shoal("run", job, "--local", 2, "--out", out, *flags, env={"SHOAL_POWERCAP_DIR": str(job.parent)})
    return json.loads(done.stdout)


@pytest.mark.sanitize
def test_the_launches_add_up_to_the_summary_and_change_no_other_file(tmp_path):
    job, out = summing_job(tmp_path, steps=5), tmp_path / "out"
    summary = run(job, out, "accounting=true", "joules_per_byte=3e-9")
    lines, files = read_lines(out, "accounting.jsonl"), read_bytes(out)
    assert [line["step"] for line in lines] == list(range(5)) and summary["launches"] == 5
    assert all(earlier["launch"] < later["launch"] for earlier, later in zip(lines, lines[1:], strict=False))
    assert {line["program"] for line in lines} == {str(tmp_path / "step.mlir")}
    for name in [*TIMES, "collective_bytes", "operations", "energy_joules"]:
        assert sum(line[name] for line in lines) == pytest.approx(summary[name]), name
    for name in ["compute_seconds", "collective_seconds", "collective_bytes", "operations", "energy_joules"]:
        assert all(line[name] > 0 for line in lines), name
    assert summary["peak_memory_bytes"] == max(line["peak_memory_bytes"] for line in lines) > 0
    # Four replicas get two floats each, and report them. The variable, one float, is put once and saved once.
    assert [line["client_bytes"] for line in lines] == [64] * 5 and summary["client_bytes"] == 5 * 64 + 8
    assert all(entry["energy_is_estimate"] is True for entry in [summary, *lines])

    plain = run(job, out)
    assert read_bytes(out) | {"accounting.jsonl": files["accounting.jsonl"]} == files
    assert not (out / "accounting.jsonl").exists()
    assert summary["energy_joules"] == pytest.approx(3 * plain["energy_joules"])


@pytest.mark.parametrize("cost", ["0", "-1e-9", "1e300", ".nan", "cheap"])
def test_a_cost_that_makes_no_sense_is_refused(tmp_path, cost):
    done = shoal("run", summing_job(tmp_path, steps=1), "--local", 1, "--set", f"joules_per_byte={cost}", status=2)
    assert "joules_per_byte must be a number above 0" in done.stderr
