"""Whether a rule keeps its promise on new rows, in Python and in ONNX; and the cleaning of mail."""

import contextlib
import itertools
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import precision_score, recall_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    TunedThresholdClassifierCV,
    train_test_split,
)

from benchmarks.data import load, multilabel_split, one_split
from benchmarks.measure import Result, Row
from benchmarks.tasks import fast
from sknbon.export import to_onnx

SETS = "tweet_offensive", "germeval18_de", "goemotions", "pricerunner"

_MEASURES = {"precision": precision_score, "recall": recall_score}
_UNSURE = "unsure"


def _fits(name: str, n_splits: int) -> Iterator[tuple[Any, list[str], np.ndarray]]:
    """Yield models of two thirds of the training rows, each with the other third."""
    texts, y, *_ = multilabel_split(name) if name == "goemotions" else one_split(name)
    for seed in range(n_splits):
        known, new, y_known, y_new = train_test_split(texts, y, test_size=1 / 3, random_state=seed)
        yield fast().fit(known, y_known), new, y_new


def _accepted(model: Any, kind: str, target: float) -> dict[Any, Any]:
    """Return the model under each rule for one class that it supports, and by None that for all."""
    asks = {own: {kind: {own: target}} for own in model.classes_.tolist()}
    if not hasattr(model, "thresholds_"):
        asks[None] = {kind: target, "unsure": _UNSURE}
    found = {}
    for own, ask in asks.items():
        with contextlib.suppress(ValueError):
            found[own] = model.with_thresholds(**ask)
    return found


def _promises(name: str) -> list[Result]:
    fits, results = list(_fits(name, 3)), []
    for (kind, measure), target in itertools.product(_MEASURES.items(), (0.8, 0.9)):
        reached, answered, n_asked = [], [], 0
        for model, texts, y in fits:
            n_asked += len(model.classes_) + (y.ndim == 1)
            for own, ruled in _accepted(model, kind, target).items():
                predicted = ruled.predict(texts)
                labels = model.classes_ if own is None else [own]
                reached += measure(
                    y, predicted, labels=labels, average=None, zero_division=0
                ).tolist()
                answered.append(np.mean(predicted != _UNSURE) if own is None else None)
        shares = [100 * own for own in answered if own is not None]
        results.append(
            {
                "part": f"{kind} {target}",
                "reached": 100 * fmean(reached) if reached else None,
                "shortfall": 100 * np.maximum(target - np.array(reached), 0).mean()
                if reached
                else None,
                "answered": fmean(shares) if shares else None,
                "note": f"{len(answered)} of {n_asked} rules accepted",
            }
        )
    return results


def _agreement() -> Result:
    """Export a rule of each kind that a set supports, and count the rows with Python's label."""
    import onnxruntime

    n_same = n_rows = n_rules = 0
    for name in SETS:
        [(model, texts, y)] = _fits(name, 1)
        models = [model.with_thresholds({model.classes_[0]: 0.3})]
        for kind in _MEASURES:
            accepted = list(_accepted(model, kind, 0.8).values())
            models += [accepted[0], accepted[-1]]
        if len(model.classes_) == 2:
            models.append(FixedThresholdClassifier(fast(), threshold=0.3).fit(texts[::2], y[::2]))
            models.append(TunedThresholdClassifierCV(fast(), cv=2).fit(texts[::2], y[::2]))
        for own in models:
            with tempfile.TemporaryDirectory() as folder:
                to_onnx(own, path := Path(folder, "model.onnx"))
                [found] = onnxruntime.InferenceSession(path).run(["label"], {"text": texts})
            n_same += (found == own.predict(texts)).reshape(len(texts), -1).all(axis=1).sum()
            n_rows += len(texts)
            n_rules += 1
    return {"note": f"{n_same:,} of {n_rows:,} labels are the same, under {n_rules} rules"}


def _as_html(text: str, older: str) -> str:
    return (
        '<html xmlns:o="urn:schemas-microsoft-com:office:office"><head><style>p.MsoNormal '
        '{margin:0cm; font-size:11.0pt; font-family:"Calibri",sans-serif}</style></head>\n<body '
        f'lang="EN-GB" link="blue"><div class="WordSection1"><p class="MsoNormal">{text}'
        "<o:p></o:p></p></div></body></html>"
    )


def _as_reply(text: str, older: str) -> str:
    if len(text) % 2:
        return (
            f"{text}\n\nOn Mon, 3 Jun 2024 at 10:00, Support <help@example.com> wrote:\n> {older}"
        )
    return (
        f"{text}\n\n-----Original Message-----\nFrom: Support\nSent: Monday\nSubject: Re\n\n{older}"
    )


def _cleaned(preprocessor: str | None) -> list[Result]:
    """Score a model of CLINC150's plain queries on those in HTML, and above an older one."""
    texts, y = load("clinc150", "test")
    model = fast(preprocessor=preprocessor).fit(*load("clinc150", "train"))
    older = np.random.default_rng(0).permutation(texts)
    forms = {
        "Plain": texts,
        "In HTML": list(map(_as_html, texts, older)),
        "Above an older request": list(map(_as_reply, texts, older)),
    }
    return [{"part": part, "score": 100 * model.score(own, y)} for part, own in forms.items()]


SUITES = {
    "rules": [Row(name, partial(_promises, name)) for name in SETS],
    "rules-onnx": [Row("The same new rows", _agreement)],
    "cleaning": [Row(f"``{own!r}``", partial(_cleaned, own)) for own in (None, "html", "mail")],
}
