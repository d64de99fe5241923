"""From the user's input to tokens, under an estimator's text parameters."""

import itertools
import reprlib
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from sknbon._runtime.parameters import check_choice, check_flag, is_integer, require
from sknbon._runtime.warn import warn
from sknbon._text.cleaners import CLEANERS, find_cleaner
from sknbon._text.forms import STRINGS, find_labels, form_of_lists, warn_of_form, warn_of_labels
from sknbon._text.normalization import LATEST_RULES, Rules, fold
from sknbon._text.stop_words import StopWords, check_stop_words, find_punctuation
from sknbon._text.tokenizer import token_spans, tokenize
from sknbon._text.tokens import Reading, Tokens
from sknbon._text.validation import WRONG_INPUT, Rows, check_batches, check_texts, is_stream


@dataclass(frozen=True)
class Analyzer:
    """The text parameters of an estimator, checked, and what its fit has read."""

    rules: Rules
    preprocessor: Callable[[str], str] | None
    tokenizer: Callable[[str], Iterable[str]] | None
    stop_words: StopWords
    keep_punctuation: bool
    on_missing: str
    n_jobs: int | None
    fitted_form: str | None
    known: Container[str]  # the words of the vocabulary
    sorts: bool  # the words; only learning a vocabulary needs that

    @classmethod
    def of(
        cls,
        estimator: Any,
        unfitted_rules: int = LATEST_RULES,
        vocabulary: Any = None,
        sorts: bool = True,
        known: Container[str] | None = None,
    ) -> Self:
        """Check and gather the text parameters.

        The rules are those of `vocabulary`, or of the estimator's own, if there is either. Its
        words are the `known` ones, unless those are given.
        """
        check_flag("lowercase", estimator.lowercase)
        keep_punctuation = getattr(estimator, "keep_punctuation", True)
        check_flag("keep_punctuation", keep_punctuation)
        tokenizer = estimator.tokenizer
        require(
            tokenizer is None or callable(tokenizer), "tokenizer", tokenizer, "a callable or None"
        )
        preprocessor = _check_preprocessor(estimator.preprocessor)
        check_choice("on_missing", estimator.on_missing, "error", "empty")
        n_jobs = estimator.n_jobs
        is_valid = n_jobs is None or (is_integer(n_jobs) and n_jobs != 0)
        require(is_valid, "n_jobs", n_jobs, "a non-zero integer or None")
        vocabulary = getattr(estimator, "vocabulary_", vocabulary)
        reading = Reading(unfitted_rules) if vocabulary is None else vocabulary.reading
        if known is None:
            known = () if vocabulary is None else vocabulary.word_ids
        # As in scikit-learn, the user's own preprocessor takes the place of lower-casing.
        lowercase = bool(estimator.lowercase) and not callable(estimator.preprocessor)
        rules = Rules(reading.rules, lowercase, _check_strip_accents(estimator.strip_accents))
        return cls(
            rules,
            preprocessor,
            tokenizer,
            check_stop_words(estimator.stop_words, rules, tokenizer is None),
            bool(keep_punctuation),
            estimator.on_missing,
            n_jobs,
            reading.form,
            known,
            sorts,
        )

    @property
    def cleaner(self) -> Callable[[str], str] | None:
        """The preprocessor, if it is a named one. An encoder reads the result of such a one too."""
        return self.preprocessor if self.preprocessor in CLEANERS.values() else None

    def read_for_fit(self, X: Any) -> Tokens:
        """Read `X`, and check it as `check_training` does."""
        tokens = self.read(X)
        self.check_training(len(tokens), tokens.reading.form)
        return tokens

    def read(self, X: Any, name: str = "X") -> Tokens:
        """Check and tokenize `X`, and warn if it seems to be something else than was meant."""
        tokens = self.read_quietly(X, name)
        warn_of_form(name, tokens.reading.form, self.fitted_form)
        warn_of_labels(name, find_labels(tokens))
        return tokens

    def read_quietly(self, X: Any, name: str = "X") -> Tokens:
        """Check and tokenize `X`."""
        kinds: set[type] = set()

        def split(rows: Rows) -> Tokens:
            kinds.update(list if isinstance(row, list) else str for row in rows[:1])
            return self._split(rows)

        if is_stream(X):
            tokens = Tokens.concatenate(map(split, check_batches(X, self.on_missing, name)))
        else:
            tokens = split(check_texts(X, self.on_missing, name))
        form = None
        if len(tokens.ids):
            form = form_of_lists(tokens, self.known) if list in kinds else STRINGS
        return Tokens(tokens.words, tokens.ids, tokens.offsets, Reading(self.rules.version, form))

    def check_training(self, n_texts: int, form: str | None) -> None:
        """Require a text, and warn of stop words that would stay in strings."""
        if not n_texts:
            raise ValueError(
                "X holds no texts, and fitting needs at least 1. If it is a generator "
                "or an iterator, it may have been read already: pass a list."
            )
        if form == STRINGS and (staying := self._staying_stop_words()):
            warn(
                f"stop_words holds {reprlib.repr(list(staying))}, which the preprocessor or the "
                f"tokenizer turns into {reprlib.repr(list(staying.values()))}, and so does not "
                "remove. Spell each as NgramExtractor's build_analyzer() does."
            )

    def _staying_stop_words(self) -> dict[str, str]:
        """Read each stop word as a text, and return what is left of those that leave any."""
        given = sorted(self.stop_words.given)
        try:
            pairs = zip(given, self.split_each(given), strict=True)
        except WRONG_INPUT:  # the user's callables may need more than a lone word
            return {}
        return {word: " ".join(left) for word, left in pairs if left}

    def split_each(self, words: list[str]) -> list[list[str]]:
        """Return the tokens of each word, when it is a text of its own."""
        found = self._split(words)
        tokens = found.decode()
        return [tokens[start:stop] for start, stop in itertools.pairwise(found.offsets.tolist())]

    def spans(self, text: str | list[str]) -> list[list[int]]:
        """Return the (start, stop) in a checked text of each token, or [] if they are unknown."""
        if isinstance(text, list) or self.tokenizer is not None:
            return []
        if self.preprocessor is not None and self.preprocessor(text) != text:
            return []
        spans = token_spans(text, self.rules)
        if self.keep_punctuation and not self.stop_words.words:
            return spans.tolist()
        return spans[~self._find_unwanted(tokenize([text], self.rules))].tolist()

    def _split(self, rows: list[Any]) -> Tokens:
        is_split = rows and isinstance(rows[0], list)
        tokens = Tokens.from_lists(rows) if is_split else self._tokenize(rows)
        if self.keep_punctuation and not self.stop_words.words:
            return tokens
        return tokens.keep(~self._find_unwanted(tokens))

    def _find_unwanted(self, tokens: Tokens) -> np.ndarray:
        unwanted = self.stop_words.find(tokens, self.known)
        return unwanted if self.keep_punctuation else unwanted | find_punctuation(tokens)

    def _tokenize(self, texts: list[str]) -> Tokens:
        # The user's callables run on the calling thread: they may not be thread-safe.
        if self.preprocessor is not None:
            texts = [_check_preprocessed(self.preprocessor(text)) for text in texts]
        if self.tokenizer is not None:
            folded = (fold(text, self.rules) for text in texts)
            return Tokens.from_lists(map(_check_split, map(self.tokenizer, folded)))
        return tokenize(texts, self.rules, self.n_jobs, self.sorts)


def _check_preprocessor(value: Any) -> Callable[[str], str] | None:
    if isinstance(value, str) and value in CLEANERS:
        return find_cleaner(value)
    expected = "'html', 'mail', a callable or None"
    require(value is None or callable(value), "preprocessor", value, expected)
    return value


def _check_strip_accents(value: Any) -> str | None:
    if isinstance(value, bool | np.bool_):
        return "unicode" if value else None
    holds = value is None or (isinstance(value, str) and value in ("unicode", "ascii"))
    require(holds, "strip_accents", value, "True, False, 'unicode' or 'ascii'")
    return value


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
