"""NgramExtractor: texts to sparse n-gram counts."""

import dataclasses
import functools
from collections.abc import Callable, Collection, KeysView, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted

from sknbon._bag.documents import Documents, read, read_for_fit
from sknbon._bag.given import check_vocabulary, read_vocabulary
from sknbon._bag.selection import Lengths, Selection, check_limits
from sknbon._bag.subwords import LONGEST_WORD, name_beside_subwords, name_subword
from sknbon._bag.vocabulary import NgramVocabulary
from sknbon._runtime.estimator import Estimator, fitting
from sknbon._runtime.parameters import check_flag, require
from sknbon._runtime.sparse import as_output
from sknbon._text.analyzer import Analyzer
from sknbon._text.normalization import LATEST_RULES, Rules, fold, normalize
from sknbon._text.stop_words import StopWords
from sknbon._text.tokens import unescape


class NgramExtractor(TransformerMixin, Estimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    r"""Count the word n-grams of texts, and the character n-grams inside their words.

    A compiled, threaded counterpart of
    :class:`~sklearn.feature_extraction.text.CountVectorizer`. Its default tokenizer
    reads any script, and keeps punctuation, emoji and one-letter words.

    Parameters
    ----------
    ngram_range : tuple (min_n, max_n), default=(1, 2)
        The fewest and the most words in an n-gram.
    char_ngram_range : tuple (min_n, max_n), default=None
        Add subwords: the character n-grams of these lengths inside each word, which has
        "<" before it and ">" after it. They cover typos, inflections and unseen words;
        (2, 5) suits most languages. The next three parameters treat them as n-grams.
    min_df : int or float, default=1
        Drop n-grams that are in fewer texts: a count, or a float for a share.
    max_df : int or float, default=1.0
        Drop n-grams that are in more texts: a count, or a float for a share.
    max_features : int, default=None
        Keep only this many n-grams, the most frequent. Ties go alphabetically.
    binary : bool, default=False
        Give 1 for an n-gram that is present, in place of its count.
    vocabulary : mapping or collection of str, default=None
        The n-grams to count: in column order, or mapped to their columns. The default
        tokenizer reads each as it reads a text, so "C++" is found. `min_df`, `max_df`
        and `max_features` are then unused. The number of words between an entry's
        spaces must lie within `ngram_range`.
    dtype : dtype, default=numpy.int64
        The type of the counts.
    lowercase : bool, default=True
        Lower-case texts before they are split. This and the next five parameters act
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
        Words to remove before n-grams are formed.
    keep_punctuation : bool, default=True
        If False, punctuation and symbols are removed as stop words are, as suits topic
        models. Emoji stay, and so does the punctuation inside "won't" and "5.99".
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
    token lists and custom tokenizers can give, is written ``\x20``. A subword's name is
    ``char:`` and its characters, as in ``char:<re``; a word n-gram whose name starts like that
    then gets a backslash before it.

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
    _added_parameters: ClassVar = {
        "strip_accents": False,
        "keep_punctuation": True,
        "char_ngram_range": None,
    }

    def __init__(
        self,
        *,
        ngram_range: tuple[int, int] = (1, 2),
        char_ngram_range: tuple[int, int] | None = None,
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        binary: bool = False,
        vocabulary: Mapping[str, int] | Collection[str] | None = None,
        dtype: Any = np.int64,
        lowercase: bool = True,
        strip_accents: bool | str | None = False,
        preprocessor: str | Callable[[str], str] | None = None,
        tokenizer: Callable[[str], list[str]] | None = None,
        stop_words: str | Collection[str] | None = None,
        keep_punctuation: bool = True,
        on_missing: str = "error",
        n_jobs: int | None = -1,
    ) -> None:
        self.ngram_range = ngram_range
        self.char_ngram_range = char_ngram_range
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.binary = binary
        self.vocabulary = vocabulary
        self.dtype = dtype
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.preprocessor = preprocessor
        self.tokenizer = tokenizer
        self.stop_words = stop_words
        self.keep_punctuation = keep_punctuation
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
            return self._count(self._fit(X, will_count=True))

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
            The n-grams, then the subwords: each alphabetical, unless `vocabulary` gave their order.
        """
        check_is_fitted(self)
        return self.vocabulary_.names()

    def build_analyzer(self) -> Callable[[str], list[str]]:
        """Return the function that turns a text into n-grams. It needs no fit.

        Returns
        -------
        analyzer : callable
            Maps one text to the names of all its n-grams, the shortest first, and then
            of its subwords.

        Examples
        --------
        >>> from sknbon import NgramExtractor
        >>> NgramExtractor().build_analyzer()("Not good")
        ['not', 'good', 'not good']
        """
        return functools.partial(_analyze, self, rules=LATEST_RULES)

    def build_preprocessor(self) -> Callable[[str], str]:
        """Return the function that prepares a text for `build_tokenizer`'s. It needs no fit.

        Returns
        -------
        preprocessor : callable
            Applies `preprocessor`, and normalises, lower-cases and strips accents as set.

        Examples
        --------
        >>> from sknbon import NgramExtractor
        >>> NgramExtractor(strip_accents=True).build_preprocessor()("Crème Brûlée")
        'creme brulee'
        """
        return functools.partial(_preprocess, self, rules=LATEST_RULES)

    def build_tokenizer(self) -> Callable[[str], list[str]]:
        """Return the function that splits a text into tokens. It needs no fit.

        Returns
        -------
        tokenizer : callable
            Maps one text to its tokens. It leaves their case, accents and stop words.

        Examples
        --------
        >>> from sknbon import NgramExtractor
        >>> NgramExtractor(keep_punctuation=False).build_tokenizer()("Won't pay 5.99!")
        ["Won't", 'pay', '5.99']
        """
        return functools.partial(_tokenize, self, rules=LATEST_RULES)

    def get_stop_words(self) -> frozenset[str] | None:
        """Return the words that are removed.

        Returns
        -------
        stop_words : frozenset of str, or None
            Those of `stop_words`, with their normalised spellings and English contractions.
        """
        words = Analyzer.of(self).stop_words
        if self.stop_words is None:
            return None
        return frozenset(map(unescape, words.words | words.contractions))

    def inverse_transform(self, X: Any) -> list[np.ndarray]:
        """Return the n-grams that each row holds.

        Parameters
        ----------
        X : sparse matrix or array of shape (n_texts, n_ngrams)
            Counts, or weights made from them.

        Returns
        -------
        ngrams : list of ndarray of str
            For each row, the names of its columns that are not zero.
        """
        names = self.get_feature_names_out()
        counts = sparse.csr_array(check_array(X, accept_sparse="csr", ensure_min_samples=0)) != 0
        if counts.shape[1] != len(names):
            raise ValueError(f"X must have {len(names)} columns; got {counts.shape[1]}.")
        counts.sort_indices()
        return np.split(names[counts.indices], counts.indptr[1:])[:-1]

    def _fit(self, X: Any, will_count: bool = False) -> Any:
        """Learn the vocabulary, and return the documents of `X`."""
        entries = self._check_parameters()
        # Another model's vocabulary is spelt by the rules of that model.
        given = self.vocabulary
        rules = given.reading.rules if isinstance(given, NgramVocabulary) else LATEST_RULES
        analyzer = Analyzer.of(self, rules)
        if entries:
            words = {word for entry in entries for word in entry.split(" ")}
            analyzer = dataclasses.replace(analyzer, known=words)
        documents = read_for_fit(X, analyzer)
        if entries:
            self.vocabulary_ = read_vocabulary(
                entries, Lengths.of(self), analyzer, documents.reading
            )
        else:
            limits = self.min_df, self.max_df, self.max_features
            selection = Selection.resolve(*limits, len(documents), self.binary)
            learn = documents.learn_to_count if will_count else documents.learn
            self.vocabulary_ = learn(Lengths.of(self), selection)
        return documents

    def _check_parameters(self) -> list[str]:
        """Return the names of `vocabulary`, if there is one."""
        lengths = Lengths.of(self)
        check_flag("binary", self.binary)
        require(
            _is_count_type(self.dtype),
            "dtype",
            self.dtype,
            "an integer type, float32, float64 or bool",
        )
        if self.vocabulary is not None:
            return check_vocabulary(self.vocabulary, lengths)
        check_limits(self.min_df, self.max_df, self.max_features)
        return []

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


# Pickles of the results of the `build_` methods name these three functions, so they must stay
# here. `rules` is for an extractor without a fit; pickles from before there were two lack it.


def _preprocess(extractor: NgramExtractor, text: str, rules: int) -> str:
    analyzer = Analyzer.of(extractor, rules)
    text = text if analyzer.preprocessor is None else analyzer.preprocessor(text)
    return (normalize if analyzer.tokenizer is None else fold)(text, analyzer.rules)


def _tokenize(extractor: NgramExtractor, text: str, rules: int) -> list[str]:
    analyzer = Analyzer.of(extractor, rules)
    plain = Rules(analyzer.rules.version, lowercase=False)
    analyzer = dataclasses.replace(analyzer, rules=plain, preprocessor=None, stop_words=StopWords())
    return list(map(unescape, analyzer.read_quietly([text]).decode()))


def _analyze(extractor: NgramExtractor, text: Any, rules: int = 1) -> list[str]:
    lengths = Lengths.of(extractor)
    words = Analyzer.of(extractor, rules).read_quietly([text]).decode()
    names = [" ".join(ngram) for ngram in _slide(words, *lengths.words)]
    if lengths.characters is None:
        return names
    marked = (f"<{unescape(word)[:LONGEST_WORD]}>" for word in words)
    subwords = (subword for word in marked for subword in _slide(word, *lengths.characters))
    return [*map(name_beside_subwords, names), *map(name_subword, subwords)]


def _slide(items: Any, shortest: int, longest: int) -> list[Any]:
    lengths = range(shortest, min(longest, len(items)) + 1)
    return [items[i : i + n] for n in lengths for i in range(len(items) - n + 1)]


def _is_count_type(dtype: Any) -> bool:
    try:
        return np.dtype(dtype).kind in "biuf" and np.dtype(dtype) != np.float16
    except TypeError:
        return False
