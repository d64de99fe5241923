"""From strings to the numbers of their normalised characters, as `normalize` gives them.

The tables are made by calling its steps on each character, so they hold this Python's Unicode data.
"""

import functools
import sys
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
from onnx import TensorProto

from sknbon._text.characters import OTHER, UNASSIGNED, character_kinds
from sknbon._text.normalization import ACCENTS, Rules, clean, kind_of_sign, normalize, tidy
from sknbon.export._graph import BOOL, INT, Graph, Value, expand

# The numbers that are no character. Each text starts with a break, which is a space.
PADDING, BREAK, UNKNOWN = range(3)
_STAND_INS = ["\0", " ", "\U0010fffd"]  # characters that behave as those do
_TEXTS_AT_ONCE = 8  # the runtime's tokenizer pads them to the longest
_MOST_COMPOSED = 3  # marks in one character
_SIGMA, _FINAL_SIGMA, _DOT = "\u03a3", "\u03c2", "\u0307"

_decompose = functools.partial(unicodedata.normalize, "NFD")


@functools.cache
def _compositions() -> dict[str, str]:
    """Return each pair of characters that NFC makes one of."""
    pairs = {}
    for character in map(chr, range(sys.maxunicode + 1)):
        if not unicodedata.is_normalized("NFD", character):
            parts = _decompose(character)
            for i in range(1, len(parts)):
                pair = unicodedata.normalize("NFC", parts[:i] + parts[i + 1 :]) + parts[i]
                if len(pair) == 2 and unicodedata.normalize("NFC", pair) == character:
                    pairs[pair] = character
    given = {c: unicodedata.decomposition(c).split() for c in pairs.values()}
    return {
        pair: c
        for pair, c in pairs.items()
        if not given[c] or [int(own, 16) for own in given[c]] == list(map(ord, pair))
    }


@functools.cache
def _seconds() -> frozenset[str]:
    """Return the characters that can compose with the one before them."""
    return frozenset(pair[1] for pair in _compositions())


@functools.cache
def _notable() -> frozenset[str]:
    """Return the characters that do not behave as an unknown ideograph does, and their forms."""
    is_plain = np.isin(character_kinds(), [OTHER, UNASSIGNED]).tolist()
    found = {
        c
        for c, plain in zip(map(chr, range(sys.maxunicode + 1)), is_plain, strict=True)
        if not (
            plain
            and unicodedata.category(c) in ("Lo", "Co", "Cn")
            and unicodedata.is_normalized("NFKD", c)
        )
    }
    return frozenset(
        found | set(unicodedata.normalize("NFKD", "".join(found))) | set("".join(_compositions()))
    )


# Tables take most of the time of a small export, and most models have the same alphabet.


@functools.lru_cache(32)
def _tabulate(characters: str, function: Callable[..., object], *arguments: object) -> np.ndarray:
    return np.array([function(c, *arguments) for c in characters])


@functools.lru_cache(16)
def _spell(
    characters: str, function: Callable[..., str], *arguments: object
) -> tuple[np.ndarray, np.ndarray]:
    """Return the length of each character's new spelling, and the numbers of all those, joined."""
    numbers = _number(characters)
    spelt = [[], [BREAK], [UNKNOWN] * len(function(_STAND_INS[UNKNOWN], *arguments))]
    spelt += ([numbers[own] for own in function(c, *arguments)] for c in numbers)
    return np.array(list(map(len, spelt))), np.array([own for row in spelt for own in row])


def _number(characters: str) -> dict[str, int]:
    return {c: i for i, c in enumerate(characters[len(_STAND_INS) :], len(_STAND_INS))}


def _is_among(character: str, characters: str | frozenset[str]) -> bool:
    return character in characters


