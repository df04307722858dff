import pickle

import numpy as np
import pytest

from rglm import RglmError, performance, prediction

SCORES, CLASSES = [0.1, 0.4, 0.35, 0.8], [0, 0, 1, 1]


def test_the_precision_recall_area_follows_several_ties_in_order():
    # Three cases alone, then three cases tied with three controls: precision is 1, 1, 1, 1, 4/5, 5/7, 6/9.
    scored = prediction([2] * 3 + [1] * 6, [1] * 6 + [0] * 3)
    expected = (1 / 2 + 3 + 4 / 5 + 5 / 7 + 6 / 9 / 2) / 6
    assert performance(scored, "aucpr").y_values[0] == pytest.approx(expected)


def test_results_pickle():
    scored = pickle.loads(pickle.dumps(prediction(SCORES, CLASSES)))
    curve = pickle.loads(pickle.dumps(performance(scored, "tpr", "fpr")))
    assert curve.x_values[0].tolist() == [0, 0, 0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: prediction(CLASSES, SCORES), "scores come first"),
        (lambda: prediction([np.nan, *SCORES[1:]], CLASSES), "1 missing"),
        (lambda: prediction(np.ones((4, 2)), CLASSES), "positive class's column"),
        (lambda: performance(prediction(SCORES, CLASSES), "auc", "fpr"), "cannot be paired"),
        (lambda: performance(prediction(SCORES, CLASSES), "mi"), "in full; not .mi."),
        (lambda: performance(prediction(SCORES, CLASSES), "acc", alpha=0.2), "takes no alpha"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(RglmError, match=message):
        call()
