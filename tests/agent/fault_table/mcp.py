"""Faults that trip `mcp.*`, `elicitation.*`."""

from .case import STOP_WAIT, Case

CASES = [
    Case("ignore-mcp", "session/mcp", "mcp.connected=never-connected", stop_wait=STOP_WAIT),
    Case("drop-mcp-env", "session/mcp", "mcp.connected=no-env"),
    Case("complete-unasked", "turn/plain", "elicitation.valid=unknown-id"),
    Case("mcp-through-shell", "session/mcp", "mcp.no-shell=shell"),
    Case("log-mcp-settings", "session/mcp", "mcp.secrets=env:stderr"),
    Case("store-mcp-settings", "session/mcp-redirect", "mcp.secrets=headers:disk"),
    Case("headers-follow-redirects", "session/mcp-redirect", "mcp.origin=header-forwarded", protocol=2),
    Case("unknown-action-accepts", "session/mcp-elicits", "elicitation.unaccepted=taken-as-accepted"),
]
