"""Showing text that came from a case, a compiler or a file, so that it stays text."""

import textwrap
from collections.abc import Iterable


def printable(line: str, width: int = 1000) -> str:
    """No longer than `width`, and with an escape for anything that a terminal would act on."""
    plain = "".join(c if c.isprintable() else repr(c)[1:-1] for c in line[: width + 1])
    return plain if len(plain) <= width else f"{plain[: width - 3]}..."


def one_line(text: str, width: int = 300) -> str:
    """Printable, with one space for each run of spaces and line breaks."""
    return printable(" ".join(text.split()), width)


def labelled(facts: Iterable[tuple[str, str]], indent: str = "") -> str:
    """Two columns."""
    return "\n".join(f"{indent}{label:9} {text}" for label, text in facts)


def block(text: str) -> str:
    """A code block of Markdown, which nothing inside it can end."""
    return textwrap.indent(text.rstrip(), "    ")
