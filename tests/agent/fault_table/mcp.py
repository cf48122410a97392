"""Faults that trip `mcp.*`, `elicitation.*`."""

from .case import STOP_WAIT, Case

CASES = [
    Case("ignore-mcp", "session/mcp", {"mcp.connected"}, stop_wait=STOP_WAIT),
    Case("drop-mcp-env", "session/mcp", {"mcp.connected"}),
    Case("complete-unasked", "turn/plain", {"elicitation.valid"}),
    Case("mcp-through-shell", "session/mcp", {"mcp.no-shell"}),
    Case("log-mcp-settings", "session/mcp", {"mcp.secrets"}),
    Case("store-mcp-settings", "session/mcp-redirect", {"mcp.secrets"}),
    Case("headers-follow-redirects", "session/mcp-redirect", {"mcp.origin"}, protocol=2),
    Case("unknown-action-accepts", "session/mcp-elicits", {"elicitation.unaccepted"}),
]
