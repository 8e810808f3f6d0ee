"""Updates as much state in place as fits: the first of the given counts of arrays that does. Prints JSON."""

import json
import sys

import jax
import jax.numpy as jnp

STEPS = 5


def trains(count, elements):
    update = jax.jit(lambda state: [x * 3 + 1 for x in state], donate_argnums=0)
    make = jax.jit(lambda first: first + jnp.arange(elements, dtype=jnp.uint32))
    try:
        state = [make(index) for index in range(count)]
        for _ in range(STEPS):
            state = update(state)
        firsts = [int(x[0]) for x in state]
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        print(f"{count} arrays: {error}", file=sys.stderr)
        return False
    assert firsts == [index * 3**STEPS + (3**STEPS - 1) // 2 for index in range(count)], firsts
    return True


if __name__ == "__main__":
    array_bytes, *counts = map(int, sys.argv[1:])
    print(json.dumps({"arrays": next((count for count in counts if trains(count, array_bytes // 4)), 0)}))
