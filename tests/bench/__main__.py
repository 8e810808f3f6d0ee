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


def take(row, options):
    """Prints the row's report, and returns its measurements."""
    if isinstance(row, Size):
        measured = row.measure()
        print(report_size(row, measured), flush=True)
        return measured
    if isinstance(row, Table):
        lines, measured = row.measure(options.rounds)
        print(row.title, *(f"  {line}" for line in lines), sep="\n", flush=True)
        return measured
    row = narrowed(row, options.contenders)
    if not row.contenders:
        return {}
    taken = measure(row, options.rounds, sys.stderr)
    print(report(row, taken), flush=True)
    return {name: list(map(asdict, samples)) for name, samples in taken.items()}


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
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}, {options.rounds} rounds", flush=True)
    for number in signal.SIGTERM, signal.SIGHUP:  # endless jobs must not be left behind
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    everything = {}
    for name in options.only:
        with tempfile.TemporaryDirectory(prefix="shoal-bench-") as folder:
            for row in importlib.import_module(f"tests.bench.rows_{name}").rows(Path(folder)):
                if any(word in row.title for word in options.rows):
                    everything[row.title] = take(row, options)
    if not any(everything.values()):
        parser.error("--rows and --contenders leave nothing to measure")
    if options.json:
        options.json.write_text(json.dumps(everything, indent=2))


if __name__ == "__main__":
    main()
