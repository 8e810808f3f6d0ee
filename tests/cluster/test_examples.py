"""The examples: the same bits on any cluster, and the same losses as JAX."""

import importlib
import json
import shutil
from functools import partial

import jax
import numpy as np
import pytest
import yaml
from cluster import FULL, ROOT, Cluster, Network, shoal
from jobs import FASHION_MNIST, fashion_mnist, read_bytes, read_lines, read_variables

from examples.training import export, row_scores, train_step

STEPS, REPLICAS, EVALUATED = 20, 4, 300
EXAMPLES = ["mlp", "conv", "resnet", "transformer"]

pytestmark = pytest.mark.skipif(not FASHION_MNIST.exists(), reason="Debian's dataset-fashion-mnist is not installed")


def model_of(example):
    return importlib.import_module(f"examples.{example}.export").MODEL


def shortened(example, folder):
    """The example's own job and programs, with a few steps on the first rows of its data. Returns those too."""
    shutil.copytree(ROOT / "examples" / example, folder, dirs_exist_ok=True)
    job = yaml.safe_load((folder / "job.yaml").read_text())
    if example == "transformer":
        text = np.frombuffer((ROOT / "LICENSE").read_bytes(), np.uint8)
        data = [np.lib.stride_tricks.sliding_window_view(text, 65)[::7]]
    else:
        data = fashion_mnist("t10k")
    if example in ("conv", "resnet"):
        # At their own rate these are chaotic: JAX differs from itself by 1e-3 if its first weights change by one ulp.
        job["args"][4]["value"] = 1e-4
    for part, rows in (job, slice(STEPS * REPLICAS * model_of(example).batch)), (job["evaluate"], slice(EVALUATED)):
        for argument, array in zip([a for a in part["args"] if "from" in a], data, strict=True):
            name = f"{argument['name']}-{rows.stop}.npy"
            np.save(folder / name, array[rows])
            argument.update({"from": name, "format": None, "stride": None})
    (folder / "job.yaml").write_text(yaml.safe_dump(job | {"epochs": None, "steps": STEPS, "shuffle": False}))
    return folder / "job.yaml", job, data


@pytest.fixture(scope="module")
def mlp(tmp_path_factory):
    """The shortened job, and what it writes on one worker with one thread."""
    folder = tmp_path_factory.mktemp("mlp")
    job, _, _ = shortened("mlp", folder)
    shoal("run", job, "--local", 1, "--threads", 1, "--out", folder / "out")
    return job, read_bytes(folder / "out")


@pytest.mark.parametrize(
    ("workers", "threads"),
    [
        (1, 2),
        (2, 1),
        (2, 2),
        pytest.param(3, 2, marks=[pytest.mark.sanitize, pytest.mark.threads]),
        (3, 1),
        (4, 1),
        (4, 2),
    ],
)
def test_any_workers_and_threads_give_the_same_bytes(mlp, tmp_path, workers, threads):
    job, expected = mlp
    done = shoal("run", job, "--local", workers, "--threads", threads, "--min-workers", workers, "--out", tmp_path)
    assert f"4 replicas on {workers} cpu worker" in done.stderr
    assert read_bytes(tmp_path) == expected and len(expected) == 3


def test_workers_in_separate_network_namespaces_give_the_same_bytes(mlp, tmp_path):
    job, expected = mlp
    with (
        Network(4) as network,
        Cluster(tmp_path, host=network.addresses[0], namespace=network.namespaces[0]) as cluster,
    ):
        for host in (1, 2, 3):
            cluster.start_worker(f"w{host}", namespace=network.namespaces[host])
        cluster.run(job, tmp_path / "out", "--min-workers", 3)
        # Gradients go from worker to worker: far more than the coordinator's host sends, data included.
        assert min(network.bytes_sent(host) for host in (1, 2, 3)) > network.bytes_sent(0)
    assert read_bytes(tmp_path / "out") == expected


@pytest.mark.parametrize("example", EXAMPLES if FULL else ["mlp"])
def test_the_first_losses_match_jax(two_workers, tmp_path, example):
    path, job, data = shortened(example, tmp_path)
    model, names = model_of(example), job["args"][0]["name"]
    two_workers.run(path, tmp_path / "start", "--set", "steps=0", "--set", "evaluate=null")
    two_workers.run(path, tmp_path / "out")
    first = read_variables(tmp_path / "start")
    state = [[first[prefix + name] for name in names] for prefix in ("", "m.", "v.")]
    step = partial(train_step, model, partial(jax.lax.pmean, axis_name="replicas"))
    step = jax.jit(jax.vmap(step, (None, None, None, 0), (None, 0), axis_name="replicas"))
    rate, rows, losses = float(job["args"][4]["value"]), REPLICAS * model.batch, []
    for number in range(STEPS):
        batch = [array[number * rows :][:rows].reshape(REPLICAS, model.batch, *array.shape[1:]) for array in data]
        state, loss = step(state, np.int32(number), np.float32(rate), batch)
        losses.append(loss)
    np.testing.assert_allclose([line["loss"] for line in read_lines(tmp_path / "out")], losses, rtol=0, atol=1e-4)
    assert np.mean(losses[-1]) < np.mean(losses[0])

    last = read_variables(tmp_path / "out")
    scores = jax.jit(partial(row_scores, model))([last[name] for name in names], [array[:EVALUATED] for array in data])
    expected = {"step": STEPS, "rows": EVALUATED, "loss": float(scores[0].mean()), "accuracy": float(scores[1].mean())}
    assert read_lines(tmp_path / "out", "evaluation.jsonl") == [pytest.approx(expected, abs=1e-4)]


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_programs_are_what_their_script_exports(tmp_path, example):
    export(model_of(example), tmp_path)
    assert read_bytes(tmp_path) == {
        path.name: path.read_bytes() for path in (ROOT / "examples" / example).glob("*.mlir")
    }


@pytest.mark.parametrize("example", ["resnet", "transformer"])
def test_the_larger_examples_learn(two_workers, tmp_path, example):
    two_workers.run(ROOT / "examples" / example / "job.yaml", tmp_path, "--set", "steps=8", "--set", "evaluate=null")
    losses = [np.mean(line["loss"]) for line in read_lines(tmp_path)]
    assert losses[-1] < losses[0]


def test_the_demo_reaches_its_accuracy(tmp_path):
    """It gets there well before its end, so the default run stops early. Those steps are the demo's own."""
    job, early = ROOT / "examples" / "mlp" / "job.yaml", [] if FULL else ["--set", "epochs=5"]
    done = shoal("run", job, "--local", 2, "--out", tmp_path, *early, timeout=280)
    evaluation = json.loads(done.stdout)["evaluation"]
    assert evaluation["rows"] == 10_000 and evaluation["accuracy"] >= 0.86
