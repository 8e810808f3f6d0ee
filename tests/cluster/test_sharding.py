"""Sharded training on real workers, and the bytes that it moves against XLA's partitioner."""

import json

import jax
import numpy as np
import pytest
import sharded_transformer as transformer
from cluster import FULL, shoal
from jobs import read_lines, write_job
from safetensors.numpy import save_file


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transformer")
    return transformer.export(folder) | {"folder": folder}


def transformer_job(exported, name, folder, **keys):
    return write_job(folder, {}, **transformer.job_keys(exported["folder"], name), **keys)


def plan(job):
    (program,) = json.loads(shoal("plan", job, "--json").stdout)["programs"]
    return program


def train(job, out, workers, *flags):
    return shoal("run", job, "--local", workers, "--min-workers", workers, "--out", out, *flags)


def losses(out):
    return [line["loss"][0] for line in read_lines(out)]


@pytest.mark.parametrize("layout", transformer.LAYOUTS)
def test_a_layout_moves_no_more_than_xla_and_shares_the_work(exported, layout, tmp_path):
    sharded = plan(transformer_job(exported, layout, tmp_path / "sharded"))
    whole = plan(transformer_job(exported, "plain", tmp_path / "whole"))
    assert 0 < sharded["sent_bytes"] <= 1.1 * exported["bytes"][layout]
    assert sharded["operations"] <= 1.1 * whole["operations"] / transformer.CORES
    assert not sharded["notices"]


@pytest.mark.parametrize("layout", transformer.LAYOUTS)
def test_a_layout_has_the_losses_of_jax_on_one_device(exported, layout, tmp_path):
    train(transformer_job(exported, layout, tmp_path), tmp_path / "out", 2)
    np.testing.assert_allclose(losses(tmp_path / "out"), exported["losses"], atol=1e-4, rtol=0)


def test_auto_is_near_the_best_layout_written_by_hand(exported, tmp_path):
    by_hand = [plan(transformer_job(exported, layout, tmp_path / layout)) for layout in transformer.LAYOUTS]
    budgets = sorted(layout["memory"]["peak_bytes"] for layout in by_hand)
    for budget in budgets if FULL else budgets[:1]:
        keys = {"cores": transformer.CORES, "sharding": "auto", "options": {"memory": budget}}
        job = transformer_job(exported, "plain", tmp_path, **keys)
        chosen = plan(job)
        best = min(layout["sent_bytes"] for layout in by_hand if layout["memory"]["peak_bytes"] <= budget)
        assert chosen["memory"]["peak_bytes"] <= budget
        assert chosen["sent_bytes"] <= 1.5 * best
    train(job, tmp_path / "out", 2)
    np.testing.assert_allclose(losses(tmp_path / "out"), exported["losses"], atol=1e-4, rtol=0)


WIDTH, LAYERS, BATCH, STEPS = 1024, 8, 8, 5  # 32 MiB of weights
WORKER_MEMORY = 28 << 20


def wide_step(weights, x):
    def loss_of(weights):
        y = x
        for weight in weights:
            y = jax.numpy.tanh(y @ weight)
        return ((y - x) ** 2).mean()

    loss, gradients = jax.value_and_grad(loss_of)(weights)
    return [weight - gradient for weight, gradient in zip(weights, gradients, strict=True)], loss


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    """A function that writes the job of a model too large for one worker, and that model's losses under JAX."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("wide")
    weights = [random.standard_normal((WIDTH, WIDTH), np.float32) / 32 for _ in range(LAYERS)]
    x = random.standard_normal((BATCH, WIDTH), np.float32)
    names = [f"w{layer}" for layer in range(LAYERS)]
    save_file(dict(zip(names, weights, strict=True)), folder / "init.safetensors")
    step, expected = jax.jit(wide_step).lower(weights, x), []
    compiled = step.compile()
    for _ in range(STEPS):
        weights, loss = compiled(weights, x)
        expected.append(float(loss))

    def write(shardings=(), **keys):
        args = [{"name": name, "kind": "variable", "from": "init.safetensors"} for name in names]
        for argument, sharding in zip(args, shardings, strict=False):
            argument["sharding"] = sharding
        args.append({"name": "x", "kind": "broadcast", "from": "x.npy"})
        keys = {"replicas": 1, "steps": STEPS, "copies": 1, "results": [{"updates": names}, {"name": "loss"}]} | keys
        return write_job(folder, {"step.mlir": step.as_text(), "x.npy": x}, args=args, **keys)

    return write, expected


def test_auto_fits_a_model_that_is_too_large_for_one_worker(wide, tmp_path):
    write, expected = wide
    assert plan(write())["memory"]["shared_bytes"] > WORKER_MEMORY
    by_hand = plan(write(["[_, cores]", "[cores, _]"] * (LAYERS // 2), cores=4))
    job = write(cores=4, sharding="auto", options={"memory": by_hand["memory"]["peak_bytes"] + (1 << 20)})
    assert plan(job)["sent_bytes"] <= 1.5 * by_hand["sent_bytes"]
    train(job, tmp_path / "auto", 4, "--memory", WORKER_MEMORY)
    np.testing.assert_allclose(losses(tmp_path / "auto"), expected, atol=1e-4, rtol=0)


def test_auto_says_when_nothing_fits(wide):
    write, _ = wide
    refused = shoal("plan", write(cores=4, sharding="auto", options={"memory": "4MiB"}), status=2)
    assert "found no layout that fits 4.0 MiB on each core; the smallest takes" in refused.stderr


def test_a_job_refuses_an_unreduced_result(tmp_path):
    step = """sdy.mesh @mesh = <["x"=2]>
func.func @main(%x: tensor<f32>) -> (tensor<f32> {sdy.sharding = #sdy.sharding<@mesh, [], unreduced={"x"}>}) {
  return %x : tensor<f32>
}"""
    slots = {"args": [{"name": "x", "kind": "broadcast", "value": 1}], "results": [{"name": "sum"}]}
    job = write_job(tmp_path, {"step.mlir": step}, replicas=1, steps=1, **slots)
    assert '"sum" is unreduced' in shoal("run", job, "--local", 1, "--out", tmp_path / "out", status=2).stderr
