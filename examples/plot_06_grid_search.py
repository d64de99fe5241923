"""
A grid search that swaps the vectorizers
========================================

Which features suit your texts? Let cross-validation say. A step of a Pipeline is a
parameter like any other, so one search can try ours beside scikit-learn's.
"""

# %%
# The texts are paragraphs of SciPy's documentation, and the task is to tell which
# subpackage each is from. They need no download.
from sknbon.datasets import load_docstrings

docs = load_docstrings()
print(len(docs.data), "paragraphs about", ", ".join(docs.target_names))

# %%
# The candidates
# --------------
# TF-IDF wants a larger ``C`` than the others, so we search that too. Paragraphs about
# one function resemble each other, and ``GroupKFold`` keeps them in one fold.
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline

from sknbon import CGNRVectorizer, LGNRVectorizer, OneHotConcat, TGNRVectorizer

candidates = {
    "TF-IDF": TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
    "CGNR": CGNRVectorizer(n_components=100, random_state=0),
    "TGNR": TGNRVectorizer(n_components=100, random_state=0),
    "LGNR": LGNRVectorizer(random_state=0),
    "OneHotConcat(LGNR)": OneHotConcat(LGNRVectorizer(random_state=0)),
}
search = GridSearchCV(
    Pipeline(
        [("text", "passthrough"), ("model", LogisticRegression(max_iter=500))]
    ),
    {"text": list(candidates.values()), "model__C": [1, 100]},
    cv=GroupKFold(3),
)
search.fit(docs.data, docs.target, groups=docs.groups).best_params_

# %%
# The result
# ----------
# Each dot is the mean over the folds at the better ``C``, and each bar their standard
# deviation. CGNR and TGNR learn without labels, and a few thousand short texts give
# them little to go on.
import matplotlib.pyplot as plt
import pandas as pd

results = pd.DataFrame(search.cv_results_)
names = {repr(step): name for name, step in candidates.items()}
results["name"] = results["param_text"].map(repr).map(names)
best = results.sort_values("mean_test_score").drop_duplicates("name", keep="last")

_, ax = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
ax.errorbar(
    100 * best["mean_test_score"],
    best["name"],
    xerr=100 * best["std_test_score"],
    fmt="o",
)
ax.set(xlabel="Cross-validated accuracy (%)")
ax.margins(y=0.15)
plt.show()

# %%
# The search has refitted the winner. Here is its accuracy on other functions' paragraphs.
round(search.score(*load_docstrings(subset="test", return_X_y=True)), 3)
