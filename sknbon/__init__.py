"""Fast text vectors and classifiers for scikit-learn, learnt from your own corpus."""

from sknbon._bag.extractor import NgramExtractor
from sknbon._bag.nb_weighter import NBWeighter
from sknbon._blend.classifier import TextClassifier
from sknbon._blend.regressor import TextRegressor
from sknbon._cnn.bow import BowCNNClassifier
from sknbon._cnn.seq import SeqCNNClassifier
from sknbon._embedding.cgnr import CGNRVectorizer
from sknbon._embedding.lgnr import LGNRVectorizer
from sknbon._embedding.one_hot_concat import OneHotConcat
from sknbon._embedding.tgnr import TGNRVectorizer
from sknbon._text.corpus import Corpus

__version__ = "0.1.0"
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
    "TextRegressor",
]
