"""Write the tokenizer's character table from the Unicode data of ``regex``.

Run as ``python tools/make_character_table.py``. A new table changes the tokens that
saved models see, for the characters whose kind it changes.
"""

import importlib.metadata
import itertools
import re
import sys
from pathlib import Path

import regex

TABLE = Path(__file__).parents[1] / "sknbon" / "_text" / "characters.txt"

UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\p{Javanese}\p{Balinese}"
    r"\p{Line_Break=ID}\p{Line_Break=CJ}\p{Line_Break=SA}"
)
# The first kind that matches wins.
KINDS = {
    "unassigned": r"\p{Cn}",
    "space": r"[\p{White_Space}\p{Cc}\p{Cs}\u200b]",
    "ignored": r"[\p{Default_Ignorable_Code_Point}--[\u200d\U000e0020-\U000e007f]]",
    "mark": r"[\p{M}\p{Emoji_Modifier}\u200d\U000e0020-\U000e007f]",
    "digit": r"\p{Nd}",
    "letter": rf"[[\p{{L}}\p{{N}}\p{{Pc}}]--[{UNSPACED}]]",
    "flag": r"\p{Regional_Indicator}",
    "emoji": r"\p{Extended_Pictographic}",
    "other": r".",
}


def main() -> None:
    """Write one line for each run of code points of one kind."""
    groups = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in KINDS.items())
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    matches = regex.finditer(groups, everything, flags=regex.V1 | regex.DOTALL)
    [version] = set(re.findall(r"supports Unicode (\d+\.\d+)", _regex_description()))
    lines = [f"# Unicode {version}: the first code point of each run, and its kind. Generated."]
    for kind, run in itertools.groupby(matches, key=lambda match: match.lastgroup):
        lines.append(f"{next(run).start():04X} {kind}")
    TABLE.write_text("\n".join(lines) + "\n", encoding="ascii")


def _regex_description() -> str:
    return importlib.metadata.distribution("regex").read_text("METADATA") or ""


if __name__ == "__main__":
    main()
