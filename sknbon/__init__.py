"""Fast text vectors and classifiers for scikit-learn, learnt from your own corpus."""

from sknbon._bag.extractor import NgramExtractor
from sknbon._embedding.tgnr import TGNRVectorizer

__version__ = "0.1.0"
__all__ = ["NgramExtractor", "TGNRVectorizer"]
