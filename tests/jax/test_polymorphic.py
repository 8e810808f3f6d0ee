"""Shape-polymorphic programs from jax.export, refined by Shoal, against JAX's own results."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from cluster import shoal
from jax import export, lax

ELEMENTS = {"float32": "f32", "int32": "i32", "uint32": "ui32"}


def halves(x):
    return lax.cond(x[0, 0] > 0, lambda: x[: x.shape[0] // 2] * 2, lambda: -x[x.shape[0] - x.shape[0] // 2 :])


def attention(x):
    mask = jnp.tril(jnp.ones((x.shape[0], x.shape[0]), bool))
    return jax.nn.softmax(jnp.where(mask, x @ x.T, -1e9)) @ x


def loss_of_pooled(x):
    features = lax.conv_general_dilated(x.T[None], jnp.ones((2, 4, 3)), (2,), "SAME")
    return lax.reduce_window(features, -jnp.inf, lax.max, (1, 1, 2), (1, 1, 2), "SAME").sum()


# Each takes f32[b, 4].
FUNCTIONS = {
    "mean": lambda x: x - x.mean(0) / x.shape[0],
    "reshape": lambda x: jnp.concatenate([x, x[1:]]).reshape(2, -1),
    "pad": lambda x: lax.pad(x, 1.0, [(x.shape[0], -1, 1), (0, x.shape[0] % 3, 0)]),
    "gather": lambda x: x[:, jnp.array([3, 0])] + jnp.take(x, jnp.arange(x.shape[0])[::-1], axis=0)[:, :2],
    "scatter": lambda x: x.at[1:].add(x[:-1]),
    "slice_from_data": lambda x: lax.dynamic_slice(x, (jnp.argmax(x[:, 0]), 1), (x.shape[0] - 2, 2)),
    "scan": lambda x: lax.scan(lambda total, row: (total + row * jnp.arange(x.shape[0]).sum(), total), x[0], x)[1],
    "loop": lambda x: lax.fori_loop(0, x.shape[0], lambda i, y: y + jnp.ones_like(x) * i, x),
    "cond": halves,
    "attention": jax.grad(lambda x: attention(x).sum() ** 2 / 100),
    "convolution": loss_of_pooled,
    "cumsum": lambda x: jnp.cumsum(x, 0),
    "window": lambda x: lax.reduce_window(x, 0.0, lax.add, (x.shape[0] - 1, 2), (1, 1), "SAME"),
    "top_k": lambda x: lax.top_k(x.T, x.shape[0] - 1)[1],
    "approx_top_k": lambda x: lax.approx_max_k(x.T, x.shape[0] - 2)[0],
    "sort": lambda x: jnp.argsort(x, 0),
    "erf": lambda x: lax.erf(x) + jnp.sinh(x),
    "random": lambda x: jax.random.uniform(jax.random.key(1), x.shape),
    "random_bits": lambda x: lax.rng_bit_generator(jnp.arange(4, dtype="uint32"), x.shape, algorithm=2)[1],
    "qr": lambda x: jnp.abs(jnp.linalg.qr(x[:, :2] + jnp.eye(x.shape[0], 2))[0]),
}


def constant(name, array):
    kind = "tensor<" + "".join(f"{size}x" for size in array.shape) + ELEMENTS[array.dtype.name] + ">"
    return f'%{name} = stablehlo.constant dense<"0x{array.tobytes().hex()}"> : {kind}', kind


def self_checking(text, argument, expected):
    """The exported module, with a @main that forgets the argument's shape and calls it."""
    text = text.replace("func.func public @main", "func.func private @exported")
    result_kind = re.search(r"@exported\(.*?-> \(?(tensor<[^>]*>)", text)[1]
    given, given_kind = constant("given", argument)
    wanted, wanted_kind = constant("wanted", np.asarray(expected))
    main = f"""func.func @main() {{
    {given}
    {wanted}
    %x = stablehlo.convert %given : ({given_kind}) -> tensor<?x4xf32>
    %y = call @exported(%x) : (tensor<?x4xf32>) -> {result_kind}
    "check.expect_almost_eq"(%y, %wanted) : ({result_kind}, {wanted_kind}) -> ()
    return
  }}
  """
    return text.replace("func.func", main + "func.func", 1)


def exported_text(function):
    spec = jax.ShapeDtypeStruct(export.symbolic_shape("b, 4", constraints=["b >= 3"]), "float32")
    return export.export(jax.jit(function), platforms=["tpu"])(spec).mlir_module()


@pytest.mark.sanitize
def test_refined_programs_match_jax(tmp_path):
    random = np.random.default_rng(0)
    for index, (name, function) in enumerate(FUNCTIONS.items()):
        text = exported_text(function)
        assert "?x" in text
        argument = random.uniform(-1, 1, (5 + index % 3, 4)).astype("float32")
        (tmp_path / f"{name}.mlir").write_text(self_checking(text, argument, jax.jit(function)(argument)))
    for device in ["reference", "cpu"]:
        assert shoal("check", "--device", device, tmp_path).stdout == f"{len(FUNCTIONS)} passed, 0 failed\n"


def test_a_shape_that_breaks_a_constraint_gets_its_message(tmp_path):
    argument = np.zeros((2, 4), "float32")
    (tmp_path / "short.mlir").write_text(self_checking(exported_text(jnp.negative), argument, argument))
    output = shoal("check", tmp_path, status=1).stdout
    assert "b >= 3" in output and "'b' = 2" in output


def test_a_program_for_several_platforms_takes_no_index(tmp_path):
    def function(x):
        shift = lax.platform_dependent(cpu=lambda: 1.0, cuda=lambda: 2.0, default=lambda: 3.0)
        return jnp.abs(jnp.linalg.qr(x)[0]) + shift

    argument = np.random.default_rng(0).uniform(-1, 1, (5, 4)).astype("float32")
    spec = jax.ShapeDtypeStruct(export.symbolic_shape("b, 4", constraints=["b >= 4"]), "float32")
    exported = export.export(jax.jit(function), platforms=["cpu", "tpu", "cuda"])(spec)
    assert "lapack" in exported.mlir_module() and "_platform_index" in exported.mlir_module()
    expected = np.abs(np.linalg.qr(argument)[0]) + 3
    text = self_checking(exported.mlir_module(), argument, expected)
    text = text.replace(
        "func.func @main()", 'func.func @main(%p: tensor<i32> {jax.global_constant = "_platform_index"})'
    )
    (tmp_path / "all.mlir").write_text(
        text.replace("call @exported(%x) : (", "call @exported(%p, %x) : (tensor<i32>, ")
    )
    for device in ["reference", "cpu"]:
        assert shoal("check", "--device", device, tmp_path).stdout == "1 passed, 0 failed\n"
