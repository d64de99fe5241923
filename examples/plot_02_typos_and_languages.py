"""
Typos and other languages
=========================

A model of whole words is lost when a word is misspelt, inflected or not set off by spaces.
:class:`~sknbon.TextClassifier` also reads the pieces of words, without being asked.
"""

# %%
# We compare it with TF-IDF of words, and with TF-IDF of words and characters.
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from sknbon import TextClassifier


def words():
    """Return TF-IDF of words and pairs of words."""
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)


characters = TfidfVectorizer(
    analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2
)
models = {
    "TextClassifier()": TextClassifier(random_state=0),
    "Word and character TF-IDF": make_pipeline(
        make_union(words(), characters), LinearSVC(C=0.5)
    ),
    "Word TF-IDF": make_pipeline(words(), LinearSVC()),
}

# %%
# Typos
# -----
# The models learn from clean paragraphs of SciPy's documentation. In the test
# paragraphs, we swap two letters in more and more of the words.
import re

import matplotlib.pyplot as plt
import numpy as np

from sknbon.datasets import load_docstrings

rng = np.random.default_rng(0)


def misspell(text, percent):
    """Swap two letters in some of the words of four letters or more."""

    def swap(match):
        word, i = match[0], rng.integers(len(match[0]) - 1)
        typo = word[:i] + word[i + 1] + word[i] + word[i + 2 :]
        return typo if 100 * rng.random() < percent else word

    return re.sub(r"\w{4,}", swap, text)


test, y_test = load_docstrings(subset="test", return_X_y=True)
percents = [0, 25, 50, 75, 100]
spoilt = [[misspell(text, percent) for text in test] for percent in percents]

_, ax = plt.subplots(layout="constrained")
for name, model in models.items():
    model.fit(*load_docstrings(return_X_y=True))
    scores = [100 * model.score(texts, y_test) for texts in spoilt]
    ax.plot(percents, scores, "o-", label=name)
ax.set(xlabel="Words with a typo (%)", ylabel="Accuracy (%)")
ax.legend()
plt.show()

# %%
# Other languages
# ---------------
# Is this the name of a language, a place, a script or a currency? Babel ships the
# names that Unicode's CLDR has collected. Most are one rare word, so only its
# ending can tell. Nothing is set for any language.
import pandas as pd
from babel import Locale
from sklearn.model_selection import train_test_split

kinds = ["languages", "territories", "scripts", "currencies"]
accuracy = {}
for locale in map(Locale, ["de", "ru", "tr", "ar", "hi", "ja"]):
    names = {
        name: kind for kind in kinds for name in getattr(locale, kind).values()
    }
    names = pd.Series(names).sort_index()
    train, test = train_test_split(names, test_size=0.5, random_state=0)
    accuracy[locale.english_name] = {
        name: 100
        * model.fit(list(train.index), train).score(list(test.index), test)
        for name, model in models.items()
    }

_, ax = plt.subplots(figsize=(8, 4), layout="constrained")
pd.DataFrame(accuracy).T.plot.bar(ax=ax, rot=0, ylabel="Accuracy (%)")
ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
plt.show()

# %%
# Characters do most of the work, in both models that have them. The
# :doc:`/scoreboard` has whole sentences in five languages.
