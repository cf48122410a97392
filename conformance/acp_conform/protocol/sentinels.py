"""The names by which the rules know the harness's own unusual messages."""

OURS = "acp_conform/"
"""No agent has a method with this in its name."""
PING = f"_{OURS}ping"
PADDING = "acp-conform/padding"
"""The key in `_meta` that makes a line long, without making the prompt too long for a model."""
UNKNOWN = "acp-conform-unknown"
"""No agent has a session, a cursor or an authentication method with this id."""
UNKNOWN_TAG = f"_{UNKNOWN}"
"""No agent knows a type of content, a mode or an outcome by this name."""
UNKNOWN_CODE = 424242
"""No agent knows an error by this code."""
BARRIER = f"_{OURS}barrier"
