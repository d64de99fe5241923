"""The result of `explain`, and its two displays."""

import html
import itertools
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from sknbon._text.display import printable

_ROWS_SHOWN = 12
_TABLE = '<table style="color: inherit">'
_PARAGRAPH = '<p style="white-space: pre-wrap; line-height: 1.6" dir="auto">'
_FOR, _AGAINST = "0, 114, 178", "213, 94, 0"  # blue and orange stay apart in colour blindness


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The parts of one score: ``contributions.sum() + baseline`` is `score`.

    It shows as highlighted text in a notebook, and as a table in a terminal.

    Parameters
    ----------
    text : str, dict or None
        The text; for a frame, that of each field by its name; None for tokens.
    target : object
        The class whose score this is; None for a regressor.
    features : list of str
        The n-grams or regions, as tokens joined by spaces. The strongest come first,
        whether they count for the class or against it. A number or a category reads
        like ``"price = 12.5"``.
    spans : list of lists of (int, int)
        Each feature's places: ``text[start:stop]``. They are empty for tokens, under a
        custom tokenizer, and if a preprocessor has changed the text.
    contributions : ndarray of shape (n_features,)
        What each feature adds to the score, over all its places.
    baseline : float
        The intercept, and what centring adds for this text.
    score : float
        The model's decision value, or a regressor's prediction.
    fields : list of str or None, default=None
        For a frame, the column of each feature. Its spans lie in that column's text.
    versus : object, default=None
        The class whose score has been subtracted, if any.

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

    text: str | dict[str, str] | None
    target: Any
    features: list[str]
    spans: list[list[tuple[int, int]]]
    contributions: np.ndarray
    baseline: float
    score: float
    fields: list[str | None] | None = None
    versus: Any = None

    def to_dict(self) -> dict[str, Any]:
        """Return the explanation in plain types, ready for ``json.dumps``.

        Returns
        -------
        explanation : dict
            It has "text", "target", "versus", "score", "baseline" and "features". The last is
            a list of dicts with "feature", "field", "spans" and "contribution".
        """
        rows = zip(self.features, self._fields(), self.spans, self.contributions, strict=True)
        keys = "feature", "field", "spans", "contribution"
        whole = {
            key: getattr(self, key) for key in ("text", "target", "versus", "score", "baseline")
        }
        whole["features"] = [dict(zip(keys, row, strict=True)) for row in rows]
        return dict(json.loads(json.dumps(whole, default=str)))  # a class may be of any type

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
        return f"<div>{title}{self._highlights()}{_TABLE}{rows}</table></div>"

    def _title(self) -> str:
        name = "Prediction" if self.target is None else f"Score of {self.target!r}"
        name += "" if self.versus is None else f" over {self.versus!r}"
        return f"{name}: {self.score:+.3f}"

    def _rows(self) -> list[tuple[float, str]]:
        """Return the largest contributions, and rows that complete the sum."""
        texts = self.text if isinstance(self.text, dict) else {}
        names = (
            printable(f"{field}: {name}" if field in texts and len(texts) > 1 else name)
            for name, field in zip(self.features[:_ROWS_SHOWN], self._fields(), strict=False)
        )
        rows = list(zip(self.contributions, names, strict=False))
        if len(rest := self.contributions[_ROWS_SHOWN:]):
            rows.append((rest.sum(), f"({len(rest):,} more)"))
        return [*rows, (self.baseline, "(baseline)")]

    def _fields(self) -> list[str | None]:
        return self.fields or [None] * len(self.features)

    def _highlights(self) -> str:
        """Colour each stretch of each text by the features that cover it."""
        if not (marked := mark_words(self)):
            return ""
        paragraphs = [f"<p>{_paint('for', 1, '')} {_paint('against', -1, '')}</p>"]
        for field, own in marked.items():
            name = "" if field is None else f"<b>{_escape(field)}:</b> "
            pieces = "".join(_paint(text, strength, f"{term:+.3f}") for text, term, strength in own)
            paragraphs.append(f"{_PARAGRAPH}{name}{pieces}</p>")
        return "".join(paragraphs)


def mark_words(explanation: Explanation) -> dict[str | None, list[tuple[str, float, float]]]:
    """Cut each field where features start or end, into (a piece, its term, that from -1 to 1)."""
    text = explanation.text
    if text is None or not any(explanation.spans):
        return {}
    texts: dict[Any, str] = text if isinstance(text, dict) else {None: text}
    stretches = {field: _stretches(explanation, field, own) for field, own in texts.items()}
    strongest = max((abs(own) for s in stretches.values() for _, own in s), default=0) or 1
    return {
        field: [(text, term, term / strongest) for text, term in own]
        for field, own in stretches.items()
    }


def _stretches(parts: Explanation, field: str | None, text: str) -> list[tuple[str, float]]:
    changes, fields = dict.fromkeys([0, len(text)], 0.0), parts.fields or [None] * len(parts.spans)
    for own, spans, term in zip(fields, parts.spans, parts.contributions, strict=True):
        for start, stop in spans if field in (own, None) else ():
            changes[start] = changes.get(start, 0) + term / len(spans)
            changes[stop] = changes.get(stop, 0) - term / len(spans)
    cuts = sorted(changes)
    pieces = (text[start:stop] for start, stop in itertools.pairwise(cuts))
    return list(zip(pieces, itertools.accumulate(changes[cut] for cut in cuts), strict=False))


def _paint(text: str, strength: float, title: str) -> str:
    if abs(strength) < 0.01:
        return _escape(text)
    colour = f"rgba({_FOR if strength > 0 else _AGAINST}, {0.6 * abs(strength):.2f})"
    return f'<span style="background: {colour}" title="{title}">{_escape(text)}</span>'


def _escape(text: str) -> str:
    """Keep a text from being read as HTML, or as a notebook's mathematics."""
    encodable = text.encode("utf-8", "replace").decode()  # half a surrogate pair is not
    return html.escape(encodable).replace("$", "<span>$</span>")
