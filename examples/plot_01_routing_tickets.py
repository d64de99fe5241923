"""
Routing tickets from a frame
============================

A help desk has five teams. We train on its table of tickets, route those that the model
is sure of, and leave the rest to a person.
"""

# %%
# The table
# ---------
# Messages to five newsgroups stand in for tickets. Each has two texts, a number with
# gaps, and a category.
import email

import pandas as pd

from sknbon.datasets import fetch_20news

teams = {
    "comp.graphics": "graphics",
    "comp.os.ms-windows.misc": "Windows",
    "comp.sys.ibm.pc.hardware": "PC",
    "comp.sys.mac.hardware": "Mac",
    "misc.forsale": "sales",
}


def describe(text):
    """Return a row of the table."""
    message = email.message_from_string(text)
    return {
        "subject": message["Subject"],
        "body": text.partition("\n\n")[2],
        "lines": pd.to_numeric(message["Lines"], errors="coerce"),
        "is_reply": message["Subject"].startswith("Re:"),
    }


def load(subset):
    """Return the tickets, and the team of each."""
    news = fetch_20news(subset=subset)
    team = pd.Series(news.target_names)[news.target].map(teams).to_numpy()
    table = pd.DataFrame(map(describe, news.data)).assign(team=team)
    table = table.dropna(subset="team")
    return table.drop(columns="team"), table["team"]


(train, y_train), (new, y_new) = load("train"), load("test")
train.head(3)

# %%
# Fit
# ---
# The new tickets were written later than the training ones, and are harder than the
# model expects. That is usual: keep a late part of your table to score on.
from sknbon import TextClassifier

model = TextClassifier(random_state=0).fit(train, y_train)
print(f"Its own estimate: {model.validation_score_:.1%}")
print(f"On later tickets: {model.score(new, y_new):.1%}")

# %%
# Why this team?
# --------------
from sknbon.inspection import explain

ticket = {
    "subject": "Monitor flickers",
    "body": "Since I put more VRAM in my Quadra, the screen flickers. Any ideas?",
    "lines": 1,
    "is_reply": False,
}
explain(model, pd.DataFrame([ticket]))

# %%
# Send the unsure ones to a person
# --------------------------------
# We ask that each team's tickets be 95% right. The more tickets the model routes,
# the more of its answers are wrong.
import matplotlib.pyplot as plt
import numpy as np

confidence = model.predict_proba(new).max(axis=1)
is_right = (model.predict(new) == y_new).to_numpy()
careful = model.with_thresholds(precision=0.95, unsure="a person")
answers = careful.predict(new)
is_sure = answers != "a person"

routed = np.arange(1, len(new) + 1)
accuracy = is_right[np.argsort(-confidence)].cumsum() / routed
share, right = is_sure.mean(), (answers == y_new)[is_sure].mean()

_, ax = plt.subplots(layout="constrained")
ax.plot(100 * routed / len(new), 100 * accuracy)
ax.plot(
    100 * share, 100 * right, "o", label=f"{share:.0%} routed, {right:.1%} right"
)
ax.set(xlabel="Tickets routed, the surest first (%)", ylabel="Right answers (%)")
ax.legend()
plt.show()
