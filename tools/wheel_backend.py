"""The build back end: `make install` into the package, Hatchling to pack it, auditwheel to add the shared libraries."""

import os
import re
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


def http_library() -> Path:
    """The programs load this one themselves, so auditwheel would not find it."""
    query = [os.environ.get("CC", "cc"), "-print-file-name=libmicrohttpd.so.12"]
    return Path(subprocess.check_output(query, text=True).strip())


def stage() -> None:
    shutil.rmtree(STAGE, ignore_errors=True)
    command = ["make", "install", f"DESTDIR={STAGE}", "PREFIX=", "LIBDIR=/lib"]
    if not shutil.which("make") or subprocess.run(command, env={"WERROR": "", **os.environ}).returncode:
        packages = subprocess.check_output(["sh", "tools/setup.sh", "--list", "build"], text=True)
        sys.exit(f"Shoal did not build. It needs these Debian packages, or their equivalents:\n  {packages}")
    for unused in ("lib/pkgconfig", "lib/systemd", "lib/sysusers.d", "share/man", "share/bash-completion"):
        shutil.rmtree(STAGE / unused)
    (STAGE / "lib/libshoal.so").unlink()  # a wheel cannot hold a link
    shutil.copy(http_library(), STAGE / "lib/shoal")


def run_module(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True)


def add_licenses(unpacked: Path) -> None:
    """For the libraries in the wheel. auditwheel names its copy of libzmq.so.5.2.4 libzmq-HASH.so.5.2.4."""
    binaries = [*STAGE.glob("bin/*"), *STAGE.glob("lib/*.so*"), http_library()]
    loaded = re.findall(r"=> (/.*) \(", subprocess.check_output(["ldd", *binaries], text=True))
    originals = {path.name: path for path in map(Path.resolve, map(Path, loaded))}
    copied = [re.sub(r"-[0-9a-f]{8}(?=\.)", "", path.name) for path in unpacked.glob("shoal.libs/*")]
    (metadata,) = unpacked.glob("*.dist-info")
    libraries = [http_library(), *(originals.get(name, Path(name)) for name in copied)]
    if subprocess.run(["sh", "tools/licenses.sh", metadata / "licenses/bundled", *libraries]).returncode:
        print("This wheel lacks those licences. Use it here, or add them before you pass it on.", file=sys.stderr)


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    stage()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain = folder / build.build_wheel(name, config_settings)
        run_module("auditwheel", "repair", "--wheel-dir", folder / "repaired", plain)
        (wheel,) = (folder / "repaired").iterdir()
        run_module("wheel", "unpack", "--dest", folder / "unpacked", wheel)
        (unpacked,) = (folder / "unpacked").iterdir()
        add_licenses(unpacked)
        wheel.unlink()
        run_module("wheel", "pack", "--dest-dir", wheel.parent, unpacked)
        (wheel,) = wheel.parent.iterdir()
        Path(wheel_directory).mkdir(parents=True, exist_ok=True)
        shutil.move(wheel, Path(wheel_directory, wheel.name))
        return wheel.name
