"""The values that make a message recognizably unusual. A scenario sends one, and a rule finds it in the trace."""

OURS = "acp_conform/"
"""No agent has a method with this in its name, so no rule takes one for the agent's extension."""
UNKNOWN_METHOD = f"{OURS}unknown"
"""With or without a leading `_`, a request for it must get error -32601 (wire.unknown-method)."""
PING = f"_{OURS}ping"
"""The request of the `ping` step. Any answer shows that the agent outlived the message before it (wire.survives)."""
BARRIER = f"_{OURS}barrier"
"""The request that follows a cancel. Its answer shows that the cancel has been read: see `history.proofs`."""
PADDING = "acp-conform/padding"
"""The key in `_meta` that makes a line long, without making the prompt too long for a model (wire.long-line)."""
UNKNOWN = "acp-conform-unknown"
"""No agent has a session (session.unknown, session.delete-again), a cursor (session.list-cursor) or an authentication
method (auth.unknown-method) with this id."""
UNKNOWN_TAG = f"_{UNKNOWN}"
"""No agent knows a type of content (prompt.rejected), a system prompt's mode or block (session.system-prompt) or a
permission's outcome (permission.unknown-outcome) by this name."""
UNKNOWN_CODE = 424242
"""No agent knows an error by this code (error.unknown-code)."""
