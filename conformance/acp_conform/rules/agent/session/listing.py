"""Rules on `session/list`."""

from typing import Any

from .... import jsonrpc
from ....history import Call, History
from ....history.capabilities import agent_supports
from ....history.paths import is_absolute
from ....history.sessions import asked, creation_of, finished_before, listings, same_folder
from ....protocol import dig, tables
from ....protocol.sentinels import UNKNOWN
from ....trace.records import Header
from ...base import Findings, discouraged, inapplicable, passed, rule, violated
from ...evidence import wrong_answer
from ..helpers.requests import judge_error, judge_implemented, judge_refused, judge_served


@rule(
    "session.list",
    "must",
    source="v*/session-list#listing-sessions",
    fix="Answer with the sessions of the cwd that was asked for, an empty array if it has none, and a new cursor for "
    "each further page.",
    needs="an answer to a session/list that the agent advertises",
)
def list_answers(history: History) -> Findings:
    """An advertised `session/list` succeeds, keeps to the `cwd` that it is given, and its pages come to an end."""
    for listing in listings(history):
        if not agent_supports(listing.pages[0].connection, "list"):
            continue
        cursors = [dig(page.params, "cursor") for page in listing.pages]
        for page in listing.pages:
            cwd = dig(page.params, "cwd")
            if cwd is None or (isinstance(cwd, str) and is_absolute(cwd)):
                yield from judge_served(page, "the session/list that it advertises")
            if page.answer and listing.cwd and history.first(Header) and _lists_another_cwd(history, page, listing.cwd):
                message = "The agent listed a session of another cwd than was asked for."
                yield wrong_answer(page, message, cause="other-cwd", basis="practice")
        last = listing.pages[-1]
        if last.answer and (cursor := dig(last.result, "nextCursor")) and cursor in cursors:
            message = "The pages of session/list never end: a cursor came a second time."
            yield wrong_answer(last, message, cause="endless", basis="practice")


def _lists_another_cwd(history: History, page: Call, cwd: Any) -> bool:
    """Only the harness's own sessions count: the path of any other may be a symbolic link to `cwd`."""
    made = (creation_of(history, entry.get("sessionId")) for entry in tables(dig(page.result, "sessions")))
    return any(call and not same_folder(dig(call.params, "cwd"), cwd) for call in made)


@rule(
    "session.listed",
    "practice",
    source="v1/session-list",
    fix="Store a session by the end of its first turn, and list it once, under the id that session/new gave.",
    needs="a finished turn, and then every page of session/list for its cwd",
)
def listed(history: History) -> Findings:
    """A session that has had a turn is in the list for its `cwd`, once."""
    walks = [listing for listing in listings(history) if listing.complete and listing.cwd]
    if not walks:
        return
    for made in asked(history, "session/new"):
        id = dig(made.result, "sessionId")
        deletions = [call.at for call in asked(history, "session/delete") if call.session_id == id]
        due = [
            (listing.ids.count(id), last.answer.at)
            for listing in walks
            if (last := listing.pages[-1]).answer
            and same_folder(listing.cwd, dig(made.params, "cwd"))
            and any(finished_before(history, id, listing.pages[0].at))
            and not any(at < last.at for at in deletions)
        ]
        if any(count == 1 for count, _ in due):
            yield passed()
        elif due:
            how = "more than once" if due[-1][0] else "not"
            yield violated(
                f"A session that has had a turn is {how} in the list for its cwd.",
                made.at,
                due[-1][1],
                cause="twice" if due[-1][0] else "missing",
            )


@rule(
    "session.list-cursor",
    ("should", "must"),
    source="v*/session-list#pagination",
    fix="Answer a cursor that you did not give out with error -32602.",
    needs="an answer to session/list with an unknown cursor",
    harm="cosmetic",
)
def list_cursor(history: History) -> Findings:
    """A cursor that the agent never gave out gets an error, which in v2 is -32602."""
    for call in asked(history, "session/list"):
        if dig(call.params, "cursor") == UNKNOWN:
            what = "a cursor that it never gave out"
            if call.connection.version >= 2 and call.refused and call.code != jsonrpc.AUTH_REQUIRED:
                yield from judge_error(call, what, jsonrpc.INVALID_PARAMS)
            else:
                yield from judge_refused(call, what)


@rule(
    "session.title",
    "must",
    source="v*/session-titles#setting-a-title",
    fix="Store the title before you answer, list the session under it, and generate no other from then on.",
    otherwise="The agent does not advertise session/set_title, or was not asked to set a title.",
)
def title(history: History) -> Findings:
    """An advertised `session/set_title` is served, though a title may be refused with -32602. It is a warning if the
    harness's session is later listed under another title than the one that the agent said it had stored."""
    latest = {}
    for call in asked(history, "session/set_title"):
        if not agent_supports(call.connection, "title") or not creation_of(history, call.session_id):
            continue
        if call.code == jsonrpc.INVALID_PARAMS:
            yield inapplicable("The agent did not accept the title.")
        else:
            yield from judge_implemented(call, "the session/set_title that it advertises")
            latest[call.session_id] = call
    if history.header.scenario:  # in a recording, another client may have renamed the session
        for call in latest.values():
            yield from _judge_listed_title(history, call)


def _judge_listed_title(history: History, renaming: Call) -> Findings:
    stored = dig(renaming.result, "title")
    for page in asked(history, "session/list"):
        if not (isinstance(stored, str) and renaming.answer and page.answer and page.at > renaming.answer.at):
            continue
        for entry in tables(dig(page.result, "sessions")):
            if entry.get("sessionId") == renaming.session_id and entry.get("title") != stored:
                message = "A session is not listed under the title that the client gave it."
                yield discouraged(message, renaming.answer.at, page.answer.at, cause="not-listed")
