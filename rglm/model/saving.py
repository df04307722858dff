"""Loading a saved model of any kind. Nothing in a file is trusted, and nothing in it is run."""

from __future__ import annotations

import os
from typing import Any, get_type_hints

from rglm.model.model import SAVED_KINDS, Model
from rglm.storage import version1
from rglm.storage.files import read_file
from rglm.storage.schema import Envelope, distrusting, from_plain
from rglm.support.conditions import RglmError


def load_model(path: str | os.PathLike[str]) -> Model[Any]:
    """Read the model that `fit.save(path)` wrote, of whatever kind; R's `readRDS` of a model.

    The file holds no code and no rows of the data. The model has its summary, Wald intervals and
    predictions for new data; whatever needs the fitted rows raises an error that says so. For a type
    checker, `isinstance(fit, GLM)` tells the kind.

    >>> from rglm import *
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.json")
    ...     glm("am ~ wt", data("mtcars")).save(path)
    ...     fit = load_model(path)
    >>> predict(fit, {"wt": [3]}, type="response")
            0
    0.4921156
    """
    fields = read_file(path)
    with distrusting(path):
        envelope = from_plain(fields, Envelope)
        if kind := SAVED_KINDS.get(name := envelope.kind):
            if envelope.version == 1:
                fields["design"] = version1.upgraded(fields.get("design"))
            return kind.from_state(from_plain(fields, get_type_hints(kind.state)["return"]))
    raise RglmError(
        f"{path} holds a model of the kind {name!r:.40}, which this rglm does not have. Upgrade rglm, or "
        "import the module that defines that kind."
    )
