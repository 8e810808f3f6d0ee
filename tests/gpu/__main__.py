"""Checks and times Shoal on this machine's GPU, the most telling first, and writes a report.

Each part takes under 8 minutes. The report is written again after each step, so a run that is cut short leaves one.
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
STOP_SECONDS = 5


class Step(NamedTuple):
    name: str
    words: list[str]
    is_test: bool


def measurement(name):
    return Step(name, ["-m", "tests.gpu.measurements", name], False)


def test(name, node):
    return Step(name, ["-m", "pytest", "-p", "no:cacheprovider", "--tb=short", f"tests/pjrt/{node}"], True)


# A part is a list of stages. A stage has a limit in seconds, and steps that run side by side.
PARTS = {
    "speed": [(40, [measurement("host")]), (280, [measurement("training")]), (120, [measurement("small_work")])],
    "values": [
        (
            420,
            [
                test("stablehlo", "test_suites.py::test_the_stablehlo_suite"),
                test("jax", "test_suites.py::test_jax_programs_agree_with_the_cpu_back_end"),
                test("conformance", "test_suites.py::test_the_conformance_suite"),
                test("layouts", "test_suites.py::test_the_sharded_transformer"),
                test("large", "test_large.py"),
                test("scatters", "test_suites.py::test_scatters_drop_what_is_out_of_range"),
                measurement("ptxas"),
            ],
        )
    ],
    "faults": [(200, [measurement("recovery")]), (240, [test("chaos", "test_suites.py::test_a_chaos_run")])],
    "memory": [(420, [measurement("memory")])],
}
assert all(sum(seconds + STOP_SECONDS for seconds, _ in stages) < 8 * 60 for stages in PARTS.values())
WHOLE = {"stablehlo", "jax", "layouts"}  # the others run their seeded sample


running = set()


def stop(process):
    """SIGINT first, so that it ends the clusters that it started."""
    for number in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(STOP_SECONDS)


def run(step, seconds, device):
    """Returns whether the step passed, its section of the report, and its log."""
    variables = {"SHOAL_TEST_PLUGIN": device, "VIRTUAL_ENV": sys.prefix, "PYTHONUNBUFFERED": "1"}
    variables["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(ROOT / "tests/support"), os.getenv("PYTHONPATH", "")])
    if device == "cuda" and step.name in WHOLE:
        variables["SHOAL_TEST_FULL"] = "1"
    start, pipes = time.monotonic(), {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "errors": "replace"}
    command = [sys.executable, *step.words]
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | variables, start_new_session=True, **pipes) as process:
        running.add(process)
        try:
            out, err = process.communicate(timeout=seconds)
            outcome = "FAILED" if process.returncode else "passed"
        except subprocess.TimeoutExpired:
            stop(process)
            (out, err), outcome = process.communicate(), "RAN OUT OF TIME"
    text = (out.splitlines() or [""])[-1] if step.is_test else out.strip()
    if outcome != "passed":
        text += "\n\n```\n" + (out if step.is_test else err)[-1500:].strip() + "\n```"
    section = f"## {step.name}: {outcome} after {time.monotonic() - start:.0f} s\n\n{text}\n\n"
    return outcome == "passed", section, f"==== {step.name}\n{out}{err}\n"


def interrupt(*_):
    for process in [each for each in running if each.returncode is None]:
        stop(process)
    sys.exit("interrupted")


def main():
    steps = [step.name for stages in PARTS.values() for _, stage in stages for step in stage]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"parts ({', '.join(PARTS)}) or steps ({', '.join(steps)})"
    )
    parser.add_argument("--out", type=Path, default=Path("gpu-report"), help="gets report.md and log.txt")
    parser.add_argument("--device", choices=["cuda", "xla"], default="cuda", help="xla rehearses, small, on the CPU")
    asked = parser.parse_args()
    if unknown := set(asked.names) - {*PARTS, *steps}:
        parser.error(f"there is no part or step {', '.join(sorted(unknown))}")
    asked.out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGINT, interrupt)
    failures = 0
    with open(asked.out / "report.md", "a") as report, open(asked.out / "log.txt", "a") as log:
        report.write(f"# Shoal on {asked.device}, {time.strftime('%Y-%m-%d %H:%M')}\n\n")
        for part, stages in PARTS.items():
            for seconds, stage in stages:
                chosen = [step for step in stage if not asked.names or {part, step.name} & set(asked.names)]
                with ThreadPoolExecutor(len(stage) if asked.device == "cuda" else 1) as pool:
                    for passed, section, text in pool.map(partial(run, seconds=seconds, device=asked.device), chosen):
                        failures += not passed
                        for file, content in ((sys.stdout, section), (report, section), (log, text)):
                            print(content, end="", file=file, flush=True)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
