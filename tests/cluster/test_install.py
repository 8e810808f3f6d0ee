"""Setting a machine up, and installing Shoal."""

import os
import shutil
import subprocess

import pytest
from cluster import BUILD, ROOT
from jobs import read_variables, summing_job


def set_up(folder, mocks):
    """Runs the script with only mocks and a few harmless tools on its PATH."""
    for tool in ("sort", "xargs", "echo", "env"):
        (folder / tool).symlink_to(shutil.which(tool))
    for name, body in mocks.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    line = [ROOT / "tools" / "setup.sh", "build", "demo"]
    return subprocess.run(line, env={"PATH": folder}, cwd=folder, capture_output=True, text=True)


DEBIAN = {
    "apt-get": 'echo "$@" >>calls',
    "dpkg-query": 'case "$*" in *libsleef-dev) exit 1;; *libyaml-dev) echo config-files;; *) echo installed;; esac',
    "id": "echo 0",
}


def test_setup_installs_only_what_is_missing_and_says_so(tmp_path):
    done = set_up(tmp_path, DEBIAN)
    assert (done.returncode, done.stderr) == (0, "setup: installing libsleef-dev libyaml-dev\n")
    assert (tmp_path / "calls").read_text().endswith("--no-install-recommends libsleef-dev libyaml-dev\n")


def test_setup_without_rights_gives_the_command(tmp_path):
    done = set_up(tmp_path, DEBIAN | {"id": "echo 1000"})
    assert done.returncode == 1 and "apt-get install --no-install-recommends libsleef-dev libyaml-dev" in done.stderr
    assert not (tmp_path / "calls").exists()


def test_setup_without_apt_names_the_packages(tmp_path):
    done = set_up(tmp_path, {})
    assert done.returncode == 0 and "libczmq-dev" in done.stderr and "dataset-fashion-mnist" in done.stderr


@pytest.mark.skipif(BUILD.name.endswith("san"), reason="only the plain build is installed")
def test_what_is_installed_runs_from_there(tmp_path):
    def make(target):
        line = ["make", "-C", ROOT, target, f"DESTDIR={tmp_path / 'a stage'}", "PREFIX=/opt/shoal"]
        subprocess.run([*line, f"BUILD={os.path.relpath(BUILD, ROOT)}"], check=True, capture_output=True)

    make("install")
    prefix = tmp_path / "a stage" / "opt" / "shoal"
    assert (prefix / "lib" / "libshoal.so").resolve().name == "libshoal.so.0"
    assert (prefix / "include" / "shoal.h").exists()
    query = ["pkg-config", "--with-path", prefix / "lib" / "pkgconfig", "--cflags", "--libs", "shoal"]
    assert subprocess.check_output(query, text=True).split() == ["-I/opt/shoal/include", "-L/opt/shoal/lib", "-lshoal"]
    job = summing_job(tmp_path, steps=1)
    subprocess.run([prefix / "bin" / "shoal", "run", job, "--local", "1"], cwd=tmp_path, check=True, env={})
    assert read_variables(tmp_path / "job-out") == {"total": 36}
    make("uninstall")
    assert [path for path in prefix.rglob("*") if not path.is_dir()] == []
