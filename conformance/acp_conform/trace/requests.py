"""A model request as a trace keeps it, in no dialect.

Each request repeats nearly all of the one before. So it is stored as parts (the instructions, the list of tools, and
each message), every part under the digest of its content, and a line holds only the parts that the trace lacks so far.
"""

import os
import re
from dataclasses import dataclass, field
from typing import Literal

from . import MARKER
from .table import Table

TRACER = re.compile(r"tr[0-9a-f]{12}")
"""A word that the harness plants, in a file or in a command's output, and then watches for."""
KEY_WORD = re.compile(f"{MARKER.pattern}|{TRACER.pattern}")
MCP_TOOL = re.compile(r"^check$|conformance.*check|check.*conformance", re.IGNORECASE)
"""The names under which agents offer the tool `check` of the harness's MCP server `conformance`."""
SIDE_TEXT = "Conformance check"
"""The answer to each side request. In a later request it is a summary that stands for earlier turns."""
LEFT_OUT = "characters left out of the trace"
"""Stands in the middle of a text that was too long to keep."""


def new_tracer() -> str:
    return "tr" + os.urandom(6).hex()


@dataclass
class SentCall(Table):
    id: str
    name: str = ""
    arguments: str = ""


@dataclass
class SentResult(Table):
    id: str
    """That of its call. Where a dialect leaves ids out, it is `name:<function name>`."""
    text: str = ""
    error: bool | None = None
    """None where the dialect cannot mark a failure."""


@dataclass
class SentMessage(Table):
    """Tool results are `user` messages, whatever the dialect calls them."""

    role: Literal["user", "assistant"]
    text: str = ""
    calls: list[SentCall] = field(default_factory=list)
    results: list[SentResult] = field(default_factory=list)
    media: list[str] = field(default_factory=list)
    """The SHA-256 digest of each image, sound or file, or else its URL."""
    reasoning: str = ""


@dataclass
class SentRequest:
    """A long text has its head and tail, and between them `LEFT_OUT` and the markers and tracers that stood there."""

    model: str
    instructions: str
    tools: list[str]
    """The names of those that it offers."""
    messages: list[SentMessage]

    @property
    def text(self) -> str:
        """All that the model can read in it."""
        said = (text for m in self.messages for text in (m.text, *(result.text for result in m.results)))
        return "\n".join([self.instructions, *said])
