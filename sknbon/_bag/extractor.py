"""NgramExtractor: texts to sparse n-gram counts."""

import functools
from collections.abc import Callable, Collection, KeysView, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sknbon._bag.documents import Documents, read, read_for_fit
from sknbon._bag.selection import Selection, check_ngram_range
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._runtime.estimator import Estimator, fitting
from sknbon._runtime.parameters import check_flag, require
from sknbon._runtime.sparse import as_output
from sknbon._text.analyzer import Analyzer


class NgramExtractor(TransformerMixin, Estimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    r"""Count the word n-grams of texts.

    A compiled, threaded counterpart of
    :class:`~sklearn.feature_extraction.text.CountVectorizer`. Its default tokenizer
    reads any script, and keeps punctuation, emoji and one-letter words.

    Parameters
    ----------
    ngram_range : tuple (min_n, max_n), default=(1, 2)
        The fewest and the most words in an n-gram.
    min_df : int or float, default=1
        Drop n-grams that are in fewer texts: a count, or as a float a share.
    max_df : int or float, default=1.0
        Drop n-grams that are in more texts: a count, or as a float a share.
    max_features : int, default=None
        Keep only this many n-grams, the most frequent. Ties go alphabetically.
    binary : bool, default=False
        Give 1 for an n-gram that is present, in place of its count.
    vocabulary : mapping or collection of str, default=None
        The n-grams to count, named as by `get_feature_names_out`: in column order,
        or mapped to their columns. `min_df`, `max_df` and `max_features` are then
        unused, and every n-gram must lie within `ngram_range`.
    dtype : dtype, default=numpy.int64
        The type of the counts.
    lowercase : bool, default=True
        Lower-case texts before they are split.
    preprocessor : callable, default=None
        Maps a text to a text before it is split, in place of lower-casing.
    tokenizer : callable, default=None
        Maps a text to its tokens, in place of the default tokenizer and its Unicode
        normalisation.
    stop_words : "english" or list of str, default=None
        Words to remove before n-grams are formed.
    on_missing : {"error", "empty"}, default="error"
        Whether None, NaN and ``pandas.NA`` are refused, or read as empty texts.
    n_jobs : int, default=-1
        The number of threads; -1 is one for each core. It never changes the result.

    Attributes
    ----------
    vocabulary_ : mapping of str to int
        The column of each n-gram. Read-only.

    See Also
    --------
    TGNRVectorizer : Dense text vectors, from texts or from these counts.

    Notes
    -----
    A name is an n-gram's words joined by spaces. A space inside a token, which only
    token lists and custom tokenizers can give, is written ``\x20``.

    Examples
    --------
    >>> from sknbon import NgramExtractor
    >>> extractor = NgramExtractor()
    >>> extractor.fit_transform(["Not good!", "Good, good"]).toarray()
    array([[1, 0, 0, 1, 1, 0, 1, 1],
           [0, 1, 1, 2, 0, 1, 0, 0]])
    >>> extractor.get_feature_names_out().tolist()
    ['!', ',', ', good', 'good', 'good !', 'good ,', 'not', 'not good']
    """

    __module__ = "sknbon"
    _parts: ClassVar = {"vocabulary_": NgramVocabulary}

    def __init__(
        self,
        *,
        ngram_range: tuple[int, int] = (1, 2),
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        binary: bool = False,
        vocabulary: Mapping[str, int] | Collection[str] | None = None,
        dtype: Any = np.int64,
        lowercase: bool = True,
        preprocessor: Callable[[str], str] | None = None,
        tokenizer: Callable[[str], list[str]] | None = None,
        stop_words: str | Collection[str] | None = None,
        on_missing: str = "error",
        n_jobs: int | None = -1,
    ) -> None:
        self.ngram_range = ngram_range
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.binary = binary
        self.vocabulary = vocabulary
        self.dtype = dtype
        self.lowercase = lowercase
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.on_missing = on_missing
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the vocabulary.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts, or their tokens.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted extractor.
        """
        with fitting(self):
            self._fit(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn the vocabulary and count its n-grams, reading the texts once.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts, or their tokens.
        y : None
            Ignored.

        Returns
        -------
        counts : CSR matrix of shape (n_texts, n_ngrams)
            How often each n-gram is in each text.
        """
        with fitting(self):
            return self._count(self._fit(X))

    def transform(self, X: Any) -> Any:
        """Count the n-grams of the vocabulary.

        Parameters
        ----------
        X : iterable of str, or list of lists of str
            The texts, or their tokens.

        Returns
        -------
        counts : CSR matrix of shape (n_texts, n_ngrams)
            How often each n-gram is in each text.
        """
        check_is_fitted(self)
        return self._count(read(X, Analyzer.of(self)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the n-gram of each column.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        names : ndarray of shape (n_ngrams,), dtype=object
            The n-grams: alphabetical, unless `vocabulary` gave their order.
        """
        check_is_fitted(self)
        return self.vocabulary_.names()

    def build_analyzer(self) -> Callable[[str], list[str]]:
        """Return the function that turns a text into n-grams. It needs no fit.

        Returns
        -------
        analyzer : callable
            Maps one text to the names of all its n-grams, the shortest first.

        Examples
        --------
        >>> from sknbon import NgramExtractor
        >>> NgramExtractor().build_analyzer()("Not good")
        ['not', 'good', 'not good']
        """
        return functools.partial(_analyze, self)

    def _fit(self, X: Any) -> Any:
        """Learn the vocabulary, and return the documents of `X`."""
        names = self._check_parameters()
        words = {word for name in names for word in name.split(" ")}
        documents = read_for_fit(X, Analyzer.of(self), words)
        if names:
            self.vocabulary_ = NgramVocabulary.from_names(names)
        else:
            limits = self.min_df, self.max_df, self.max_features
            selection = Selection.resolve(*limits, len(documents), self.binary)
            self.vocabulary_ = documents.learn(check_ngram_range(self.ngram_range), selection)
        return documents

    def _check_parameters(self) -> list[str]:
        """Return the names of `vocabulary`, if there is one."""
        ngram_range = check_ngram_range(self.ngram_range)
        check_flag("binary", self.binary)
        require(_is_count_type(self.dtype), "dtype", self.dtype, "an integer, float32/64 or bool")
        return [] if self.vocabulary is None else _check_vocabulary(self.vocabulary, ngram_range)

    def _count(self, documents: Documents) -> Any:
        counts = documents.count(self.vocabulary_, bool if self.binary else self.dtype)
        return as_output(counts.astype(self.dtype, copy=False))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if isinstance(self.vocabulary, NgramVocabulary):  # another estimator's, and private
            state["vocabulary"] = dict(self.vocabulary)
        elif isinstance(self.vocabulary, KeysView):
            state["vocabulary"] = list(self.vocabulary)
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _analyze(extractor: NgramExtractor, text: Any) -> list[str]:
    """Pickles of `build_analyzer`'s result name this function, so it must stay here."""
    shortest, longest = check_ngram_range(extractor.ngram_range)
    words = Analyzer.of(extractor).read([text]).decode()
    lengths = range(shortest, min(longest, len(words)) + 1)
    return [" ".join(words[i : i + n]) for n in lengths for i in range(len(words) - n + 1)]


def _is_count_type(dtype: Any) -> bool:
    try:
        return np.dtype(dtype).kind in "biuf" and np.dtype(dtype) != np.float16
    except TypeError:
        return False


def _check_vocabulary(vocabulary: Any, ngram_range: tuple[int, int]) -> list[str]:
    """Return the names of a given vocabulary, in column order."""
    is_collection = isinstance(vocabulary, Collection) and not isinstance(vocabulary, str)
    holds = is_collection and len(vocabulary) and all(isinstance(n, str) for n in vocabulary)
    require(holds, "vocabulary", vocabulary, "None, or a non-empty list or mapping of strings")
    if isinstance(vocabulary, Mapping):
        name_of = {column: name for name, column in vocabulary.items()}
        if name_of.keys() != set(range(len(vocabulary))):
            raise ValueError("vocabulary must map its n names to 0, ..., n - 1, each once.")
        names = [name_of[column] for column in range(len(name_of))]
    else:
        names = sorted(vocabulary) if isinstance(vocabulary, set | frozenset) else list(vocabulary)
    seen = set()
    for name in names:
        if name in seen:
            raise ValueError(f"vocabulary holds {name!r} twice. Remove one.")
        if not ngram_range[0] <= name.count(" ") + 1 <= ngram_range[1]:
            raise ValueError(
                f"vocabulary holds {name!r}, which ngram_range={ngram_range} would never "
                "count. Widen ngram_range, or remove it."
            )
        seen.add(name)
    return names
