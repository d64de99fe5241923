"""Feed arbitrary strings to the tokenizer and the n-gram counter, with bounds checks on.

    python tools/fuzz.py [n_strings [seed]]

Tokens are checked against their spans, and counts against plain Python.
"""

import os
import sys
from collections import Counter

import numpy as np

# The characters that the tokenizer's rules turn on, and some that normalisation changes.
TRICKY = "abl1™² '.,/:;-()Dp\n\0\u200d\ufe0f\u0301\u00ad’İßﬁ½\ufdfa配👍🏽🇫🇷\ud83d\udc4d\U0010ffff"


def make_strings(n_strings: int, rng: np.random.Generator) -> list[str]:
    """Return strings, mostly short, that mix tricky characters with any code point."""
    lengths = rng.geometric(rng.choice([0.5, 0.08, 0.004], n_strings, p=[0.3, 0.69, 0.01])) - 1
    points = rng.choice([ord(character) for character in TRICKY], lengths.sum())
    is_any = rng.random(len(points)) < rng.choice([0, 0.1, 0.9])
    points[is_any] = rng.integers(rng.choice([0x80, 0x3000, 0x110000], is_any.sum()))
    return ["".join(map(chr, own)) for own in np.split(points, np.cumsum(lengths)[:-1])]


def check(texts: list[str], rng: np.random.Generator) -> None:
    """Fit on half of the texts, and count the n-grams of all."""
    from sknbon import NgramExtractor
    from sknbon._text.characters import SPACE, character_kinds
    from sknbon._text.normalization import Rules, normalize
    from sknbon._text.tokenizer import token_spans, tokenize

    lowercase, (shortest, longest) = bool(rng.integers(2)), sorted(rng.integers(1, 5, 2))
    rules = Rules(lowercase=lowercase)
    tokens, kinds = tokenize(texts, rules, -1), character_kinds()
    split = np.split(np.array(tokens.decode(), object), tokens.offsets[1:-1])
    for text, own in zip(texts, split, strict=True):
        visible = (c for c in normalize(text, rules) if kinds[ord(c)] != SPACE)
        # An elision loses its apostrophe.
        assert "".join(own).replace("'", "") == "".join(visible).replace("'", ""), ascii(text)
    for text, own in zip(texts[:20], split, strict=False):
        spans = token_spans(text, rules)
        assert len(spans) == len(own), ascii(text)
        assert ((spans[:, 0] < spans[:, 1]) & (spans[:, 1] <= len(text))).all(), ascii(text)
    bags = [
        Counter(
            " ".join(own[i : i + n])
            for n in range(shortest, longest + 1)
            for i in range(len(own) - n + 1)
        )
        for own in split
    ]
    half, min_df = len(texts) // 2 + 1, int(rng.integers(1, 3))
    n_texts = Counter(name for bag in bags[:half] for name in bag)
    known = {name for name, n in n_texts.items() if n >= min_df}
    if not known:
        return
    extractor = NgramExtractor(ngram_range=(shortest, longest), min_df=min_df, lowercase=lowercase)
    counts = extractor.fit(texts[:half]).transform(texts)
    names = extractor.get_feature_names_out()
    assert set(names) == known
    for i, bag in enumerate(bags):
        own = slice(counts.indptr[i], counts.indptr[i + 1])
        found = dict(zip(names[counts.indices[own]], counts.data[own], strict=True))
        assert found == {name: n for name, n in bag.items() if name in known}, ascii(texts[i])


def main(n_strings: int = 1_000_000, seed: int = 0) -> None:
    """Check batches of many sizes."""
    import numba

    assert numba.config.BOUNDSCHECK
    rng, left = np.random.default_rng(seed), n_strings
    while left:
        size = min(left, int(10 ** rng.uniform(0, np.log10(n_strings / 10))))
        check(make_strings(size, rng), rng)
        left -= size
    print(f"{n_strings} strings passed")


if __name__ == "__main__":
    os.environ["NUMBA_BOUNDSCHECK"] = "1"
    main(*map(int, sys.argv[1:]))
