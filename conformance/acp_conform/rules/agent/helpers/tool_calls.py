"""What the laws on tool calls share."""

import re

from ....history import Tool
from ....trace.records import ModelCall
from ...base import Finding, unproven

ON_DEMAND = re.compile(r"tool.?search|search.?tools?|mcp(?!.*resource)|codemode|^exec$", re.IGNORECASE)
"""The names of tools through which a model finds or calls others."""


def unmatched(call: ModelCall, tools: list[Tool]) -> Finding:
    """For a call of the model's that one of these may show."""
    message = (
        "Nothing tells which tool call shows the model's call. Give each its arguments in rawInput, or its file in "
        "locations."
    )
    return unproven(message, call.at, *(tool.at for tool in tools), cause="unmatched")
