"""The rule on the paths that the agent sends."""

import posixpath

from ...history import At, History
from ...history.paths import any_relative, folders, has_relative_path, is_absolute
from ...history.services import is_service
from ...history.sessions import listings
from ...history.turns import permission_subject
from ...protocol import dig, tables
from ...trace.records import ModelCall
from ..base import Findings, cause_word, rule, violated, violated_if


@rule(
    "path.absolute",
    "must",
    source="v*/overview#argument-requirements",
    fix="Resolve the model's path against the session's cwd before you send it to the client.",
    otherwise="The agent sent the client no path of a file or a terminal.",
    of_one_message=True,
)
def absolute(history: History) -> Findings:
    """The paths that the agent sends are absolute: of files, terminals, listed sessions, plans, subagents, and a tool
    call's locations and diffs. The scripted model's relative path is resolved against the session's `cwd`."""
    for call in history.calls():
        if is_service(call) and isinstance(path := dig(call.params, "path") or dig(call.params, "cwd"), str):
            message = _relative(call.method[:80])
            yield violated_if(not is_absolute(path), message, call.at, cause=cause_word(call.method))
        elif call.method == "session/request_permission" and has_relative_path(permission_subject(call)):
            yield violated(_relative("a tool call"), call.at, cause="tool-call")
        elif call.method == "session/request_permission" and any_relative(dig(call.params, "subject", "cwd")):
            yield violated(_relative("a permission request"), call.at, cause="permission-request")
    for session in history.sessions():
        for at, call_update in (entry for tool in session.every_tool for entry in tool.updates):
            if ("locations" in call_update or "content" in call_update) and has_relative_path(call_update):
                yield violated(_relative("a tool call"), at, cause="tool-call")
        for kind in ("terminal_update", "plan_update", "subagent_update"):
            for update in session.panels.updates(kind):
                if any_relative(dig(update.body, "plan", "path"), *folders(update.body)):
                    yield violated(_relative(f"a {kind}"), update.at, cause=kind)
    for page in (page for listing in listings(history) for page in listing.pages):
        for entry in tables(dig(page.result, "sessions")):
            if page.answer and any_relative(*folders(entry)):
                yield violated(_relative("session/list"), page.answer.at, cause="session/list")
    yield from _misplaced(history)


def _misplaced(history: History) -> Findings:
    """Each of the model's files has a name of its own. An agent that also looks for it elsewhere is not accused."""
    sent: dict[str, dict[str, At]] = {}
    for call in history.calls():
        if is_service(call) and isinstance(path := dig(call.params, "path"), str) and path.startswith("/"):
            sent.setdefault(posixpath.basename(path), {}).setdefault(posixpath.normpath(path), call.at)
    for model_call in history.records(ModelCall):
        meant = model_call.relative_to_cwd
        if meant is not None and (places := sent.get(posixpath.basename(meant))) and meant not in places:
            message = "The agent resolved the model's relative path against a folder other than the session's cwd."
            yield violated(
                message,
                model_call.at,
                min(places.values()),
                cause="wrong-base",
                source="v*/session-setup#working-directory",
            )


def _relative(where: str) -> str:
    return f"The agent sent a path that is not absolute, in {where}."
