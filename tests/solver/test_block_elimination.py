"""Block elimination gives what dense algebra gives."""

import numpy as np
import pytest
import scipy.sparse

from rglm.solver.linalg import blocks


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("container", [np.asarray, scipy.sparse.csc_array])
def test_a_bordered_matrix_agrees_with_its_dense_form(width, container, monkeypatch):
    monkeypatch.setattr(blocks, "_NUMBERS_AT_ONCE", 1)
    rng, levels = np.random.default_rng(1), 7
    dummies = np.eye(levels)[rng.integers(levels, size=300)]
    x = np.hstack([*(dummies * rng.normal(size=(300, 1)) for _ in range(width)), rng.normal(size=(300, 19))])
    whole, size = x.T @ x, width * levels
    leading = blocks.BlockDiagonal(np.einsum("igjg->ijg", whole[:size, :size].reshape((width, levels) * 2)))
    border = container(whole[:size, size:])
    upper = np.linalg.cholesky(blocks.schur_complement(leading, border, whole[size:, size:])).T
    matrix = blocks.Bordered(leading, border, upper)

    assert matrix.log_determinant == pytest.approx(np.linalg.slogdet(whole)[1])
    for right in rng.normal(size=len(whole)), rng.normal(size=(len(whole), 2)):
        assert matrix.solve(right) == pytest.approx(np.linalg.solve(whole, right))
    inverse, of_leading = np.linalg.inv(whole), leading.solve(np.eye(size))
    for span, solved, edge in matrix.inverse_columns():
        assert edge == pytest.approx(inverse[:size, size:][:, span])
        of_leading -= edge @ solved.T
    assert of_leading == pytest.approx(inverse[:size, :size])
    assert matrix.corner_inverse == pytest.approx(inverse[size:, size:])
