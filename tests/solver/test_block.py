"""Blocks against dense algebra, for every way of storing a column."""

from functools import reduce

import numpy as np
import pytest
import scipy.sparse
from core_rows import rows_of, whole

from rglm.solver.linalg.information import factor_of
from rglm.solver.linalg.least_squares import qr
from rglm.solver.rows.basis import Basis
from rglm.solver.rows.block import Block, Outcome
from rglm.solver.rows.cross_table import cross_table, summed
from rglm.solver.rows.reduce import add
from rglm.support.model_matrix import Coded, ModelMatrix, Plain

N = 900


def matrix_with(*kinds, intercept=True):
    draw, plain, coded, size = np.random.default_rng(0), [], [], int(intercept)
    for kind in kinds:
        if kind in ("plain", "far"):
            plain.append(Plain(size, draw.normal(size=N) + 2000 * (kind == "far")))
            size += 1
            continue
        levels = 3 if kind == "few" else 41
        coding = np.eye(levels)[:, 1:] - (kind == "summed") * np.eye(levels)[:, :1]
        coding = scipy.sparse.csr_array(coding) if kind == "sparse" else coding
        multiplier = draw.normal(size=N) if kind == "slopes" else None
        coded.append(Coded(size + np.arange(levels - 1), draw.permutation(N) % levels, coding, multiplier))
        size += levels - 1
    return ModelMatrix(N, size, intercept, tuple(plain), tuple(coded))


STORAGE = {
    "plain": matrix_with("plain", "plain"),
    "centred": matrix_with("far", "plain"),
    "no intercept": matrix_with("far", "codes", intercept=False),
    "dummies": matrix_with("few", "plain"),
    "codes": matrix_with("plain", "codes"),
    "everything": matrix_with("codes", "far", "slopes", "few", "summed", "sparse", "plain"),
}


@pytest.fixture(params=STORAGE)
def matrix(request):
    return STORAGE[request.param]


@pytest.mark.parametrize("blocks", [1, 4])
@pytest.mark.parametrize("first, stride", [(0, 1), (0, 2), (1, 3)])
def test_products_are_those_of_the_dense_matrix(matrix, blocks, first, stride):
    draw = np.random.default_rng(1)
    y, weights, offset = draw.normal(size=N), draw.uniform(0.5, 2, N), draw.normal(size=N)
    rows, held = rows_of(matrix, y, weights, offset, blocks), draw.normal(size=matrix.n_columns)
    basis = Basis(rows.layout, np.arange(first, matrix.n_columns, stride), held)
    x, parameters = matrix.to_array()[:, basis.columns] - basis.centres, draw.normal(size=basis.size)

    raw, eta = basis.raw(parameters), matrix.to_array() @ basis.coefficients(parameters) + offset
    assert rows.collect(lambda block: basis.view(block).predictor(raw)) == pytest.approx(eta)
    assert rows.collect(lambda block: basis.view(block).tied_predictor(raw)) == pytest.approx(eta)
    assert np.allclose(rows.collect(lambda block: basis.matrix(basis.view(block))), x)
    assert basis.parameters(basis.coefficients(parameters)) == pytest.approx(parameters)

    cross = rows.reduce(lambda block: basis.view(block).cross(block.outcome.y))
    assert np.allclose(basis.gradient(cross), y @ x)
    signed = rows.reduce(lambda block: basis.view(block).gram(block.outcome.y, signed=True))
    assert np.allclose(basis.gram(signed), x.T * y @ x)
    for upper in (
        factor_of(rows, basis, lambda block: block.outcome.weights).upper,
        qr(rows, basis, lambda block: (block.outcome.weights, None)),
    ):
        assert np.allclose(upper.T @ upper, x.T * weights @ x, atol=1e-6)


def test_quadratic_forms_are_those_of_the_dense_matrix(matrix):
    rows = rows_of(matrix, np.zeros(N), blocks=3)
    basis = whole(rows)
    root = np.random.default_rng(2).normal(size=(basis.size, 5))
    raw = basis.raw_step(root)
    expected = np.square((matrix.to_array() - basis.centres) @ root).sum(axis=1)
    assert rows.collect(lambda block: block.quadratic(raw @ raw.T)) == pytest.approx(expected)


@pytest.mark.parametrize("levels, blocks", [(150, 1), (150, 40), (1500, 40)])
def test_a_table_larger_than_a_block_has_the_same_sums(levels, blocks):
    draw = np.random.default_rng(0)
    down, across, values = *draw.integers(levels, size=(2, 60_000)), draw.random(60_000)
    parts = np.array_split(np.arange(60_000), blocks)
    tables = [cross_table((down * levels + across)[part], values[part], (levels, levels)) for part in parts]
    found, expected = summed(reduce(add, tables)), np.zeros((levels, levels))
    np.add.at(expected, (down, across), values)
    assert scipy.sparse.issparse(found) == (levels == 1500)
    assert abs(found - expected).max() < 1e-12


@pytest.mark.parametrize("has_kernels", [True, False])
@pytest.mark.parametrize("shape", [(32, 1024), (21, 5000), (3, 120_001)])
def test_a_large_product_is_the_same_in_strips(has_kernels, shape, monkeypatch):
    monkeypatch.setattr("rglm.solver.rows.block._has_small_kernels", lambda: has_kernels)
    draw = np.random.default_rng(1)
    dense, weights = draw.normal(size=shape), draw.random(shape[1])
    expected = np.einsum("ik,jk,k->ij", dense, dense, weights)
    block = Block(dense.copy(), (), Outcome(weights))
    np.testing.assert_allclose(block.gram(weights)[0], expected, rtol=0, atol=1e-13 * shape[1])
    assert (block.dense == dense).all()
