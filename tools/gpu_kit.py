"""Packs the GPU kit: Shoal, its libraries and the GPU's tests, for a host with no network and none of our libraries.

The kit has the layout of a built checkout, so the tests run in it unchanged:

    run                       the one command
    shoal/                    tests, examples, and build/ with the programs
    shared/stablehlo-suite    if this checkout has it beside it
    libraries/                what the programs load, but for the C and C++ runtimes
    python/                   the packages that the tests need beyond JAX, Flax, Optax and pytest

usage: gpu_kit.py BUILD KIT
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_BYTES = 40_000_000
SOURCES = ["LICENSE", "pyproject.toml", "docs/reference/devices.md", "examples/*.py", "tests/jax/programs.py"]
SOURCES += [f"tests/{folder}/*.py" for folder in ("gpu", "pjrt", "support")]
BINARIES = ["bin/shoal", "bin/shoal-coordinator", "bin/shoal-worker", "lib/libshoal_pjrt.so", "tests/api"]
# Every host has these, and a CUDA plugin may need newer ones than ours.
RUNTIMES = re.compile(r"lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+)\.so")
PACKAGES = ["psutil", "pytest-timeout", "safetensors"]
RUN = """#!/bin/sh
# Checks and times Shoal on this machine's GPU. `run --help` lists the parts. PYTHON names the Python that has JAX.
kit=$(dirname "$(realpath "$0")")
PYTHONPATH=$kit/shoal:$kit/python${PYTHONPATH:+:$PYTHONPATH} exec "${PYTHON:-python3}" -P -m tests.gpu "$@"
"""


def copy(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


def add_programs(build: Path, kit: Path) -> None:
    listing = subprocess.check_output(["ldd", *(build / name for name in BINARIES)], text=True)
    libraries = {Path(path) for path in re.findall(r"=> (/.*) \(", listing) if not RUNTIMES.match(Path(path).name)}
    copies = [copy(build / name, kit / "shoal/build" / name) for name in BINARIES]
    subprocess.run(["strip", "--strip-debug", *copies], check=True)
    copies += [copy(library, kit / "libraries" / library.name) for library in libraries]
    for each in copies:
        way = os.path.relpath(kit / "libraries", each.parent)
        subprocess.run(["patchelf", "--set-rpath", f"$ORIGIN/{way}", each], check=True)
    subprocess.run(["sh", ROOT / "tools/licenses.sh", kit / "libraries/licenses", *libraries], check=True)
    shutil.copytree(build / "lib/shoal", kit / "shoal/build/lib/shoal", ignore=shutil.ignore_patterns("__pycache__"))


def add_packages(kit: Path) -> None:
    flags = [
        "--quiet",
        "--disable-pip-version-check",
        "--root-user-action=ignore",
        "--no-deps",
        "--no-compile",
        "--only-binary=:all:",
    ]
    command = [sys.executable, "-m", "pip", "install", *flags, "--python-version", "3.12", "--target", kit / "python"]
    subprocess.run([*map(str, command), *PACKAGES], check=True)


def main(build: Path, kit: Path) -> None:
    shutil.rmtree(kit, ignore_errors=True)
    for source in (path for pattern in SOURCES for path in ROOT.glob(pattern)):
        copy(source, kit / "shoal" / source.relative_to(ROOT))
    for program in (ROOT.parent / "shared/stablehlo-suite").rglob("*"):
        if program.is_file():
            copy(program, kit / program.relative_to(ROOT.parent))
    add_programs(build, kit)
    add_packages(kit)
    (kit / "run").write_text(RUN)
    (kit / "run").chmod(0o755)
    size = sum(path.stat().st_size for path in kit.rglob("*") if path.is_file())
    print(f"{kit}: {size / 1e6:.1f} MB")
    if size > MOST_BYTES:
        sys.exit(f"the kit is past its limit of {MOST_BYTES / 1e6:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
