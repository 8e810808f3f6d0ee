"""`make bench`: Shoal beside its peers, in one run.

Each file rows_*.py here has a function `rows(folder)` that yields Row objects. A row's contenders take turns, in an
order that rotates, and each peer's ratio comes from the pairs within a round.
"""

import argparse
import importlib
import json
import os
import sys
import tempfile
from pathlib import Path

from tests.bench.measure import measure, report


def main():
    names = sorted(path.stem.removeprefix("rows_") for path in Path(__file__).parent.glob("rows_*.py"))
    parser = argparse.ArgumentParser(prog="make bench BENCH_FLAGS=", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the groups of rows to run")
    parser.add_argument("--rounds", type=int, default=6, help="at least 2")
    parser.add_argument("--json", type=Path, help="also write every measurement here")
    options = parser.parse_args()
    if options.rounds < 2:
        parser.error("an interval needs at least 2 rounds")
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}, {options.rounds} rounds", flush=True)
    everything = {}
    for name in options.only:
        with tempfile.TemporaryDirectory(prefix="shoal-bench-") as folder:
            for row in importlib.import_module(f"tests.bench.rows_{name}").rows(Path(folder)):
                everything[row.title] = measure(row, options.rounds, sys.stderr)
                print(report(row, everything[row.title]), flush=True)
    if options.json:
        options.json.write_text(json.dumps(everything, indent=2))


if __name__ == "__main__":
    main()
