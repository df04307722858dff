"""The base of every result that prints itself."""

from typing import Any

from rglm.text import markup
from rglm.text.markup import Block, Verbatim


class Report:
    """A result whose `repr` is R's console text, and which can be written into a document.

    A subclass writes `text`, and `blocks` too if it has tables.
    """

    def text(self) -> str:
        """What R's console shows, without the last newline."""
        raise NotImplementedError

    def blocks(self) -> list[Block]:
        """The paragraphs and tables that go into a document."""
        return [self._verbatim()]

    def to_markdown(self) -> str:
        """This result as Markdown."""
        return markup.to_markdown(self.blocks())

    def to_latex(self) -> str:
        """This result as LaTeX, for the body of a document."""
        return markup.to_latex(self.blocks())

    def to_html(self) -> str:
        """This result as a fragment of HTML."""
        return markup.to_html(self.blocks())

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return markup.to_html([self._verbatim()])

    def _verbatim(self) -> Verbatim:
        return Verbatim(self.text().strip("\n"))


class FrozenReport(Report):
    """A report whose attributes can each be set only once."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or hasattr(type(self), name):
            raise AttributeError(f"{type(self).__name__} is read-only: '{name}' cannot be changed.")
        self.__dict__[name] = value