class Alphabet:
    """A number for each character that matters: to the tokenizer, or as one of some `words`.

    Its tables call ``function(character, *arguments)``. They are cached by those, so the function
    is one of a module, and no argument holds a graph.
    """

    def __init__(self, graph: Graph, words: Iterable[str]) -> None:
        self.graph, known = graph, sorted(_notable() | set("".join(words)))
        self.characters = "".join(_STAND_INS + known)
        self.numbers = _number(self.characters)

    def each(self, function: Callable[..., object], *arguments: object) -> np.ndarray:
        """Return a function's result for each character."""
        return _tabulate(self.characters, function, *arguments)

    def table(self, function: Callable[..., int], *arguments: object) -> Value:
        """Return a number for each character."""
        return self.graph.integers(self.each(function, *arguments))

    def mask(self, function: Callable[..., bool], *arguments: object) -> Value:
        """Return a truth for each character."""
        return self.graph.constant(self.each(function, *arguments))

    def among(self, characters: str | frozenset[str]) -> Value:
        """Tell for each character whether it is one of these."""
        return self.mask(_is_among, characters)

    def respeller(
        self, function: Callable[..., str], *arguments: object
    ) -> Callable[[Value], tuple[Value, Value]]:
        """Return a function that replaces each character by a string, and tells the sources."""
        sizes, numbers = _spell(self.characters, function, *arguments)
        lengths = self.graph.integers(sizes)
        starts, pool = lengths.cumsum(exclusive=True), self.graph.integers(numbers)

        def respell(text: Value) -> tuple[Value, Value]:
            places, owners = expand(starts[text], lengths[text])
            return pool[places], owners

        return respell

    def read(self, strings: Value) -> Value:
        """Return the characters of some strings, with a break before each and after all.

        One more text is added, so that no array is ever empty.
        """
        options = {"mark": 0, "mincharnum": 1, "pad_value": "<padding>", "separators": [""]}
        keys = {c: i for c, i in self.numbers.items() if unicodedata.category(c) != "Cs"}
        keys["<padding>"] = PADDING
        table = {"keys_strings": list(keys), "values_int64s": list(keys.values())}

        def read_run(run: Value) -> Value:
            characters = run.join(np.array(["a"], object)).op("Tokenizer", **options)
            self.graph.declare(characters, TensorProto.STRING, 2)
            padded = characters.op("LabelEncoder", **table, default_int64=UNKNOWN)
            flat = padded.op("Pad", [0, 1, 0, 0], BREAK).cut([0], [-1]).reshape([-1])
            return flat.keep(flat > PADDING)

        added = [BREAK, *(self.numbers[c] for c in "a'a"), BREAK]
        return self.graph.map_runs(strings, _TEXTS_AT_ONCE, read_run).join(added)


def _survives(character: str, rules: Rules) -> bool:
    return bool(clean(character, rules))


def _take_apart(character: str, rules: Rules) -> str:
    return unicodedata.normalize("NFKD", clean(character, rules))


def _needs_context(character: str, rules: Rules) -> bool:
    parts = _take_apart(character, rules)
    joins = parts and (unicodedata.combining(parts[0]) or parts[0] in _seconds())
    return bool(joins or _SIGMA in parts or _sign_of(character, rules))


def _sign_of(character: str, rules: Rules) -> str:
    return kind_of_sign(clean(character, rules) or " ")


def _in_ascii(character: str) -> str:
    return _decompose(character).encode("ascii", "ignore").decode()


def _without_accents(character: str) -> str:
    return ACCENTS.sub("", _decompose(character))


def _is_cased(character: str) -> bool:
    return (character + _SIGMA).lower()[-1] == _FINAL_SIGMA


def _counts_for_sigma(character: str) -> bool:
    """Tell whether the search for a cased letter beside a sigma stops at this character."""
    return _is_cased(character) or not _is_cased("A" + character)


