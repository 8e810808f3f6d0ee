"""A projection, not a measurement: the shipped state machines on 512 simulated hosts.

The costs that the simulator leaves out are measured on a few real workers. Its times for larger jobs are printed beside
those of real runs.
"""

import json
import subprocess
from dataclasses import astuple, dataclass, replace
from functools import partial

from churn import churning_job
from cluster import BUILD
from fleet import ROLES

from tests.bench.measure import Table
from tests.bench.phases import Phases, median_cost, quiet_fleet

DEVICES_PER_HOST, MOST_DEVICES = 8, 4096
CALIBRATED, CHECKED, PROJECTED = 16, (64, 128), (32, 128, 512)
NETWORKS = {"100 Gb/s, 10 µs": (10_000, 0.08), "10 Gb/s, 100 µs": (100_000, 0.8)}


@dataclass(frozen=True)
class Costs:
    """Nanoseconds, as in tests/sim/projection/projection.h."""

    message: float = 0
    byte: float = 0
    launch: float = 0
    row: float = 0
    latency: float = 10_000
    wire_byte: float = 0


def simulate(hosts, costs, devices=None):
    words = [BUILD / "tests/shoal-projection", *map(str, [hosts, devices or hosts * DEVICES_PER_HOST, *astuple(costs)])]
    lines = subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return {phase["phase"]: phase for phase in map(json.loads, lines)}


def observe(folder, workers, rounds, devices=None):
    """Processor seconds of a real run, by phase and role."""
    job = churning_job(folder / str(workers), size=64, replicas=devices or workers * DEVICES_PER_HOST)
    with Phases(job, workers) as run:
        run.cost("compile")
        run.cost("initialize")
        run.snapshot()
        run.cost("step", times=3)
        samples = {"a step": [run.cost("step", times=10) for _ in range(rounds)]}
        samples["a snapshot"] = [run.snapshot() for _ in range(rounds)]
        samples["a recovery"] = [run.recovery()]
    return {phase: median_cost(costs) for phase, costs in samples.items()}


def byte_ns(folder):
    """On loopback a link goes as fast as the processors at its ends."""
    with quiet_fleet(folder, 2) as fleet:
        return 1e9 / max(link["bytes_per_second"] or 0 for link in fleet.doctor()["links"])


def calibrate(folder, rounds):
    """Each cost is what a role really spends on a step beyond what the simulator has charged it so far."""
    few = CALIBRATED * DEVICES_PER_HOST
    real = {devices: observe(folder, CALIBRATED, rounds, devices)["a step"] for devices in (few, MOST_DEVICES)}

    def unexplained_ns(costs, role, devices=few):
        """In all, and for each of the role's messages."""
        charged = simulate(CALIBRATED, costs, devices)["a step"][role]
        rest = (real[devices][role] - charged["seconds"]) * 1e9
        return rest, rest / charged["messages"]

    costs = Costs(byte=byte_ns(folder), message=10_000)  # this guess sets only how messages batch
    costs = replace(costs, message=costs.message + unexplained_ns(costs, "coordinator")[1])
    launch = unexplained_ns(costs, "workers")[0] / few
    row = unexplained_ns(costs, "client", MOST_DEVICES)[0] / MOST_DEVICES
    return replace(costs, launch=max(0, launch), row=max(0, row))


def check(folder, workers, costs, rounds):
    real, simulated = observe(folder, workers, rounds), simulate(workers, costs)
    for phase, roles in real.items():
        cells = (f"{role} {simulated[phase][role]['seconds'] * 1e3:6.1f} / {roles[role] * 1e3:6.1f}" for role in ROLES)
        yield f"{workers:3} workers, {phase:<11} {'   '.join(cells)}"


def project(folder, rounds):
    costs = calibrate(folder, rounds)
    lines = [
        f"measured on {CALIBRATED} workers: {costs.message / 1e3:.1f} µs a message and {costs.byte:.2f} ns a byte at"
        f" each end; {costs.launch / 1e3:.1f} µs a device and {costs.row / 1e3:.2f} µs of the client's a step",
        "processor time in ms, simulated / real:",
        *(line for workers in CHECKED for line in check(folder, workers, costs, rounds)),
        "projected time in ms, and the coordinator's processor time for each replica and queued step:",
    ]
    figures = {}
    for network, (latency, wire_byte) in NETWORKS.items():
        for hosts in PROJECTED:
            name = f"{hosts:3} hosts, {network}"
            phases = figures[name] = simulate(hosts, replace(costs, latency=latency, wire_byte=wire_byte))
            each = phases["a queued step"]["coordinator"]["seconds"] / (hosts * DEVICES_PER_HOST)
            times = "   ".join(f"{phase} {taken['seconds'] * 1e3:5.1f}" for phase, taken in phases.items())
            lines.append(f"{name}: {times}   {each * 1e6:.2f} µs")
    return lines, figures


def rows(folder):
    yield Table(f"Projection to {PROJECTED[-1]} hosts of {DEVICES_PER_HOST} devices", partial(project, folder))
