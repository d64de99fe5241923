"""Store small fitted models, and their answers, for every later release to open.

    python -m tools.save_models [suffix]

Run this once for each new format version, with the extras ``test`` and ``encoder``. It never
replaces a file: to save more models of a released version, run it on that release with a suffix.
"""

import contextlib
import json
import lzma
import pickle
import sys
import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import pandas as pd
from sklearn.frozen import FrozenEstimator

import sknbon
from sknbon.__main__ import main
from sknbon._blend import planning
from sknbon._cli.model_file import load_model
from sknbon._encoder import precision
from sknbon._runtime.estimator import FORMAT_VERSION
from tests import tiny_encoder
from tests.helpers import apply, as_input, synonyms
from tests.test_hidden_layer import reviews

TEXTS = ["A fine film :-)", "fine acting, 9/10", "a dull film", "Won’t see it: dull, dull!"]
# What the tokenizer's rules have read in more than one way.
TEXTS += ["L'hôtel d’eau, İptal Zentra™ 3½", "جميـــل 10² it's C++ this"]
LABELS = ["good", "good", "bad", "bad", "good", "bad"]
NEW = ["", "a fine, dull film", "WON'T act 9/10 :-)", *TEXTS[4:], "hôtel iptal zentra جميل c#"]
# Saved as lists, since a frame's pickle may not open in a later pandas.
COLUMNS = {"title": NEW, "body": TEXTS, "price": [1, 2, 9, None, 3, 8], "seen": [True, False] * 3}


def fit_models() -> dict[str, tuple[object, object]]:
    """Return each model, with an input."""
    small = {"n_components": 4, "random_state": 0}
    cnn = {"n_filters": 3, "max_features": 30, "region_size": (1, 2), "random_state": 0}
    extractor = sknbon.NgramExtractor(stop_words=["it"]).fit(TEXTS)
    tgnr = sknbon.TGNRVectorizer(weighting="nb", **small).fit(TEXTS, LABELS)
    on_texts = {
        "extractor": extractor,
        "english": sknbon.NgramExtractor(stop_words="english").fit(TEXTS),
        "given": sknbon.NgramExtractor(vocabulary=["l'hôtel", "zentratm", "eau"]).fit(TEXTS),
        "tgnr": tgnr,
        "cgnr": sknbon.CGNRVectorizer(**small).fit(TEXTS),
        "pretrained": sknbon.TGNRVectorizer(pretrained=FrozenEstimator(tgnr)).fit(TEXTS),
        "concat": sknbon.OneHotConcat(sknbon.LGNRVectorizer()).fit(TEXTS, LABELS),
        "int8": tgnr.compress("int8", max_features=9),
        "float16": tgnr.compress("float16"),
        "subwords": sknbon.LGNRVectorizer(char_ngram_range=(2, 3)).fit(TEXTS, LABELS),
        "classifier": sknbon.TextClassifier().fit(TEXTS, LABELS, X_unlabeled=sknbon.Corpus(NEW)),
        "accurate": sknbon.TextRegressor(preset="accurate", char_ngram_range=(5, 5)).fit(
            TEXTS, range(6), X_unlabeled=sknbon.Corpus(NEW)
        ),
        "side inputs": sknbon.SeqCNNClassifier(
            char_ngram_range=(2, 2), n_region_components=4, **cnn
        ).fit(TEXTS, LABELS, X_unlabeled=sknbon.Corpus(NEW)),
        "labels": sknbon.TextClassifier().fit(TEXTS, [[0, 1], [1, 1], [1, 0]] * 2),
        "tuned labels": sknbon.TextClassifier(random_state=0).fit(
            [f"{text} {i}" for i, text in enumerate(TEXTS * 5)], [[0, 1], [1, 1], [1, 0]] * 10
        ),
        "clusterer": sknbon.TextClusterer(2).fit(TEXTS),
        "regressor": sknbon.TextRegressor().fit(TEXTS, range(6)),
        "seq": sknbon.SeqCNNClassifier(**cnn).fit(TEXTS, LABELS),
        "bow": sknbon.BowCNNClassifier(n_pooling_units=2, **cnn).fit(TEXTS, [0, 1, 2, 2, 0, 1]),
    }
    for name, distill in ("encoder", False), ("student", True):
        model = sknbon.TextClassifier(encoder=on_texts["cgnr"], distill=distill)
        on_texts[name] = model.fit(TEXTS, LABELS, X_unlabeled=sknbon.Corpus(NEW))
    on_texts["rule"] = on_texts["classifier"].with_thresholds(0.6, unsure="?")
    on_texts["packed blend"] = on_texts["accurate"].compress("int8", max_features=9)
    on_texts["packed labels"] = on_texts["tuned labels"].compress("int8")
    on_texts["packed CNN"] = on_texts["side inputs"].compress("float16")
    counts, new_counts = extractor.transform(TEXTS), extractor.transform(NEW)
    on_counts = {
        "weighter": sknbon.NBWeighter().fit(counts, LABELS),
        "lgnr": sknbon.LGNRVectorizer().fit(counts, LABELS),
    }
    on_frame = sknbon.TextClassifier().fit(pd.DataFrame(COLUMNS), LABELS)
    return (
        {name: (model, NEW) for name, model in on_texts.items()}
        | {name: (model, new_counts.toarray()) for name, model in on_counts.items()}
        | {"frame": (on_frame, COLUMNS), "hidden layer": (fit_hidden_layer(), reviews(9, 1)[0])}
    )


def fit_hidden_layer() -> sknbon.TextClassifier:
    """Return an accurate blend with the head that only large fits get."""
    texts, y = reviews(800, 0)
    model = sknbon.TextClassifier(preset="accurate", char_ngram_range=None, random_state=0)
    with mock.patch.object(planning, "ROWS_FOR_A_HIDDEN_LAYER", len(texts)):
        model.fit(texts, y, X_unlabeled=sknbon.Corpus(texts[:10]))
    return model.compress("int8", max_features=300)


def save_pickles(path: Path) -> None:
    """Save each model with an input and its answer."""
    saved = {
        name: (model, X, apply(model, as_input(X))) for name, (model, X) in fit_models().items()
    }
    analyzer = sknbon.NgramExtractor(stop_words="english").build_analyzer()
    saved["analyzer"] = analyzer, NEW, list(map(analyzer, NEW))
    with lzma.open(path, "xb") as file:
        pickle.dump(saved, file, protocol=5)


def save_tuned(path: Path) -> None:
    """Save what ``sknbon train --fine-tune`` writes, with its tiny encoder and its answers."""
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        mock.patch.object(precision, "_has_instructions", return_value=False),
    ):
        tiny_encoder.build(Path("encoder"), hides_topics=True)
        texts, y = synonyms(120)
        pd.DataFrame({"text": texts, "topic": y}).to_csv("texts.csv", index=False)
        command = "train texts.csv --label topic --encoder encoder --fine-tune --output model"
        main(command.split())
        new = synonyms(9, 1)[0]
        answers = load_model(Path("model")).model.predict_proba(new).tolist()
        with zipfile.ZipFile(path, "x", zipfile.ZIP_LZMA) as archive:
            archive.writestr("answers.json", json.dumps([new, answers]))
            for own in Path("model"), *sorted(Path("encoder").rglob("*")):
                archive.write(own)


if __name__ == "__main__":
    stem = "-".join([f"format-{FORMAT_VERSION}", *sys.argv[1:]])
    saved = Path(__file__).resolve().parents[1] / "tests" / "saved"
    save_pickles(saved / f"{stem}.pickle.xz")
    save_tuned(saved / f"{stem}-tuned.zip")
