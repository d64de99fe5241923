import sys

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from sknbon._text.characters import UNASSIGNED, character_kinds, normalize
from sknbon._text.tokenizer import token_spans, tokenize
from tests.helpers import run_python

# The specification of the default tokenizer, on normalised text.
UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Javanese}\p{Balinese}"
    r"\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}]"
)
SPACE = r"[\p{White_Space}\p{Cc}\p{Cs}\u200b]"
MARK = r"[\p{M}\p{Emoji_Modifier}\u200d\U000e0020-\U000e007f]"
LETTER = rf"[\d[[\p{{L}}\p{{N}}\p{{Pc}}]--{UNSPACED}]]"
EMOJI = rf"[\p{{Extended_Pictographic}}--{LETTER}]"
TOKEN = regex.compile(
    rf"""
      {LETTER} (?: {LETTER} | {MARK}
                 | ' (?={LETTER})                   # won't
                 | (?<=\d) [.,/:] (?=\d) )*         # 5.99, 7/10
    | [:;] -? [()DPdp] (?!{LETTER})                 # an emoticon
    | \p{{Regional_Indicator}}{{2}} {MARK}*         # a flag
    | {EMOJI} (?: {MARK} | (?<=\u200d) {EMOJI} )*   # an emoji, or several joined
    | [^{SPACE}] {MARK}*                            # any other character
    """,
    regex.VERBOSE | regex.V1,
)

TRICKY = list(
    "aDp1٣_ '’´.,/:;-()!\n\x00\u00ad\u200d\u200b\u0301\u0323éİΣßﬁ½Ａ配ｶﾞกั้ำकि각\u1100\u1161\u11a8"
    "👍🏽❤\ufe0f🇫🇷\ud83d\U000e0067"
)
# A newer regex knows characters that the shipped table does not.
assigned = st.characters().filter(lambda c: character_kinds()[ord(c)] != UNASSIGNED)
texts = st.lists(st.sampled_from(TRICKY) | st.sampled_from(TRICKY[:16]) | assigned).map("".join)


def split(*texts, lowercase=True):
    tokens = tokenize(list(texts), lowercase)
    words = [tokens.words[i] for i in tokens.ids]
    return [words[tokens.offsets[i] : tokens.offsets[i + 1]] for i in range(len(texts))]


@settings(max_examples=500)
@given(st.lists(texts, max_size=4), st.booleans())
def test_tokens_match_the_pattern(batch, lowercase):
    expected = [TOKEN.findall(normalize(text, lowercase)) for text in batch]
    assert split(*batch, lowercase=lowercase) == expected


def test_every_character_matches_the_pattern():
    points = np.flatnonzero(character_kinds() != UNASSIGNED)
    text = "".join(f"a{c}{c} 1.{c} 👍\u200d{c} " for c in map(chr, points))
    assert len(character_kinds()) == sys.maxunicode + 1
    assert split(text) == [TOKEN.findall(normalize(text, True))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("किताब अच्छी है", ["किताब", "अच्छी", "है"]),
        ("cre\u0300me crème", ["crème", "crème"]),
        ("Ｆｕｌｌ ﬁne", ["full", "fine"]),
        ("配送很快", ["配", "送", "很", "快"]),
        ("iPhone很好", ["iphone", "很", "好"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
        ("좋은 영화", ["좋은", "영화"]),
        ("1 star", ["1", "star"]),
        ("7/10 5.99 👍🏽 :-) !", ["7/10", "5.99", "👍🏽", ":-)", "!"]),
        ("👩\u200d🔬🇫🇷🇩🇪❤\ufe0f", ["👩\u200d🔬", "🇫🇷", "🇩🇪", "❤"]),
        ("won’t won't won´t 'so'", ["won't", "won't", "won't", "'", "so", "'"]),
        ("and/or end.Next re:do", ["and", "/", "or", "end", ".", "next", "re", ":", "do"]),
        ("\ufeffre\u00adfund 10\u00a0euros", ["refund", "10", "euros"]),
        ("no\r\nrefund\n", ["no", "refund"]),
        ("cut \ud83d a\x00b", ["cut", "a", "b"]),
        ("", []),
    ],
)
def test_examples(text, expected):
    assert split(text) == [expected]


def test_spans_point_into_the_original_text():
    text = "\ufeffİyi  Cre\u0300me, ﬁne re\u00adfund ½ 👍🏽"
    found = [text[start:stop] for start, stop in token_spans(text, True)]
    assert found == ["İyi", "Cre\u0300me", ",", "ﬁne", "re\u00adfund", "½", "½", "½", "👍🏽"]


@settings(max_examples=500)
@given(texts, st.booleans())
def test_each_span_holds_its_token(text, lowercase):
    spans = token_spans(text, lowercase)
    assert (np.diff(spans, axis=0) >= 0).all()
    for token, (start, stop) in zip(*split(text, lowercase=lowercase), spans, strict=True):
        # Case folding hides that a sigma's lower case depends on its neighbours.
        assert token.casefold() in normalize(text[start:stop], lowercase).casefold()


@pytest.mark.parametrize("n_slots", [2, 2**15])
def test_runs_of_texts_merge_into_the_same_tokens(monkeypatch, n_slots):
    texts = ["", " ", *(f"w{i % 7} é{i} :-) w{i * i % 50}" for i in range(200)), "", " " * 99]
    whole = tokenize(texts, True)
    monkeypatch.setattr("sknbon._text.tokenizer._CHARACTERS_PER_TASK", 40)
    monkeypatch.setattr("sknbon._text.tokenizer._FIRST_SLOTS", n_slots)
    merged = tokenize(texts, True, n_jobs=3)
    assert merged.words == whole.words == sorted(set(" ".join(texts).split()))
    assert merged.decode() == whole.decode() == " ".join(texts).split()
    assert merged.offsets.tolist() == whole.offsets.tolist()
    assert tokenize([" " * 99] * 3, True).offsets.tolist() == [0] * 4


def test_a_short_fuzz_run_with_bounds_checks():
    code = "import runpy, sys; sys.argv[1:] = ['5000']; "
    code += "runpy.run_path('tools/fuzz.py', run_name='__main__')"
    assert run_python(code) == "5000 strings passed"
