"""What JAX turns on by a platform's name: donation, host callbacks, some linear algebra, newer ops."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from jax import enable_x64, lax
from jax._src import callback, checkify, debugging
from jax._src.interpreters import mlir
from jax._src.lax import linalg


def custom_call(target: str, ctx: Any, operand: Any, backend_config: str = "") -> Sequence[Any]:
    types = [mlir.aval_to_ir_type(ctx.module_context, aval) for aval in ctx.avals_out]
    call = mlir.custom_call(target, result_types=types, operands=[operand], backend_config=backend_config)
    return list(call.results)


def refuse_subset(name: str, subset: tuple[int, int] | None, count: int) -> None:
    if subset not in (None, (0, count)):
        raise NotImplementedError(f"Shoal does not support subset_by_index in {name}")


def lower_lu(ctx: Any, operand: Any) -> Sequence[Any]:
    return custom_call("LuDecomposition", ctx, operand)


def lower_eigh(ctx: Any, operand: Any, *, lower: bool, subset_by_index: Any, **_: Any) -> Sequence[Any]:
    refuse_subset("eigh", subset_by_index, ctx.avals_in[0].shape[-1])
    return custom_call("Eigh", ctx, operand, str(int(lower)))


def lower_svd(ctx: Any, operand: Any, *, subset_by_index: Any, **_: Any) -> Sequence[Any]:
    refuse_subset("svd", subset_by_index, min(ctx.avals_in[0].shape[-2:]))
    return custom_call("shoal.svd", ctx, operand)


def fused_multiply_add(a: Any, b: Any, c: Any) -> Any:
    """In f64 the product is exact. The sum is rounded to an odd last bit, which makes the second rounding harmless."""
    if a.dtype == np.float64:
        raise NotImplementedError("Shoal does not support lax.fma on float64; lax.fmuladd rounds twice")
    with enable_x64():
        product, addend = a.astype(np.float64) * b.astype(np.float64), c.astype(np.float64)
        total = product + addend
        part = total - product
        error = (product - (total - part)) + (addend - part)
        moves = (abs(error) > 0) & (total.view(np.int64) % 2 == 0)
        return lax.select(moves, lax.nextafter(total, error * np.inf), total).astype(a.dtype)


def register_newer_ops(platform: str) -> None:
    """Primitives that JAX would lower to ops from after the version of StableHLO that Shoal reads."""
    formulas: dict[str, Any] = {"fma_p": fused_multiply_add, "fmuladd_p": lambda a, b, c: a * b + c}
    for name, formula in formulas.items():
        if hasattr(lax, name):
            mlir.register_lowering(getattr(lax, name), mlir.lower_fun(formula, multiple_results=False), platform)


class AsTpu:
    """A module's context, except for the platform that it names."""

    platforms = ("tpu",)

    def __init__(self, context: Any) -> None:
        self.context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self.context, name)


def register_callbacks(platform: str) -> None:
    """Callbacks become sends and receives, as on a TPU."""
    emit = callback.emit_python_callback

    def emit_as_transfers(ctx: Any, *args: Any, **kwargs: Any) -> Any:
        if tuple(ctx.module_context.platforms) != (platform,):
            return emit(ctx, *args, **kwargs)
        if kwargs.pop("partitioned", False):
            raise NotImplementedError("Shoal does not support partitioned callbacks; call it inside jax.shard_map")
        as_tpu: Any = AsTpu(ctx.module_context)
        return emit(dataclasses.replace(ctx, module_context=as_tpu), *args, **kwargs)

    callback.emit_python_callback = emit_as_transfers
    # Each use has channels of its own, so none may be cached.
    mlir.register_lowering(debugging.debug_callback_p, debugging.debug_callback_lowering, platform, cacheable=False)
    mlir.register_lowering(debugging.debug_print_p, debugging.debug_print_lowering_rule, platform, cacheable=False)
    mlir.register_lowering(checkify.check_p, checkify.check_lowering_rule_unsupported, platform)


def register(platform: str) -> None:
    mlir._platforms_with_donation.append(platform)
    register_callbacks(platform)
    register_newer_ops(platform)
    mlir.register_lowering(linalg.lu_p, lower_lu, platform)
    mlir.register_lowering(linalg.eigh_p, lower_eigh, platform)
    mlir.register_lowering(linalg.svd_p, lower_svd, platform)
