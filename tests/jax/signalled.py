"""Run under `shoal exec`, on a worker whose fault file is the argument. In each kind of wait a signal's handler raises.
Its own exception must arrive, and the arrays must still be there."""

import os
import signal
import sys
from pathlib import Path

import jax
import numpy as np


class PreemptedError(Exception):
    pass


def preempt(*_):
    raise PreemptedError


def order(line):
    with Path(sys.argv[1]).open("a") as file:
        file.write(line + "\n")


def interrupt(action, after=0.5):
    """`action` must never end by itself."""
    signal.setitimer(signal.ITIMER_REAL, after)
    try:
        while True:
            action()
    except PreemptedError as error:
        assert error.__context__ is None or action is jax.devices, repr(error.__context__)
        print(action.__name__, flush=True)


class Gate:
    """Holds up the stream in a callback, until the `with` ends."""

    def __enter__(self):
        global state
        self.reader, self.writer = os.pipe()
        gates.append(self.reader)
        state = held(state)

    def __exit__(self, *_):
        os.write(self.writer, b"x")


def wait_at_gate(x):
    os.read(gates.pop(), 1)
    return x


def launch():
    global state, steps
    state = step(state)
    steps += 1


def launch_with_host_argument():
    global state, steps
    state = add(state, np.ones(4, np.float32))
    steps += 1


def put():
    jax.device_put(np.zeros(4))


def copy():
    jax.device_put(first, jax.devices()[1])


def compile_():
    jax.jit(lambda x: x - 1)(state)


def block():
    state.block_until_ready()


def read():
    np.asarray(state)


def print_():
    repr(state)


def device_get():
    jax.device_get([state])


signal.signal(signal.SIGALRM, preempt)
if sys.argv[2:] == ["open"]:
    interrupt(jax.devices, after=2)
    sys.exit()

gates = []
step, add = jax.jit(lambda x: x + 1, donate_argnums=0), jax.jit(lambda x, y: x + y, donate_argnums=0)
held = jax.jit(lambda x: jax.pure_callback(wait_at_gate, x, x), donate_argnums=0)
first = jax.device_put(np.zeros(4, np.float32))
state, steps = jax.device_put(np.zeros(4, np.float32)), 0
for _ in range(2):  # a compile would wait behind the gate
    with Gate():
        pass
    launch(), launch_with_host_argument(), block()

for wait in (launch, launch_with_host_argument, put, copy, compile_, block, read, print_, device_get):
    with Gate():
        launch()
        interrupt(wait)
    assert np.asarray(state).tolist() == [steps] * 4, wait


def read_behind_a_full_queue():
    np.asarray(state)


with Gate():
    interrupt(launch)
    interrupt(read_behind_a_full_queue)
assert np.asarray(state).tolist() == [steps] * 4

# No one wait is long, but the program does little else.
order("slow 5ms")
interrupt(launch)
order("slow 0")
assert np.asarray(state).tolist() == [steps] * 4

# A handler that saves and returns, and a tracer that must survive.
saved = []


def save_then_preempt(*_):
    os.write(gate.writer, b"x")
    saved.append(np.asarray(state).tolist() == [steps] * 4)
    raise PreemptedError


def tracer(*_):
    return None


signal.signal(signal.SIGALRM, save_then_preempt)
sys.settrace(tracer)
gate = Gate()
gate.__enter__()
interrupt(launch)
assert saved == [True] and sys.gettrace() is tracer
assert np.asarray(state).tolist() == [steps] * 4
