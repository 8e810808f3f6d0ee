"""Collectives on two workers, a core each, beside Open MPI over TCP on loopback, which does not encrypt.

Each side repeats one collective on the same operand, out of place, and finishes one before it starts the next. A size
is that of the larger of a worker's operand and its result.
"""

import itertools
import subprocess
from contextlib import ExitStack
from functools import partial

from cluster import BUILD

from tests.bench.contenders import PLAIN_TCP, with_new_libsodium
from tests.bench.measure import Row, Sample
from tests.bench.server import collective, local_cluster, serve, serve_shoal

RANKS = 2
DEBIAN = "Shoal, Debian's libraries"
SIZES = [4, 1 << 10, 16 << 10, 128 << 10, 1 << 20, 8 << 20, 64 << 20]
# For each: the operand's share of the size, the result's, the share that a worker must send, and the attributes.
COLLECTIVES = {
    "all_reduce": (1, 1, 1, ""),
    "all_gather": (1 / RANKS, 1, 1 / RANKS, "all_gather_dim = 0 : i64, "),
    "reduce_scatter": (1, 1 / RANKS, 1 / RANKS, "scatter_dimension = 0 : i64, "),
    "all_to_all": (1, 1, 1 / RANKS, "split_dimension = 0 : i64, concat_dimension = 0 : i64, split_count = 2 : i64, "),
}
# Open MPI's settings for TCP alone, on one interface, with a core for each rank.
SETTINGS = {"pml": "ob1", "btl": "tcp,self", "btl_tcp_if_include": "lo", "oob_tcp_if_include": "lo"}
MPIRUN = ["mpirun", "--allow-run-as-root", "-n", RANKS, "--bind-to", "core", "-x", f"LD_PRELOAD={PLAIN_TCP}"]


def repeated(op, operand_count, result_count, repeats):
    operand, result = f"tensor<{operand_count}xf32>", f"tensor<{result_count}xf32>"
    return f"""func.func @main(%x: {operand}) -> {result} {{
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %one = stablehlo.constant dense<1> : tensor<i32>
  %end = stablehlo.constant dense<{repeats - 1}> : tensor<i32>
  {collective(op, "%first", "%x", operand, result, COLLECTIVES[op][3])}
  %last:2 = stablehlo.while(%i = %zero, %y = %first) : tensor<i32>, {result}
  cond {{
    %more = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  }} do {{
    {collective(op, "%next", "%x", operand, result, COLLECTIVES[op][3])}
    %j = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %j, %next : tensor<i32>, {result}
  }}
  return %last#1 : {result}
}}"""


class Case:
    """One collective at one size. A contender's first turn also checks its result."""

    def __init__(self, op, size):
        operand_share, result_share, sent_share, _ = COLLECTIVES[op]
        self.op, self.size = op, size if op == "all_reduce" else max(size, 4 * RANKS)
        self.count = int(self.size * operand_share) // 4
        self.repeats = max(2, round(0.02 / (1e-5 + self.size * sent_share / 2e9)))
        self.sent = RANKS * self.repeats * self.size * sent_share
        self.program = repeated(op, self.count, int(self.size * result_share) // 4, self.repeats)
        self._checked = set()

    def _checks(self, contender):
        first = contender not in self._checked
        self._checked.add(contender)
        return int(first)

    def with_shoal(self, launch):
        checks = self._checks(launch)
        seconds, answer, sent = launch(f"{self.op}-{self.size}.mlir", self.program, 1, 1, checks)
        if sent != self.sent:
            raise RuntimeError(f"{self.op}: {self.repeats} repeats sent {sent} bytes, not {self.sent}")
        return Sample(seconds / self.repeats, answer if checks else None)

    def with_mpi(self, ask):
        checks = self._checks(ask)
        seconds, answer = ask(self.op, self.count, self.repeats, checks)
        return Sample(seconds / self.repeats, answer if checks else None)


def size_label(size):
    return f"{size} B" if size < 1 << 10 else f"{size >> 10} KiB" if size < 1 << 20 else f"{size >> 20} MiB"


def rows(folder):
    peer = "Open MPI " + subprocess.check_output(["mpirun", "--version"], text=True).split()[3]
    settings = [word for setting in SETTINGS.items() for word in ("--mca", *setting)]
    with ExitStack() as stack:
        aegis = stack.enter_context(serve_shoal(folder / "aegis", local_cluster(with_new_libsodium())))
        debian = stack.enter_context(serve_shoal(folder / "debian", local_cluster()))
        mpi = stack.enter_context(serve(folder / "mpi", [[*MPIRUN, *settings, BUILD / "bench" / "mpi"]], RANKS))
        for case in itertools.starmap(Case, itertools.product(COLLECTIVES, SIZES)):
            contenders = {
                "Shoal": partial(case.with_shoal, aegis),
                DEBIAN: partial(case.with_shoal, debian),
                peer: partial(case.with_mpi, mpi),
            }
            title = f"{case.op} of {size_label(case.size)}, two workers"
            yield Row(title, "collective", contenders, tolerance=0, ours=2, targets={peer: 1 / 1.5}, aside=DEBIAN)
