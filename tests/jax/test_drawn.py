"""Chains of everyday ops, drawn from a seed, run on a mesh of Shoal's devices as they do on JAX's CPU back end.

A failure names its seed; `SHOAL_TEST_SEED=N pytest tests/jax/test_drawn.py` replays that one alone. Run as a script
under `shoal exec`, this file tries the seeds from its first argument up to its second, and prints what came of each.

The right values come from one CPU device, which compiles quickest. A mesh of CPU devices is only asked whether it runs
a program that raised on Shoal.
"""

import json
import math
import os
import random
import sys
import traceback

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

MESHES = [(4,), (6,), (8,), (2, 2), (2, 3), (3, 2), (2, 4), (4, 2)]
LARGE = 1500  # elements; what is larger, or has over four dimensions, is cut down before the next op
BATCH = 100
FIRST_SEEDS = range(0, 5000, BATCH) if os.environ.get("SHOAL_TEST_FULL") else [0]


class Program:
    """Every draw depends on the seed and on the op's place alone, so the program is the same each time it is traced.

    The first run, without a mesh, makes the operands. Later runs are given them, as `arguments`.
    """

    def __init__(self, seed):
        self.seed = seed
        draw = random.Random(seed)
        self.mesh_shape = draw.choice(MESHES)
        self.device_count = math.prod(self.mesh_shape)
        self.device_order = draw.sample(range(8), 8) if draw.random() < 0.2 else range(8)
        self.length = draw.randint(1, 5)
        # The chain runs in stages, each from an op up to another, and jitted or not.
        middle = draw.randint(0, self.length)
        self.stages = draw.choice(
            [[(0, self.length, True)]] * 3
            + [[(0, self.length, False)], [(0, middle, draw.random() < 0.5), (middle, self.length, True)]]
        )
        self.sets_mesh = draw.random() < 0.2
        self.operands, self.ops, self.log = {}, {}, {}
        self.mesh = self.arguments = None
        self.is_exact = True

    def spec(self, draw, shape, evenly):
        left, axes = list(shape), [() for _ in shape]
        for name, size in draw.sample(list(zip("ab", self.mesh_shape, strict=False)), len(self.mesh_shape)):
            fitting = [d for d in range(len(shape)) if left[d] % size == 0 or not evenly]
            if fitting and draw.random() < 0.9:
                d = draw.choice(fitting)
                left[d] //= size
                axes[d] += (name,)
        return PartitionSpec(*(names or None for names in axes))

    def apply(self, path, x):
        from drawn_ops import OPS

        x = jnp.atleast_1d(x) if x.ndim == 0 else x
        if x.ndim > 4 or x.size > LARGE:
            x = x.reshape(x.shape[0], -1)[:24, :24]
        if path not in self.ops:
            fitting = [op for op in OPS if (self.is_exact or not op.branches) and (len(path) < 3 or not op.nests)]
            self.ops[path] = random.Random(f"{self.seed} op {path}").choice(fitting)
        op = self.ops[path]
        self.log[path] = f"{op.__name__}{list(x.shape)}"
        x = op(Step(self, path), x)
        self.is_exact &= not op.rounds
        return x if x.size else x.sum()

    def expected(self):
        """The result of each op."""

        def run():
            step = Step(self, ())
            values = [step.operand([step.size() for _ in range(step.choice([1, 2, 2, 3]))])]
            for at in range(self.length):
                values.append(self.apply((at,), values[-1]))
            return values[1:]

        with jax.default_device(jax.devices("cpu")[0]):
            options = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
            return [np.asarray(value) for value in jax.jit(run, compiler_options=options)()]

    def place(self, key, array):
        draw = random.Random(f"{self.seed} place {key}")
        where = "mesh" if key[0] == () else draw.choice(["mesh", "mesh", "host", "host", "device"])
        if where == "mesh":
            return jax.device_put(array, NamedSharding(self.mesh, self.spec(draw, array.shape, evenly=True)))
        return array if where == "host" else jnp.asarray(array)

    def results(self, platform):
        """By op: the result of each stage, and sometimes of an op within it."""
        devices = np.array(jax.devices(platform))[list(self.device_order)[: self.device_count]]
        self.mesh = Mesh(devices.reshape(self.mesh_shape), ("a", "b")[: len(self.mesh_shape)])
        results = {}
        with jax.set_mesh(self.mesh) if self.sets_mesh else jax.default_device(devices[0]):
            placed = {key: self.place(key, array) for key, array in self.operands.items()}
            x = placed.pop(((), 0))
            for first, end, is_jitted in self.stages:

                def stage(x, arguments, first=first, end=end):
                    self.arguments, kept = arguments, {}
                    for at in range(first, end):
                        x = self.apply((at,), x)
                        if at == end - 1 or (self.seed + at) % 3 == 0:
                            kept[at] = x
                    return x if first == end else None, kept

                same, kept = (jax.jit(stage) if is_jitted else stage)(x, placed)
                x = kept.get(end - 1, same)
                results |= kept
        return jax.block_until_ready(results)

    def __str__(self):
        ops = " ".join(f"{'.'.join(map(str, path))}:{text}" for path, text in self.log.items())
        return f"mesh {self.mesh_shape}, stages {self.stages}: {ops}"


