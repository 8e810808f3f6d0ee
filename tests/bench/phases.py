"""The processor time that each role spends in each phase of a job."""

import io
import statistics
import subprocess
from contextlib import ExitStack, contextmanager, redirect_stdout
from itertools import count

from cluster import BUILD, environment
from fleet import Fleet, cpu_seconds

NUMBERS = count()


@contextmanager
def quiet_fleet(folder, workers):
    """A Fleet prints its logs as it ends, which is worth it only after a failure."""
    with ExitStack() as stack:
        yield stack.enter_context(Fleet(folder / f"fleet-{next(NUMBERS)}", workers))
        with redirect_stdout(io.StringIO()):
            stack.close()


class Phases(ExitStack):
    """A job on a fleet of its own, which has one worker to spare."""

    def __init__(self, job, workers):
        super().__init__()
        self.fleet = fleet = self.enter_context(quiet_fleet(job.parent, workers + 1))
        words = [BUILD / "bench/phases", job, fleet.folder / "out", fleet.address, fleet.keys / "client", str(workers)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.client = self.enter_context(subprocess.Popen(words, env=environment(), text=True, **pipes))

    def spent(self):
        return self.fleet.spent() | {"client": cpu_seconds(self.client.pid)}

    def ask(self, phase):
        print(phase, file=self.client.stdin, flush=True)
        if self.client.stdout.readline() != f"{phase}\n":
            raise RuntimeError(f"the job failed in phase {phase}")

    def cost(self, *phases, times=1):
        before = self.spent()
        for phase in phases * times:
            self.ask(phase)
        return {role: (seconds - before[role]) / times for role, seconds in self.spent().items()}

    def snapshot(self):
        self.ask("step")
        return self.cost("snapshot")

    def recovery(self):
        """From a worker's death just after a snapshot to the end of the next step."""
        name = self.fleet.status()["jobs"][0]["workers"][0]
        before = self.spent()
        before["workers"] -= cpu_seconds(self.fleet.processes[name].pid)
        self.fleet.kill(name)
        self.ask("step")
        return {role: seconds - before[role] for role, seconds in self.spent().items()}


def median_cost(costs):
    return {role: statistics.median(cost[role] for cost in costs) for role in costs[0]}


def phase_costs(job, workers):
    """Seconds, by phase and role."""
    with Phases(job, workers) as run:
        reading = run.spent()["client"]
        costs = {"compiling": run.cost("compile")}  # the coordinator plans, and workers load
        costs["compiling"]["client"] += reading
        costs["starting"] = run.cost("initialize", "step")  # only a step waits for the first values
        run.snapshot()
        run.cost("step")
        costs["a step"] = median_cost([run.cost("step") for _ in range(3)])
        costs["a snapshot"] = median_cost([run.snapshot() for _ in range(3)])
        costs["a recovery"] = run.recovery()
        return costs
