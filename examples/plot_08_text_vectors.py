"""
Text vectors in two dimensions
==============================

Do texts of one class lie together? We embed messages from four newsgroups, and flatten
the vectors with t-SNE, as in Figure 4 of the Neural Bag-of-Ngrams paper.
"""

# %%
# The headers would give the group away, so we keep only what follows them.
import numpy as np

from sknbon.datasets import fetch_20news

groups = ["comp.graphics", "rec.sport.hockey", "sci.med", "talk.politics.guns"]


def load(subset):
    """Return the bodies of the four groups' messages, and their groups."""
    news = fetch_20news(subset=subset)
    bodies = np.array([text.partition("\n\n")[2] for text in news.data], object)
    labels = np.array(news.target_names)[news.target]
    return bodies[np.isin(labels, groups)], labels[np.isin(labels, groups)]


(train, y_train), (test, y_test) = load("train"), load("test")

# %%
# Each vectorizer is fitted on the training messages. The dots are test messages, which
# none of them has seen.
import matplotlib.pyplot as plt
from sklearn.manifold import TSNE

from sknbon import CGNRVectorizer, LGNRVectorizer, TGNRVectorizer

models = {
    "CGNR, no labels": CGNRVectorizer(n_components=100, random_state=0),
    "TGNR, no labels": TGNRVectorizer(n_components=100, random_state=0),
    "LGNR, with labels": LGNRVectorizer(random_state=0),
}
figure, axes = plt.subplots(1, 3, figsize=(10, 4), layout="constrained")
for ax, (title, model) in zip(axes, models.items(), strict=True):
    vectors = model.fit(train, y_train).transform(test)
    points = TSNE(max_iter=500, random_state=0).fit_transform(vectors)
    dots = [ax.scatter(*points[y_test == group].T, s=5) for group in groups]
    ax.set(title=title, xticks=[], yticks=[])
figure.legend(dots, groups, loc="outside lower center", ncols=4, markerscale=3)
plt.show()

# %%
# CGNR and TGNR find the topics without being told that there are any. LGNR has one
# component for each class, and keeps little but the class.
