"""Rules on `initialize`."""

from ... import jsonrpc
from ...history import At, History
from ...history.capabilities import first_handshake, tested_handshakes
from ...history.sessions import asked
from ...protocol import dig
from ...trace.records import HandshakeTested
from ..base import Findings, passed, rule, unproven, violated
from ..evidence import judge_info, missed, went_away, wrong_answer
from .helpers.requests import judge_error, judge_served

FAR_VERSION = 100
"""No agent really speaks a version from here up."""


@rule(
    "init.version",
    "must",
    source="v*/initialization#version-negotiation",
    fix="Answer a version that you do not speak with the latest that you do. Do not repeat it, and do not refuse it. "
    "Repeat a version that you do speak.",
    needs="an answer to an `initialize` step that asks for version 100 or above; if none came, raise --timeout",
    harm="broken",
)
def version(history: History) -> Findings:
    """Asked for a version that it cannot know, the agent answers with its latest. Asked for that one by a new client,
    it repeats it."""
    yield from _echoes(history)
    spoken = history.header.protocol
    for call in asked(history, "initialize"):
        wanted, told = dig(call.params, "protocolVersion"), dig(call.result, "protocolVersion")
        if type(wanted) is not int or wanted < FAR_VERSION:
            continue
        if call.answer is None or call.refused:
            yield from judge_served(call, "an initialize for an unknown version")
        elif type(told) is not int or told >= FAR_VERSION:
            yield wrong_answer(
                call, "The agent claims to speak a version that does not exist.", cause="unknown-version"
            )
        elif type(spoken) is int and told < spoken:
            message = f"The agent speaks version {spoken}, but answered a later one with {told}."
            yield wrong_answer(call, message, cause="not-latest")
        else:
            yield passed("", call.answer.at)


def _echoes(history: History) -> Findings:
    """A version that the agent once offered in place of another must be echoed when a client asks for it."""
    offered: dict[int, At] = {}
    for call in asked(history, "initialize"):
        wanted, told = dig(call.params, "protocolVersion"), dig(call.result, "protocolVersion")
        if call.answer and type(wanted) is int and type(told) is int and wanted != told:
            if wanted in offered:
                message = f"The agent speaks version {wanted}, but answered a request for it with {told}."
                yield violated(message, offered[wanted], call.answer.at, cause="not-repeated")
            elif wanted >= 2 and told > wanted and wanted < FAR_VERSION:
                message = f"Asked for version {wanted}, the agent selected the higher version {told}."
                yield wrong_answer(call, message, cause="higher-version")
            offered[told] = call.answer.at


@rule(
    "init.info",
    ("should", "must"),
    source="v*/initialization#implementation-information",
    fix="Put your name and version in agentInfo.",
    needs="a successful `initialize` step at the start of the scenario",
    harm="cosmetic",
)
def info(history: History) -> Findings:
    """The agent gives its name and version. Judged where a scenario has an `initialize` step."""
    for call, at in tested_handshakes(history):
        told = dig(call.result, "info" if call.connection.version >= 2 else "agentInfo")
        message = "The agent's answer to initialize lacks its name or its version."
        yield judge_info(told, message, at, ("should", "must"))


@rule(
    "init.early-request",
    ("should", "must"),
    source="v*/error#requests-before-initialization",
    fix="Answer a request that comes before initialize with error -32600.",
    needs="a request before the `initialize` step, and time for its answer",
    harm="cosmetic",
)
def early_request(history: History) -> Findings:
    """A request before `initialize` gets error -32600."""
    tested = [record.conn for record in history.records(HandshakeTested)]
    for connection in history.connections.values():
        first = next((call for call in connection.calls if call.sender == "client"), None)
        if not first or first.method == "initialize" or connection.id not in tested:
            continue
        handshake = first_handshake(connection)
        overtaken = handshake and handshake.answer and first.open_at(handshake.answer.at)
        if first.answer and overtaken and first.answer.code != jsonrpc.INVALID_REQUEST:
            message = "The agent answered initialize first, so it may have served the early request only after that."
            yield unproven(
                f"{message} Raise --timeout to wait longer for its answer.", first.answer.at, cause="answer-pending"
            )
        elif first.answer:
            yield from judge_error(first, "a request before initialize", jsonrpc.INVALID_REQUEST)
        elif connection.lost:
            yield went_away("The agent went away at a request before initialize.", first.at, connection.lost)
        elif misses := history.missed_waits("early_request"):
            yield missed(
                misses[0],
                "The agent never answered a request that came before initialize.",
                first.at,
                cause="unanswered",
            )
