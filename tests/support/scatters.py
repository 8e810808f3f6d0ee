"""A JAX program of scatters with many indices out of range, as those of a sharded table have. It checks itself."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

DROP = {"mode": "drop", "wrap_negative_indices": False}


def expected(shape, places, values, combine):
    table = np.zeros(shape, np.float32)
    fits = np.all([(place >= 0) & (place < size) for place, size in zip(places, shape, strict=False)], 0)
    combine.at(table, tuple(place[fits] for place in places), values[fits])
    assert 0 < fits.sum() < fits.size
    return table


def by_rows(table, columns, values):
    return jax.vmap(lambda row, at, new: row.at[at].add(new, **DROP))(table, columns, values)


if __name__ == "__main__":
    random, same = np.random.default_rng(0), np.testing.assert_array_equal
    for dtype, window in itertools.product((np.int32, np.int8, np.uint32), ((), (3,))):
        rows, columns = random.integers(0 if dtype == np.uint32 else -8, 16, (2, 8, 50)).astype(dtype)
        values, shape = random.integers(1, 9, (8, 50, *window)).astype(np.float32), (8, 6, *window)
        table = jnp.zeros(shape)
        same(table.at[rows, columns].add(values, **DROP), expected(shape, (rows, columns), values, np.add))
        same(table.at[rows, columns].max(values, **DROP), expected(shape, (rows, columns), values, np.maximum))
        same(
            jax.jit(by_rows)(table, columns, values), expected(shape, (np.indices((8, 50))[0], columns), values, np.add)
        )
