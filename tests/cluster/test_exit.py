"""What threads may still use while their process exits. Criterion starts libcrypto itself, so this is no unit test."""

import subprocess

from cluster import ROOT


def test_libcrypto_is_not_taken_apart(tmp_path):
    sources = ["tests/cluster/exit_with_libcrypto.c", "common/net/link/libcrypto.c"]
    subprocess.run(["cc", "-I.", "-pthread", *sources, "-ldl", "-o", tmp_path / "program"], cwd=ROOT, check=True)
    assert subprocess.run([tmp_path / "program"]).returncode == 0
