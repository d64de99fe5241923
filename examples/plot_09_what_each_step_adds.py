"""
What unlabeled text, NB weights and one-hot each add
====================================================

Labels are dear, and text is cheap. With only 1,000 labelled reviews, we build up the
best recipe of the Neural Bag-of-Ngrams paper a step at a time, as its Table 7 does.
"""

# %%
# Beside those we have 25,000 reviews without labels, and 10,000 to score on.
from sklearn.utils import resample

from sknbon.datasets import fetch_imdb

draw = {"replace": False, "random_state": 0}
train, y_train = resample(*fetch_imdb(return_X_y=True), n_samples=1000, **draw)
test, y_test = resample(
    *fetch_imdb(subset="test", return_X_y=True), n_samples=10_000, **draw
)
unlabeled = resample(fetch_imdb(subset="unsup").data, n_samples=25_000, **draw)

# %%
# Train the vectors once
# ----------------------
# Three of the steps use the same n-gram vectors, so we train those once and freeze
# them. For a single model you would pass ``X_unlabeled=Corpus(unlabeled)`` to ``fit``.
from sklearn.frozen import FrozenEstimator

from sknbon import OneHotConcat, TGNRVectorizer

vectors = FrozenEstimator(TGNRVectorizer(random_state=0).fit(train + unlabeled))
weighted = TGNRVectorizer(pretrained=vectors, weighting="nb", random_state=0)
steps = {
    "TGNR": TGNRVectorizer(random_state=0),
    "+ unlabeled text": TGNRVectorizer(pretrained=vectors),
    "+ naive Bayes weights": weighted,
    "+ one-hot n-grams": OneHotConcat(weighted),
}

# %%
# Score each step
# ---------------
import matplotlib.pyplot as plt
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def error(*parts):
    """Return the percentage of test reviews that a pipeline gets wrong."""
    model = make_pipeline(*parts).fit(train, y_train)
    return 100 * (1 - model.score(test, y_test))


errors = [error(features, LogisticRegression()) for features in steps.values()]
tfidf = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
baseline = error(tfidf, LinearSVC())

_, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
bars = ax.barh(list(steps), errors)
ax.bar_label(bars, fmt="%.1f", label_type="center", color="white")
ax.axvline(
    baseline, color="C1", linestyle="--", label=f"TF-IDF + SVM: {baseline:.1f}"
)
ax.set(xlabel="Test error (%), with 1,000 labelled reviews")
ax.invert_yaxis()
ax.legend(loc="lower left", bbox_to_anchor=(0, 1), frameon=False)
plt.show()

# %%
# The unlabeled text does the work here. The other two steps learn from labels, and with so
# few the one-hot block even costs a little. With all 25,000 labels, both help: see Table 7
# in :doc:`/papers`.
