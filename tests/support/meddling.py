"""Using tests/pjrt/meddler.c, the plugin that stands between a worker and XLA's CPU plugin."""

from collections import defaultdict

from plugins import xla_library


def meddling(**settings):
    return {f"MEDDLER_{name.upper()}": str(value) for name, value in ({"plugin": xla_library()} | settings).items()}


def read_log(path):
    seen = defaultdict(list)
    for what, amount in map(str.split, path.read_text().splitlines()):
        seen[what].append(int(amount))
    return seen


def checked_tangent(folder):
    """Makes a tensor of 4 MiB on its way."""
    (folder / "tan.mlir").write_text("""func.func @main() {
  %x = stablehlo.iota dim = 0 : tensor<1048576xf32>
  %y = stablehlo.sine %x : tensor<1048576xf32> loc("model.py":7:1)
  %z = stablehlo.tan %y : tensor<1048576xf32> loc("model.py":8:1)
  %first = stablehlo.slice %z [0:2] : (tensor<1048576xf32>) -> tensor<2xf32>
  check.expect_almost_eq_const %first, dense<[0.0, 1.11894]> : tensor<2xf32>
  return
}""")
    return folder / "tan.mlir"


def start_worker(cluster, name, device, *flags, **settings):
    words = ["--coordinator", cluster.address, "--keys", cluster.keys / "worker", "--name", name, "--domain", name]
    return cluster.start(name, "worker", *words, "--device", device, "--threads", 1, *flags, env=meddling(**settings))
