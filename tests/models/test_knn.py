import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from rglm import RglmWarning, knn3


def lattice(n, side):
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {"y": random.integers(3, size=n), **dict(zip("abc", random.integers(side, size=(3, n)), strict=True))}
    )


@pytest.mark.parametrize(("side", "k"), [(2, 1), (5, 1), (5, 7), (50, 4), (5, 150)])
def test_every_row_as_near_as_the_kth_votes(side, k):
    rows = lattice(150, side)
    x = rows[["a", "b", "c"]].to_numpy()
    distances = ((x[:, None] + 0.5 - x) ** 2).sum(axis=2)
    votes = (distances <= np.sort(distances)[:, [k - 1]]) @ np.eye(3)[rows.y]
    fit = pickle.loads(pickle.dumps(knn3("y ~ .", rows, k=k)))
    np.testing.assert_allclose(fit.predict(rows + 0.5), votes / votes.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("side", [2, 10**6])
def test_memory_does_not_grow_with_the_square_of_the_rows(side):
    fit = knn3("y ~ .", lattice(10_000, side))
    tracemalloc.start()
    fit.predict()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_too_many_neighbours_and_incomplete_rows():
    with pytest.warns(RglmWarning, match="exceeds the 3"):
        fit = knn3("y ~ x", {"y": ["a", "b", "b"], "x": [1, 2, 3]})
    assert fit.predict({"x": [1, np.nan]}, type="class").isna().tolist() == [False, True]
    assert fit.predict({"x": [np.nan]}).isna().all(axis=None)


def test_the_single_nearest_row_ties_only_within_rounding():
    fit = knn3("y ~ x", {"y": list("abc"), "x": [0.1, 0.5, 0.90001]}, k=1)
    assert fit.predict({"x": [0.3, 0.7]}).to_numpy().tolist() == [[0.5, 0.5, 0], [0, 1, 0]]
