"""
From a pile of texts to a shipped model
=======================================

We start with 3,500 posts and no labels. We see what is in them, label 240, and ship the
model as one file. No pretrained model is used.
"""

# %%
# The pile
# --------
# The posts come from six newsgroups. Their groups stand in for the person who labels: we
# look one up only when ``suggest`` asks for it, and at the end to check the estimates.
import re
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import onnxruntime
from sklearn.manifold import TSNE

from sknbon import Corpus, TextClassifier, TextClusterer, TGNRVectorizer
from sknbon.datasets import fetch_20news
from sknbon.export import to_onnx
from sknbon.inspection import cross_evaluate, suggest

wanted = ["comp.graphics", "rec.autos", "rec.sport.hockey"]
wanted += ["sci.med", "sci.space", "soc.religion.christian"]


def subject_and_body(post):
    """Leave out what tells who wrote it: headers, signature and addresses."""
    headers, _, body = post.partition("\n\n")
    body = body.partition("\n--")[0]
    subject = re.search(r"Subject:(.*)", headers)[1]
    return re.sub(r"\S+@\S+", "", f"{subject}\n{body}")


news = fetch_20news(subset="train")
groups = np.array(news.target_names)[news.target]
pile = np.array(list(map(subject_and_body, news.data)), object)[
    np.isin(groups, wanted)
]
groups = groups[np.isin(groups, wanted)]

# %%
# What is in it?
# --------------
clusters = TextClusterer(n_clusters=6, random_state=0).fit(pile)
for cluster, name in enumerate(clusters.cluster_names_):
    print(f"{np.sum(clusters.labels_ == cluster):5}  {name}")

# %%
# For a map, t-SNE lays out the same kind of vectors that the clusterer uses.
vectors = TGNRVectorizer(
    ngram_range=(1, 1), n_components=128, weighting="tfidf", random_state=0
).fit_transform(pile)
points = TSNE(random_state=0).fit_transform(vectors)

figure, axes = plt.subplots(figsize=(9, 7), layout="constrained")
for cluster, name in enumerate(clusters.cluster_names_):
    own = points[clusters.labels_ == cluster]
    axes.scatter(*own.T, s=6, color=f"C{cluster}")
    box = {"facecolor": "white", "edgecolor": f"C{cluster}", "alpha": 0.85}
    label = name.replace(", ", "\n")
    axes.text(*np.median(own, axis=0), label, size=10, ha="center", bbox=box)
axes.set_axis_off()

# %%
# Label a few, four times
# -----------------------
# With no model, ``suggest`` takes the most typical post of each of 60 clusters. After that
# it takes posts that the model is unsure of. Those are the hard ones, so the held-out
# accuracy reads low, and the expected one is nearer to the truth.
model, labelled, rest = None, np.zeros(0, int), np.arange(len(pile))
print("labels  held out  expected  true")
for _ in range(4):
    labelled = np.append(labelled, rest[suggest(model, pile[rest], n=60)])
    rest = np.setdiff1d(rest, labelled)
    report = cross_evaluate(
        TextClassifier(random_state=0),
        pile[labelled],
        groups[labelled],
        params={"X_unlabeled": Corpus(pile[rest])},
    )
    model = report.model
    truth = model.score(pile[rest], groups[rest])
    print(
        f"{len(labelled):6}{report.score:10.0%}{report.expected_score:10.0%}{truth:6.0%}"
    )

# %%
# Ship it
# -------
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.onnx")
    to_onnx(model.compress("int8", max_features=50_000), path)
    session = onnxruntime.InferenceSession(path)
    print(f"The file has {path.stat().st_size / 1e6:.1f} MB.")
[answers] = session.run(["label"], {"text": pile[rest][:500]})
print(
    f"It is right on {np.mean(answers == groups[rest][:500]):.0%} of 500 other posts."
)
