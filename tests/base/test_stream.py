import numpy as np
import pytest

from rglm import RglmError, runif, sample, set_seed


def test_numpys_global_generator_is_neither_used_nor_moved():
    np.random.seed(3)
    expected = np.random.random(2)
    np.random.seed(3)
    set_seed(1)
    first = np.random.random()
    assert runif(1)[0] == pytest.approx(0.2655086631421)
    sample(100)
    assert [first, np.random.random()] == expected.tolist()


def test_no_seed_starts_afresh():
    set_seed(1)
    set_seed(None)
    first = runif(4)
    set_seed(1)
    set_seed(None)
    assert not np.array_equal(first, runif(4))


@pytest.mark.parametrize(
    "arguments", [{"seed": 2**31}, {"seed": "1"}, {"seed": np.nan}, {"seed": 1, "kind": "Knuth-TAOCP"}]
)
def test_a_seed_that_cannot_give_rs_numbers_is_refused(arguments):
    with pytest.raises(RglmError, match=f"{list(arguments)[-1]} must"):
        set_seed(**arguments)
