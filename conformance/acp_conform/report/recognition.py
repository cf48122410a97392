"""Tells the reports that any release wrote from a user's own files, which an output option must never replace."""

import json
import re
from pathlib import Path

from .. import files
from ..errors import ConformError

_PAGE = r"<!doctype html>\n.{0,600}?<title>%s</title>.*<footer>acp-conform \d"
_MARKDOWN = (
    r"## [^\n]*\n.*\n<sub>acp-conform \d[^\n]*</sub>\s*\Z",
    r"# [^\n]*\n\n(- [^\n]*\n)+- acp-conform \d[^\n]*, catalogue \d.*\n## To repeat it\n",  # of --finding
    r"\| \w+ \| Basis \| .*; empty: not exercised\. [^\n]*(\n+(\*\*|- )[^\n]*)*\s*\Z",  # of --matrix
)
_SIGNATURES = {
    "junit": ("a JUnit report", r'<\?xml [^\n]*\n<testsuites name="acp-conform: '),
    "html": ("an HTML report", _PAGE % r"[^<]*: ACP conformance"),
    "matrix": ("a matrix", _PAGE % r"ACP conformance, [^<]*"),
    "markdown": ("a Markdown report", "|".join(_MARKDOWN)),
}
"""What each kind is called, and a pattern that it matches from its first character."""


def is_ours(path: Path, kind: str) -> bool:
    """Whether this tool wrote the file as that kind of report: json, junit, html, markdown or matrix."""
    try:
        text = files.read_text(path)
        if kind == "json":
            return {"format", "subject", "tool", "catalogue", "results"}.issubset(json.loads(text).keys())
    except (ConformError, ValueError, RecursionError, AttributeError):
        return False
    return bool(re.match(_SIGNATURES[kind][1], text, re.DOTALL))


def require_replaceable(path: Path, kind: str, option: str) -> None:
    """Allow a new or empty file, a pipe, a device, and an earlier report of the same kind."""
    if files.holds_data(path) and not is_ours(path, kind):
        name = "a results file" if kind == "json" else _SIGNATURES[kind][0]
        raise ConformError(
            f"{option} would overwrite {path}, which is not {name} of acp-conform; name another, or delete it first"
        )
