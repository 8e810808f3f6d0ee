"""The PJRT plugin under test: XLA's for CPUs, or with SHOAL_TEST_PLUGIN=cuda the one for GPUs."""

import importlib.metadata
import os
import sys

DEVICE = os.environ.get("SHOAL_TEST_PLUGIN", "xla")
# Several workers of a test share one GPU, so none may take most of its memory at once.
OPTIONS = ["--device-option", "preallocate=false"] if DEVICE == "cuda" else []
FLAGS = ["--device", DEVICE, *OPTIONS]
# Where `--device` looks for the plugin's package. The tests' bounds are f32's, so a GPU's products may not use TF32.
VARIABLES = {"VIRTUAL_ENV": sys.prefix, "NVIDIA_TF32_OVERRIDE": "0"}


def xla_library():
    (path,) = (file.locate() for file in importlib.metadata.files("xla-cpu-pjrt") if file.suffix == ".so")
    return path
