"""The values in a client's requests: login methods, modes, cursors and idempotency keys. The wire decides these."""

import json

from ...history import At, Call, History
from ...history.capabilities import login_methods
from ...history.client.view import ClientView, strings
from ...history.panels import option_values
from ...history.sessions import asked
from ...protocol import dig, tables
from ..base import Findings, discouraged, passed, rule, violated, violated_if
from .evidence import session_of

SHORTEST_KEY = 16
"""Fewer ASCII characters cannot hold the 122 random bits of a UUID."""
QUOTE = 12
"""A prompt of this many characters is not in a key by chance."""


def _logins(history: History) -> Findings:
    for connection in history.connections.values():
        types = {str(way.get("methodId", way.get("id"))): way.get("type") for way in login_methods(connection)}
        for call in (*connection.named("authenticate"), *connection.named("auth/login")):
            if (id := str(dig(call.params, "methodId"))) not in types:
                continue
            message = f"The client passed a terminal login method to {call.method}."
            source = "v*/schema#authmethodterminal"
            yield violated_if(types[id] == "terminal", message, call.at, cause="terminal-login", source=source)


def _modes(history: History) -> Findings:
    knows_options = asked(history, "session/set_config_option")
    for call in asked(history, "session/set_mode"):
        session, mode = call.connection.sessions.get(str(call.session_id)), dig(call.params, "modeId")
        shown = [each.panels for each in session.conversation.sessions] if session else []
        options = (option for panels in shown for listed in panels.options for option in listed.by_id.values())
        is_option = any(option.get("category") == "mode" and mode in option_values(option) for option in options)
        if not any(panels.modes for panels in shown):
            continue
        if not is_option and not any(mode in panels.modes for panels in shown):
            yield violated("The client set a mode that the agent had not listed.", call.at, cause="unlisted-mode")
        elif knows_options and is_option:
            message = "The client uses config options, and yet called session/set_mode for a mode that is one."
            source = "v1/session-config-options#relationship-to-session-modes"
            yield discouraged(message, knows_options[0].at, call.at, cause="mode-is-an-option", source=source)
        else:
            yield passed("", call.at)


def _cursors(history: History) -> Findings:
    pages = asked(history, "session/list")
    given = set(strings([dig(page.result, "nextCursor") for page in pages]))
    for page in pages:
        cursor = dig(page.params, "cursor")
        if not cursor or not isinstance(cursor, str):
            continue
        if cursor in given or page.connection.first_call("initialize"):  # or else the recording lacks the earlier pages
            message = "The client listed sessions from a cursor that the agent had not given it."
            source = "v*/session-list#pagination"
            yield violated_if(cursor not in given, message, page.at, cause="unknown-cursor", source=source)


@rule(
    "client.choices",
    "must",
    fix="Send back modes and cursors as the agent gave them. Run a terminal login yourself, and then reconnect.",
    source="v1/schema#session%2Fset_mode",
    needs="a login, a change of mode or a second page of sessions; have the client make one",
)
def choices(view: ClientView) -> Findings:
    """The client sets only a listed mode, lists sessions only from a cursor that it was given, and passes no terminal
    method to `authenticate`. Setting a mode the old way while it uses config options is a warning."""
    yield from _logins(view.history)
    yield from _modes(view.history)
    yield from _cursors(view.history)


def _content(call: Call) -> str:
    """A prompt, less the metadata that may differ from one attempt to the next."""
    blocks = tables(dig(call.params, "prompt"))
    parts = [[block.get(key) for key in ("type", "text", "uri", "data")] for block in blocks]
    return json.dumps([parts, [dig(block, "resource", "uri") for block in blocks]], sort_keys=True)


@rule(
    "client.prompt-keys",
    "must",
    fix="Make a new UUID for each prompt that the user submits, and repeat it only to send that prompt again.",
    source="v2/prompt-lifecycle#retrying-a-prompt",
    needs="a version 2 prompt with an idempotencyKey; have the client send one",
)
def prompt_keys(view: ClientView) -> Findings:
    """In v2, an idempotency key stands for one prompt of its session. A key that is too short to be as random as a
    UUID, or that quotes the prompt, is a warning."""
    firsts: dict[tuple[str | None, str], tuple[At, str]] = {}
    for call in asked(view.history, "session/prompt"):
        key = dig(call.params, "idempotencyKey")
        if call.connection.version < 2 or not key or not isinstance(key, str):
            continue
        content = _content(call)
        first, original = firsts.setdefault((session_of(call), key), (call.at, content))
        texts = strings([block.get("text") for block in tables(dig(call.params, "prompt"))])
        if content != original:
            yield violated(
                "The client sent one idempotency key with two different prompts.", first, call.at, cause="key-reused"
            )
        elif len(key.encode(errors="replace")) < SHORTEST_KEY:
            message = "An idempotency key is too short to be as random as a UUID."
            yield discouraged(message, call.at, cause="key-too-short")
        elif any(len(text) >= QUOTE and text in key for text in texts):
            yield discouraged("An idempotency key holds the prompt's text.", call.at, cause="key-holds-prompt")
        else:
            yield passed("", call.at)
