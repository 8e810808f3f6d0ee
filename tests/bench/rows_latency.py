"""x += all_reduce(x) on a scalar, on two workers with a core each, beside JAX's own multi-process mode.

Shoal's client and coordinator share those two cores with the workers.
"""

import socket
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import jax
from cluster import command_line

from tests.bench.contenders import core_of, pin, tuned_peer
from tests.bench.measure import Row, Sample
from tests.bench.server import collective, local_cluster, serve, serve_shoal
from tests.bench.slices import quiet_cluster

RANKS, CHAIN = 2, 128
SERVER = [sys.executable, "-m", "tests.bench.latency_jax"]


@dataclass(frozen=True)
class Case:
    title: str
    sums: int  # in one program
    launches: int
    wait_every: int
    target: float

    def sample(self, seconds, answer, *_):
        return Sample(seconds / (self.sums * self.launches), answer)

    def with_c(self, launch):
        return self.sample(*launch(f"{self.sums}.mlir", program(self.sums), self.launches, self.wait_every, 1))

    def with_jax(self, ask):
        return self.sample(*ask(self.sums, self.launches, self.wait_every))


CASES = [
    Case("awaited each time", 1, 4 * CHAIN, 1, target=1),
    Case(f"{CHAIN} chained launches", 1, 8 * CHAIN, CHAIN, target=5),
    Case(f"{CHAIN} in one program", CHAIN, 16, 1, target=10),
]


def program(sums):
    scalar = "tensor<i32>"
    lines = [f"func.func @main(%x0: {scalar}) -> {scalar} {{"]
    for i in range(sums):
        lines.append(collective("all_reduce", f"%all{i}", f"%x{i}", scalar, scalar))
        lines.append(f"%x{i + 1} = stablehlo.add %x{i}, %all{i} : {scalar}")
    return "\n".join([*lines, f"return %x{sums} : {scalar}", "}"])


def gloo_commands():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    return [["taskset", "--cpu-list", core_of(rank), *SERVER, address, rank] for rank in range(RANKS)]


@contextmanager
def without_shortcuts(folder):
    """As `local_cluster`, but the coordinator has its default flags."""
    with quiet_cluster(folder, "1h", flags=()) as cluster:
        workers = [cluster.start_worker(f"w{rank}") for rank in range(RANKS)]
        cluster.await_workers(RANKS)
        for rank, worker in enumerate(workers):
            pin(worker.pid, rank)
        yield {"SHOAL_COORDINATOR": cluster.address, "SHOAL_KEYS": str(cluster.keys / "client")}


def rows(folder):
    through_plugin = command_line(["exec", "--min-workers", RANKS, "--", *SERVER])
    with ExitStack() as stack:
        launch = stack.enter_context(serve_shoal(folder / "c", local_cluster()))
        plain = stack.enter_context(serve_shoal(folder / "plain", without_shortcuts(folder / "cluster")))
        cluster = stack.enter_context(local_cluster())
        plugin = stack.enter_context(serve(folder / "plugin", [through_plugin], 1, cluster | tuned_peer()))
        gloo = stack.enter_context(
            serve(folder / "gloo", gloo_commands(), RANKS, {"JAX_PLATFORMS": "cpu"} | tuned_peer())
        )
        for ask in (plugin, gloo):
            ask(1, 1, 1)  # nothing is measured while they start
        for case in CASES:
            peer = f"JAX {jax.__version__}, gloo"
            contenders = {
                "Shoal, C API": partial(case.with_c, launch),
                "Shoal from JAX": partial(case.with_jax, plugin),
                "C API, without shortcuts": partial(case.with_c, plain),
                peer: partial(case.with_jax, gloo),
            }
            title = f"Scalar all-reduce and add, {case.title}"
            yield Row(title, "sum", contenders, tolerance=0, share=2, ours=3, targets={peer: case.target})
