"""Show users' text in a terminal."""


def printable(text: str, longest: int = 60) -> str:
    """Shorten a text, and spell out the control characters that a terminal would obey."""
    text = text if len(text) <= longest else f"{text[: longest - 3]}..."
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
