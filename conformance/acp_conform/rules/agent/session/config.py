"""Rules on a session's modes and config options."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from .... import jsonrpc
from ....history import Call, History
from ....history.panels import Options, Panels, option_values, options_in
from ....history.sessions import asked, was_closed
from ....history.settings import SET_OPTION
from ....protocol import dig
from ...base import Findings, essential_rule, inapplicable, passed, rule, violated, violated_if
from ..helpers.requests import judge_implemented


def _opened(history: History) -> Iterator[tuple[Call, Panels, list[Call]]]:
    """Each `session/new` that succeeded, with what the session shows, and the client's later requests for it."""
    for made in asked(history, "session/new"):
        if session := made.connection.sessions.get(str(dig(made.result, "sessionId"))):
            calls = [call for call in session.calls if call.sender == "client" and not was_closed(call)]
            yield made, session.panels, calls


@essential_rule(
    "session.modes",
    source="v1/session-modes",
    fix="Serve session/set_mode for the modes that you list.",
    needs="an answer to session/set_mode for each listed mode, the current one last",
)
def modes(history: History) -> Findings:
    """An agent that lists modes lets the client set at least one of them. Refusing them all, with an error other than
    -32601, is a warning."""
    for made, panels, calls in _opened(history):
        tried = [c for c in calls if c.method == "session/set_mode" and dig(c.params, "modeId") in panels.modes]
        if not panels.modes or made.connection.version >= 2:
            yield inapplicable("The agent lists no modes.")
        elif accepted := [call for call in tried if call.succeeded]:
            yield passed("", accepted[0].at)
        elif tried and dig(tried[-1].params, "modeId") == dig(made.result, "modes", "currentModeId"):
            yield from judge_implemented(tried[-1], "every session/set_mode")


@rule(
    "session.config",
    "must",
    source="v*/session-config-options#from-the-client",
    fix="Answer session/set_config_option with all of the session's options, at their new values.",
    needs="an answer to session/set_config_option with one of the listed values",
)
def config(history: History) -> Findings:
    """Setting a config option is answered with all of the options. Keeping the old value is a warning. An agent
    may refuse values, but not with -32601."""
    for made, panels, calls in _opened(history):
        if not any(map(option_values, options_in(made.result).values())):
            yield inapplicable("The agent has no config options.")
        tried = []
        for call in (call for call in calls if call.method == SET_OPTION):
            id, value, known = str(dig(call.params, "configId")), dig(call.params, "value"), panels.options_at(call.at)
            if known and value in option_values(known.by_id.get(id, {})):
                tried.append(call)
                yield from _judge_answer(call, known, panels, calls)
        if tried and all(call.refused for call in tried):
            yield from _judge_refusals(tried, options_in(made.result))


def _judge_answer(call: Call, known: Options, panels: Panels, calls: list[Call]) -> Findings:
    if not call.answer or call.refused:
        return
    id, value, places = str(dig(call.params, "configId")), dig(call.params, "value"), (call.at, call.answer.at)
    now, before = options_in(call.result), known.by_id[id].get("currentValue")
    undisturbed = not any(known.at < other.at < call.at and other.method != SET_OPTION for other in calls)
    # A new value may well change which other options there are. The same value cannot.
    same = undisturbed and value == before and not known.pushed and panels.options_at(call.answer.at) is known
    if id not in now or (same and known.by_id.keys() - now.keys()):
        yield violated(f"The answer to {SET_OPTION} leaves out some of the options.", *places, cause="incomplete")
    else:
        stale = value != before and now[id].get("currentValue") == before and undisturbed
        message = f"The answer to {SET_OPTION} still has the old value."
        yield violated_if(stale, message, *places, cause="old-value", minor=True, basis="practice")


def _judge_refusals(tried: list[Call], options: dict[str, dict[str, Any]]) -> Findings:
    """An agent may refuse any value, as when the user's plan lacks a model, and one option may be locked altogether.
    To refuse even the values that several options have already is a sign that it can set none."""
    unserved = all(call.code == jsonrpc.METHOD_NOT_FOUND for call in tried)
    asked_for = [(str(dig(call.params, "configId")), dig(call.params, "value")) for call in tried]
    unchanged = {id for id, value in asked_for if value == dig(options, id, "currentValue")}
    if len(tried) > 1 and (unserved or len(unchanged) >= min(2, len(options))):
        yield from judge_implemented(tried[0], f"every {SET_OPTION}")
    else:
        yield inapplicable("The agent refused each value that was tried, as it may.")


@rule(
    "session.mode-sync",
    "should",
    source="v1/session-config-options#relationship-to-session-modes",
    fix="Keep the mode in one place, and show it both in modes and in the config option of category mode.",
    needs="a session that opens; if the agent wants a login, pass --auth-method",
)
def mode_sync(history: History) -> Findings:
    """In v1 the modes are offered both in `modes` and as a config option, which follows `session/set_mode`. Judged
    where the client sets a mode or an option."""
    for made, panels, calls in _opened(history):
        if made.connection.version == 1 and any(call.method in (SET_OPTION, "session/set_mode") for call in calls):
            yield from _offered_once(made, panels)
        listed = sorted(map(str, panels.modes))
        twins = [id for id, option in options_in(made.result).items() if option.get("category") == "mode"]
        twins = [id for id in twins if sorted(map(str, option_values(options_in(made.result)[id]))) == listed]
        if twins:
            yield from _follows_mode(calls, twins[0])
        yield inapplicable("The agent does not show its modes as a config option too, beside some other option.")


def _follows_mode(calls: list[Call], id: str) -> Findings:
    """Reads the mode's option when another is set next after `session/set_mode`. A fork or a load may reset it."""
    for first, then in pairwise(calls):
        option = options_in(then.result).get(id) if then.method == SET_OPTION else None
        settled = first.method == "session/set_mode" and first.succeeded and not first.open_at(then.at)
        if not (settled and then.answer and option) or dig(then.params, "configId") == id:
            continue
        lags = option.get("currentValue") != dig(first.params, "modeId")
        message = "The mode's config option did not follow session/set_mode."
        yield violated_if(lags, message, first.at, then.answer.at, cause="option-lags")


def _offered_once(made: Call, panels: Panels) -> Findings:
    def has_option(options: dict[str, dict[str, Any]]) -> bool:
        return any(option.get("category") == "mode" for option in options.values())

    assert made.answer
    # The modes may stand for something else, such as a level of reasoning, whose option has its own category.
    twinned = any(
        set(option_values(option)) == set(map(str, panels.modes)) for option in options_in(made.result).values()
    )
    if panels.modes and not twinned and not any(has_option(options.by_id) for options in panels.options):
        yield violated(
            "The agent lists modes, but no config option of the category mode.", made.answer.at, cause="no-option"
        )
    elif has_option(options_in(made.result)) and not panels.modes:
        yield violated(
            "The agent has a config option of the category mode, but lists no modes.", made.answer.at, cause="no-modes"
        )
