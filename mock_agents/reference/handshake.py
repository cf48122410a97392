"""`initialize` and authentication."""

from .faults import fault
from .peer import Json, Peer, RpcError

INFO = {"name": "reference-agent", "version": "1"}
CONTENT = ("text", "resource_link", "resource", "image")
_METHOD = "none"


def initialize(peer: Peer, params: Json) -> Json:
    wanted = params["protocolVersion"]
    # Some clients send the number as text. They mean version 1, and could not follow an answer in 2.
    peer.version = 1 if wanted in (1, "1") or (wanted == 2 and fault("retract-version")) else 2
    peer.client = params.get("clientCapabilities" if peer.version == 1 else "capabilities") or {}
    files = peer.client.get("fs") or {}
    if fault("all-files-or-none") and files.get("readTextFile") != files.get("writeTextFile"):
        raise RpcError(-32602, "A client that reads files must write them too.")
    peer.initialized = True
    method: Json = {"id" if peer.version == 1 else "methodId": _METHOD, "name": "No login"}
    if fault("terminal-login"):
        method |= {"type": "terminal", "args": ["--login"]}
    elif fault("bare-terminal-login") and "terminal" in (peer.client.get("auth") or {}):
        method["type"] = "terminal"
    elif peer.version >= 2:
        method["type"] = "agent"
    extensions = {} if fault("hidden-extension") else {"_meta": {"reference/version": True}}
    answer = {"protocolVersion": wanted if fault("echo-version") else peer.version, "authMethods": [method]}
    if peer.version >= 2:
        session: Json = {"prompt": {"image": {}, "embeddedContext": {}}, "mcp": {"stdio": {}, "http": {}}, "delete": {}}
        session |= {"systemPrompt": {}, "additionalDirectories": {}, "title": {}, "fork": {}}
        return answer | {"info": INFO, "capabilities": {"session": session, "auth": {"status": {}}, **extensions}}
    capabilities = {
        "loadSession": True,
        "mcpCapabilities": {"http": True},
        "promptCapabilities": {"image": True, "embeddedContext": True},
        "sessionCapabilities": {
            name: {}
            for name in ("list", "delete", "resume", "close", "fork", "title", "systemPrompt", "additionalDirectories")
        },
        "auth": {"logout": {}, "status": {}},
        **extensions,
    }
    return answer | {"agentInfo": INFO, "agentCapabilities": capabilities}


def authenticate(params: Json) -> Json:
    if params["methodId"] != _METHOD and not fault("accept-any-login"):
        raise RpcError(-32602, "There is no such authentication method.")
    return {}
