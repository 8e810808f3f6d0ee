"""The build back end: `make install` into the package, Hatchling to pack it, auditwheel to add the shared libraries."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling import build
from hatchling.build import build_sdist

__all__ = ["build_sdist", "build_wheel"]

STAGE = Path("build/wheel")


def stage() -> None:
    shutil.rmtree(STAGE, ignore_errors=True)
    command = ["make", "install", f"DESTDIR={STAGE}", "PREFIX=", "LIBDIR=/lib"]
    if not shutil.which("make") or subprocess.run(command, env={"WERROR": "", **os.environ}).returncode:
        packages = subprocess.check_output(["sh", "tools/setup.sh", "--list", "build"], text=True)
        sys.exit(f"Shoal did not build. It needs these Debian packages, or their equivalents:\n  {packages}")
    shutil.rmtree(STAGE / "lib/pkgconfig")
    (STAGE / "lib/libshoal.so").unlink()  # a wheel cannot hold a link
    # The programs load this one themselves, so auditwheel would not find it.
    http = subprocess.check_output([os.environ.get("CC", "cc"), "-print-file-name=libmicrohttpd.so.12"], text=True)
    shutil.copy(http.strip(), STAGE / "lib/shoal")


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    stage()
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, build.build_wheel(folder, config_settings))
        repaired = Path(folder, "repaired")
        subprocess.run([sys.executable, "-m", "auditwheel", "repair", "--wheel-dir", repaired, plain], check=True)
        (wheel,) = repaired.iterdir()
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
