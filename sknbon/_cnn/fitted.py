"""FittedCNN: the fitted state of a CNN classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.terms import Terms
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._cnn.backend import Backend
from sknbon._cnn.devices import open_backend
from sknbon._cnn.examples import lay_out
from sknbon._cnn.network import SLAB, Network, to_features
from sknbon._cnn.prediction import predict
from sknbon._cnn.regions import RegionTexts
from sknbon._cnn.terms import terms_of_regions
from sknbon._runtime.estimator import require_array
from sknbon._text.tokens import Tokens


@dataclass(frozen=True)
class FittedCNN:
    """A network, the words that it knows, and where it runs."""

    network: Network
    vocabulary: NgramVocabulary
    device: str
    n_jobs: int | None

    @classmethod
    def of(cls, cnn: Any) -> Self:
        """Gather the attributes of a fitted classifier, once they are seen to fit each other."""
        check_is_fitted(cnn)
        # The weights' layout follows the kernels, so it must not become a public attribute.
        network = cnn._network_
        network.check(len(cnn.vocabulary_))
        require_array("classes_", cnn.classes_, (max(2, network.architecture.n_outputs),))
        return cls(network, cnn.vocabulary_, cnn.device, cnn.n_jobs)

    @property
    def coefficients(self) -> np.ndarray:
        """A copy of the top layer's weights, as (n_outputs, n_pooled_features)."""
        shape = self.network.architecture
        top = self.network.top.reshape(shape.n_branches, shape.n_slabs, shape.n_units, -1, SLAB)
        return np.array(to_features(top.transpose(3, 0, 2, 1, 4), shape.n_filters))

    def lay_out(self, tokens: Tokens) -> RegionTexts:
        """Return texts as the network reads them."""
        return lay_out(tokens, self.vocabulary, self.network.architecture)

    def run(
        self, forward: Callable[[Backend, Network, RegionTexts], np.ndarray], tokens: Tokens
    ) -> np.ndarray:
        """Return the result of one of the passes in `prediction`."""
        texts = self.lay_out(tokens)
        with open_backend(self.device, self.n_jobs) as backend:
            return forward(backend, self.network.map(backend.put), texts)

    def score(self, tokens: Tokens) -> np.ndarray:
        """Return the (n_texts, n_outputs) scores."""
        return self.run(predict, tokens)

    def terms(self, tokens: Tokens, output: int) -> Terms:
        """Share out an output's score among the regions of the one text of `tokens`."""
        terms = terms_of_regions(self.network, self.lay_out(tokens), self.coefficients[output])
        return terms.plus(Terms({}, float(self.network.intercept[output])))
