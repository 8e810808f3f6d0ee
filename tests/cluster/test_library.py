"""libshoal as a C program outside the checkout meets it."""

import re
import shutil
import subprocess

from cluster import BUILD, ROOT, environment

LIBRARY = BUILD / "lib" / "libshoal.so"


def output_of(*words, **options):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def symbols(which):
    lines = output_of("nm", "--dynamic", f"--{which}-only", LIBRARY).splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}


def declared():
    headers = (ROOT / "client/shoal.h").read_text() + (ROOT / "common/public/shoal_types.h").read_text()
    return set(re.findall(r"\b(shoal_\w+)\((?!\*)", headers))


def test_it_exports_what_its_headers_declare_and_nothing_else():
    assert symbols("defined") == declared()
    assert "[libshoal.so.0]" in output_of("readelf", "--dynamic", LIBRARY)


def test_it_cannot_print_exit_or_take_signals():
    forbidden = {"exit", "printf", "puts", "fputs", "perror", "stdout", "stderr", "signal", "sigaction", "zsys_init"}
    assert not symbols("undefined") & forbidden


def test_each_call_is_in_the_manual():
    manual = (ROOT / "docs/reference/api.md").read_text()
    assert [name for name in sorted(declared()) if f"`{name}`" not in manual] == []


def test_the_example_builds_against_the_installed_library_and_trains(tmp_path):
    prefix = tmp_path / "prefix"
    output_of("make", "-C", ROOT, "install", f"BUILD={BUILD}", "PREFIX=/usr", f"DESTDIR={prefix}")
    shutil.copy(ROOT / "examples/c/train.c", tmp_path)
    found = {"PKG_CONFIG_PATH": f"{prefix}/usr/lib/pkgconfig", "LD_LIBRARY_PATH": f"{prefix}/usr/lib"}
    env = environment(found | {"PKG_CONFIG_SYSROOT_DIR": str(prefix)})
    flags = output_of("pkg-config", "--cflags", "--libs", "shoal", env=env).split()
    output_of("cc", "-std=c99", "-Wall", "-Werror", "train.c", *flags, "-o", "train", cwd=tmp_path)
    assert output_of("./train", cwd=tmp_path, env=env) == "y = 3.000 x -1.000\n"
