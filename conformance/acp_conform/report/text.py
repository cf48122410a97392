"""Keeps a subject's text as text: it cannot steer a terminal, a CI log or an XML parser."""

import re
from collections.abc import Sequence

_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_CI_COMMAND = re.compile(r"^([^\S\n]*):(?=:)|#(?=#\w*\[)", re.MULTILINE)
"""GitHub obeys `::name::` at the start of a line; it, Azure and TeamCity obey `##[`, `##vso[` and the like anywhere."""


def printable(text: str) -> str:
    """The text with control characters, direction overrides and lone surrogates spelt out. Newlines stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def for_log(text: str) -> str:
    """Printable text, no line of which is a command to a CI system."""
    return _CI_COMMAND.sub(lambda match: r"\x23" if match[0] == "#" else rf"{match[1]}\x3a", printable(text))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def some(names: list[str], shown: int = 1) -> str:
    """`a`, `a and b` or `a and 5 more`."""
    if len(names) > shown + 1:
        return f"{', '.join(names[:shown])} and {len(names) - shown} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def network_words(kind: str, refused: Sequence[str]) -> str:
    """What held the subject back, as words that follow "Network:"."""
    if kind != "proxy":
        return "open" if kind == "open" else "closed by a namespace"
    hosts = f"; it refused {some(sorted(refused), 8)}" if refused else ""
    return f"closed only to programs that honour proxy variables, as no namespace could be had{hosts}"
