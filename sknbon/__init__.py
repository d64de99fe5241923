"""Fast text vectors and classifiers for scikit-learn, learnt from your own corpus."""

import importlib
from typing import TYPE_CHECKING, Any

from sknbon._runtime.version import __version__ as __version__

if TYPE_CHECKING:
    from sknbon._bag.extractor import NgramExtractor
    from sknbon._bag.nb_weighter import NBWeighter
    from sknbon._blend.classifier import TextClassifier
    from sknbon._blend.regressor import TextRegressor
    from sknbon._clustering.clusterer import TextClusterer
    from sknbon._cnn.estimators.bow import BowCNNClassifier
    from sknbon._cnn.estimators.seq import SeqCNNClassifier
    from sknbon._embedding.cgnr import CGNRVectorizer
    from sknbon._embedding.lgnr import LGNRVectorizer
    from sknbon._embedding.one_hot_concat import OneHotConcat
    from sknbon._embedding.tgnr import TGNRVectorizer
    from sknbon._text.corpus import Corpus

__all__ = [
    "BowCNNClassifier",
    "CGNRVectorizer",
    "Corpus",
    "LGNRVectorizer",
    "NBWeighter",
    "NgramExtractor",
    "OneHotConcat",
    "SeqCNNClassifier",
    "TGNRVectorizer",
    "TextClassifier",
    "TextClusterer",
    "TextRegressor",
]

# Each name is imported on first use, so that `sknbon --help` need not wait for numba.
_MODULES = {
    "BowCNNClassifier": "_cnn.estimators.bow",
    "CGNRVectorizer": "_embedding.cgnr",
    "Corpus": "_text.corpus",
    "LGNRVectorizer": "_embedding.lgnr",
    "NBWeighter": "_bag.nb_weighter",
    "NgramExtractor": "_bag.extractor",
    "OneHotConcat": "_embedding.one_hot_concat",
    "SeqCNNClassifier": "_cnn.estimators.seq",
    "TGNRVectorizer": "_embedding.tgnr",
    "TextClassifier": "_blend.classifier",
    "TextClusterer": "_clustering.clusterer",
    "TextRegressor": "_blend.regressor",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULES])