class Step(random.Random):
    """What one op draws from."""

    def __init__(self, program, path):
        super().__init__(f"{program.seed} step {path}")
        self.program, self.path, self.operand_count = program, path, 0
        self.chain_length = self.randint(1, 2)

    def axis(self, x):
        return self.randrange(x.ndim)

    def size(self):
        count = self.program.device_count
        return self.choice([count, count, 2 * count, 3 * count, self.program.mesh_shape[0], self.randint(1, 13)])

    def argument(self, make):
        key = (self.path, self.operand_count)
        self.operand_count += 1
        generator = np.random.default_rng(self.getrandbits(32))
        if self.program.arguments is not None:
            return self.program.arguments[key]
        return jnp.asarray(self.program.operands.setdefault(key, make(generator)))

    def operand(self, shape, most=4):
        return self.argument(lambda generator: np.asarray(generator.integers(-most, most + 1, shape), np.float32))

    def index(self, size, shape=()):
        """Known only when the program runs, and sometimes out of range."""
        return self.argument(lambda generator: np.asarray(generator.integers(-1, size + 1, shape), np.int32))

    def constrain(self, x):
        spec = self.program.spec(self, x.shape, evenly=False)
        if self.program.mesh is None:
            return x
        return jax.jit(lambda x: lax.with_sharding_constraint(x, NamedSharding(self.program.mesh, spec)) + 0)(x)

    def chain(self, x):
        for at in range(self.chain_length):
            x = self.program.apply((*self.path, at), x)
        return x


def check(program, results, expected):
    bound = 0 if program.is_exact else 1e-4 * max(np.abs(value).max(initial=1) for value in expected)
    for at, result in results.items():
        assert (result.shape, result.dtype) == (expected[at].shape, expected[at].dtype)
        np.testing.assert_allclose(np.asarray(result), expected[at], rtol=0, atol=bound, err_msg=f"op {at}")
    last = results[program.length - 1]
    for shard in getattr(last, "addressable_shards", []):  # reading an array reads only one copy of each tile
        np.testing.assert_array_equal(shard.data, np.asarray(last)[shard.index])


def outcome(seed):
    """What went wrong, or else "same" or "refused by JAX"."""
    program = Program(seed)
    expected = program.expected()
    try:
        results = program.results("shoal")
    except Exception:
        failure = traceback.format_exc(limit=-2)
        try:
            program.results("cpu")
        except Exception:
            return "refused by JAX"
        return f"{program}\n{failure}"
    try:
        check(program, results, expected)
    except AssertionError as error:
        return f"{program}\n{error}"
    return "same"


def failures(first, end):
    from cluster import ROOT
    from jax_runs import run_python

    variables = {"JAX_NUM_CPU_DEVICES": "8", "PYTHONPATH": str(ROOT / "tests" / "support")}
    done = run_python(__file__, first, end, devices=8, env=variables, timeout=1700)
    outcomes = dict(map(json.loads, done.stdout.splitlines()))
    assert list(outcomes) == list(range(first, end))
    assert list(outcomes.values()).count("refused by JAX") <= (end - first + 19) // 20
    return [f"SHOAL_TEST_SEED={s}: {text}" for s, text in outcomes.items() if text not in ("same", "refused by JAX")]


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("first", [None] if "SHOAL_TEST_SEED" in os.environ else FIRST_SEEDS)
def test_drawn_programs_run_as_on_the_cpu_back_end(first):
    seed = int(os.environ.get("SHOAL_TEST_SEED", 0))
    found = failures(seed, seed + 1) if first is None else failures(first, first + BATCH)
    assert not found, "\n\n".join(found)


if __name__ == "__main__":
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        print(f"seed {seed}", file=sys.stderr, flush=True)  # in case the process dies
        print(json.dumps([seed, outcome(seed)]), flush=True)
