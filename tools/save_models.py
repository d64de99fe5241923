"""Store small fitted models, and their answers, for every later release to open.

    python tools/save_models.py [suffix]

Run this once for each new format version. It never replaces a file: to save more models
of a released version, run it on that release with a suffix for the file's name.
"""

import lzma
import pickle
import sys
from pathlib import Path

import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator

import sknbon
from sknbon._runtime.estimator import FORMAT_VERSION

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
        | {"frame": (on_frame, COLUMNS)}
    )


if __name__ == "__main__":
    saved = {}
    for name, (model, X) in fit_models().items():
        names = "predict_proba", "predict", "transform"
        method = next(getattr(model, own) for own in names if hasattr(model, own))
        answer = method(pd.DataFrame(X) if X is COLUMNS else X if X is NEW else sparse.csr_array(X))
        saved[name] = model, X, answer.toarray() if sparse.issparse(answer) else answer
    analyzer = sknbon.NgramExtractor(stop_words="english").build_analyzer()
    saved["analyzer"] = analyzer, NEW, list(map(analyzer, NEW))
    stem = "-".join([f"format-{FORMAT_VERSION}", *sys.argv[1:]])
    path = Path(__file__).parents[1] / f"tests/saved/{stem}.pickle.xz"
    with lzma.open(path, "xb") as file:
        pickle.dump(saved, file, protocol=5)
