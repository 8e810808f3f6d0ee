"""JAX programs under `shoal exec`. SHOAL_TEST_PYTHON chooses another Python, and so another version of JAX."""

import os
import sys

from cluster import shoal

PYTHON = os.environ.get("SHOAL_TEST_PYTHON", sys.executable)


def run_python(*words, workers=2, devices=4, flags=(), **options):
    return shoal("exec", "--local", workers, "--devices", devices, *flags, "--", PYTHON, *words, **options)
