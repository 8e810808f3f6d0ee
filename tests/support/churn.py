"""Tiny jobs in which any lost, repeated or reordered step, row or random number changes every later result."""

import numpy as np
from jobs import all_reduce, count_lines, program, row_sum, write_job


def churning_job(folder, size=4096, **keys):
    """`w` is replicated, and each replica has an `s` of its own."""
    kind = f"{size}xui32"
    vector = f"tensor<{kind}>"
    body = f"""
  %low = stablehlo.constant dense<0> : tensor<ui32>
  %high = stablehlo.constant dense<1000000> : tensor<ui32>
  %one = stablehlo.constant dense<1> : tensor<1xi64>
  %drawn = stablehlo.rng %low, %high, %one, distribution = UNIFORM
      : (tensor<ui32>, tensor<ui32>, tensor<1xi64>) -> tensor<1xui32>
  %input = stablehlo.add %x, %drawn : tensor<1xui32>
  %inputs = stablehlo.broadcast_in_dim %input, dims = [0] : (tensor<1xui32>) -> {vector}
  %index = stablehlo.iota dim = 0 : {vector}
  %five = stablehlo.constant dense<5> : {vector}
  %a = stablehlo.multiply %s, %five : {vector}
  %b = stablehlo.shift_right_logical %w, %five : {vector}
  %c = stablehlo.add %a, %b : {vector}
  %d = stablehlo.xor %inputs, %index : {vector}
  %own = stablehlo.add %c, %d : {vector}{all_reduce("all", "own", kind)}
  %e = stablehlo.multiply %w, %five : {vector}
  %next = stablehlo.add %e, %all : {vector}{row_sum("sum", "own", kind)}"""
    step = program({"w": kind, "s": kind, "x": "1xui32"}, {"next": kind, "own": kind, "sum": "ui32"}, body)
    defaults = {
        "name": "churn",
        "replicas": 4,
        "steps": 1000,
        "shuffle": True,
        "options": {"shard_updates": False},
        "args": [
            {"name": "w", "kind": "variable", "value": 1},
            {"name": "s", "kind": "distributed", "value": 2},
            {"name": "x", "kind": "per_replica", "from": "x.npy"},
        ],
        "results": [{"updates": "w"}, {"updates": "s"}, {"name": "sum"}],
    }
    return write_job(folder, {"step.mlir": step, "x.npy": np.arange(101, dtype=np.uint32)}, **defaults | keys)


def fully_sharded_job(folder, **keys):
    """Each of four cores has a quarter of the batch and of the weight."""
    weight, batch = "tensor<128x128xf32>", "tensor<16x128xf32>"
    body = f"""
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : ({batch}, {weight}) -> {batch}
  %error = stablehlo.sine %y : {batch}
  %g = stablehlo.dot_general %x, %error, contracting_dims = [0] x [0] : ({batch}, {batch}) -> {weight}
  %next = stablehlo.subtract %w, %g : {weight}
  %first = stablehlo.slice %error [0:1, 0:2] : ({batch}) -> tensor<1x2xf32>"""
    step = program({"w": "128x128xf32", "x": "16x128xf32"}, {"next": "128x128xf32", "first": "1x2xf32"}, body)
    random = np.random.default_rng(0)
    files = {name: random.standard_normal((128, 128), np.float32) for name in ("w.npy", "x.npy")}
    args = [
        {"name": "w", "kind": "variable", "from": "w.npy", "sharding": "[data, _]"},
        {"name": "x", "kind": "per_replica", "from": "x.npy", "sharding": "[data, _]"},
    ]
    results = [{"updates": "w"}, {"name": "first"}]
    keys |= {"cores": 4, "options": {"mesh": "data=4"}, "shuffle": True, "args": args, "results": results}
    return write_job(folder, files | {"step.mlir": step}, **keys)


def await_steps(run, out, more=20):
    """Waits until the run has reported that many more steps."""
    target = count_lines(out) + more
    run.wait_until(lambda: count_lines(out) >= target, f"step {target}")
