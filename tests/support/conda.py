"""Programs that tests and benchmarks take from conda-forge. They are installed once, into SHOAL_TOOLS or the build."""

import fcntl
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("SHOAL_TOOLS", Path(__file__).parents[2] / "build" / "tools-conda"))


def installed_once(name, tool, install):
    """A folder in TOOLS, which `install(folder)` makes with `tool` unless a run before has."""
    folder = TOOLS / re.sub(r"[^\w.]+", "-", name)
    TOOLS.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".ready").exists():
            if not shutil.which(tool):
                pytest.skip(f"{tool} is needed to install {name}")
            shutil.rmtree(folder, ignore_errors=True)
            install(folder)
            (folder / ".ready").touch()
    return folder


def prefix(packages):
    """The folder that holds these packages, given as one string: "etcd kubernetes-server"."""

    def install(folder):
        create = ["micromamba", "create", "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", folder, *packages.split()], check=True, timeout=900)

    return installed_once(packages, "micromamba", install)


def program(packages, name):
    return prefix(packages) / "bin" / name
