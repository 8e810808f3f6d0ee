"""Debian's programs for tests, unpacked and never installed: no service, user or unit is added to the machine."""

import fcntl
import re
import shutil
import subprocess

import pytest
from conda import TOOLS


def unpacked(packages):
    """A folder with these packages, given as one string, and what they need and the machine lacks."""
    folder = TOOLS / ("debian-" + re.sub(r"[^\w.]+", "-", packages))
    TOOLS.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".ready").exists():
            if not shutil.which("apt-get"):
                pytest.skip(f"apt-get is needed to fetch {packages}")
            shutil.rmtree(folder, ignore_errors=True)
            (folder / "archives" / "partial").mkdir(parents=True)
            (folder / "usr").mkdir()
            _download(packages, folder / "archives")
            for archive in (folder / "archives").glob("*.deb"):
                subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
            shutil.rmtree(folder / "archives")
            (folder / ".ready").touch()
    return folder


def _download(packages, archives):
    apt = ["apt-get", "-qq", "-o", "Debug::NoLocking=true", "-o", f"Dir::Cache::archives={archives}"]
    download = [*apt, "install", "--download-only", "--no-install-recommends", *packages.split()]
    if subprocess.run(download, timeout=900).returncode:  # the lists may be missing or old
        subprocess.run(["apt-get", "-qq", "update"], timeout=900)
        subprocess.run(download, check=True, timeout=900)


def overlay_command(folder):
    """A line of shell that lays what `unpacked` returned over /usr. It is for a mount namespace of the test's own."""
    return f"mount -t overlay overlay -o 'ro,lowerdir={folder}/usr:/usr' /usr"
