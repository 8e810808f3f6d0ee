"""What only Shoal does, from inside one JAX process. test_process.py runs this file under `shoal exec`."""

import inspect
import os
import signal
import threading
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import psutil
import pytest
from cluster import wait_until
from jax.errors import JaxRuntimeError
from jax.experimental import io_callback, serialize_executable
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

MIB = 1 << 20
SCALAR = jax.ShapeDtypeStruct((), np.float32)


def sharding(*spec):
    return NamedSharding(Mesh(np.array(jax.devices()), ("x",)), P(*spec))


def here(offset):
    return f"on_cluster.py:{inspect.currentframe().f_back.f_lineno + offset}"


@pytest.fixture(autouse=True)
def the_process_goes_on():
    yield
    assert jnp.negative(jax.device_put(np.arange(4), sharding("x"))).tolist() == [0, -1, -2, -3]


def test_devices_report_coordinates_and_host():
    assert jax.default_backend() == "shoal"
    assert [device.coords for device in jax.devices()] == [[0, 0, 0], [0, 1, 0], [1, 0, 0], [1, 1, 0]]
    assert sorted(device.host for device in jax.devices()) == ["local-0", "local-0", "local-1", "local-1"]


def test_a_replicated_array_is_stored_once_on_a_worker_and_freed():
    def used():
        return jax.devices()[0].memory_stats()["bytes_in_use"]

    x = jax.device_put(np.arange(4 * MIB, dtype=np.int32), sharding()).block_until_ready()
    assert wait_until(lambda: used() >= 16 * MIB and used(), "the array to be counted") < 32 * MIB
    assert jax.devices()[0].memory_stats()["bytes_limit"] == 256 * MIB
    del x
    wait_until(lambda: used() < MIB, "the array to be freed")


def test_an_array_that_changes_between_puts_is_sent_again():
    value = np.zeros(3)
    first = jax.device_put(value, jax.devices()[0]).block_until_ready()
    value += 1
    second = jax.device_put(value, jax.devices()[1])
    assert (first.tolist(), second.tolist()) == ([0, 0, 0], [1, 1, 1])


def test_dispatch_is_asynchronous():
    gate = threading.Event()
    x = jax.jit(lambda: io_callback(lambda: np.float32(gate.wait(60)), SCALAR))()
    assert not x.is_ready()
    gate.set()
    assert x == 1


def test_a_donated_array_is_deleted():
    x = jax.device_put(np.ones(4), sharding("x"))
    add = jax.jit(jnp.add, donate_argnums=0)
    with pytest.raises(
        (ValueError, JaxRuntimeError), match="argument 1: it is also passed as argument 0, and is donated"
    ):
        add(x, x)
    assert add(x, 1).tolist() == [2] * 4
    assert x.is_deleted()


def test_analyses_and_serialization():
    x = jax.device_put(np.ones((64, 32), np.float32), sharding("x"))
    compiled = jax.jit(lambda x: x @ jnp.ones((32, 8))).lower(x).compile()
    assert compiled.cost_analysis()["flops"] == pytest.approx(2 * 16 * 32 * 8, rel=0.05)
    memory = compiled.memory_analysis()
    assert (memory.argument_size_in_bytes, memory.output_size_in_bytes) == (16 * 32 * 4, 16 * 8 * 4)
    again = serialize_executable.deserialize_and_load(*serialize_executable.serialize(compiled))
    np.testing.assert_array_equal(again(x), np.full((64, 8), 32))


def test_the_compiled_text_lists_the_collectives():
    x = jax.device_put(np.ones((8, 3), np.float32), sharding("x"))
    assert "f32[3] all-reduce(f32[3])" in jax.jit(lambda x: x.sum(0)).lower(x).compile().as_text()
    assert "all-" not in jax.jit(lambda x: x.sum(1)).lower(x).compile().as_text()


def test_compiler_options_reach_the_rewrite():
    with pytest.raises(JaxRuntimeError, match='did you mean "bucket_bytes"'):
        jax.jit(jnp.sin, compiler_options={"shoal_bucket_byte": 1})(1.0)
    with pytest.raises(JaxRuntimeError, match="No such compile option: 'bucket_bytes'"):
        jax.jit(jnp.sin, compiler_options={"bucket_bytes": 1})(1.0)


def test_an_unknown_custom_call_is_named_with_the_line():
    with pytest.raises(JaxRuntimeError, match=f"(?s)my_kernel.*{here(1)}"):
        jax.jit(lambda x: jax.ffi.ffi_call("my_kernel", SCALAR)(x))(1.0)


def test_an_unsupported_primitive_is_named():
    with pytest.raises(NotImplementedError, match="schur.*shoal"):
        jax.scipy.linalg.schur(np.eye(2))


def test_running_out_of_memory():
    with pytest.raises(JaxRuntimeError, match="RESOURCE_EXHAUSTED.*256"):
        jnp.arange(128 * MIB).block_until_ready()


def test_an_exception_in_a_callback_reaches_what_depends_on_it():
    def refuse(_):
        raise ValueError("no such batch")

    x = jax.jit(partial(jax.pure_callback, refuse, SCALAR))(1.0)
    with pytest.raises(JaxRuntimeError, match="no such batch"):
        float(x + 1)


def test_a_callback_that_reads_from_the_workers_is_refused():
    held = jnp.ones(())
    with pytest.raises(JaxRuntimeError, match="a host callback cannot read"):
        float(jax.jit(lambda: jax.pure_callback(lambda: np.asarray(held), SCALAR))())


def test_debug_print(capsys):
    jax.jit(lambda x: jax.debug.print("sum {}", x.sum()))(jax.device_put(np.arange(4), sharding("x")))
    jax.effects_barrier()
    assert capsys.readouterr().out == "sum 6\n"


@pytest.mark.parametrize("wait", [jax.block_until_ready, np.asarray, lambda x: jax.jit(lambda x: x * 17)(x).item()])
def test_ctrl_c_ends_a_wait(wait):
    """The callback holds the launch up until the wait has ended, so only the signal can end it."""
    gate, waiting = threading.Event(), threading.Event()

    def hold():
        waiting.wait()
        gate.wait(0.3)
        os.kill(os.getpid(), signal.SIGINT)
        return np.float32(gate.wait(30))

    x = jax.jit(lambda: io_callback(hold, SCALAR))()
    with pytest.raises(KeyboardInterrupt):
        waiting.set()
        wait(x)
    gate.set()
    assert x == 1


def test_ctrl_c_ends_a_compile():
    (coordinator,) = (child for child in psutil.Process().children(recursive=True) if "coordinator" in child.cmdline())
    lowered = jax.jit(lambda x: x * 19).lower(1.0)
    coordinator.suspend()
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            lowered.compile()
    finally:
        coordinator.resume()
