import numpy as np
import pytest
from jobs import all_reduce, program, write_job


@pytest.fixture(scope="session")
def decaying_job(tmp_path_factory):
    """Each step has one all-reduce, and multiplies `loss`, which starts at 2, by `rate`."""
    body = all_reduce("all", "x", "1xf32") + "\n  %next = stablehlo.multiply %w, %rate : tensor<f32>"
    step = program({"w": "f32", "rate": "f32", "x": "1xf32"}, {"next": "f32", "w": "f32", "all": "1xf32"}, body)
    return write_job(
        tmp_path_factory.mktemp("decaying"),
        {"step.mlir": step, "x.npy": np.ones(12, np.float32)},
        name="decay",
        replicas=3,
        steps=10**9,
        args=[
            {"name": "w", "kind": "variable", "value": 2},
            {"name": "rate", "kind": "broadcast", "value": 0.999},
            {"name": "x", "kind": "per_replica", "from": "x.npy"},
        ],
        results=[{"updates": "w"}, {"name": "loss"}, {"name": "all"}],
    )
