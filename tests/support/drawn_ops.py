"""The ops of a drawn JAX program. Each takes a `Step` and an array of one or more dimensions, and returns an array.

Arrays hold small whole numbers as f32, so sums are the same in any order. An op that `rounds` ends that, and no op that
`branches` on values may follow it, since the last bit could then decide a result.
"""

import math

import jax
import jax.numpy as jnp
from jax import lax

OPS = []


def op(function=None, *, weight=1, rounds=False, branches=False, nests=False):
    def register(function):
        function.rounds, function.branches, function.nests = rounds, branches, nests
        OPS.extend([function] * weight)
        return function

    return register(function) if function else register


def along(axis, index):
    return (slice(None),) * axis + (index,)


def resized(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


def span(step, size):
    start = step.choice([0, 1 % size, step.randrange(size)])
    return slice(start, step.choice([size, max(size - 1, start + 1), step.randint(start + 1, size)]))


def block(step, x):
    return tuple(span(step, size) if step.random() < 0.7 else slice(0, size) for size in x.shape)


# ---- Elementwise ----


@op(weight=3)
def arithmetic(step, x):
    shape = step.choice([x.shape, x.shape, x.shape[-1:], resized(x.shape, step.axis(x), 1)])
    return step.choice([jnp.add, jnp.subtract, jnp.multiply])(x, step.operand(shape))


@op(branches=True)
def choose(step, x):
    other = step.operand(x.shape)
    return step.choice([lambda: jnp.where(x > other, x, -other), lambda: jnp.maximum(x, other), lambda: x % 3])()


@op(branches=True)
def retype(step, x):
    dtype = step.choice([jnp.int32, jnp.int8, jnp.bool_, jnp.bfloat16, jnp.complex64])
    return jnp.roll(jnp.clip(x, -100, 100).astype(dtype), 1, step.axis(x)).real.astype(x.dtype)


@op
def positions(step, x):
    return jnp.tril(x) if x.ndim > 1 and step.random() < 0.5 else x + jnp.arange(x.shape[-1])


@op
def noise(step, x):
    keys = jax.random.split(jax.random.key(step.randrange(9)), x.shape[0])
    return x + jax.vmap(lambda key: jax.random.bernoulli(key, shape=x.shape[1:]))(keys)


@op(rounds=True, branches=True)
def smooth(step, x):
    return step.choice([jax.nn.softmax, jnp.var, jnp.mean, jax.nn.logsumexp])(x, axis=step.axis(x))


# ---- Shapes ----


@op(weight=3)
def reshape(step, x):
    axis = step.axis(x)
    size = math.prod(x.shape[axis : axis + step.randint(1, 2)])
    outer = step.choice([n for n in range(1, size + 1) if size % n == 0])
    merged = x.shape[axis + 1 :] if size == x.shape[axis] else x.shape[axis + 2 :]
    return x.reshape(*x.shape[:axis], *step.choice([(outer, size // outer)] * 3 + [(size,)]), *merged)


@op
def transpose(step, x):
    return x.transpose(step.sample(range(x.ndim), x.ndim))


@op
def repeat(step, x):
    axis, times = step.axis(x), step.randint(2, 3)
    if step.random() < 0.5:
        return jnp.repeat(x, times, axis)
    return jnp.tile(x, resized((1,) * x.ndim, axis, times))


@op
def constrain(step, x):
    return step.constrain(x)


# ---- Moving elements ----


@op(weight=3)
def take_range(step, x):
    return x[block(step, x)]


@op(weight=2)
def take_strided(step, x):
    axis = step.axis(x)
    return x[along(axis, slice(step.randrange(x.shape[axis]), None, step.choice([2, 3, -1, -2])))]


@op
def take_one(step, x):
    axis = step.axis(x)
    return x[along(axis, step.choice([0, -1, step.randrange(x.shape[axis]), step.index(x.shape[axis])]))]


@op
def split(step, x):
    axis = step.axis(x)
    parts = jnp.array_split(x, step.randint(2, 4), axis)
    return parts[0] if step.random() < 0.5 else jnp.concatenate(step.sample(parts, len(parts)), axis)


@op(weight=2)
def roll(step, x):
    axis = step.axis(x)
    return jnp.roll(x, step.choice([1, -1, step.randrange(x.shape[axis]), step.index(x.shape[axis])]), axis)


@op
def flip(step, x):
    return jnp.flip(x, step.choice([None, step.axis(x)]))


@op(weight=2)
def pad(step, x):
    widths = [(step.randint(0, 3), step.randint(0, 3)) if step.random() < 0.6 else (0, 0) for _ in x.shape]
    return jnp.pad(x, widths, step.choice(["constant", "constant", "edge", "reflect", "wrap"]))


@op
def pad_within(step, x):
    edges = [(step.randint(-(size // 2), 3), step.randint(-(size // 3), 3), step.randint(0, 2)) for size in x.shape]
    return lax.pad(x, 7.0, [edge if step.random() < 0.6 else (0, 0, 0) for edge in edges])


@op(weight=2)
def join(step, x):
    axis = step.axis(x)
    if step.random() < 0.3:
        return jnp.stack([x, step.operand(x.shape)], step.randint(0, x.ndim))
    parts = [x, step.choice([x, -x]), step.operand(resized(x.shape, axis, step.choice([0, step.size()])))]
    return jnp.concatenate(step.sample(parts, 3)[step.randint(0, 1) :], axis)


@op
def difference(step, x):
    axis = step.axis(x)
    return jnp.diff(x, axis=axis, prepend=0.0) if x.shape[axis] < 2 or step.random() < 0.5 else jnp.diff(x, axis=axis)


@op(weight=2)
def write_block(step, x):
    where = block(step, x)
    shape = [part.stop - part.start for part in where]
    update = step.choice([lambda: step.operand(shape), lambda: x[tuple(map(slice, shape))], lambda: 5.0])()
    return getattr(jnp.asarray(x).at[where], step.choice(["set", "set", "add", "subtract"]))(update)


@op(weight=2)
def move_block(step, x):
    shape = [part.stop - part.start for part in block(step, x)]
    starts = [step.choice([step.index(size), step.index(size), step.randrange(size)]) for size in x.shape]
    if step.random() < 0.5:
        return lax.dynamic_slice(x, starts, shape)
    return lax.dynamic_update_slice(x, step.operand(shape), starts)


@op
def index(step, x):
    axis, count = step.axis(x), step.size()
    where = along(axis, step.index(x.shape[axis], (count,)))
    if step.random() < 0.5:
        return jnp.asarray(x)[where]
    return jnp.asarray(x).at[where].add(step.operand(resized(x.shape, axis, count)))


@op(weight=2)
def write_strided(step, x):
    where = tuple(
        step.choice([step.index(size), part, slice(part.start, None, step.choice([2, 3, -2]))])
        for size, part in zip(x.shape, block(step, x), strict=True)
    )
    part = jnp.asarray(x)[where]
    return getattr(jnp.asarray(x).at[where], step.choice(["set", "add"]))(part + step.operand(part.shape))


# ---- Combining elements ----


@op(weight=2)
def total(step, x):
    return x.sum(step.axis(x), keepdims=step.random() < 0.5)


@op(branches=True)
def extreme(step, x):
    return step.choice([jnp.max, jnp.min, jnp.argmax, jnp.any])(x, step.axis(x), keepdims=True).astype(x.dtype)


@op(branches=True)
def order(step, x):
    if step.random() < 0.4:
        return lax.top_k(x, step.randint(1, x.shape[-1]))[0]
    return step.choice([jnp.sort, jnp.argsort])(x, step.axis(x)).astype(x.dtype)


@op
def running_sum(step, x):
    axis = step.axis(x)
    return jnp.cumsum(x, axis) if step.random() < 0.7 else lax.associative_scan(jnp.add, x, axis=axis)


@op(weight=2)
def product(step, x):
    axis = step.axis(x)
    return jnp.tensordot(x, step.operand((x.shape[axis], step.size()), 1), (axis, 0))


@op(branches=True)
def pool(step, x):
    axis = step.axis(x)
    width, stride = (resized((1,) * x.ndim, axis, step.randint(1, 3)) for _ in range(2))
    if step.random() < 0.5:
        return lax.reduce_window(x, -math.inf, lax.max, width, stride, "SAME")
    edges = resized(((0, 0),) * x.ndim, axis, (step.randint(-1, 2), 3))
    return lax.reduce_window(x, 0.0, lax.add, width, stride, edges)


@op
def convolve(step, x):
    image = x.reshape(x.shape[0], 1, -1)
    kernel = step.operand((step.randint(1, 2), 1, step.randint(1, 4)), 1)
    return lax.conv_general_dilated(image, kernel, (step.randint(1, 2),), [(1, 2)], (step.randint(1, 2),))


# ---- Transformations, of a chain of their own ----


@op(weight=3, rounds=True, nests=True)
def grad(step, x):
    def loss(x):
        y = step.chain(x)
        return (y * step.operand(y.shape)).sum()

    return jax.grad(loss)(x)


@op(weight=3, nests=True)
def vmap(step, x):
    return jax.vmap(step.chain, step.axis(x))(x)


@op(weight=3, nests=True)
def scan(step, x):
    def turn(carry, row):
        return jnp.roll(carry, 1) + row, step.chain(carry - row)

    carry, rows = lax.scan(turn, step.operand(x.shape[1:]), x, reverse=step.random() < 0.3)
    return rows + carry.sum()


@op(nests=True)
def branch(step, x):
    return lax.cond(step.index(4) > 1, step.chain, lambda x: -step.chain(x), x)
