"""Advice names a setting in the terms of the door that the user came through. tests/unit/api has those of C."""

import re
import subprocess

import pytest
from churn import churning_job
from cluster import BUILD, PATIENCE, ROOT, Cluster, environment, shoal
from jax_runs import PYTHON

# An error of the coordinator's, and one of the rewrite's.
JAX_PROGRAM = """
import jax, sys
try:
    jax.jit(lambda x: x + 1).lower(jax.ShapeDtypeStruct((1 << 26,), "float32")).compile()
except Exception as error:
    print(error, file=sys.stderr)
jax.jit(lambda x: x + 2, compiler_options={"shoal_step_marker": "outer_loop"})(1)
"""
SHARED = [
    "coordinator/core",
    "coordinator/rewrite",
    "worker/core",
    "worker/execute",
    "worker/collective",
    "common/net",
    "common/protocol",
]
SHARED += ["client/core", "client/lib/checkpoint", "client/pjrt"]


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path, 1, worker_flags=["--memory", "16MiB"]) as running:
        yield running
        assert "${" not in running.processes["coordinator"].stderr + str(running.status())


def test_a_job_file_is_told_of_keys_and_flags(cluster, tmp_path):
    job = churning_job(tmp_path / "job", size=1 << 22)
    assert "or set `copies: 1`" in cluster.run(job, tmp_path / "out", status=1).stderr
    done = cluster.run(job, tmp_path / "out", "--min-workers", 2, "--wait", "2s", status=1)
    assert "raise --wait; to start with fewer workers, lower --min-workers" in done.stderr
    done = shoal("plan", job, "--set", "options.step_marker=outer_loop", status=2)
    assert "use `--set options.step_marker=entry`" in done.stderr


def test_shoal_exec_is_told_of_its_flags(cluster):
    errors = shoal("exec", *cluster.flags, "--", PYTHON, "-c", JAX_PROGRAM, status=1).stderr
    assert "snapshots and --copies 2," in errors and "or set --copies 1" in errors
    assert "use --option step_marker=entry" in errors


def test_a_job_with_one_copy_is_not_told_to_keep_one(cluster, tmp_path):
    errors = cluster.run(churning_job(tmp_path / "job", size=1 << 22, copies=1), tmp_path / "out", status=1).stderr
    assert "add workers or memory, or shard the model" in errors and "or set" not in errors


def test_a_notebook_is_told_of_variables(cluster):
    def run(**variables):
        variables |= {"JAX_PLATFORMS": "shoal", "PYTHONPATH": str(BUILD / "lib/shoal/python")}
        env = environment({"SHOAL_COORDINATOR": cluster.address, "SHOAL_KEYS": str(cluster.keys)} | variables)
        return subprocess.run([PYTHON, "-c", JAX_PROGRAM], env=env, capture_output=True, text=True, timeout=PATIENCE)

    errors = run().stderr
    assert "or set SHOAL_COPIES=1" in errors and "use SHOAL_OPTION=step_marker=entry" in errors
    assert "give SHOAL_KEYS DIR" in run(SHOAL_KEYS=str(ROOT / "docs")).stderr


def strings_in(paths):
    return [(path, text) for path in paths for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', path.read_text())]


def test_every_marker_has_terms_and_every_term_is_used():
    table = ROOT / "common/base/door.c"
    sources = [path for role in ("common", "coordinator", "worker", "client") for path in (ROOT / role).rglob("*.c")]
    used = {name for _, text in strings_in(set(sources) - {table}) for name in re.findall(r"\$\{([a-z-]+=?)", text)}
    assert used == set(re.findall(r'^    \{"([a-z-]+=?)",', table.read_text(), re.MULTILINE))


def test_shared_code_names_no_one_doors_terms():
    flags = re.findall(r'^    \{"([a-z-]+)", ', (ROOT / "client/lib/settings.h").read_text(), re.MULTILINE)
    assert "min-workers" in flags
    names = "|".join(f"--{flag}|`{flag.replace('-', '_')}[`:]|SHOAL_{flag.upper().replace('-', '_')}" for flag in flags)
    strings = strings_in(path for folder in SHARED for path in (ROOT / folder).rglob("*.c"))
    # The rewrite's switch `memory` has that name in every door.
    assert [each for each in strings if re.search(names, each[1].replace("option `memory`", ""))] == []
