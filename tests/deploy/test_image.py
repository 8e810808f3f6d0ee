"""The container image: its files as this machine lays them out, and, in the full suite, the Dockerfile itself."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import debian
import numpy as np
import pytest
from cluster import FULL, ROOT
from conda import TOOLS
from jobs import read_variables
from licenses import check_licenses

from tests.deploy.container import DOCKERFILE, image_settings

MOST_BYTES = 48 << 20


def check_files(root):
    files = [path for path in root.rglob("*") if path.is_file() and not path.is_symlink()]
    size = sum(path.stat().st_size for path in files)
    print(f"the image holds {size / 1e6:.1f} MB")
    assert size < MOST_BYTES
    assert sorted(path.name for path in files if path.parent.name.endswith("bin")) == [
        "shoal",
        "shoal-coordinator",
        "shoal-worker",
    ]
    notices = root / "usr/share/licenses"
    libraries = {path.name for path in files if re.search(r"\.so\.\d", path.name)}
    packages = check_licenses(notices, libraries - {"libsodium.so.26"})
    assert "libsodium26" in packages and packages == {path.name for path in root.glob("var/lib/dpkg/status.d/*")}
    assert (notices / "shoal/LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()


def test_it_holds_three_programs_their_libraries_and_the_licences(image_root):
    check_files(image_root)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_its_programs_read_text_that_is_not_utf8(image_root, encoding):
    job = image_root / "tmp/job.yaml"
    job.write_text("répliques: 2\n", encoding)
    line = ["chroot", image_root, "/usr/local/bin/shoal", "run", "/tmp/job.yaml", "--local=1"]
    done = subprocess.run(line, capture_output=True, text=True)
    job.unlink()
    assert 'job.yaml:1: there is no key "répliques"' in done.stderr


def test_a_library_of_unknown_origin_is_named(tmp_path):
    (tmp_path / "libother.so").touch()
    line = [ROOT / "tools/licenses.sh", tmp_path / "out", tmp_path / "libother.so"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 1 and "libother.so" in done.stderr


class Buildah:
    """Debian's buildah, which needs no engine. It keeps its images in `folder`."""

    def __init__(self, folder):
        self.folder, self.programs = folder, debian.unpacked("buildah debootstrap")
        self.command = ["buildah", "--storage-driver=overlay", f"--root={folder}/root", f"--runroot={folder}/run"]
        self.policy = f"--signature-policy={folder}/policy.json"
        (folder / "policy.json").write_text('{"default": [{"type": "insecureAcceptAnything"}]}')  # nothing is pulled

    def run_beside(self, *words):
        script = f'{debian.overlay_command(self.programs)} && exec "$@"'
        line = ["unshare", "--mount", "sh", "-c", script, "sh", *map(str, words)]
        variables = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "BUILDAH_ISOLATION": "chroot", "HOME": self.folder}
        return subprocess.check_output(line, env=variables, text=True).strip()

    def __call__(self, *words):
        # It keeps a cache in /var/lib, wherever its storage is.
        return self.run_beside("sh", "-c", 'mount -t tmpfs tmpfs /var/lib && exec "$@"', "sh", *self.command, *words)

    def copy_out(self, container, path):
        """A container's files are mounted only for as long as one command runs."""
        copy = self.folder / f"{container}-{Path(path).name}"
        self.run_beside("sh", "-c", f'cp -a "$("$@")/{path}" "$0"', copy, *self.command, "mount", container)
        return copy

    def add_debian(self):
        """A clean Debian 12 from debootstrap, in place of the registry's."""
        root = TOOLS / "debian-root"
        if not (root / ".ready").exists():
            shutil.rmtree(root, ignore_errors=True)
            self.run_beside("debootstrap", "--variant=minbase", "bookworm", root)
            for path in [*root.glob("var/cache/apt/archives/*.deb"), *root.glob("var/lib/apt/lists/*_*")]:
                path.unlink()
            (root / ".ready").touch()
        # It reaches the same mirrors as this machine, so it needs this machine's settings for them.
        settings = subprocess.check_output(["apt-config", "dump", "--no-empty", "Acquire"], text=True).splitlines()
        wanted = [line for line in settings if re.search("::(Check-|Proxy)", line)]
        (root / "etc/apt/apt.conf.d/mirror").write_text("".join(f"{line}\n" for line in wanted))
        if "PIP_CERT" in os.environ:
            shutil.copy(os.environ["PIP_CERT"], root / "etc/pip.crt")
            (root / "etc/pip.conf").write_text("[global]\ncert = /etc/pip.crt\n")
        container = self("from", self.policy, "scratch")
        self("add", container, root, "/")
        self("config", "--env=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
        self("commit", self.policy, "--rm", container, "localhost/debian-root")

    def build(self, name, *flags):
        """Returns a container of the new image."""
        flags = ["--layers", "--pull-never", "--build-arg=BASE=localhost/debian-root", f"--tag={name}", *flags]
        self("build", self.policy, *flags, f"--file={DOCKERFILE}", ROOT)
        return self("from", self.policy, "--pull-never", name)


@pytest.mark.skipif(not FULL, reason="it builds Shoal in a clean Debian; set SHOAL_TEST_FULL=1")
@pytest.mark.timeout(3600)
def test_the_dockerfile_builds_in_a_clean_debian_and_its_images_train(as_root, tmp_path):
    def train(container, *flags):
        job = f"--volume={ROOT}/deploy/kubernetes/example:/job:ro"
        buildah("run", job, container, "shoal", "run", "/job/job.yaml", "--local=2", *flags)
        out = buildah.copy_out(container, "data/example-out")
        assert out.stat().st_uid == 65532
        np.testing.assert_allclose(read_variables(out)["w"], np.arange(16), atol=1e-3)

    buildah = Buildah(tmp_path)
    try:
        buildah.add_debian()
        container = buildah.build("shoal")
        settings = json.loads(buildah("inspect", container))["OCIv1"]["config"]
        assert image_settings().items() <= settings.items()
        check_files(buildah.copy_out(container, "."))
        train(container)
        train(buildah.build("shoal-xla", "--target=pjrt", "--build-arg=PLUGIN=xla-cpu-pjrt"), "--device=xla")
    finally:
        shutil.rmtree(tmp_path / "root", ignore_errors=True)
