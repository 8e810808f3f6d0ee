"""Damaged programs: each is read and verified, or refused with its place. None stops the process."""

import os
import random
import re

import mlir_forms
import pytest

ROUNDS = 40 if os.environ.get("SHOAL_TEST_FULL") else 1
NUMBERS = [b"0", b"1", b"2", b"-1", b"17", b"2147483648", b"9223372036854775807", b"-9223372036854775808"]


def damage_text(rng, tokens):
    """Mostly swaps a token for one of its kind, so that the damage gets past the reader."""
    tokens = list(tokens)
    at = rng.choice([i for i, token in enumerate(tokens) if len(token.strip()) > 1 or token.isalnum()])
    if tokens[at].isdigit():
        tokens[at] = rng.choice(NUMBERS)
    elif rng.random() < 0.8:
        tokens[at] = rng.choice([token for token in tokens if token[:1] == tokens[at][:1]])
    else:
        del tokens[at : at + rng.randint(1, 6)]
    return b"".join(tokens)


def damage_bytecode(rng, data):
    data = bytearray(data)
    at = rng.randrange(4, len(data))
    data[at] = rng.choice([data[at] + 2, data[at] - 2, data[at] ^ 1 << rng.randrange(8), rng.randrange(256)]) % 256
    return bytes(data)


@pytest.mark.sanitize
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("name", mlir_forms.samples())
def test_damage_is_refused_with_its_place(reprint, name):
    forms = mlir_forms.forms(mlir_forms.samples()[name])
    text = reprint({"generic": forms["generic.mlir"]})["generic"].encode()
    texts = [re.findall(rb"\d+|[%#!]?[a-zA-Z_][\w.]*|%\d+|.", data, re.S) for data in [text, forms["pretty.mlir"]]]
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        damaged = {f"{seed}-{i}.mlir": damage_text(rng, texts[i % 2]) for i in range(40)}
        damaged |= {
            f"{seed}-{i}.bc": damage_bytecode(rng, forms[rng.choice(["plain.bc", "newest.bc"])]) for i in range(60)
        }
        outcomes = reprint(damaged, "--verify")
        for file, outcome in outcomes.items():
            assert outcome == "valid" or re.match(rf"{file}(:\d+:\d+)?: ", outcome), outcome
        assert any(outcome != "valid" for outcome in outcomes.values())
