"""
Training on Dask
================

When TGNR's table outgrows one machine, :func:`sknbon.distributed.fit` spreads it over the
workers of a cluster. We try it in miniature, and watch the workers.
"""

# %%
# A cluster and a Bag
# -------------------
# These two workers are threads of this process. With a real cluster, only the
# arguments of ``Client`` change.
import dask.bag
from dask.distributed import Client, get_task_stream

from sknbon.datasets import load_docstrings

client = Client(
    n_workers=2,
    threads_per_worker=1,
    processes=False,
    dashboard_address="127.0.0.1:0",
)
docs = load_docstrings(subset="all")
texts = dask.bag.from_sequence(docs.data, npartitions=4)

# %%
# Fit
# ---
# The result is an ordinary fitted vectorizer, with the very bits of a local fit.
import numpy as np
from sklearn.base import clone

from sknbon import TGNRVectorizer, distributed

vectorizer = TGNRVectorizer(ngram_range=(1, 3), n_epochs=3, random_state=0)
local = clone(vectorizer).fit(docs.data)
with get_task_stream() as stream:
    distributed.fit(vectorizer, texts)
np.array_equal(vectorizer.ngram_vectors_, local.ngram_vectors_)

# %%
# What the workers did
# --------------------
# They count n-grams, train for three epochs, and hand over their shards of the table.
# On so few texts they often wait for the scheduler: a cluster pays when memory runs out.
import matplotlib.pyplot as plt
import pandas as pd

tasks = pd.DataFrame(
    {"worker": task["worker"], "name": str(task["key"]).partition("-")[0], **span}
    for task in stream.data
    for span in task["startstops"]
    if span["action"] == "compute"
)
kinds = {"train_tiles": "Train", "read_rows": "Hand over the table"}
tasks["kind"] = tasks["name"].map(kinds).fillna("Count n-grams, deal texts")
tasks["worker"] = [f"Worker {i + 1}" for i in pd.factorize(tasks["worker"])[0]]

figure, ax = plt.subplots(figsize=(8, 3), layout="constrained")
for kind, own in tasks.groupby("kind", sort=False):
    starts = own["start"] - tasks["start"].min()
    ax.barh(own["worker"], own["stop"] - own["start"], left=starts, label=kind)
ax.set(xlabel="Seconds")
figure.legend(loc="outside upper center", ncols=3)
plt.show()

# %%
# Predict
# -------
# :func:`~sknbon.distributed.predict` takes any fitted Pipeline, and returns a lazy array.
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

labels = np.array(docs.target_names)[docs.target]
model = make_pipeline(
    vectorizer, LogisticRegression().fit(vectorizer.transform(docs.data), labels)
)
new = dask.bag.from_sequence(
    ["Design a low-pass filter.", "The mean of the distribution."]
)
print(distributed.predict(model, new).compute())
client.close()
