"""
Several topics for each story
=============================

A Reuters story may be about wheat, grain and shipping at once. Give ``y`` a column for
each topic, and the classifier predicts any number of them.
"""

# %%
# Of the 90 topics, a few are common and many are rare.
from sknbon.datasets import fetch_reuters

train, test = fetch_reuters(), fetch_reuters(subset="test")
n_stories = train.target.sum(axis=0)
print(f"From {n_stories.min()} to {n_stories.max()} training stories a topic")

# %%
# Fit
# ---
# :class:`~sknbon.TextClassifier` takes the matrix as it is, and tunes its own
# thresholds. A linear SVM needs ``OneVsRestClassifier``, and cuts at 0.
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sknbon import TextClassifier

ours = TextClassifier(random_state=0)
models = {
    "TextClassifier()": ours,
    "TF-IDF + SVM": make_pipeline(
        TfidfVectorizer(sublinear_tf=True), OneVsRestClassifier(LinearSVC())
    ),
}
predicted = {
    name: model.fit(train.data, train.target).predict(test.data)
    for name, model in models.items()
}

story = next(
    text for text, row in zip(test.data, test.target, strict=True) if row.sum() == 3
)
print(story.splitlines()[0])
print([test.target_names[i] for i in ours.predict([story])[0].nonzero()[0]])

# %%
# Rare topics are the hard ones
# -----------------------------
# We pool the topics by how many training stories they have.
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

bands = ["under 10", "10 to 49", "50 to 199", "200 or more"]
band_of = np.digitize(n_stories, [10, 50, 200])
topics = [np.flatnonzero(band_of == i) for i in range(len(bands))]
micro_f1 = partial(f1_score, test.target, average="micro")
scores = {
    name: [100 * micro_f1(y, labels=band) for band in topics]
    for name, y in predicted.items()
}
_, ax = plt.subplots(layout="constrained")
pd.DataFrame(scores, bands).plot.bar(
    ax=ax, rot=0, xlabel="Training stories of a topic", ylabel="Micro-F1 (%)"
)
plt.show()

# %%
# Much of the lead on rare topics comes from the thresholds. The :doc:`/scoreboard` has an
# SVM whose thresholds are tuned too.
