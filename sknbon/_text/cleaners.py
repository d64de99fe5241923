"""The preprocessors that have names. Unlike a user's own, they leave lower-casing as it is."""

import functools
import importlib.util
from collections.abc import Callable

_UNSEEN = (
    "head, script, style, template, [hidden], [style*='display:none' i], [style*='display: none' i]"
)
# A browser sets these apart from their neighbours. Any other element may be inside a word.
_BLOCKS = (
    "address, article, aside, blockquote, br, button, caption, center, dd, div, dt, figcaption, "
    "footer, form, h1, h2, h3, h4, h5, h6, header, hr, img, li, main, nav, option, p, pre, "
    "section, summary, td, th"
)
_LINES_SEARCHED = 1000  # for the start of a quote; the time grows with their square


def visible_text(html: str) -> str:
    """Return what a browser would show. Line breaks stay, so plain text keeps its lines."""
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(html)
    for node in page.css(_UNSEEN):
        node.decompose(recursive=False)
    for node in page.css(_BLOCKS):
        node.insert_before("\n")
        node.insert_after("\n")
    lines = (" ".join(line.split()) for line in page.text().splitlines())
    return "\n".join(filter(None, lines))


def newest_message(mail: str) -> str:
    """Return the visible text around what is quoted or forwarded; or if there is none, all."""
    import quotequail

    text = visible_text(mail)
    parts = quotequail.unwrap("\n".join(text.splitlines()[:_LINES_SEARCHED])) or {}
    return "\n".join(parts[own] for own in ("text_top", "text_bottom") if own in parts) or text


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
