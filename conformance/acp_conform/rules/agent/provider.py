"""The requests that a real model API would refuse. provider/strictness.py finds them."""

from ...history import History
from ...trace.records import Refusable
from ...trace.records.provider import Objection
from ..base import Findings, essential_rule, passed, violated

SOURCES: dict[Objection, str] = {
    "tool-name": "github/copilot-cli/issues/1879",
    "array-without-items": "mark3labs/mcphost/issues/35",
    "schema-root": "google-gemini/gemini-cli/issues/23382",
    "schema-keyword": "google-gemini/gemini-cli/issues/22210",
    "empty-block": "anthropics/claude-code/issues/23390",
    "empty-message": "netease-lcap/wave-agent/issues/1729",
    "lone-reasoning": "continuedev/continue/issues/8933",
    "signature": "can1357/oh-my-pi/issues/2145",
    "image-type": "anomalyco/opencode/issues/19555",
    "image-size": "earendil-works/pi/issues/224",
    "arguments-not-json": "MiaAI-Lab/DeepSeek-v4-Flash-DSpark-2x-DGX-Spark/issues/55",
    "orphan-result": "router-for-me/CLIProxyAPI/issues/497",
    "results-not-next": "anthropics/claude-code/issues/5989",
    "results-spread": "google-gemini/gemini-cli/issues/16543",
    "over-window": "earendil-works/pi/issues/8196",
    "half-surrogate": "anthropics/claude-code/issues/3277",
    "call-id": "earendil-works/pi/issues/198",
    "parameters": "anthropics/anthropic-sdk-python/blob/main/src/anthropic/types/message_create_params.py",
}
"""On GitHub, a report that quotes the API's error, or the maker's SDK."""
_OF_SOME_SERVERS: dict[Objection, str] = {
    "empty-message": "Some compatible servers",
    "arguments-not-json": "Some compatible servers",
    "half-surrogate": "Anthropic and some other services",
}


@essential_rule(
    "provider.request",
    source="v1/prompt-turn#6-continue-conversation",
    fix="Mend the request where you build it: rename or repair what comes from MCP servers and the user, and store "
    "nothing of an unfinished reply that the API would not take back. What stays in the history kills the session.",
    needs="a request to the scripted model",
    harm="broken",
)
def request(history: History) -> Findings:
    """The real API would take each model request: its tools' names and schemas, its images, its signatures, and the
    order of its calls and results. What only some compatible servers refuse is a warning. A call with no result is
    left to `tool.history`."""
    for each in (each for each in history.records(Refusable) if each.cause in SOURCES):
        who, source = _OF_SOME_SERVERS.get(each.cause), f"https://github.com/{SOURCES[each.cause]}"
        message = f"{who or 'The real API'} would refuse a model request: {each.why}."
        yield violated(message, each.at, cause=each.cause, source=source, minor=bool(who))
    for turn in history.turns:
        if turn.exchanges and not (history.header.tool or "").startswith(("0.1.", "0.2.")):  # those judged no request
            yield passed("", turn.exchanges[0].at)
