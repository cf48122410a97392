"""Rules on a session's modes and config options."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from .... import jsonrpc
from ....history import At, Call, History
from ....history.sessions import asked, option_id, option_values, was_closed
from ....history.updates import kept_updates
from ....protocol import dig, tables
from ...base import Finding, inapplicable, passed, rule, violated
from ..helpers.requests import judge_implemented

_SET = "session/set_config_option"


def _opened(history: History) -> Iterator[tuple[Call, list[Call]]]:
    """Each `session/new` that succeeded, with the client's later requests for that session."""
    for made in asked(history, "session/new"):
        if isinstance(id := dig(made.result, "sessionId"), str):
            calls = session.calls if (session := made.connection.sessions.get(id)) else []
            yield made, [call for call in calls if call.sender == "client" and not was_closed(call)]


def _options(holder: Any) -> dict[str, dict[str, Any]]:
    return {str(option_id(option)): option for option in tables(dig(holder, "configOptions"))}


def _mode_ids(made: Call) -> list[Any]:
    return [mode.get("id") for mode in tables(dig(made.result, "modes", "availableModes"))]


def _pushed(made: Call, after: At, before: At) -> bool:
    """Whether the agent changed the options by itself between two places."""
    session = made.connection.sessions[made.result["sessionId"]]
    return any(after < update.at < before for update in kept_updates(session, "config_option_update"))


@rule(
    "session.modes",
    "practice",
    "error",
    source="v1/session-modes",
    fix="Serve session/set_mode for the modes that you list.",
    needs="an answer to session/set_mode for each listed mode, the current one last",
)
def modes(history: History) -> Iterator[Finding]:
    """An agent that lists modes lets the client set at least one of them. Refusing them all, with an error other than
    -32601, is a warning."""
    for made, calls in _opened(history):
        tried = [c for c in calls if c.method == "session/set_mode" and dig(c.params, "modeId") in _mode_ids(made)]
        if not _mode_ids(made) or made.connection.version >= 2:
            yield inapplicable("The agent lists no modes.")
        elif accepted := [call for call in tried if call.succeeded]:
            yield passed("", accepted[0].at)
        elif tried and dig(tried[-1].params, "modeId") == dig(made.result, "modes", "currentModeId"):
            yield from judge_implemented(tried[-1], "every session/set_mode")


@rule(
    "session.config",
    "must",
    "error",
    source="v*/session-config-options#from-the-client",
    fix="Answer session/set_config_option with all of the session's options, at their new values.",
    needs="an answer to session/set_config_option with one of the listed values",
)
def config(history: History) -> Iterator[Finding]:
    """Setting a config option is answered with all of the options. Keeping the old value is a warning. An agent
    may refuse values, but not with -32601."""
    for made, calls in _opened(history):
        known, since = _options(made.result), made.at
        if not any(map(option_values, known.values())):
            yield inapplicable("The agent has no config options.")
        tried, undisturbed = [], True
        for call in calls:
            id, value = str(dig(call.params, "configId")), dig(call.params, "value")
            if call.method != _SET or id not in known or value not in option_values(known[id]):
                undisturbed = False
                continue
            tried.append(call)
            if not call.answer or call.refused:
                continue
            now, before = _options(call.result), known[id].get("currentValue")
            # A new value may well change which other options there are. The same value cannot.
            same = undisturbed and value == before and not _pushed(made, since, call.answer.at)
            if id not in now or (same and known.keys() - now.keys()):
                yield violated(
                    f"The answer to {_SET} leaves out some of the options.", call.at, call.answer.at, cause="incomplete"
                )
            elif value != before and now[id].get("currentValue") == before and undisturbed:
                yield violated(
                    f"The answer to {_SET} still has the old value.",
                    call.at,
                    call.answer.at,
                    cause="old-value",
                    minor=True,
                    basis="practice",
                )
            else:
                yield passed("", call.answer.at)
            known, since, undisturbed = now or known, call.answer.at, True
        if tried and all(call.refused for call in tried):
            yield from _judge_refusals(tried, known)


def _judge_refusals(tried: list[Call], options: dict[str, dict[str, Any]]) -> Iterator[Finding]:
    """An agent may refuse any value, as when the user's plan lacks a model, and one option may be locked altogether.
    To refuse even the values that several options have already is a sign that it can set none."""
    unserved = all(call.answer and call.answer.code == jsonrpc.METHOD_NOT_FOUND for call in tried)
    asked_for = [(str(dig(call.params, "configId")), dig(call.params, "value")) for call in tried]
    unchanged = {id for id, value in asked_for if value == options[id].get("currentValue")}
    if len(tried) > 1 and (unserved or len(unchanged) >= min(2, len(options))):
        yield from judge_implemented(tried[0], f"every {_SET}")
    else:
        yield inapplicable("The agent refused each value that was tried, as it may.")


@rule(
    "session.mode-sync",
    "should",
    "warning",
    source="v1/session-config-options#relationship-to-session-modes",
    fix="Keep the mode in one place, and show it both in modes and in the config option of category mode.",
    needs="a session that opens; if the agent wants a login, pass --auth-method",
)
def mode_sync(history: History) -> Iterator[Finding]:
    """In v1 the modes are offered both in `modes` and as a config option, which follows `session/set_mode`. Judged
    where the client sets a mode or an option."""
    for made, calls in _opened(history):
        if made.connection.version == 1 and any(call.method in (_SET, "session/set_mode") for call in calls):
            yield from _offered_once(made, calls)
        listed = sorted(map(str, _mode_ids(made)))
        twins = [id for id, option in _options(made.result).items() if option.get("category") == "mode"]
        twins = [id for id in twins if sorted(map(str, option_values(_options(made.result)[id]))) == listed]
        if twins:
            yield from _follows_mode(calls, twins[0])
        yield inapplicable("The agent does not show its modes as a config option too, beside some other option.")


def _follows_mode(calls: list[Call], id: str) -> Iterator[Finding]:
    """Reads the mode's option in the answer to the request that comes next after each `session/set_mode`."""
    for first, then in pairwise(calls):
        option = _options(then.result).get(id)
        settled = first.method == "session/set_mode" and first.succeeded and not first.open_at(then.at)
        if not (settled and then.answer and option) or dig(then.params, "configId") == id:
            continue
        if option.get("currentValue") == dig(first.params, "modeId"):
            yield passed("", then.answer.at)
        else:
            yield violated(
                "The mode's config option did not follow session/set_mode.",
                first.at,
                then.answer.at,
                cause="option-lags",
            )


def _offered_once(made: Call, calls: list[Call]) -> Iterator[Finding]:
    def has_option(holder: Any) -> bool:
        return any(option.get("category") == "mode" for option in _options(holder).values())

    assert made.answer
    pushed = kept_updates(made.connection.sessions[made.result["sessionId"]], "config_option_update")
    holders = [made.result, *(call.result for call in calls), *(update.body for update in pushed)]
    # The modes may stand for something else, such as a level of reasoning, whose option has its own category.
    twinned = any(
        set(option_values(option)) == set(map(str, _mode_ids(made))) for option in _options(made.result).values()
    )
    if _mode_ids(made) and not twinned and not any(map(has_option, holders)):
        yield violated(
            "The agent lists modes, but no config option of the category mode.", made.answer.at, cause="no-option"
        )
    elif has_option(made.result) and not _mode_ids(made):
        yield violated(
            "The agent has a config option of the category mode, but lists no modes.", made.answer.at, cause="no-modes"
        )
