"""Tables 2, 5 and 7 of "Neural Bag-of-Ngrams", with the paper's figures beside ours."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.data import load, splits
from benchmarks.measure import Result, Row, classify
from sknbon import CGNRVectorizer, Corpus, LGNRVectorizer, OneHotConcat, TGNRVectorizer

MODELS = {"CGNR": CGNRVectorizer, "TGNR": TGNRVectorizer, "LGNR": LGNRVectorizer}
SETS = ("mr", "cr", "subj", "athr", "xgraph", "rt2k", "imdb")
FILM_SETS = ("mr", "rt2k", "imdb")  # these may use IMDB's unlabeled reviews

# By model and longest n-gram, in the order of SETS.
TABLE_5 = {
    ("CGNR", 1): (69.10, 76.42, 90.73, 74.54, 84.02, 80.3, 84.06),
    ("TGNR", 1): (64.00, 73.09, 87.65, 83.03, 86.99, 88.1, 90.24),
    ("LGNR", 1): (77.92, 79.95, 92.12, 86.96, 89.86, 83.2, 85.06),
    ("CGNR", 2): (71.76, 77.03, 91.98, 76.72, 86.06, 83, 84.63),
    ("TGNR", 2): (69.79, 77.19, 88.32, 84.01, 87.81, 88.75, 91.64),
    ("LGNR", 2): (78.89, 81.69, 93.31, 89.9, 92.42, 86.5, 87.15),
    ("CGNR", 3): (69.39, 75.79, 90.52, 74.47, 84.42, 83.1, 85.35),
    ("TGNR", 3): (63.25, 73.96, 88.23, 83.87, 87.39, 88.8, 91.83),
    ("LGNR", 3): (78.22, 81.46, 92.80, 89.2, 91.29, 85.6, 87.48),
}
# Each step keeps the ones before it. The plain rows are cells of Table 5.
TABLE_7 = {
    ("CGNR", "+corpus"): (76.03, None, None, None, None, 86, 86),
    ("CGNR", "+NB"): (77.6, 78.68, 92.24, 78.26, 87.7, 86.5, 88.95),
    ("CGNR", "+one-hot"): (79.66, 81.8, 92.86, 85.69, 91.59, 89.4, 91.60),
    ("TGNR", "+corpus"): (79.25, None, None, None, None, 90.9, 92.09),
    ("TGNR", "+NB"): (80.15, 77.72, 92.11, 84.71, 88.72, 91.35, 92.68),
    ("TGNR", "+one-hot"): (81.06, 81.93, 92.79, 88.35, 90.88, 91.95, 93.51),
    ("LGNR", "+one-hot"): (79.55, 82.41, 93.41, 90.6, 92.82, 88.7, 91.37),
}
# The paper's first three neighbours of each n-gram.
TABLE_2 = {
    "CGNR": {"good": "decent, damn, bad", "not good": "so-so, bad, appalling"},
    "TGNR": {"good": "decent, pretty, well-done", "not good": "fault, bad, okay"},
    "LGNR": {"good": "sobieski, katrina, ponyo", "not good": "carly, revolting, herzog"},
}


def vectorizer(model: str, dataset: str, **parameters: Any) -> Any:
    """Return a vectorizer with the n-grams that Table 7 uses on a set."""
    ngram_range = (1, 3) if dataset in ("rt2k", "imdb") else (1, 2)
    return MODELS[model](**{"ngram_range": ngram_range, "random_state": 0} | parameters)


def with_classifier(features: Any) -> Any:
    """Put the default logistic regression after `features`."""
    return make_pipeline(features, LogisticRegression())


def pretrain(model: str, dataset: str, transductive: bool = False) -> FrozenEstimator:
    """Train once on IMDB's unlabeled reviews and the texts that no fold tests on.

    With `transductive`, train on all the set's texts, as the paper does.
    """
    texts = load("imdb", "unsup")[0]
    if dataset == "imdb":
        texts = load("imdb", "train")[0] + texts + transductive * load("imdb", "test")[0]
    elif transductive:
        texts = load(dataset, "all")[0] + texts
    return FrozenEstimator(vectorizer(model, dataset).fit(Corpus(texts)))


def _steps(model: str, dataset: str, transductive: bool) -> list[Result]:
    """Score the steps of Table 7, which share their vectors."""
    shared = pretrain(model, dataset, transductive) if dataset in FILM_SETS else None
    scores: dict[str, list[float]] = {}
    for train, y_train, test, y_test in splits(dataset):
        frozen = shared or FrozenEstimator(vectorizer(model, dataset).fit(train))
        weighted = vectorizer(model, dataset, pretrained=frozen, weighting="nb")
        steps = {"+corpus": vectorizer(model, dataset, pretrained=frozen)} if shared else {}
        steps |= {"+NB": weighted, "+one-hot": OneHotConcat(weighted)}
        for step, features in steps.items():
            score = with_classifier(features).fit(train, y_train).score(test, y_test)
            scores.setdefault(step, []).append(100 * score)
    return [
        {"part": step, "score": np.mean(folds), "paper": TABLE_7[model, step][SETS.index(dataset)]}
        for step, folds in scores.items()
    ]


def _neighbors(model: str) -> list[Result]:
    fitted = MODELS[model](min_df=5, random_state=0).fit(*load("imdb", "train"))
    results = []
    for ngram, paper in TABLE_2[model].items():
        ours = " | ".join(name for name, _ in fitted.most_similar(ngram, topn=8))
        results.append({"part": repr(ngram), "note": f"{ours}  (paper: {paper})"})
    return results


SUITES = {
    "table2": [Row(model, partial(_neighbors, model)) for model in MODELS],
    "table5": [
        Row(
            f"{dataset}: {model} 1-{n}",
            partial(
                classify, with_classifier(vectorizer(model, dataset, ngram_range=(1, n))), dataset
            ),
            paper=figures[i],
        )
        for i, dataset in enumerate(SETS)
        for (model, n), figures in TABLE_5.items()
    ],
    "table7": [
        *(
            Row(f"{dataset}: {model}", partial(_steps, model, dataset, False))
            for model in ("CGNR", "TGNR")
            for dataset in SETS
        ),
        *(
            Row(f"{dataset}: transductive TGNR", partial(_steps, "TGNR", dataset, True))
            for dataset in FILM_SETS
        ),
        *(
            Row(
                f"{dataset}: LGNR +one-hot",
                partial(
                    classify, with_classifier(OneHotConcat(vectorizer("LGNR", dataset))), dataset
                ),
                paper=paper,
            )
            for dataset, paper in zip(SETS, TABLE_7["LGNR", "+one-hot"], strict=True)
        ),
    ],
}
