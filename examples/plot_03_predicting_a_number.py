"""
Predicting a number
===================

How long will this news story be? :class:`~sknbon.TextRegressor` guesses from its headline.
"""

# %%
# The target is skewed: most stories are short, and a few are very long. So we predict
# the logarithm of their number of words.
import numpy as np

from sknbon import TextRegressor
from sknbon.datasets import fetch_reuters


def load(subset):
    """Return the headlines of the stories that have a body, and its length."""
    stories = (text.partition("\n") for text in fetch_reuters(subset=subset).data)
    pairs = [(head, len(body.split())) for head, _, body in stories if body.strip()]
    headlines, lengths = zip(*pairs, strict=True)
    return list(headlines), np.log(lengths)


(train, y_train), (test, y_test) = load("train"), load("test")
model = TextRegressor(random_state=0).fit(train, y_train)
print(f"Its own estimate of R²: {model.validation_score_:.2f}")
print(f"On later stories:       {model.score(test, y_test):.2f}")

# %%
# Each dot is a story that the model has not seen.
import matplotlib.pyplot as plt

_, ax = plt.subplots(layout="constrained")
ax.loglog(np.exp(model.predict(test)), np.exp(y_test), ".", alpha=0.25)
ax.axline((10, 10), (100, 100), color="black", linewidth=0.8)
ax.set(xlabel="Predicted words", ylabel="Actual words")
plt.show()

# %%
# What makes a story long?
# ------------------------
import pandas as pd

from sknbon.inspection import explain, top_features

top = top_features(model, n=6)
pd.DataFrame({side: [name for name, _ in pairs] for side, pairs in top.items()})

# %%
# An explanation is in the target's units. Here, a term of 0.1 makes a story about 10%
# longer.
explain(model, "JAPAN WARNS OF TRADE WAR AS TALKS STALL")
