"""Other releases of Shoal, made from this build's objects with a few of them replaced."""

import functools
import re
import subprocess

from cluster import BUILD, ROOT

CHANGES = ROOT / "tests" / "cluster" / "other_release.c"
PROGRAMS = {
    "shoal": ("client/cli", "cli", "client"),
    "shoal-coordinator": ("coordinator",) * 2,
    "shoal-worker": ("worker",) * 2,
}
HEADERS = ("schemas/messages.h", "worker/device/numerics.h")

# name: (its macros, the functions that other_release.c wraps)
RELEASES = {
    # Speaks our protocol and the next, says things that we do not know, and rewrites programs to other bits.
    "next": (
        {"SHOAL_VERSION": '"7.1.0"', "PROTOCOL_VERSION": 3},
        ["message_encode", "control_send", "rewrite_program"],
    ),
    # Speaks only the next protocol.
    "far": ({"SHOAL_VERSION": '"8.0.0"', "PROTOCOL_VERSION": 3, "OLDEST_PROTOCOL_VERSION": 3}, []),
    # Has other numerics, a clock that is an hour ahead, and a client that asks for a new feature.
    "odd": ({"NUMERICS_REVISION": 1000, "ASKS_FOR_FEATURE": 1}, ["clock_wall_ns", "message_encode"]),
}


def _run(*words):
    return subprocess.run([*map(str, words)], cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def _make_variable(name):
    return _run("make", "--silent", "--eval", f"show: ; @echo $({name})", "show").split()


@functools.cache
def _sources():
    return {
        path: path.read_text()
        for top in ("common", "coordinator", "worker", "client/cli")
        for path in (ROOT / top).rglob("*.c")
    }


@functools.cache
def release(name):
    """Builds it, and returns a launcher for the `cluster` module."""
    macros, wrapped = RELEASES[name]
    folder = BUILD / "releases" / name
    (folder / "bin").mkdir(parents=True, exist_ok=True)
    header = folder / "release.h"
    header.write_text(
        "".join(f'#include "{path}"\n' for path in ("shoal_types.h", *HEADERS))
        + "".join(f"#undef {macro}\n#define {macro} {value}\n" for macro, value in macros.items())
    )
    mention = re.compile("|".join(macros))
    objects = {}
    for source in [CHANGES, *(path for path, text in _sources().items() if mention.search(text))]:
        relative = str(source.relative_to(ROOT))
        objects[relative] = folder / f"{relative.replace('/', '-')}.o"
        _run(
            "cc",
            *_make_variable("SOURCE_FLAGS"),
            "-include",
            header,
            "-ffunction-sections",
            "-c",
            source,
            "-o",
            objects[relative],
        )
    for program, (top, *archives) in PROGRAMS.items():
        own = [path for source, path in objects.items() if source.startswith((top, "common", "tests"))]
        main = [] if f"{top}/main.c" in objects else [BUILD / "obj" / top / "main.o"]
        libraries = [*(BUILD / "obj" / f"{archive}.a" for archive in (*archives, "common")), *_make_variable("LIBS")]
        options = [
            "-pthread",
            "-Wl,--as-needed,--gc-sections,--strip-all",
            *(f"-Wl,--wrap={function}" for function in wrapped),
        ]
        _run("cc", *options, *main, *own, *libraries, "-o", folder / "bin" / program)
    return [folder / "bin" / "shoal"]
