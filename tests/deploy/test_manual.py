"""The installed man page and completion, against what the installed program says of itself."""

import re
import subprocess

import pytest


def output(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, check=True, **options)
    assert done.stderr == ""
    return done.stdout


@pytest.fixture(scope="module")
def helps(prefix):
    """Each command's --help."""
    commands = [line.split()[0] for line in output(prefix / "bin/shoal", "--help").splitlines() if line[:2] == "  "]
    assert {"run", "worker", "coordinator", "keygen"} <= set(commands)
    return {command: output(prefix / "bin/shoal", command, "--help") for command in commands}


def test_man_finds_a_page_with_every_word_of_every_help(prefix, helps):
    variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "MANWIDTH": "400", "LC_ALL": "C"}
    page = " ".join(output("man", "--warnings=w", "shoal", env=variables).split())
    assert output(prefix / "bin/shoal", "--version").strip() in page
    for text in helps.values():
        assert " ".join(text.split()[1:]) in page


def complete(prefix, *words, folder=None):
    """What bash offers for the last word."""
    script = """. "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        read -r _ _ function _ < <(complete -p shoal)
        $function shoal "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    line = ["bash", "-c", script, prefix / "share/bash-completion/completions/shoal", "shoal", *words]
    return set(output(*line, cwd=folder, env={"PATH": f"{prefix}/bin:/usr/bin:/bin"}).splitlines()) - {""}


def test_every_command_and_flag_is_completed(prefix, helps):
    assert complete(prefix, "") == {*helps, "--help", "--version"}
    for command, text in helps.items():
        assert complete(prefix, command, "--") == {*re.findall(r"^ +(--[\w-]+)", text, re.M), "--help"}


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        (["wor"], {"worker"}),
        (["run", "--min"], {"--min-workers"}),
        (["run", ""], {"my job.yaml", "keys"}),
        (["run", "--quiet", "my"], {"my job.yaml"}),
        (["run", "--keys", ""], {"keys"}),
        (["run", "--keys", "=", "k"], {"keys"}),
        (["run", "--local", ""], set()),
        (["check", "s"], {"step.mlir"}),
        (["worker", "--fault-file", "s"], {"step.mlir"}),
        (["keygen", ""], {"keys"}),
        (["keys", ""], {"list", "add", "revoke"}),
        (["keys", "add", "ann", "k"], {"keys"}),
        (["keys", "add", "--role", ""], {"client", "operator", "worker"}),
        (["exec", "--", "shoal-w"], {"shoal-worker"}),
        (["exec", "--", "python", "s"], {"step.mlir"}),
        (["unknown", "--"], set()),
    ],
)
def test_values_are_completed_by_their_kind(prefix, tmp_path, words, offered):
    (tmp_path / "keys").mkdir()
    (tmp_path / "my job.yaml").touch()
    (tmp_path / "step.mlir").touch()
    assert complete(prefix, *words, folder=tmp_path) == offered
