"""TextClusterer: what is in a pile of texts that have no labels."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.selection import Lengths, check_lengths
from sknbon._blend.reader import Reader
from sknbon._clustering.centres import MOST_CLUSTERS
from sknbon._clustering.clusters import SUBWORDS, assign, choose_ngram_range, find_clusters
from sknbon._clustering.names import name_clusters
from sknbon._clustering.space import Space
from sknbon._encoder.encoder import Encoder
from sknbon._encoder.fingerprint import Fingerprint
from sknbon._encoder.holder import EncoderHolder
from sknbon._encoder.parameter import check_encoder
from sknbon._frames.records import Records
from sknbon._frames.schema import Schema
from sknbon._runtime.estimator import fitting, require_array
from sknbon._runtime.frames import column_labels
from sknbon._runtime.parameters import check_choice, check_count, require
from sknbon._runtime.progress import fraction_bar
from sknbon._runtime.random import make_generator
from sknbon._runtime.warn import warn
from sknbon._supervised.copies import find_distinct
from sknbon._text.analyzer import Analyzer
from sknbon._text.tokens import require_words
from sknbon._text.validation import is_stream


class TextClusterer(ClusterMixin, EncoderHolder):
    """Group texts by what they are about, and name each group, in any language.

    It trains `TGNRVectorizer` on the texts, draws each vector toward its nearest neighbours, and
    runs k-means. It needs no download and no list of stop words. See :ref:`clustering`.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of clusters, up to 2,000. "auto" is the square root of half the distinct texts,
        from 2 to 40; or fewer, if fewer clusters stand clearly apart.
    encoder : str, path or object, default=None
        A pretrained model whose vectors join those of TGNR, as in `TextClassifier`.
    ngram_range : tuple (min_n, max_n) or "auto", default="auto"
        The fewest and the most words in an n-gram that gets a vector. "auto" is (1, 1), or (1, 3)
        for a script without spaces, such as Chinese. The names do not depend on it.
    char_ngram_range : tuple (min_n, max_n) or None, default=(3, 5)
        The lengths of subwords, which cover typos, inflections and unseen words.
    device : {"cpu", "cuda"}, default="cpu"
        Where to run a named encoder.
    lowercase : bool, default=True
        Lower-case texts before they are split. This and the next four parameters act
        whenever a text is read, so fit again after changing one.
    strip_accents : bool or {"unicode", "ascii"}, default=False
        True, or "unicode", reads "café" as "cafe". "ascii" also drops what is left
        outside ASCII.
    preprocessor : {"html", "mail"} or callable, default=None
        "html" keeps the visible text, and "mail" also drops quoted replies: see :ref:`cleaning`.
        A callable maps a text to a text before it is split, in place of lower-casing.
    tokenizer : callable, default=None
        Maps a text to its tokens, in place of the default tokenizer and its Unicode
        normalisation.
    stop_words : "english" or list of str, default=None
        Words to remove before n-grams are formed. No name has them.
    on_missing : {"error", "empty"}, default="error"
        Whether None, NaN and ``pandas.NA`` are refused, or read as empty texts.
    n_jobs : int, default=-1
        The number of threads; -1 is one for each core. It changes no result, but through an
        encoder's rounding.
    random_state : int or RandomState, default=None
        Pass an int for the same clusters on every fit.
    verbose : int, default=0
        Show progress bars if not 0.

    Attributes
    ----------
    labels_ : ndarray of shape (n_texts,)
        The cluster of each text. Cluster 0 is the largest. A text that is blank, or has nothing in
        common with any other, has -1.
    cluster_names_ : ndarray of shape (n_clusters,), dtype=object
        A few telling words or phrases for each cluster, as one string. No two are alike.
    cluster_examples_ : list of ndarray
        For each cluster, the positions in `X` of up to 10 distinct texts, the most typical first.
    n_clusters_ : int
        The number of clusters. None is empty.
    feature_names_in_ : ndarray of shape (n_columns,)
        The names of the columns of `X`. Only after a fit on a frame.

    See Also
    --------
    sknbon.inspection.suggest : The texts to label first.

    Examples
    --------
    >>> from sknbon import TextClusterer
    >>> texts = ["lost my card", "my card is gone", "new card", "refund me", "I want a refund"]
    >>> model = TextClusterer(2, random_state=0).fit(texts)
    >>> model.labels_.tolist(), model.cluster_names_.tolist()
    ([0, 0, 0, 1, 1], ['card, my', 'refund'])
    >>> model.predict(["refunds?"]).tolist()
    [1]
    """

    __module__ = "sknbon"
    _parts: ClassVar = {"_schema_": Schema, "_fingerprint_": Fingerprint, "_space_": Space}

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        encoder: Any = None,
        ngram_range: tuple[int, int] | str = "auto",
        char_ngram_range: tuple[int, int] | None = SUBWORDS,
        device: str = "cpu",
        lowercase: bool = True,
        strip_accents: bool | str | None = False,
        preprocessor: str | Callable[[str], str] | None = None,
        tokenizer: Callable[[str], list[str]] | None = None,
        stop_words: str | Collection[str] | None = None,
        on_missing: str = "error",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.encoder = encoder
        self.ngram_range = ngram_range
        self.char_ngram_range = char_ngram_range
        self.device = device
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.on_missing = on_missing
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters, and name them.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a frame. Its columns of strings are read as one text, and
            any others are left out, with a warning.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        with fitting(self):
            n_clusters = self._check_n_clusters()
            words = check_lengths("ngram_range", self.ngram_range, "auto")
            characters = check_lengths("char_ngram_range", self.char_ngram_range, None)
            check_encoder(self.encoder)
            check_choice("device", self.device, "cpu", "cuda")
            generator = make_generator(self.random_state)

            records = self._read_texts(X, n_clusters)
            encoder = None
            if self.encoder is not None:
                encoder = Encoder.for_fit(self.encoder, self.device, self.n_jobs)
                with fraction_bar("Encoding", self.verbose) as advance:
                    encoded = encoder.encode(records.read_strings(), advance)
                records = replace(records, encoded=encoded)

            tokens = records.joined.tokens
            lengths = Lengths(choose_ngram_range(tokens) if words == "auto" else words, characters)
            found = find_clusters(records, n_clusters, lengths, generator, self.verbose)
            self._space_ = found.space
            self._centres_ = found.centres
            self._fingerprint_ = None
            if encoder:
                known = found.space.features.vocabulary.word_ids
                self._fingerprint_ = Fingerprint.take(
                    self.encoder, encoder, encoded.shape[1], known
                )
            self.labels_ = found.labels
            self.cluster_names_ = np.array(name_clusters(found), object)
            self.cluster_examples_ = found.examples
            self.n_clusters_ = len(found.centres)
            if n_clusters not in ("auto", self.n_clusters_):
                warn(
                    f"Found only {self.n_clusters_} of {n_clusters} clusters: the other texts "
                    "differ from those only in the order of their words, or in words of one text."
                )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the cluster whose centre is nearest to each text.

        Parameters
        ----------
        X : iterable of str, list of lists of str, or DataFrame
            The texts, their tokens, or a frame that has the text columns of the fit.

        Returns
        -------
        labels : ndarray of shape (n_texts,)
            Positions in `cluster_names_`; or -1 for a text with no known word or subword.
        """
        check_is_fitted(self)
        require_array("the centres", self._centres_, (None, self._space_.width), [np.float32])
        features = self._space_.features
        analyzer = Analyzer.of(self, vocabulary=features.vocabulary, sorts=False, known=features)
        reader = Reader(self._schema_, analyzer, self._fingerprint_, self.encoder, self.device)
        return assign(reader.read(X), self._space_, self._centres_)[0]

    def _check_n_clusters(self) -> Any:
        check_count("n_clusters", self.n_clusters, "auto")
        is_few = isinstance(self.n_clusters, str) or self.n_clusters <= MOST_CLUSTERS
        require(is_few, "n_clusters", self.n_clusters, f"at most {MOST_CLUSTERS:,}")
        return self.n_clusters

    def _read_texts(self, X: Any, n_clusters: Any) -> Records:
        """Check and tokenize `X`, and keep its columns."""
        analyzer = Analyzer.of(self)
        if self.encoder is not None and is_stream(X):
            X = list(X)  # it is read twice
        self._schema_ = Schema.fit_texts(X)
        if self._schema_.fields:
            self.feature_names_in_ = np.array(list(map(str, column_labels(X))), object)
        records = self._schema_.read(X, analyzer)
        analyzer.check_training(len(records), records.joined.reading.form)
        require_words(records.joined.tokens.words)
        n_distinct = len(find_distinct(records.joined.tokens))
        if n_clusters != "auto" and n_distinct < n_clusters:
            raise ValueError(
                f"{n_clusters:,} clusters need as many distinct texts, but there are only "
                f"{n_distinct:,} that are not blank (n_samples={len(records)}). Ask for fewer."
            )
        return records

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
