"""From a wheel and from a git URL, in a clean environment outside the checkout. Both need the package index."""

import re
import subprocess
import sys

import pytest
from cluster import FULL, ROOT, environment
from licenses import check_licenses

pytestmark = [
    pytest.mark.skipif(not FULL, reason="it builds and installs Shoal; set SHOAL_TEST_FULL=1"),
    pytest.mark.timeout(1800),
]
TRAIN = """
import jax, numpy as np
print(jax.default_backend(), jax.pmap(lambda x: jax.lax.psum(x, "i"), "i")(np.ones(jax.device_count(), int)))
"""
SYSTEM_LIBRARIES = r"lib(c|m|dl|pthread|rt|resolv|gcc_s|stdc\+\+|z)\.so"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_install_and_run(tmp_path, source):
    def run(*words, **variables):
        inherited = {
            name: value for name, value in environment().items() if name not in ("PYTHONPATH", "JAX_PLATFORMS")
        }
        variables = inherited | {"PATH": f"{tmp_path}/venv/bin:{inherited['PATH']}"} | variables
        return subprocess.check_output(words, cwd=tmp_path, env=variables, text=True)

    run(sys.executable, "-m", "venv", "venv")
    if source == "wheel":
        run("pip", "wheel", "--no-deps", ROOT)
    run("pip", "install", "--no-compile", *(tmp_path.glob("*.whl") if source == "wheel" else [f"git+file://{ROOT}"]))
    (tmp_path / "train.py").write_text(TRAIN)
    assert run("shoal", "exec", "--local", "2", "--devices", "4", "--", "python", "train.py") == "shoal [4 4 4 4]\n"
    assert run("python", "train.py", JAX_PLATFORMS="shoal", SHOAL_LOCAL="2") == "shoal [2 2]\n"
    assert run("python", "train.py") == "cpu [1]\n"

    (package,) = tmp_path.glob("venv/lib/*/site-packages/shoal")
    assert (package / "py.typed").exists()
    carried = [*package.parent.glob("shoal.libs/*"), *package.glob("lib/shoal/*.so.*")]
    (notices,) = package.parent.glob("shoal-*.dist-info/licenses/bundled")
    check_licenses(notices, {re.sub(r"-[0-9a-f]{8}(?=\.)", "", path.name) for path in carried})
    for binary in [*package.glob("bin/*"), *package.glob("lib/*.so*"), package / "lib/shoal/libmicrohttpd.so.12"]:
        outside = [name for name, path in re.findall(r"(\S+) => (\S+)", run("ldd", binary)) if "shoal.libs" not in path]
        assert [name for name in outside if not re.match(SYSTEM_LIBRARIES, name)] == []
