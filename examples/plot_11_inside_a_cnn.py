"""
What the filters learnt, and why a review got its score
=======================================================

A filter of a seq-CNN responds to a kind of phrase. We list the phrases, and then take
one prediction apart.
"""

# %%
from sknbon import SeqCNNClassifier
from sknbon.datasets import fetch_imdb

train, test = fetch_imdb(), fetch_imdb(subset="test")
labels = [train.target_names[i] for i in train.target]
cnn = SeqCNNClassifier(n_filters=256, random_state=0).fit(train.data, labels)

# %%
# The filters
# -----------
# :func:`~sknbon.inspection.top_regions` finds the filters that weigh most for each class,
# and the phrases that excite them most. These come from reviews that the network has
# not seen.
import pandas as pd

from sknbon.inspection import explain, top_regions

filters = pd.DataFrame(top_regions(cnn, test.data[::10], n_filters=4, n_regions=3))
pd.DataFrame(
    filters["regions"].tolist(), filters["class"], ["strongest", "second", "third"]
)

# %%
# One prediction
# --------------
# :func:`~sknbon.inspection.explain` splits a score among the phrases of the text. In a
# notebook, it looks like this.
review = "The plot is predictable, but the cast is superb. Well worth seeing!"
explanation = explain(cnn, review, target="pos")
explanation

# %%
# The parts are exact: with the baseline, they add up to the decision value.
import matplotlib.pyplot as plt

parts = pd.Series(explanation.contributions, explanation.features)
parts = parts.head(10).sort_values()
_, ax = plt.subplots(figsize=(6.4, 4), layout="constrained")
ax.barh(parts.index, parts, color=["C0" if part > 0 else "C1" for part in parts])
ax.axvline(0, color="black", linewidth=0.8)
ax.set(xlabel='Contribution to the score of "pos"', title="The ten largest parts")
plt.show()
