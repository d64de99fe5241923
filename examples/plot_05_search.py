"""
Searching short texts
=====================

A keyword search misses texts that say the same in other words.
:class:`~sknbon.TGNRVectorizer` gives words that share texts similar vectors, and with
subwords it forgives typos too.
"""

# %%
# Learn from long texts, and index short ones
# -------------------------------------------
# We learn from the bodies of 11,314 newsgroup messages, without their labels, and with
# the :ref:`settings for search <search-settings>`. Then we index their subject lines.
import pandas as pd

from sknbon import TGNRVectorizer
from sknbon.datasets import fetch_20news


def load(subset):
    """Return the messages' bodies, and the newsgroup of each distinct subject."""
    news = fetch_20news(subset=subset)
    subjects = (
        text.partition("Subject: ")[2].partition("\n")[0].removeprefix("Re: ")
        for text in news.data
    )
    groups = pd.Series(dict(zip(subjects, news.target, strict=True)))
    return [text.partition("\n\n")[2] for text in news.data], groups


bodies, groups = load("train")
subjects = list(groups.index)
vectorizer = TGNRVectorizer(
    ngram_range=(1, 1),
    char_ngram_range=(3, 4),
    weighting="tfidf",
    subsample=0.0003,
    n_epochs=4,
    learning_rate=0.2,
    random_state=0,
)
index = vectorizer.fit(bodies).transform(subjects)

# %%
# Ask
# ---
# The vectors have length 1, so a dot product is a cosine.
for query in ["astronauts", "hocky playofs", "my doctor gave me antibiotics"]:
    order = (-index @ vectorizer.transform([query])[0]).argsort()
    print(query, *(subjects[i] for i in order[:3]), sep="\n    ")

# %%
# Are the hits on topic?
# ----------------------
# As queries we take the new subjects of later messages, and count a hit as right if it
# is from the same newsgroup.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import NearestNeighbors

wanted = load("test")[1].drop(subjects, errors="ignore")
keywords = TfidfVectorizer(
    analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True
)
engines = {
    "TGNR, with these settings": vectorizer,
    "TGNR, defaults": TGNRVectorizer(random_state=0).fit(bodies),
    "Character TF-IDF": keywords.fit(subjects),
}

_, ax = plt.subplots(layout="constrained")
depth = np.arange(1, 21)
for name, model in engines.items():
    search = NearestNeighbors(n_neighbors=20, metric="cosine")
    search.fit(model.transform(subjects))
    _, hits = search.kneighbors(model.transform(list(wanted.index)))
    is_right = groups.to_numpy()[hits] == wanted.to_numpy()[:, np.newaxis]
    ax.plot(depth, 100 * is_right.mean(axis=0).cumsum() / depth, label=name)
ax.set(xlabel="Hits read", ylabel="Hits from the right newsgroup (%)")
ax.set(xticks=[1, 5, 10, 15, 20], ylim=(0, None))
ax.legend()
plt.show()

# %%
# A pretrained transformer is better still at search, if you can afford one: see the
# :ref:`scoreboard <search-results>`.
