import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def build():
    return Path(os.environ.get("SHOAL_BUILD", ROOT / "build"))


@pytest.fixture
def reprint(build, tmp_path):
    """Gives, for each name, the text that Shoal prints for that program, or its error."""

    def run(programs, mode="--print"):
        for name, data in programs.items():
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        subprocess.run([build / "tools/reprint", mode, *programs], cwd=tmp_path, check=True)
        printed = {}
        for name in programs:
            (path,) = [path for path in (tmp_path / f"{name}.out", tmp_path / f"{name}.error") if path.exists()]
            printed[name] = path.read_text(errors="replace")
            path.unlink()
        return printed

    return run
