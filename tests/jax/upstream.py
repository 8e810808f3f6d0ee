"""Runs JAX's own tests on its CPU back end and on Shoal, and counts the cases that pass on both.

    python tests/jax/upstream.py ../jax/tests --sample 300

The folder is from a checkout of the installed version of JAX, which needs absl-py and hypothesis. Outcomes are kept
under --out, so a second run tries only what has not passed on Shoal.
"""

import argparse
import faulthandler
import hashlib
import importlib
import json
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

FILES = ["lax_test", "lax_numpy_test", "lax_control_flow_test", "pjit_test", "shard_map_test", "pmap_test"]
BUILD = Path(os.environ.get("SHOAL_BUILD", Path(__file__).resolve().parents[2] / "build"))
DEVICES = 8
CASE_SECONDS = 600


def flatten(suite):
    for item in suite:
        yield from flatten(item) if isinstance(item, unittest.TestSuite) else [item]


def name_of(case):
    return re.sub(r" at 0x[0-9a-f]+", "", case.id())


def read_outcomes(path):
    return dict(json.loads(line) for line in path.read_text().splitlines()) if path.exists() else {}


def outcome_of(case):
    result = unittest.TestResult()
    unittest.TestSuite([case]).run(result)
    problems = [trace for _, trace in result.errors + result.failures] + [f"skip: {why}" for _, why in result.skipped]
    return problems[0] if problems else "pass"


def run_cases(options, name):
    """In the child. A case is first written down as a crash, so that the next child goes on after it."""
    sys.path.insert(0, str(options.tests))
    sys.argv[1:] = []
    cases = list(flatten(unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(name))))
    jax = importlib.import_module("jax")
    if options.as_cpu:
        jax.config.update("jax_test_dut", "cpu")
    jax.devices()  # not within a case: those check that no setting changes
    cases.sort(key=lambda case: hashlib.sha256(f"{options.seed} {name_of(case)}".encode()).digest())
    cases = cases[: options.sample]
    (options.out / f"{name}.sample").write_text(json.dumps([name_of(case) for case in cases]))
    path = options.out / f"{name}.{options.child}.jsonl"
    done, on_cpu = read_outcomes(path), read_outcomes(options.out / f"{name}.cpu.jsonl")
    with path.open("a", buffering=1) as log:
        for case in cases:
            if name_of(case) in done or (options.child == "shoal" and on_cpu.get(name_of(case), "pass") != "pass"):
                continue
            print(json.dumps([name_of(case), "the process crashed or hung"]), file=log)
            faulthandler.dump_traceback_later(CASE_SECONDS, exit=True)
            print(json.dumps([name_of(case), outcome_of(case)]), file=log)


def run_file(options, name, platform):
    path = options.out / f"{name}.{platform}.jsonl"
    prefix = []
    if platform == "shoal":
        prefix = [BUILD / "bin/shoal", "exec", f"--local={options.workers}", f"--devices={DEVICES}", "--"]
        passed = [json.dumps(item) + "\n" for item in read_outcomes(path).items() if item[1] == "pass"]
        path.write_text("".join(passed))
    command = [*prefix, sys.executable, __file__, *sys.argv[1:], f"--child={platform}", "--files", name]
    environment = {**os.environ, "PYTHONHASHSEED": "0", "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(DEVICES)}
    environment["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # XLA then compiles several times faster
    with (options.out / f"{name}.{platform}.log").open("w") as log:
        count = len(read_outcomes(path))
        while subprocess.run(command, env=environment, stdout=log, stderr=log).returncode:
            count, before = len(read_outcomes(path)), count
            if count == before:
                sys.exit(f"{name} does not start: see {log.name}")
    return read_outcomes(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tests", type=Path)
    parser.add_argument("--files", nargs="+", default=FILES)
    parser.add_argument("--sample", type=int, help="cases of each file; default: all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--as-cpu", action="store_true", help="set jax_test_dut, so that cases for the CPU are tried")
    parser.add_argument("--out", type=Path, default=BUILD / "upstream")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return run_cases(options, options.files[0])
    options.out.mkdir(parents=True, exist_ok=True)
    wanted = passed = 0
    for name in options.files:
        outcomes, on_cpu = run_file(options, name, "shoal"), run_file(options, name, "cpu")
        cases = [case for case in json.loads((options.out / f"{name}.sample").read_text()) if on_cpu[case] == "pass"]
        count = sum(outcomes.get(case) == "pass" for case in cases)
        print(f"{name}: {count} of {len(cases)}", flush=True)
        wanted, passed = wanted + len(cases), passed + count
    print(f"{passed} of {wanted} cases that pass on the CPU back end pass on Shoal")
    return int(passed < 0.95 * wanted)


if __name__ == "__main__":
    sys.exit(main())
