"""Children that `multiprocessing` starts, such as a data loader's, inherit JAX_PLATFORMS. Each would open a job of its
own, and take its parent's workers or wait for them. So while the parent has a job, they compute on their own CPU."""

import contextlib
import dataclasses
import os
import sys
from pathlib import Path
from typing import Any

JOB_THREAD = "shoal-job\n"  # libshoal runs a thread of this name for as long as a job is open

# A forked child must never destroy these: that would wait for threads that it does not have.
inherited: list[Any] = []


def is_child() -> bool:
    """`multiprocess` is the copy of the package that Hugging Face's data sets use. A spawned child imports the main
    module before it learns of its parent, and is `_inheriting` meanwhile."""
    packages = (sys.modules.get(name) for name in ("multiprocessing", "multiprocess"))
    return any(
        package and (package.parent_process() or getattr(package.current_process(), "_inheriting", False))
        for package in packages
    )


def has_job(process: Path) -> bool:
    for thread in (process / "task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):  # it has just ended
            if (thread / "comm").read_text(errors="replace") == JOB_THREAD:
                return True
    return False


def an_ancestor_has_job() -> bool:
    """The kernel is asked, since a fork server's environment is older than the job, and a job can be closed."""
    pid = os.getppid()
    with contextlib.suppress(OSError):  # the rest are hidden from us, or gone
        while pid:
            process = Path("/proc", str(pid))
            if has_job(process):
                return True
            pid = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])
    return False


def use_own_cpu() -> None:
    """The notice waits until the child first computes."""
    import jax
    from jax._src import xla_bridge

    registration = xla_bridge._backend_factories["cpu"]

    def make_cpu_client() -> Any:
        xla_bridge._backend_factories["cpu"] = registration
        sys.stderr.write(f"shoal: process {os.getpid()} computes on its own CPU, since its parent has the job\n")
        return registration.factory()

    xla_bridge._backend_factories["cpu"] = dataclasses.replace(registration, factory=make_cpu_client)
    jax.config.update("jax_platforms", "cpu")


def leave_job_after_fork() -> None:
    """Makes JAX start afresh, without the parent's devices, mesh, programs and threads."""
    import jax
    from jax._src import dispatch, xla_bridge
    from jax._src.interpreters import mlir

    if not any(backend.platform == "shoal" for backend in xla_bridge._backends.values()):
        return
    inherited.extend([*xla_bridge._backends.values(), mlir.global_thread_pool])
    mlir.global_thread_pool = type(mlir.global_thread_pool)()
    xla_bridge._clear_backends()
    dispatch.runtime_tokens.clear()
    jax.clear_caches()
    jax.config.update("jax_default_device", None)
    jax.set_mesh(None)
    use_own_cpu()
