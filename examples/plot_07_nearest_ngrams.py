"""
Nearest n-grams under CGNR, TGNR and LGNR
=========================================

The three vectorizers differ in what an n-gram learns to predict: its neighbours, its
text or its label. So they disagree on what is "like" it. This is Table 2 of the
Neural Bag-of-Ngrams paper.
"""

# %%
# We fit all three on the same film reviews. Only LGNR looks at the labels.
from sknbon import CGNRVectorizer, LGNRVectorizer, NgramExtractor, TGNRVectorizer
from sknbon.datasets import fetch_imdb

texts, y = fetch_imdb(return_X_y=True)
models = {
    "CGNR: same neighbours": CGNRVectorizer(
        min_df=20, n_components=100, random_state=0
    ),
    "TGNR: same texts": TGNRVectorizer(min_df=20, n_components=100, random_state=0),
    "LGNR: same labels": LGNRVectorizer(min_df=20),
}
for model in models.values():
    model.fit(texts, y)
models["TGNR: same texts"].most_similar("waste of", topn=3)

# %%
# To see whether a neighbour has the same feeling, we colour it by the share of its
# reviews that are positive.
import matplotlib.pyplot as plt

extractor = NgramExtractor(min_df=20, binary=True)
presence = extractor.fit_transform(texts)
positive = 100 * (y @ presence) / presence.getnnz(axis=0)
colours = plt.cm.ScalarMappable(plt.Normalize(0, 100), "coolwarm_r")


def neighbours(model, query):
    """Return the eight nearest n-grams that are made of other words."""
    nearest = (name.split() for name, _ in model.most_similar(query, topn=1000))
    others = (words for words in nearest if set(words).isdisjoint(query.split()))
    return [" ".join(words) for words in others if "".join(words).isalpha()][:8]


figure, axes = plt.subplots(2, 3, figsize=(9, 6), layout="constrained")
for row, query in zip(axes, ["good", "not good"], strict=True):
    row[0].set_ylabel(f'Nearest to "{query}"', fontsize=12)
    for ax, (title, model) in zip(row, models.items(), strict=True):
        names = neighbours(model, query)
        shares = positive[[extractor.vocabulary_[name] for name in names]]
        bars = ax.barh(
            names, 1, height=0.9, color=colours.to_rgba(shares), alpha=0.75
        )
        ax.bar_label(bars, names, label_type="center")
        ax.set(
            title=title,
            xticks=[],
            yticks=[],
            xlim=(0, 1),
            ylim=(7.5, -0.5),
            frame_on=False,
        )
figure.colorbar(
    colours, ax=axes, label="Its reviews that are positive (%)", alpha=0.75
)
plt.show()

# %%
# CGNR finds phrases that fit in the same place in a sentence, whatever they say of the
# film. TGNR finds phrases from the same kind of review. LGNR knows nothing but the
# labels: its neighbours share the query's feeling, and need have nothing else in common.
# "good" is in as many negative reviews as positive ones, so its neighbours are neutral.
