"""The trace: one ordered log of JSON lines that holds all that a verdict needs. See docs/reference/formats.md.

A line is a wire message, which stays plain JSON because it is the subject's, or one of the typed `records`.
"""

import os
import re
from typing import Any, Literal

FORMAT = 1
OPENED_LINKS = "opened"
"""The file in a mock's `outside` folder to which the stand-in for a browser adds each link."""
MARKER = re.compile(r"mk[0-9a-f]{8}")
"""Markers are words that tie a prompt, a reply or a command to its turn, wherever they surface."""

Side = Literal["agent", "client"]
Line = dict[str, Any]
"""One line of a trace, as JSON."""


def new_marker() -> str:
    return "mk" + os.urandom(4).hex()
