"""The programs in examples/jax."""

import re

import pytest
from cluster import FULL, ROOT
from jax_runs import run_python


def losses(output):
    return [float(loss) for loss in re.findall(r"loss (\S+)", output)]


def test_fully_sharded_training_resumes_from_a_checkpoint():
    output = run_python(ROOT / "examples/jax/fully_sharded.py", timeout=280).stdout
    first, *_, last = losses(output)
    assert first > 2 and last < 0.4
    assert output.endswith("on 4 shoal devices; the resumed run is the same: True\n")


@pytest.mark.skipif(not FULL, reason="it downloads a model; set SHOAL_TEST_FULL=1")
@pytest.mark.timeout(1200)
def test_distilgpt2_learns_the_text():
    before, *steps, after = run_python(ROOT / "examples/jax/distilgpt2.py", devices=2, timeout=1100).stdout.splitlines()
    assert "many fish that swim as one" not in before
    assert "A shoal is many fish that swim as one" in after
    assert losses(steps[-1])[0] < losses(steps[0])[0] / 4
