"""
From a few labels, or none, to a small model
============================================

A pretrained encoder teaches a model of n-grams, on texts that nobody has labelled. This
needs the extra ``encoder``, and downloads MiniLM.
"""

# %%
# The texts
# ---------
# We sort the subject lines of six newsgroups. Ten of each are labelled, and the other
# training lines are the pool.
import email
import time

import pandas as pd

from sknbon import Corpus, TextClassifier
from sknbon.datasets import fetch_20news

topics = {
    "comp.graphics": "computer graphics",
    "rec.autos": "cars",
    "rec.sport.hockey": "ice hockey",
    "sci.med": "medicine",
    "sci.space": "space flight",
    "soc.religion.christian": "Christianity",
}


def load(subset):
    """Return the distinct subject lines, and the topic of each."""
    news = fetch_20news(subset=subset)
    lines = [
        email.message_from_string(text)["Subject"].removeprefix("Re: ")
        for text in news.data
    ]
    topic = pd.Series(news.target_names)[news.target].map(topics).to_numpy()
    return (
        pd.DataFrame({"text": lines, "topic": topic})
        .dropna()
        .drop_duplicates("text")
    )


train, test = load("train"), load("test")
few = train.groupby("topic").sample(10, random_state=0)
pool = Corpus(train["text"].drop(few.index))
minilm = "sentence-transformers/all-MiniLM-L6-v2"

# %%
# Ten labels a class
# ------------------
# The student, from ``distill=True``, holds no transformer. It knows the encoder's
# single words, and gains from a larger pool. These classes are topics, which a frozen encoder
# knows. For moods or types of question, add ``fine_tune=True``.
models = {
    "N-grams alone": TextClassifier(random_state=0),
    "With MiniLM": TextClassifier(encoder=minilm, random_state=0),
    "Its student": TextClassifier(encoder=minilm, distill=True, random_state=0),
}
scores = {}
for name, model in models.items():
    model.fit(few["text"], few["topic"], X_unlabeled=pool)
    start = time.perf_counter()
    scores[name] = model.score(test["text"], test["topic"])
    print(
        f"{name}: {scores[name]:.1%}, predicted in {time.perf_counter() - start:.3f} s"
    )

# %%
# No labels
# ---------
# The names of the classes can be the labelled texts. There is then nothing to hold out, so
# ``validation_score_`` is NaN: label some texts before you trust the model.
names = list(topics.values())
student = TextClassifier(encoder=minilm, distill=True, random_state=0)
student.fit(names, names, X_unlabeled=pool)
scores["A student of the names"] = student.score(test["text"], test["topic"])

axes = pd.Series(scores)[::-1].plot.barh(
    xlabel="Accuracy", xlim=(0, 1), figsize=(6, 2.2)
)
axes.figure.tight_layout()
