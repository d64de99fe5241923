"""FittedCNN: the fitted state of a CNN classifier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.terms import Terms
from sknbon._cnn.backends.devices import open_backend
from sknbon._cnn.backends.interface import Backend
from sknbon._cnn.fitted.inputs import Inputs
from sknbon._cnn.fitted.prediction import predict
from sknbon._cnn.fitted.terms import terms_of_regions
from sknbon._cnn.network.layout import SLAB, Network, to_features
from sknbon._cnn.network.regions import RegionTexts
from sknbon._runtime.arrays import split_rows
from sknbon._runtime.estimator import damaged, require_array
from sknbon._text.tokens import Tokens

_TOKENS_AT_ONCE = 2**20  # whose region vectors are held


@dataclass(frozen=True)
class FittedCNN:
    """A network, what it reads, and where it runs."""

    network: Network
    inputs: Inputs
    device: str
    n_jobs: int | None

    @classmethod
    def of(cls, cnn: Any) -> Self:
        """Gather the attributes of a fitted classifier, once they are seen to fit each other."""
        check_is_fitted(cnn)
        # The weights' layout follows the kernels, so it must not become a public attribute.
        network, embedding = cnn._network_, cnn._region_embedding_
        require_array("classes_", cnn.classes_, (max(2, network.architecture.n_outputs),))
        return cls(network, Inputs(cnn.vocabulary_, embedding), cnn.device, cnn.n_jobs).check()

    def check(self) -> Self:
        """Return the CNN, if its network fits its inputs."""
        vocabulary, embedding = self.inputs
        self.network.check(len(vocabulary), embedding.n_components if embedding else 0)
        is_subword, n_words = vocabulary.is_subword, self.network.architecture.n_words
        if vocabulary.subwords and (is_subword[:n_words].any() or not is_subword[n_words:].all()):
            raise damaged("its subwords do not follow its words")
        return self

    @property
    def coefficients(self) -> np.ndarray:
        """A copy of the top layer's weights, as (n_outputs, n_pooled_features)."""
        shape = self.network.architecture
        top = self.network.top.reshape(shape.n_branches, shape.n_slabs, shape.n_units, -1, SLAB)
        return np.array(to_features(top.transpose(3, 0, 2, 1, 4), shape.n_filters))

    def lay_out(self, tokens: Tokens) -> RegionTexts:
        """Return texts as the network reads them."""
        return self.inputs.lay_out(tokens, self.network.architecture, self.n_jobs)

    def run(
        self, forward: Callable[[Backend, Network, RegionTexts], np.ndarray], tokens: Tokens
    ) -> np.ndarray:
        """Return the rows that one of the passes in `prediction` gives."""
        runs = [tokens]
        if self.inputs.embedding:
            runs = [
                tokens.select(np.arange(*run))
                for run in split_rows(tokens.offsets, _TOKENS_AT_ONCE)
            ]
        with open_backend(self.device, self.n_jobs) as backend:
            network = backend.put_network(self.network)
            results = [forward(backend, network, self.lay_out(run)) for run in runs]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def score(self, tokens: Tokens) -> np.ndarray:
        """Return the (n_texts, n_outputs) scores."""
        return self.run(predict, tokens)

    def terms(self, tokens: Tokens, output: int) -> Terms:
        """Share out an output's score among the regions of the one text of `tokens`."""
        terms = terms_of_regions(self.network, self.lay_out(tokens), self.coefficients[output])
        return terms.plus(Terms({}, float(self.network.intercept[output])))
