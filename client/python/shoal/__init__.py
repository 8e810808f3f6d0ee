"""Shoal's programs and libraries, as a wheel installs them. A JAX program does not import this package."""

from pathlib import Path

PREFIX: Path = Path(__file__).resolve().parent
"""Holds bin/, include/ and lib/."""
