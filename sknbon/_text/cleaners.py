"""The preprocessors that have names. Unlike a user's own, they leave lower-casing as it is."""

import functools
import html
import importlib.util
import re
from collections.abc import Callable

# Plain text has "<" too, and a parser would take what follows for a tag.
_SURE_TAG = re.compile(
    r"</[a-z][\w:]*>|<(!--|(br|div|hr|html|img|li|meta|p|td)[\s/>])", re.IGNORECASE
)
_UNSEEN = (
    "head, script, style, template, body [hidden], "
    "body [style*='display:none' i], body [style*='display: none' i]"
)
# A browser sets these apart from their neighbours. Any other element may be inside a word.
_BLOCKS = (
    "address, article, aside, blockquote, br, button, caption, center, dd, div, dt, figcaption, "
    "footer, form, h1, h2, h3, h4, h5, h6, header, hr, img, li, main, nav, option, p, pre, "
    "section, summary, td, th"
)
_LINES_SEARCHED = 1000  # for the start of a quote; the time grows with their square


def visible_text(text: str) -> str:
    """Return what a browser would show."""
    return "\n".join(_lines_of(text, hides_quotes=False))


def newest_message(mail: str) -> str:
    """Return the visible text around what is quoted or forwarded; or if there is none, all."""
    import quotequail

    lines = _lines_of(mail, hides_quotes=True)
    parts = quotequail.unwrap("\n".join(lines[:_LINES_SEARCHED])) or {}
    around = "\n".join(parts.get(own, "") for own in ("text_top", "text_bottom")).strip()
    kept = [line for line in around.splitlines() or lines if not line.startswith(">")]
    return "\n".join(kept) or visible_text(mail)


def _lines_of(text: str, hides_quotes: bool) -> list[str]:
    """Return those that are not blank. A quote that is hidden leaves a ">", as in plain mail."""
    from selectolax.lexbor import LexborHTMLParser

    if _SURE_TAG.search(text):
        page = LexborHTMLParser(re.sub("[\ud800-\udfff]", " ", text))
        for node in page.css(_UNSEEN):
            node.decompose(recursive=False)
        for node in page.css("blockquote") if hides_quotes else ():
            node.insert_before("\n>\n")
            node.decompose(recursive=False)
        for node in page.css(_BLOCKS):
            node.insert_before("\n")
            node.insert_after("\n")
        text = page.text()
    else:
        text = html.unescape(text)
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


CLEANERS: dict[str, Callable[[str], str]] = {"html": visible_text, "mail": newest_message}


@functools.cache
def find_cleaner(name: str) -> Callable[[str], str]:
    """Return the function, if its libraries are installed."""
    if not all(map(importlib.util.find_spec, ("selectolax", "quotequail"))):
        raise ImportError(
            f"preprocessor={name!r} needs selectolax and quotequail. Install sknbon with its "
            "extra, [html]."
        )
    return CLEANERS[name]
