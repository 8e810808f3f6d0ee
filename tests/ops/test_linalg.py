"""Linear algebra on batches of real and complex matrices, against LAPACK."""

import itertools

import jax.numpy as jnp
import numpy as np
import pytest
import scipy.linalg
from jax import ffi, lax
from op_oracle import normal

pytestmark = pytest.mark.parametrize(("dtype", "atol"), [(np.float32, 2e-5), (np.complex128, 1e-12)])


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def matrices(dtype, rows, columns):
    """A random matrix, one of rank 1 and a zero one."""
    a = normal(np.random.default_rng(rows), (3, rows, columns), dtype)
    a[1], a[2] = a[1, :, :1] * np.ones(columns), 0
    return a


def call(target, shapes, a, **options):
    types = [jnp.empty(shape, dtype) for shape, dtype in shapes]
    return ffi.ffi_call(target, types, custom_call_api_version=2, **options)(a)


def test_cholesky(oracle, dtype, atol):
    a = matrices(dtype, 5, 5)
    a = a @ adjoint(a) + np.eye(5, dtype=dtype)
    expected = np.linalg.cholesky(a)
    a[2, 3, 3], expected[2] = -1, np.tril(np.full((5, 5), complex(np.nan, np.nan) if a.dtype.kind == "c" else np.nan))
    oracle.check(lax.linalg.cholesky, a, expected=expected, atol=atol)


def test_every_form_of_triangular_solve(oracle, dtype, atol):
    a, b = matrices(dtype, 4, 4) + 4 * np.eye(4, dtype=dtype), normal(np.random.default_rng(1), (3, 4, 2), dtype)
    forms = list(itertools.product([False, True], repeat=5))
    expected = []
    for left, lower, transpose, conjugate, unit in forms:
        t = np.tril(a) if lower else np.triu(a)
        t = np.where(np.eye(4) * unit, 1, t.conj() if conjugate else t)
        inverse = np.linalg.inv(t.mT if transpose else t)
        expected.append(inverse @ b if left else b.mT @ inverse)

    def solve(a, b, left, *flags):
        names = ["lower", "transpose_a", "conjugate_a", "unit_diagonal"]
        return lax.linalg.triangular_solve(
            a, b if left else b.mT, left_side=left, **dict(zip(names, flags, strict=True))
        )

    oracle.check(lambda a, b: [solve(a, b, *form) for form in forms], a, b, expected=expected, atol=atol)


@pytest.mark.parametrize("shape", [(6, 4), (3, 5)])
def test_qr_and_lu_are_those_of_lapack(oracle, dtype, atol, shape):
    a = matrices(dtype, *shape)[::2]
    packed, pivots = zip(*(scipy.linalg.get_lapack_funcs("getrf", [m])(m)[:2] for m in a), strict=True)
    expected = [*np.linalg.qr(a), *np.linalg.qr(a, "complete"), np.array(packed), np.array(pivots), a]

    def factor(a):
        lu, pivots, permutation = lax.linalg.lu(a)
        k = min(shape)
        product = (jnp.tril(lu[..., :k], -1) + jnp.eye(shape[0], k, dtype=dtype)) @ jnp.triu(lu[:, :k])
        restored = jnp.take_along_axis(product, jnp.argsort(permutation)[..., None], 1)
        return [*jnp.linalg.qr(a), *jnp.linalg.qr(a, "complete"), lu, pivots, restored]

    oracle.check(factor, a, expected=expected, atol=atol)


@pytest.mark.parametrize(("size", "lower"), [(1, True), (7, False), (24, True)])
def test_eigh(oracle, dtype, atol, size, lower):
    a = matrices(dtype, size, size) / size
    a = a + adjoint(a)
    given = np.tril(a) if lower else np.triu(a)

    def decompose(a):
        jacobi = lax.linalg.EighImplementation.JACOBI
        v, w = lax.linalg.eigh(a, lower=lower, symmetrize_input=False, implementation=jacobi)
        return w, (v * w[:, None]) @ adjoint(v), adjoint(v) @ v

    oracle.check(decompose, given, expected=(np.linalg.eigvalsh(a), a, np.eye(size) + 0 * a), atol=atol)


@pytest.mark.parametrize(("m", "n", "full"), [(7, 4, False), (7, 4, True), (3, 6, False), (3, 6, True), (20, 20, True)])
def test_svd(oracle, dtype, atol, m, n, full):
    a, k = matrices(dtype, m, n) / m, min(m, n)
    left, right = (m, n) if full else (k, k)
    shapes = [((3, k), a.real.dtype), ((3, m, left), dtype), ((3, right, n), dtype)]

    def decompose(a):
        s, u, vh = call("shoal.svd", shapes, a)
        product = (u[..., :k] * s[:, None]) @ vh[:, :k]
        return call("shoal.svd", shapes[:1], a), s, product, adjoint(u) @ u, vh @ adjoint(vh)

    values = np.linalg.svd(a, compute_uv=False)
    identities = [np.broadcast_to(np.eye(size), (3, size, size)) for size in (left, right)]
    oracle.check(decompose, a, expected=(values, values, a, *identities), atol=atol)


def test_spectra_of_matrices_that_are_huge_or_not_finite(oracle, dtype, atol):
    scale = np.finfo(dtype).max / 8
    a = np.array([[[2, 1], [1, 2]], [[np.nan, 0], [0, 1]]], dtype) * scale
    real = a.real.dtype

    def spectra(a):
        w = call("Eigh", [(a.shape, dtype), ((2, 2), real)], a, legacy_backend_config="1,1,100,1e-6")[1]
        return w / scale, call("shoal.svd", [((2, 2), real)], a)[0] / scale

    expected = np.array([[1, 3], [np.nan, np.nan]])
    oracle.check(spectra, a, expected=(expected, expected[:, ::-1]), atol=max(atol, 1e-6))
