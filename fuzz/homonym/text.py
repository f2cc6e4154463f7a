"""Showing text that came from a case, a compiler or a file, so that it stays text."""

import os
import re
import shlex
import sys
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


def command_line(words: Iterable[str]) -> str:
    """One printable line that a shell reads back as these words."""
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)

    def escaped(character: str) -> str:
        if character.isprintable() and character not in "\\'":
            return character
        return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))

    return f"$'{''.join(map(escaped, word))}'"


def prose(text: str) -> str:
    """One line of Markdown that shows as `text`."""
    return re.sub(r"[\\`*<\[&]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text, 1000))


def code(text: str) -> str:
    """A code span of Markdown, which nothing inside it can end."""
    line = one_line(text, 1000)
    ticks = _longer_than_any_ticks(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def fenced(text: str, language: str = "") -> list[str]:
    """The lines of a code block of Markdown, which nothing inside it can end."""
    fence = _longer_than_any_ticks(text, 3)
    lines = (line.expandtabs(4) for line in text.strip("\n").split("\n"))
    return [fence + language, *(printable(line, sys.maxsize) for line in lines), fence]


def _longer_than_any_ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def counted(number: int, noun: str, plural: str = "") -> str:
    if number == 1:
        return f"1 {noun}"
    return f"{number:,} {plural or noun + 's'}"
