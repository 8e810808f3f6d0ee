"""Makes Shoal a JAX platform. JAX imports this module at start-up; it does nothing unless JAX_PLATFORMS names shoal."""

import os
import re
from pathlib import Path
from typing import Any

from . import children

PLATFORM = "shoal"
OLDEST_JAX = (0, 10, 2)
NEWEST_JAX = (0, 12)


def plugin_path() -> Path:
    """The PJRT plugin: above this folder in a build or an installation, or in the wheel's package."""
    root = Path(__file__).resolve().parents[2]
    for folder in (root.parent.parent, root / "shoal" / "lib"):
        if (path := folder / "libshoal_pjrt.so").exists():
            return path
    raise FileNotFoundError(f"Shoal's plugin, libshoal_pjrt.so, was not installed with {root}")


def check_version(version: str) -> None:
    numbers = tuple(int(number) for number in re.findall(r"\d+", version)[:3])
    if numbers < OLDEST_JAX or numbers[:2] > NEWEST_JAX:
        oldest, newest = (".".join(map(str, bound)) for bound in (OLDEST_JAX, NEWEST_JAX))
        raise RuntimeError(
            f"Shoal supports JAX {oldest} to {newest}.x, and this is JAX {version}: pip install 'jax=={newest}.*'"
        )


def make_client() -> Any:
    import jax

    check_version(jax.__version__)
    from jax._src import xla_bridge
    from jax._src.lib import xla_client

    from . import lowerings

    if not xla_client.pjrt_plugin_loaded(PLATFORM):
        xla_client.load_pjrt_plugin_dynamically(PLATFORM, str(plugin_path()))
        lowerings.register(PLATFORM)
        os.register_at_fork(after_in_child=children.leave_job_after_fork)
    return xla_bridge.make_pjrt_c_api_client(PLATFORM)


def initialize() -> None:
    """JAX only logs what this raises, so all that can fail is left to make_client."""
    import jax
    from jax._src import xla_bridge

    platforms = (jax.config.values["jax_platforms"] or "").split(",")
    if PLATFORM not in platforms:
        return
    if children.is_child() and children.an_ancestor_has_job():
        children.use_own_cpu()
        return
    xla_bridge.register_backend_factory(PLATFORM, make_client, fail_quietly=False)
    if "cpu" not in platforms:  # JAX hands a callback its arguments on a CPU device. It is never the default.
        jax.config.update("jax_platforms", ",".join([*platforms, "cpu"]))
