"""From the user's input to tokens, under an estimator's text parameters."""

import reprlib
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from sknbon._runtime.parameters import check_choice, check_flag, is_integer, require
from sknbon._text.characters import normalize
from sknbon._text.corpus import Corpus
from sknbon._text.tokenizer import token_spans, tokenize
from sknbon._text.tokens import Tokens, escape
from sknbon._text.validation import Rows, check_batches, check_texts, is_stream


@dataclass(frozen=True)
class Analyzer:
    """The text parameters of an estimator, checked."""

    lowercase: bool
    preprocessor: Callable[[str], str] | None
    tokenizer: Callable[[str], Iterable[str]] | None
    stop_words: frozenset[str]
    on_missing: str
    n_jobs: int | None

    @classmethod
    def of(cls, estimator: Any) -> Self:
        """Check and gather the text parameters of `estimator`."""
        check_flag("lowercase", estimator.lowercase)
        for name in ("preprocessor", "tokenizer"):
            value = getattr(estimator, name)
            require(value is None or callable(value), name, value, "a callable or None")
        check_choice("on_missing", estimator.on_missing, "error", "empty")
        n_jobs = estimator.n_jobs
        is_valid = n_jobs is None or (is_integer(n_jobs) and n_jobs != 0)
        require(is_valid, "n_jobs", n_jobs, "a non-zero integer or None")
        # As in scikit-learn, a preprocessor takes the place of lower-casing.
        lowercase = bool(estimator.lowercase) and estimator.preprocessor is None
        return cls(
            lowercase,
            estimator.preprocessor,
            estimator.tokenizer,
            _check_stop_words(estimator.stop_words, lowercase),
            estimator.on_missing,
            n_jobs,
        )

    def read_for_fit(self, X: Any, expected: Iterable[str] = ()) -> Tokens:
        """Tokenize `X`, and check it as `check_training` does."""
        tokens, has_strings = self.read_part(X)
        self.check_training(len(tokens), has_strings, expected)
        return tokens

    def check_training(self, n_texts: int, has_strings: bool, expected: Iterable[str]) -> None:
        """Require a text. Warn of stop words, and `expected` ones, that no string splits into."""
        if not n_texts:
            raise ValueError(
                "X holds no texts, and fitting needs at least 1. If it is a generator "
                "or an iterator, it may have been read already: pass a list."
            )
        if self.tokenizer is None and has_strings:
            self._warn_unmatched(
                "stop_words", (normalize(w, self.lowercase) for w in self.stop_words)
            )
            self._warn_unmatched("vocabulary", expected)

    def _warn_unmatched(self, name: str, words: Iterable[str]) -> None:
        given = set(words)
        if given and (unmatched := given - set(tokenize([*given], self.lowercase).words)):
            warnings.warn(
                f"{name} holds {reprlib.repr(sorted(unmatched))}, which the tokenizer never gives. "
                "Spell each as NgramExtractor's build_analyzer() does, or pass a tokenizer.",
                stacklevel=2,
            )

    def read_unlabeled(self, corpus: object) -> Tokens:
        """Check and tokenize ``X_unlabeled``."""
        if not isinstance(corpus, Corpus):
            raise ValueError(
                f"X_unlabeled must be a Corpus; got a {type(corpus).__name__}, which "
                "cross-validation might cut along with X. Pass sknbon.Corpus(texts)."
            )
        tokens = self.read(corpus, "X_unlabeled")
        if not len(tokens):
            raise ValueError("X_unlabeled holds no texts. Check its source, or leave it out.")
        return tokens

    def read(self, X: Any, name: str = "X") -> Tokens:
        """Check and tokenize `X`. The words of the result are sorted."""
        return self.read_part(X, name)[0]

    def read_part(self, X: Any, name: str = "X") -> tuple[Tokens, bool]:
        """Return the tokens of `X`, and whether it held strings and not lists of tokens."""
        kinds: set[type] = set()

        def split(texts: Rows) -> Tokens:
            kinds.update(map(type, texts[:1]))
            return self._split(texts)

        if is_stream(X):
            tokens = Tokens.concatenate(map(split, check_batches(X, self.on_missing, name)))
        else:
            tokens = split(check_texts(X, self.on_missing, name))
        return tokens, kinds == {str}

    def spans(self, text: str | list[str]) -> list[list[int]]:
        """Return the (start, stop) in a checked text of each token, or [] if they are unknown."""
        if isinstance(text, list) or self.tokenizer is not None:
            return []
        if self.preprocessor is not None and self.preprocessor(text) != text:
            return []
        words = tokenize([text], self.lowercase).decode()
        spans = token_spans(text, self.lowercase)
        return spans[[word not in self.stop_words for word in words]].tolist()

    def _split(self, texts: list[Any]) -> Tokens:
        is_split = texts and isinstance(texts[0], list)
        tokens = Tokens.from_lists(texts) if is_split else self._tokenize(texts)
        return tokens.without(self.stop_words) if self.stop_words else tokens

    def _tokenize(self, texts: list[str]) -> Tokens:
        # The user's callables run on the calling thread: they may not be thread-safe.
        if self.preprocessor is not None:
            texts = [_check_preprocessed(self.preprocessor(text)) for text in texts]
        if self.tokenizer is not None:
            cased = map(str.lower, texts) if self.lowercase else texts
            return Tokens.from_lists(map(_check_split, map(self.tokenizer, cased)))
        return tokenize(texts, self.lowercase, self.n_jobs)


def _check_stop_words(stop_words: Any, lowercase: bool) -> frozenset[str]:
    if stop_words is None:
        return frozenset()
    if isinstance(stop_words, str) and stop_words == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return frozenset(ENGLISH_STOP_WORDS)
    is_valid = isinstance(stop_words, Collection) and not isinstance(stop_words, str | Mapping)
    is_valid = is_valid and all(isinstance(word, str) for word in stop_words)
    require(is_valid, "stop_words", stop_words, "'english', a list of strings or None")
    # Token lists are not normalised, so both spellings count.
    spellings = {*stop_words, *(normalize(word, lowercase) for word in stop_words)}
    return frozenset(map(escape, spellings))


def _check_preprocessed(text: object) -> str:
    if not isinstance(text, str):
        raise ValueError(f"preprocessor must return a string; got {reprlib.repr(text)}.")
    return text


def _check_split(tokens: Any) -> list[str]:
    if isinstance(tokens, Iterable) and not isinstance(tokens, str):
        tokens = list(tokens)
        if all(isinstance(token, str) for token in tokens):
            return tokens
    raise ValueError(f"tokenizer must return a list of strings; got {reprlib.repr(tokens)}.")
