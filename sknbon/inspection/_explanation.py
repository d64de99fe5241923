"""The result of `explain`, and its two displays."""

import html
import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

_ROWS_SHOWN = 12
_LONGEST_NAME = 60
_TABLE = '<table style="color: inherit">'
_FOR, _AGAINST = "0, 114, 178", "213, 94, 0"  # blue and orange stay apart in colour blindness


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The parts of one score: ``contributions.sum() + baseline`` is `score`.

    It shows as highlighted text in a notebook, and as a table in a terminal.

    Parameters
    ----------
    text : str or None
        The text; None if it was given as tokens.
    target : object
        The class whose score this is; None for a regressor.
    features : list of str
        The n-grams or regions, as tokens joined by spaces. The strongest come first,
        whether they count for the class or against it.
    spans : list of lists of (int, int)
        Each feature's places: ``text[start:stop]``. They are empty for tokens, under a
        custom tokenizer, and if a preprocessor has changed the text.
    contributions : ndarray of shape (n_features,)
        What each feature adds to the score, over all its places.
    baseline : float
        The intercept, and what centring adds for this text.
    score : float
        The model's decision value, or a regressor's prediction.

    Examples
    --------
    >>> from sknbon import SeqCNNClassifier
    >>> from sknbon.inspection import explain
    >>> cnn = SeqCNNClassifier(random_state=0).fit(["a fine film", "a dull film"], [1, 0])
    >>> parts = explain(cnn, "so dull")
    >>> bool(abs(parts.contributions.sum() + parts.baseline - parts.score) < 1e-4)
    True
    """

    __module__ = "sknbon.inspection"

    text: str | None
    target: Any
    features: list[str]
    spans: list[list[tuple[int, int]]]
    contributions: np.ndarray
    baseline: float
    score: float

    def __repr__(self) -> str:
        lines = (f"{value:+9.3f}  {name}" for value, name in self._rows())
        return "\n".join([self._title(), *lines])

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><td style="text-align: right; padding: 0 1em">{value:+.3f}</td>'
            f'<td style="text-align: left" dir="auto">{_escape(name)}</td></tr>'
            for value, name in self._rows()
        )
        title = f"<p><b>{_escape(self._title())}</b></p>"
        return f"<div>{title}{self._highlight()}{_TABLE}{rows}</table></div>"

    def _title(self) -> str:
        name = "Prediction" if self.target is None else f"Score of {self.target!r}"
        return f"{name}: {self.score:+.3f}"

    def _rows(self) -> list[tuple[float, str]]:
        """Return the largest contributions, and rows that complete the sum."""
        rows = list(
            zip(self.contributions, map(_printable, self.features[:_ROWS_SHOWN]), strict=False)
        )
        if len(rest := self.contributions[_ROWS_SHOWN:]):
            rows.append((rest.sum(), f"({len(rest):,} more)"))
        return [*rows, (self.baseline, "(baseline)")]

    def _highlight(self) -> str:
        """Colour each stretch of the text by the features that cover it."""
        if self.text is None or not any(self.spans):
            return ""
        changes = dict.fromkeys([0, len(self.text)], 0.0)
        for spans, contribution in zip(self.spans, self.contributions, strict=True):
            for start, stop in spans:
                changes[start] = changes.get(start, 0) + contribution / len(spans)
                changes[stop] = changes.get(stop, 0) - contribution / len(spans)
        cuts = sorted(changes)
        values = np.cumsum([changes[cut] for cut in cuts[:-1]])
        strongest = abs(values).max() or 1
        pieces = (
            _paint(self.text[start:stop], value / strongest, f"{value:+.3f}")
            for (start, stop), value in zip(itertools.pairwise(cuts), values, strict=True)
        )
        return (
            f"<p>{_paint('for', 1, '')} {_paint('against', -1, '')}</p>"
            f'<p style="white-space: pre-wrap; line-height: 1.6" dir="auto">{"".join(pieces)}</p>'
        )


def _paint(text: str, strength: float, title: str) -> str:
    if abs(strength) < 0.01:
        return _escape(text)
    colour = f"rgba({_FOR if strength > 0 else _AGAINST}, {0.6 * abs(strength):.2f})"
    return f'<span style="background: {colour}" title="{title}">{_escape(text)}</span>'


def _escape(text: str) -> str:
    """Keep a text from being read as HTML, or as a notebook's mathematics."""
    encodable = text.encode("utf-8", "replace").decode()  # half a surrogate pair is not
    return html.escape(encodable).replace("$", "<span>$</span>")


def _printable(name: str) -> str:
    """Shorten a name, and spell out the control characters that a terminal would obey."""
    name = name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)
