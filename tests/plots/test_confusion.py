from numpy.testing import assert_allclose

from rglm import confusion_matrix, plot


def test_cells_hold_the_counts_and_their_shares_of_the_true_class():
    ax = plot(confusion_matrix(list("aaabb"), list("aaaab")))
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("Reference", "Prediction", "Accuracy 80.0%")
    assert_allclose(ax.images[0].get_array(), [[75, 0], [25, 100]])
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "3\n75.0%", (1, 0): "0", (0, 1): "1\n25.0%", (1, 1): "1\n100.0%"}
