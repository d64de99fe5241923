"""The pipelines that we recommend, beside their baselines."""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import resample

from benchmarks import peers
from benchmarks.data import CROSS_VALIDATED, load, one_split, splits
from benchmarks.measure import Result, Row, classify, timed
from benchmarks.paper_tables import FILM_SETS, pretrain, vectorizer, with_classifier
from benchmarks.tgnr import TRIGRAMS, count
from sknbon import (
    Corpus,
    LGNRVectorizer,
    NBWeighter,
    NgramExtractor,
    OneHotConcat,
    SeqCNNClassifier,
)

SHORT_SETS = ("mr", "cr", "subj", "trec", "athr", "xgraph", "20news")
SIZES = (200, 1000, 5000)
PAPER_BEST = {"mr": 81.06, "cr": 82.41, "subj": 93.41, "athr": 90.6, "xgraph": 92.82, "rt2k": 91.95}


def _nb(longest: int) -> Any:
    return make_pipeline(
        NgramExtractor(ngram_range=(1, longest)), NBWeighter(), LogisticRegression()
    )


def _imdb_recipe(**parameters: Any) -> Result:
    model = with_classifier(OneHotConcat(vectorizer("TGNR", "imdb", weighting="nb", **parameters)))
    return classify(model, "imdb", onehotconcat__X_unlabeled=Corpus(load("imdb", "unsup")[0]))


def _lgnr_fit() -> Result:
    texts, y = load("imdb", "train")
    LGNRVectorizer().fit_transform(texts[::100], y[::100])
    with timed() as result:
        LGNRVectorizer(random_state=0).fit_transform(texts, y)
    return result


def _chosen(dataset: str) -> Result:
    """Score the pipeline that cross-validation picks within each training set."""
    shared = {"TGNR +corpus": pretrain("TGNR", dataset)} if dataset in FILM_SETS else {}
    is_cheap = dataset not in CROSS_VALIDATED  # one split, so the search can be wider
    scores, winners = [], Counter[str]()
    for train, y_train, test, y_test in splits(dataset):
        tables = shared or {"TGNR": FrozenEstimator(vectorizer("TGNR", dataset).fit(train))}
        candidates = {"LGNR": OneHotConcat(vectorizer("LGNR", dataset))} | {
            name: OneHotConcat(vectorizer("TGNR", dataset, pretrained=table, weighting="nb"))
            for name, table in tables.items()
        }
        search = GridSearchCV(
            Pipeline([("text", "passthrough"), ("model", LogisticRegression())]),
            {"text": list(candidates.values()), "model__C": [1, 10] if is_cheap else [1]},
            cv=StratifiedKFold(10 if is_cheap else 3, shuffle=True, random_state=0),
        )
        scores.append(100 * search.fit(train, y_train).score(test, y_test))
        best = search.best_params_
        [name] = [name for name, features in candidates.items() if features is best["text"]]
        winners[f"{name}, C={best['model__C']}"] += 1
    return {"score": np.mean(scores), "note": f"OneHotConcat of {dict(winners)}"}


def _by_size() -> list[Result]:
    """Train on more and more of IMDB's labelled reviews, and score on all its test reviews."""
    [(train, y_train, test, y_test)] = splits("imdb")
    tgnr = partial(vectorizer, "TGNR", "imdb", ngram_range=(1, 2), weighting="nb")
    unlabeled = FrozenEstimator(tgnr(weighting=None).fit(load("imdb", "unsup")[0]))
    models = {
        "TF-IDF": peers.tfidf(),
        "LGNR": _SHORT["OneHotConcat(LGNR) + LR"],
        "seq-CNN": SeqCNNClassifier(random_state=0),
        "TGNR": with_classifier(OneHotConcat(tgnr())),
        "TGNR +corpus": with_classifier(OneHotConcat(tgnr(pretrained=unlabeled))),
    }
    results = []
    for size in SIZES:
        texts, y = resample(
            train, y_train, n_samples=size, replace=False, stratify=y_train, random_state=0
        )
        for name, model in models.items():
            score = 100 * model.fit(texts, y).score(test, y_test)
            results.append({"part": f"{name}, {size}", "score": score})
    return results


def _reuters(features: Any) -> Result:
    [(train, y_train, test, y_test)] = splits("reuters")
    model = make_pipeline(features, OneVsRestClassifier(LinearSVC(random_state=0)))
    predicted = model.fit(train, y_train).predict(test)
    return {"score": 100 * f1_score(y_test, predicted, average="micro"), "note": "micro-F1"}


_SHORT = {
    "TF-IDF baseline": peers.tfidf(),
    "OneHotConcat(LGNR) + LR": with_classifier(OneHotConcat(LGNRVectorizer(random_state=0))),
    # OneHotConcat's rows have length 4, which is C=16 at length 1.
    "its one-hot block + LR": make_pipeline(
        NgramExtractor(), NBWeighter(norm="l2"), LogisticRegression(C=16)
    ),
}

SUITES = {
    "recipe": [
        Row("CountVectorizer", partial(count, CountVectorizer(**TRIGRAMS))),
        Row("OneHotConcat(TGNR) + LR, +corpus", _imdb_recipe, "CountVectorizer", 93.51),
        Row("NB-weighted 1-3-grams + LR", partial(classify, _nb(3), "imdb"), paper=91.87),
        Row(
            "OneHotConcat(LGNR) + LR", partial(classify, _SHORT["OneHotConcat(LGNR) + LR"], "imdb")
        ),
    ],
    "sizes": [Row("IMDB", _by_size)],
    "lgnr": [
        Row("fastText, bigrams", lambda: peers.fasttext(one_split("imdb"))),
        Row("LGNR, cross-fitted", _lgnr_fit, "fastText, bigrams"),
    ],
    "short": [
        Row(f"{name}: {label}", partial(classify, model, name))
        for name in SHORT_SETS
        for label, model in _SHORT.items()
    ],
    "chosen": [
        row
        for name, paper in PAPER_BEST.items()
        for row in (
            Row(f"{name}: NB-weighted bigrams + LR", partial(classify, _nb(2), name)),
            Row(f"{name}: chosen on the training texts", partial(_chosen, name), paper=paper),
        )
    ],
    "multilabel": [
        Row("reuters: TF-IDF + LinearSVC", partial(_reuters, peers.tfidf()[0])),
        Row(
            "reuters: OneHotConcat(LGNR) + LinearSVC",
            partial(_reuters, _SHORT["OneHotConcat(LGNR) + LR"][0]),
        ),
    ],
}