class Normalizer:
    """Most texts are normalised a character at a time. A mark, a sign or a sigma takes longer."""

    def __init__(self, alphabet: Alphabet, rules: Rules) -> None:
        self._alphabet, self._rules, self._graph = alphabet, rules, alphabet.graph
        self._needs_context = alphabet.table(_needs_context, rules)
        self._alone = alphabet.respeller(normalize, rules)
        self._classes = alphabet.table(unicodedata.combining)

    def __call__(self, text: Value) -> Value:
        """Return the normal form."""
        is_hard = self._needs_context[text].op("ReduceMax", keepdims=0).cast(BOOL)
        return self._graph.branch(
            is_hard, lambda: self._in_context(text), lambda: self._alone(text)[0]
        )

    def _in_context(self, text: Value) -> Value:
        alphabet, rules = self._alphabet, self._rules
        text = self._set_signs_apart(text.keep(alphabet.mask(_survives, rules)[text]))
        text = self._compose(self._order_marks(alphabet.respeller(_take_apart, rules)(text)[0]))
        text = alphabet.respeller(tidy, rules)(text)[0]
        if rules.lowercase:
            text = alphabet.respeller(str.lower)(self._end_sigmas(text))[0]
            is_dot = text.equals(alphabet.numbers[_DOT])
            text = text.keep(~(is_dot & text.shifted(1).equals(alphabet.numbers["i"])))
        if rules.strip_accents == "ascii":
            return alphabet.respeller(_in_ascii)(text)[0]
        if rules.strip_accents:
            return self._compose(self._order_marks(alphabet.respeller(_without_accents)(text)[0]))
        return text

    def _set_signs_apart(self, text: Value) -> Value:
        kinds = {"": 0, "single": 1}
        found = self._alphabet.each(_sign_of, self._rules).tolist()
        signs = self._graph.integers([kinds.setdefault(own, len(kinds)) for own in found])[text]
        is_apart = ~signs.equals(signs.shifted(1)) | signs.equals(1)
        places, owners = expand(is_apart.cast(INT) * -1, is_apart.cast(INT) + 1)
        return (places < 0).where(self._alphabet.numbers[" "], text[owners])

    def _order_marks(self, text: Value) -> Value:
        classes = self._classes[text]
        keys = classes.equals(0).ranks() * 256 + classes
        return text[keys.sort()[1]]

    def _compose(self, text: Value) -> Value:
        """Let each base take in, pass by pass, the first character that no other blocks."""
        numbers, size = self._alphabet.numbers, len(self._alphabet.characters)
        pairs = {
            numbers[two[0]] * size + numbers[two[1]]: numbers[c]
            for two, c in _compositions().items()
        }
        is_second = self._alphabet.among(_seconds())
        for _ in range(_MOST_COMPOSED):
            classes = self._classes[text]
            before, is_base = classes.shifted(1), classes.equals(0)
            tried = (is_second[text] & (before.equals(0) | (before < classes))).places()
            bases = is_base.places()[is_base.ranks()[tried - 1]]
            found = (text[bases] * size + text[tried]).look_up(pairs, pairs.values())
            tried, bases, found = (own.keep(found > 0) for own in (tried, bases, found))
            is_first = bases.starts_run() & ~bases.equals(tried.shifted(1, -1))
            tried, bases, found = (own.keep(is_first) for own in (tried, bases, found))
            text = text.op("ScatterElements", bases, found).op(
                "ScatterElements", tried, tried * PADDING
            )
            text = text.keep(text > PADDING)
        return text

    def _end_sigmas(self, text: Value) -> Value:
        """Make a capital sigma a final one after a cased letter, if none follows it."""
        alphabet = self._alphabet
        places = alphabet.mask(_counts_for_sigma)[text].places()
        seen = text[places]
        cased = alphabet.mask(_is_cased)[seen]
        is_final = (
            seen.equals(alphabet.numbers[_SIGMA])
            & cased.shifted(1, False)
            & ~cased.shifted(-1, False)
        )
        return text.op(
            "ScatterElements", places, is_final.where(alphabet.numbers[_FINAL_SIGMA], seen)
        )
