"""The results of `effect` and `allEffects`, in the layout of R's package effects."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from rglm.base.data_frames import frame_of
from rglm.base.tables.contingency import table_text
from rglm.inference.effects.bands import Band, Bands, MeanCurves
from rglm.printing.frame_text import cells
from rglm.printing.labelled import RFrame
from rglm.printing.layout import justified
from rglm.printing.markup import Element
from rglm.printing.numbers import format_number
from rglm.printing.report import FrozenReport
from rglm.support.arguments import did_you_mean
from rglm.support.arrays import Floats


def _array_text(values: Floats, axes: Sequence[pd.Index]) -> str:
    """`values` run through the first axis fastest. A table would leave blank what R's array shows as NA."""
    texts = np.array(justified(cells(pd.Series(values)), "right"))
    return table_text(texts.reshape([len(axis) for axis in axes], order="F"), axes)


class TermEffect(FrozenReport):
    """What `effect` returns. `x` has the grid; `as_data_frame` adds the means and their limits."""

    def __init__(
        self,
        x: pd.DataFrame,
        axes: list[pd.Index],
        band: Band,
        bands: Bands,
        offset: float,
        curves: MeanCurves,
    ) -> None:
        self.term, self.x, self.offset, self.curves = "*".join(x.columns), x, offset, curves
        self._axes, self._band, self._outcomes = axes, band, list(bands.model.outcomes)
        self._cutoff, self._notes = bands.cutoff, bands.doubts()

    def to_frame(self) -> RFrame:
        """The grid, with the means, their standard errors and limits, under the names that R gives them."""
        fit, lower, upper, error, link, link_error = self._band
        if not self._outcomes:
            return RFrame(self.x.assign(fit=fit[:, 0], se=error[:, 0], lower=lower[:, 0], upper=upper[:, 0]))
        parts = {"prob": fit, "logit": link, "se.prob": error, "se.logit": link_error}
        parts |= {"L.prob": lower, "U.prob": upper}
        parts |= {"L.logit": link - self._cutoff * link_error, "U.logit": link + self._cutoff * link_error}
        named = {
            f"{part}.{name}": of[:, n] for part, of in parts.items() for n, name in enumerate(self._outcomes)
        }
        return RFrame(self.x.assign(**named))

    def _sections(self, with_limits: bool) -> str:
        offset = f"\noffset =  {format_number(self.offset)} \n\n" * bool(self.offset)
        titles = [f"{self.term} effect (probability) for {name}" for name in self._outcomes]
        parts = [(titles or [f" {self.term} effect"], self._band.fit, offset)]
        for side, limits in (("Lower", self._band.lower), ("Upper", self._band.upper)) if with_limits else ():
            title = f" {side} {100 * self.curves.level:g} Percent Confidence Limits"
            parts.append(([f"{title} for {name} " for name in self._outcomes] or [title], limits, ""))
        sections = [
            f"\n{title}\n{extra}{_array_text(column, self._axes)}"
            for titles, values, extra in parts
            for title, column in zip(titles, values.T, strict=True)
        ]
        return "\n".join([*sections, *self._notes])

    def text(self) -> str:
        return self._sections(with_limits=False)

    def summary(self) -> EffectSummary:
        """The means, and their lower and upper limits."""
        return EffectSummary(self._sections(with_limits=True))

    def blocks(self) -> list[Element]:
        return [f"{self.term} effect", *self.to_frame()._document(None, index=False), *self._notes]


class EffectSummary(FrozenReport):
    def __init__(self, text: str) -> None:
        self._text = text

    def text(self) -> str:
        return self._text


class TermEffects(FrozenReport, Mapping[str, TermEffect]):
    """What `allEffects` returns: each effect under its term's name, such as "race:smoke"."""

    def __init__(self, formula: str, effects: dict[str, TermEffect]) -> None:
        self._heading, self._effects = f" model: {formula}", effects

    def __getitem__(self, term: str) -> TermEffect:
        if term not in self._effects:
            raise KeyError(
                f"There is no effect {term!r}, but {', '.join(self)}.{did_you_mean(str(term), self)}"
            )
        return self._effects[term]

    def __iter__(self) -> Iterator[str]:
        return iter(self._effects)

    def __len__(self) -> int:
        return len(self._effects)

    def to_frame(self) -> RFrame:
        """The effects one under another. A column that an effect does not vary is missing in its rows."""
        whole = pd.concat({term: each.to_frame() for term, each in self.items()}, names=["term"])
        return RFrame(whole.reset_index(0, allow_duplicates=True).reset_index(drop=True))

    def text(self) -> str:
        return "\n".join([self._heading, *(each.text() for each in self.values())])

    def summary(self) -> EffectSummary:
        """The means, and their lower and upper limits."""
        return EffectSummary("\n".join([self._heading, *(each.summary().text() for each in self.values())]))

    def blocks(self) -> list[Element]:
        return [self._heading.strip(), *(block for each in self.values() for block in each.blocks())]


@frame_of.register(TermEffect | TermEffects)
def _numbers(x: TermEffect | TermEffects) -> pd.DataFrame:
    return pd.DataFrame(x.to_frame())
