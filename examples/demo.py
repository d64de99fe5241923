"""
Which part of SciPy is this paragraph about?
============================================

Train on paragraphs of SciPy's docstrings, which need no download, and score on the
paragraphs of other functions.
"""

import time

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from sknbon import TextClassifier
from sknbon.datasets import load_docstrings

train, test = load_docstrings(subset="train"), load_docstrings(subset="test")
print(
    f"{len(train.data)} training and {len(test.data)} test texts: {train.target_names}\n"
)

print("Warming up. The first run after an install compiles, which takes a while.\n")
TextClassifier(random_state=0).fit(train.data, train.target)

words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
characters = TfidfVectorizer(
    analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True, min_df=2
)
models = {
    "TextClassifier()": TextClassifier(random_state=0),
    "Word and character TF-IDF + LinearSVC": make_pipeline(
        make_union(words, characters), LinearSVC(C=0.5)
    ),
}
for name, model in models.items():
    start = time.perf_counter()
    model.fit(train.data, train.target)
    seconds = time.perf_counter() - start
    print(
        f"{name:<40} accuracy {model.score(test.data, test.target):.1%}  fit {seconds:.1f} s"
    )
