"""The state machines on many simulated hosts. Messages and bytes are counted, so no timing is judged."""

import json
import subprocess

from cluster import BUILD


def simulate(hosts):
    """Every step's results are checked as it runs, those after the loss of a worker too."""
    words = [BUILD / "tests/shoal-projection", *map(str, [hosts, 8 * hosts, 5000, 1, 10000, 1000, 10000, 0.1])]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {phase["phase"]: phase for phase in map(json.loads, done.stdout.splitlines())}


def test_the_traffic_of_steps_and_snapshots_grows_with_the_hosts_and_no_faster():
    small, large = simulate(13), simulate(130)
    for phase in ("a step", "a queued step", "a snapshot"):
        assert 5 < large[phase]["coordinator"]["bytes"] / small[phase]["coordinator"]["bytes"] < 13, phase
    assert large["a step"]["coordinator"]["bytes"] < 100 * 8 * 130
    assert large["a recovery"]["workers"]["messages"] > 130


def test_refuses_what_it_cannot_simulate():
    done = subprocess.run([BUILD / "tests/shoal-projection", "1"], capture_output=True, text=True)
    assert done.returncode == 2 and "usage" in done.stderr
