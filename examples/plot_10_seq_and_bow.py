"""
seq-CNN against bow-CNN
=======================

:class:`~sknbon.SeqCNNClassifier` reads three words at a time, in order.
:class:`~sknbon.BowCNNClassifier` reads twenty, as a bag. Which suits which task, how much
data do they need, and how many filters? Compare Figure 4 of the CNN paper's preprint.
"""

# %%
# We take a sentiment task and a topic task. To be quick, the networks have a quarter of
# their usual filters.
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils import shuffle

from sknbon import BowCNNClassifier, SeqCNNClassifier
from sknbon.datasets import fetch_20news, fetch_imdb

models = {
    "seq-CNN": SeqCNNClassifier(n_filters=256, random_state=0),
    "bow-CNN": BowCNNClassifier(n_filters=256, random_state=0),
    "TF-IDF + SVM": make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC()
    ),
}


def load(fetch):
    """Return (texts, labels) to train on and to test on, each shuffled."""
    parts = (fetch(subset=part, return_X_y=True) for part in ("train", "test"))
    return [shuffle(*part, random_state=0) for part in parts]


tasks = {
    "Sentiment (IMDB)": load(fetch_imdb),
    "Topics (20 Newsgroups)": load(fetch_20news),
}


def error(model, task, n_texts):
    """Train on some of a task's texts, and return the error on 5,000 test texts."""
    (train, y_train), (test, y_test) = tasks[task]
    model.fit(train[:n_texts], y_train[:n_texts])
    return 100 * (1 - model.score(test[:5000], y_test[:5000]))


# %%
# Error against training size
# ---------------------------
import matplotlib.pyplot as plt

sizes = [1000, 3000, 10_000]
_, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for ax, task in zip(axes, tasks, strict=True):
    for name, model in models.items():
        ax.semilogx(
            sizes, [error(model, task, size) for size in sizes], "o-", label=name
        )
    ax.set(title=task, xlabel="Training texts", ylabel="Test error (%)")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.minorticks_off()
axes[0].legend()
plt.show()

# %%
# seq-CNN is the better network on sentiment, and bow-CNN on topics. Both need thousands
# of texts to catch up with the linear model. :doc:`/papers` has them at full size.
#
# Error against filters
# ---------------------
# A network with fewer filters than classes does badly. Filters are computed in groups
# of 64, so fewer than that save no time either.
widths = [4, 16, 64, 256]
networks = [BowCNNClassifier(n_filters=width, random_state=0) for width in widths]
errors = [error(network, "Topics (20 Newsgroups)", 5000) for network in networks]

_, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
ax.semilogx(widths, errors, "o-", color="C1")
ax.set(
    title="bow-CNN on 5,000 texts of 20 topics",
    xlabel="Filters",
    ylabel="Test error (%)",
)
ax.set_xticks(widths, widths)
ax.minorticks_off()
plt.show()
