"""The member that reads the sum of a text's word vectors. It folds into the linear table."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from sknbon._blend.dense import Heads
from sknbon._blend.members import FoldScores, Member, Scorer, Task
from sknbon._blend.pretrained_member import PretrainedMember, PretrainedModel, PretrainedRecipe
from sknbon._blend.relevance import scale_columns
from sknbon._linear.blocks import Block
from sknbon._linear.featurizer import Featurizer
from sknbon._linear.model import LinearModel
from sknbon._runtime.arrays import cut_into_runs
from sknbon._runtime.progress import Advance
from sknbon._runtime.sparse import spread_out
from sknbon._runtime.threads import thread_map
from sknbon._supervised.best import best_outputs

_WEIGHTS_AT_ONCE = 2**20


@dataclass(frozen=True, kw_only=True)
class LexiconRecipe:
    """Heads on the TF-IDF sums of the vectors of the task's lexicon."""

    heads: Heads
    most_weights: int  # beyond which each word keeps only its largest
    mutes_columns: bool  # as in `FeatureRecipe`

    def start(self, task: Task) -> Member:
        """Return the member."""
        return LexiconMember(task, self)

    def describe(self) -> str:
        """Say what will be trained."""
        return f"the encoder's vectors of single words, under {self.heads.describe()}"


class LexiconMember(Member):
    """The sums are not normalised, so a head comes to one weight for each word and output."""

    effort = 0.5

    def __init__(self, task: Task, recipe: LexiconRecipe) -> None:
        assert task.lexicon is not None
        vocabulary, idf, self._vectors, is_marginal = task.lexicon
        self._most_weights = recipe.most_weights
        self._n_jobs = task.documents.n_jobs
        texts = replace(task.records, columns=[])
        fields = [i for i, own in enumerate(texts.fields) if own.n_tokens]
        blocks = [Block("lexicon", vocabulary, idf, length=1.0, field=i) for i in fields]
        featurizer = Featurizer(blocks, np.zeros(0, np.float32))
        task = task._replace(records=texts)
        self._featurizer = scale_columns(task, featurizer, recipe.mutes_columns)

        features = self._featurizer.transform(texts).tocsr()
        firsts = self._featurizer.firsts[:-1]
        # A text that has helped a word into the lexicon must not gain from it, as no new one can.
        vectors = self._vectors * ~is_marginal[:, np.newaxis]
        by_field = (features[:, first : first + len(idf)] @ vectors for first in firsts)
        sums = functools.reduce(np.add, by_field)
        task = task._replace(records=replace(texts, encoded=sums))
        self._heads = PretrainedMember(task, PretrainedRecipe(column=None, heads=recipe.heads))
        self.shares = self._heads.shares

    def hold_out(self, advance: Advance) -> Iterator[FoldScores]:
        return self._heads.hold_out(advance)

    def finish(self, weights: np.ndarray, advance: Advance) -> tuple[Scorer | None, np.ndarray]:
        head, intercept = self._heads.finish(weights, advance)
        assert isinstance(head, PretrainedModel)
        with threadpool_limits(1):  # BLAS's sums depend on its threads
            table = self._fold(head.coefficients)
            intercept = intercept - head.mean @ head.coefficients
        tables = sparse.vstack([table] * len(self._featurizer.blocks), format="csr")
        return LinearModel(self._featurizer, tables), intercept

    def _fold(self, coefficients: np.ndarray) -> sparse.csr_array:
        """Return each word's weights, or as many of the largest as there is room for."""
        n_words, n_outputs = len(self._vectors), coefficients.shape[1]
        n_kept = max(1, self._most_weights // self._featurizer.n_features)

        def fold(run: slice) -> sparse.csr_array:
            weights = self._vectors[run] @ coefficients
            if n_kept >= n_outputs:
                return sparse.csr_array(weights)
            outputs = np.sort(best_outputs(abs(weights), n_kept), axis=1)
            return spread_out(outputs, np.take_along_axis(weights, outputs, axis=1), n_outputs)

        runs = cut_into_runs(n_words, 1 + n_words * n_outputs // _WEIGHTS_AT_ONCE)
        return sparse.vstack(thread_map(fold, runs, self._n_jobs), format="csr")
