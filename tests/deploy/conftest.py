import os
import shutil
import subprocess

import pytest
from cluster import BUILD, ROOT
from conda import TOOLS


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """Where `make install` has put Shoal, outside the checkout."""
    folder = tmp_path_factory.mktemp("prefix")
    line = ["make", "-C", ROOT, "install", f"PREFIX={folder}", f"BUILD={os.path.relpath(BUILD, ROOT)}"]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.fixture(scope="session")
def as_root():
    if subprocess.run(["unshare", "--mount", "--pid", "--fork", "true"]).returncode or not shutil.which("apt-get"):
        pytest.skip("this needs root on Debian, with the right to make namespaces")


@pytest.fixture(scope="session")
def image_root(as_root, prefix, tmp_path_factory):
    """The image's files, laid out by the Dockerfile's own scripts from this machine's build and libraries."""
    root, sodium = tmp_path_factory.mktemp("image"), TOOLS / "libsodium26"
    root.chmod(0o755)
    if not (sodium / "control").exists():
        if not subprocess.check_output(["apt-get", "indextargets", "Label: Debian"]):
            subprocess.run(["apt-get", "-qq", "update"])
        subprocess.run([ROOT / "deploy/image/fetch-libsodium.sh", sodium], check=True)
    subprocess.run([ROOT / "deploy/image/assemble.sh", prefix, sodium, root], check=True)
    return root
