"""Small jobs for tests, and reading what `shoal run` wrote."""

import functools
import gzip
import json
from pathlib import Path

import numpy as np
import yaml
from safetensors.numpy import load_file

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


@functools.cache
def fashion_mnist(part):
    """The images and the labels of "train" or "t10k"."""
    images, labels = (gzip.decompress(path.read_bytes()) for path in sorted(FASHION_MNIST.glob(f"{part}-*.gz")))
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28), np.frombuffer(labels, np.uint8, offset=8)


def program(arguments, results, body=""):
    """StableHLO text. `arguments` and `results` map value names to types without "tensor<>", such as "4xf32"."""
    takes = ", ".join(f"%{name}: tensor<{kind}>" for name, kind in arguments.items())
    values = ", ".join(f"%{name}" for name in results)
    gives = ", ".join(f"tensor<{kind}>" for kind in results.values())
    ending = f"return {values} : {gives}" if results else "return"
    return f"func.func @main({takes}) -> ({gives}) {{\n{body}\n  {ending}\n}}\n"


def all_reduce(result, operand, kind):
    """A sum over all replicas."""
    scalar = f"tensor<{kind.split('x')[-1]}>"
    return f"""
  %{result} = "stablehlo.all_reduce"(%{operand}) <{{replica_groups = dense<> : tensor<0x0xi64>}}> ({{
  ^bb0(%left: {scalar}, %right: {scalar}):
    %both = stablehlo.add %left, %right : {scalar}
    stablehlo.return %both : {scalar}
  }}) : (tensor<{kind}>) -> tensor<{kind}>"""


def row_sum(result, operand, kind):
    """The sum of a vector."""
    scalar = f"tensor<{kind.split('x')[1].split(',')[0]}>"
    return f"""
  %{result}_zero = stablehlo.constant dense<{"0.0" if "f32" in kind else 0}> : {scalar}
  %{result} = stablehlo.reduce(%{operand} init: %{result}_zero) applies stablehlo.add across dimensions = [0]
      : (tensor<{kind}>, {scalar}) -> {scalar}"""


def write_job(folder, files, **keys):
    """Writes job.yaml with those keys, beside `files`: text, bytes, or arrays as .npy. Returns its path."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if isinstance(content, np.ndarray):
            np.save(folder / name, content)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    if "programs" not in keys:
        keys = {"program": "step.mlir"} | keys
    (folder / "job.yaml").write_text(yaml.safe_dump(keys, sort_keys=False, default_flow_style=None))
    return folder / "job.yaml"


def summing_job(folder, rows=40, batch=2, **keys):
    """Each step adds every replica's rows, which are 1, 2, 3.., to the variable `total`, and reports them as `x`."""
    body = row_sum("own", "x", f"{batch}xf32") + all_reduce("all", "own", "f32")
    body += "\n  %next = stablehlo.add %total, %all : tensor<f32>"
    step = program({"total": "f32", "x": f"{batch}xf32"}, {"next": "f32", "x": f"{batch}xf32"}, body)
    defaults = {
        "replicas": 4,
        "args": [
            {"name": "total", "kind": "variable", "value": 0},
            {"name": "x", "kind": "per_replica", "from": "x.npy"},
        ],
        "results": [{"updates": "total"}, {"name": "x"}],
    }
    return write_job(folder, {"step.mlir": step, "x.npy": np.arange(1, rows + 1, dtype=np.float32)}, **defaults | keys)


def read_lines(out, name="results.jsonl"):
    """The whole lines so far."""
    path = Path(out) / name
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def count_lines(out):
    path = Path(out) / "results.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def read_variables(out):
    return load_file(Path(out) / "variables.safetensors")


def read_bytes(out):
    """Every result that a run wrote, to compare runs."""
    return {path.name: path.read_bytes() for path in Path(out).glob("[!.]*") if path.is_file()}
