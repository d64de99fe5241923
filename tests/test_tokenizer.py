import itertools
import sys
import unicodedata

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from sknbon._text.characters import UNASSIGNED, character_kinds
from sknbon._text.normalization import Rules, normalize
from sknbon._text.tokenizer import token_spans, tokenize
from sknbon._text.tokenizer_kernels import AFTER_ELISION, ELIDED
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
ELISION = "|".join("".join(f"[{c}{c.upper()}]" for c in word) for word in ELIDED.split())
ELISION = rf"(?:{ELISION}) (?='[\d{AFTER_ELISION}{AFTER_ELISION.upper()}])"
TOKEN = regex.compile(
    rf"""
      (?P<elided>{ELISION}) '                       # l'eau, less its apostrophe
    | {LETTER} (?: {LETTER} | {MARK}
                 | ' (?={LETTER})                   # won't
                 | (?<=\d) [.,/:] (?=\d) )*         # 5.99, 7/10
    | [:;] -? [()DPdp] (?!{LETTER})                 # an emoticon
    | \p{{Regional_Indicator}}{{2}} {MARK}*         # a flag
    | {EMOJI} (?: {MARK} | (?<=\u200d) {EMOJI} )*   # an emoji, or several joined
    | [^{SPACE}] {MARK}*                            # any other character
    """,
    regex.VERBOSE | regex.V1,
)


def find_all(text, lowercase):
    normal = normalize(text, Rules(lowercase=lowercase))
    return [match["elided"] or match[0] for match in TOKEN.finditer(normal)]


TRICKY = list(
    "aDp1٣_ '’´.,/:;-()!\n\x00\u00ad\u200d\u200b\u0301\u0323éİΣßﬁ½Ａ配ｶﾞกั้ำकि각\u1100\u1161\u11a8"
    "²³™ـⓐl👍🏽❤\ufe0f🇫🇷\ud83d\U000e0067"
)
# A newer regex knows characters that the shipped table does not.
assigned = st.characters().filter(lambda c: character_kinds()[ord(c)] != UNASSIGNED)
texts = st.lists(st.sampled_from(TRICKY) | st.sampled_from(TRICKY[:16]) | assigned).map("".join)


def split(*texts, lowercase=True):
    tokens = tokenize(list(texts), Rules(lowercase=lowercase))
    words = [tokens.words[i] for i in tokens.ids]
    return [words[tokens.offsets[i] : tokens.offsets[i + 1]] for i in range(len(texts))]


@settings(max_examples=500)
@given(st.lists(texts, max_size=4), st.booleans())
def test_tokens_match_the_pattern(batch, lowercase):
    expected = [find_all(text, lowercase) for text in batch]
    assert split(*batch, lowercase=lowercase) == expected


def test_every_character_matches_the_pattern():
    points = np.flatnonzero(character_kinds() != UNASSIGNED)
    text = "".join(f"a{c}{c} 1.{c} 👍\u200d{c} " for c in map(chr, points))
    assert len(character_kinds()) == sys.maxunicode + 1
    assert split(text) == [find_all(text, True)]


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
        ("L'hôtel manque d’eau", ["l", "hôtel", "manque", "d", "eau"]),
        (
            "Jusqu'à qu'il dell'anno un'idea l'11",
            ["jusqu", "à", "qu", "il", "dell", "anno", "un", "idea", "l", "11"],
        ),
        (
            "it's o'clock I'm ma'am all's O'Brien",
            ["it's", "o'clock", "i'm", "ma'am", "all's", "o'brien"],
        ),
        ("İptal I\u0307PTAL iptal", ["iptal"] * 3),
        ("جميـــل جميل", ["جميل"] * 2),
        ("Zentra™ Zentraᵀᴹ Acme℠s", ["zentra", "tm", "zentra", "tm", "acme", "sm", "s"]),
        ("10² 10²³ 3½ stars", ["10", "2", "10", "23", "3", "1/2", "stars"]),
        ("①② №5 20℃", ["1", "2", "no", "5", "20", "°", "c"]),
        ("ⓗⓘ 𝐛𝐨𝐥𝐝 1º", ["hi", "bold", "1o"]),
    ],
)
def test_examples(text, expected):
    assert split(text) == [expected]


def test_spans_point_into_the_original_text():
    text = "\ufeffİyi  Cre\u0300me, ﬁne re\u00adfund ½ 👍🏽"
    found = [text[start:stop] for start, stop in token_spans(text, Rules())]
    assert found == ["İyi", "Cre\u0300me", ",", "ﬁne", "re\u00adfund", "½", "👍🏽"]


@settings(max_examples=500)
@given(texts, st.booleans())
def test_each_span_holds_its_token(text, lowercase):
    rules = Rules(lowercase=lowercase)
    spans = token_spans(text, rules)
    assert (np.diff(spans, axis=0) >= 0).all()
    for token, (start, stop) in zip(*split(text, lowercase=lowercase), spans, strict=True):
        # Case folding hides that a sigma's lower case depends on its neighbours.
        assert token.casefold() in normalize(text[start:stop], rules).casefold()


@pytest.mark.parametrize("n_slots", [2, 2**15])
def test_runs_of_texts_merge_into_the_same_tokens(monkeypatch, n_slots):
    texts = ["", " ", *(f"w{i % 7} é{i} :-) w{i * i % 50}" for i in range(200)), "", " " * 99]
    whole = tokenize(texts, Rules())
    monkeypatch.setattr("sknbon._text.tokenizer._CHARACTERS_PER_TASK", 40)
    monkeypatch.setattr("sknbon._text.tokenizer._FIRST_SLOTS", n_slots)
    merged = tokenize(texts, Rules(), n_jobs=3)
    assert merged.words == whole.words == sorted(set(" ".join(texts).split()))
    assert merged.decode() == whole.decode() == " ".join(texts).split()
    assert merged.offsets.tolist() == whole.offsets.tolist()
    assert tokenize([" " * 99] * 3, Rules()).offsets.tolist() == [0] * 4


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("marks", ["\u0301\u0316", "\u0f73", "\uff9e\u0316", "\u0301\u00ad\u0316"])
def test_python_is_never_given_a_long_run_of_marks_to_sort(monkeypatch, marks, version):
    """It would take quadratic time. The result must still be NFKC's."""
    text, plain = "a" + marks * 200, unicodedata.normalize
    expected = plain("NFKC", text.replace("\u00ad", ""))

    def checked(form, own):
        classes = [unicodedata.combining(part) for c in own for part in plain("NFKD", c)]
        assert sum(a > b > 0 for a, b in itertools.pairwise(classes)) < 5
        return plain(form, own)

    monkeypatch.setattr(unicodedata, "normalize", checked)
    assert normalize(text, Rules(version)) == expected
    assert token_spans(text, Rules(version, strip_accents="unicode"))[0, 0] == 0


def test_a_short_fuzz_run_with_bounds_checks():
    code = "import runpy, sys; sys.argv[1:] = ['5000']; "
    code += "runpy.run_path('tools/fuzz.py', run_name='__main__')"
    assert run_python(code) == "5000 strings passed"
