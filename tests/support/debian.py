"""Debian's programs for tests, unpacked and never installed: no service, user or unit is added to the machine."""

import shutil
import subprocess

from conda import installed_once


def unpacked(packages):
    """A folder with these packages, given as one string, and what they need and the machine lacks."""

    def install(folder):
        (folder / "archives" / "partial").mkdir(parents=True)
        (folder / "usr").mkdir()
        _download(packages, folder / "archives")
        for archive in (folder / "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, folder], check=True)
        shutil.rmtree(folder / "archives")

    return installed_once(f"debian-{packages}", "apt-get", install)


def _download(packages, archives):
    apt = ["apt-get", "-qq", "-o", "Debug::NoLocking=true", "-o", f"Dir::Cache::archives={archives}"]
    download = [*apt, "install", "--download-only", "--no-install-recommends", *packages.split()]
    if subprocess.run(download, timeout=900).returncode:  # the lists may be missing or old
        subprocess.run(["apt-get", "-qq", "update"], timeout=900)
        subprocess.run(download, check=True, timeout=900)


def overlay_command(folder):
    """A line of shell that lays what `unpacked` returned over /usr. It is for a mount namespace of the test's own."""
    return f"mount -t overlay overlay -o 'ro,lowerdir={folder}/usr:/usr' /usr"
