import subprocess

import pytest
from cluster import ROOT
from plugins import VARIABLES


@pytest.fixture(autouse=True, scope="module")
def plugins_are_found():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in VARIABLES.items():
            patch.setenv(name, value)
        yield


@pytest.fixture(scope="session")
def meddler(tmp_path_factory):
    path = tmp_path_factory.mktemp("meddler") / "meddler.so"
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/common/public"]
    subprocess.run(["cc", *flags, ROOT / "tests/pjrt/meddler.c", "-o", path, "-ldl"], check=True)
    return path
