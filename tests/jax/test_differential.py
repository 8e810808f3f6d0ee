"""The programs of programs.py on Shoal against JAX's CPU back end, and on 1, 2 and 4 workers against each other."""

import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cluster import FULL, environment
from jax_runs import PYTHON, run_python

PROGRAMS = Path(__file__).with_name("programs.py")
NAMES = re.findall(r"^def ((?:single|many)_\w+)", PROGRAMS.read_text(), flags=re.M)
SPREAD = NAMES if FULL else ["many_pmap", "many_shard_map", "many_automatic_axes", "many_callbacks"]
# Of an array's largest magnitude. Every other type must be equal.
BOUNDS = {"float32": 2e-5, "complex64": 2e-5, "float64": 1e-12, "complex128": 1e-12}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """Runs the programs once for each number of workers; 0 is the CPU back end."""
    folder = tmp_path_factory.mktemp("outcomes")

    def get(name, workers):
        path = folder / f"{workers}.pickle"
        if not path.exists() and workers:
            run_python(PROGRAMS, path, *(NAMES if workers == 2 else SPREAD), workers=workers, timeout=280)
        elif not path.exists():
            variables = environment({"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"})
            subprocess.run([PYTHON, PROGRAMS, path, *NAMES], env=variables, check=True)
        leaves = pickle.loads(path.read_bytes())[name]
        assert not isinstance(leaves, str), leaves
        assert leaves
        return leaves

    return get


@pytest.mark.parametrize("name", NAMES)
def test_same_as_on_the_cpu_back_end(outcomes, name):
    for (ours, held, platform), (theirs, their_held, _) in zip(outcomes(name, 2), outcomes(name, 0), strict=True):
        assert (ours.dtype, ours.shape, held) == (theirs.dtype, theirs.shape, their_held)
        assert platform == ("shoal" if held else None)
        if bound := BOUNDS.get(ours.dtype.name):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=bound * np.abs(theirs).max(initial=0))
        else:
            np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("workers", [1, 4])
@pytest.mark.parametrize("name", SPREAD)
def test_same_bits_on_any_number_of_workers(outcomes, name, workers):
    assert [leaf[0].tobytes() for leaf in outcomes(name, workers)] == [leaf[0].tobytes() for leaf in outcomes(name, 2)]
