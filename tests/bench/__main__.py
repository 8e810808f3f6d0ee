"""`make bench`: Shoal beside its peers, in one run.

Each file rows_*.py here has a function `rows(folder)` that yields Rows, Sizes and Tables. A row's contenders take
turns, in an order that rotates, and each peer's ratio comes from the pairs within a round.
"""

import argparse
import importlib
import json
import os
import signal
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from tests.bench.measure import Size, Table, measure, narrowed, report, report_size

MOST_CORES = 2  # one for each worker, or the client, the coordinator and a peer's threads would have others


def take(row, options):
    """The row's report, and its measurements."""
    if isinstance(row, Size):
        measured = row.measure()
        return report_size(row, measured), measured
    if isinstance(row, Table):
        lines, measured = row.measure(options.rounds)
        return "\n  ".join([row.title, *lines]), measured
    row = narrowed(row, options.contenders)
    if not row.contenders:
        return row.title, {}
    taken = measure(row, options.rounds, sys.stderr)
    return report(row, taken), {name: list(map(asdict, samples)) for name, samples in taken.items()}


def list_shortfalls(reports):
    for text in reports:
        title, *_ = lines = text.splitlines()
        if short := [line for line in lines if "MISSED" in line or "undecided" in line]:
            yield from dict.fromkeys([title, *short])


def main():
    names = sorted(path.stem.removeprefix("rows_") for path in Path(__file__).parent.glob("rows_*.py"))
    parser = argparse.ArgumentParser(prog="make bench BENCH_FLAGS=", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the groups of rows to run")
    words = {"nargs": "+", "default": [""], "metavar": "WORD"}
    parser.add_argument("--rows", **words, help="only the rows with one of these in their title")
    parser.add_argument("--contenders", **words, help="only the contenders with one of these in their name")
    parser.add_argument("--rounds", type=int, default=6, help="at least 2")
    parser.add_argument("--json", type=Path, help="also write every measurement here")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("an interval needs at least 2 rounds")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:MOST_CORES])
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}, {options.rounds} rounds", flush=True)
    for number in signal.SIGTERM, signal.SIGHUP:  # endless jobs must not be left behind
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    everything, reports = {}, []
    for name in options.only:
        with tempfile.TemporaryDirectory(prefix="shoal-bench-") as folder:
            for row in importlib.import_module(f"tests.bench.rows_{name}").rows(Path(folder)):
                if any(word in row.title for word in options.rows):
                    text, everything[row.title] = take(row, options)
                    reports.append(text)
                    print(text, flush=True)
    if not any(everything.values()):
        parser.error("--rows and --contenders leave nothing to measure")
    if shortfalls := list(list_shortfalls(reports)):
        print("\nTargets that are missed, or within the interval:", *shortfalls, sep="\n")
    if options.json:
        options.json.write_text(json.dumps(everything, indent=2))


if __name__ == "__main__":
    main()
