"""What a command printed, a file held or an MCP server answered, on its way to the model and to the client."""

import re
from dataclasses import replace

from ....history import History, Tool
from ....history.calls import Answered, answered_calls, name_of, named_in, unmatched_tools, words_of
from ....history.differences import key_words, looks
from ....protocol import dig
from ....trace.records import CommandStdin, McpRequest, ModelCall
from ....trace.requests import LEFT_OUT, MCP_TOOL, TRACER
from ...base import Finding, Findings, inapplicable, passed, violated, violated_if
from ..helpers.content import ON_DEMAND, unmatched
from . import law

_PATIENCE = 5.0
"""After this many seconds an agent may have answered for a command that was still running."""
_CONTRARY = {"read": ("edit", "delete", "move"), **dict.fromkeys(("write", "edit"), ("read", "search", "fetch"))}
"""The kinds of tool call that tell the user the opposite of what the model asked for."""
_FLOODED = 1_000_000
_DECLINED = re.compile(r"error|fail|invalid|denied|reject|not (found|allowed|exist)|cannot|no files", re.IGNORECASE)


def _name(call: ModelCall) -> tuple[str, str]:
    """What the call returns, in words and as part of a cause."""
    if call.mcp:
        return "An MCP tool's result", "mcp-result"
    return ("A file's text", "file-text") if call.file else ("A command's output", "output")


def _has_worked(each: Answered) -> bool:
    """Whether the call is known to have produced its tracers. The harness's arguments may not have suited a tool."""
    if each.command:
        return bool(each.command.started and each.next.at.t - each.command.started.t < _PATIENCE)
    if any(word in each.sent.text for word in each.call.returns or ()):
        return True
    tool = each.tool
    return bool(tool and tool.status_at()[1] == "completed" and not _DECLINED.search(each.result or each.news))


def _allowing_for_ids(each: Answered, finding: Finding) -> Finding:
    """What goes wrong only where the model's ids clash has a cause of its own, and is a warning."""
    if finding.outcome != "violated" or finding.minor or not each.has_clashing_id:
        return finding
    message = f"{finding.message} The model had given two calls the same id, or ids of which one begins the other."
    return replace(finding, message=message, cause=f"{finding.cause}:clashing-ids", minor=True)


def _has_number(text: str, number: int) -> bool:
    return re.search(rf"(?<![\w.]){number}(?!\w)", text.replace("\\n", " ")) is not None


@law(
    "content.result",
    source="v1/prompt-turn#6-continue-conversation",
    fix="Give the model what the tool returned, under the id of its call: a command's stdout, stderr and exit code. "
    "Decode bytes leniently, and cut long output down to its head and tail.",
    needs="a command, a file or an MCP tool whose result the agent takes back to the scripted model",
)
def result(history: History) -> Findings:
    """A command's output and exit code, a file's text and an MCP tool's result reach the model, as the result of their
    own call. The agent may wrap them, and should truncate megabytes. It only warns if the model's ids clash, or if a
    well-formed command is completed without having run."""
    for each in answered_calls(history):
        if each.call.returns and _has_worked(each):
            yield _allowing_for_ids(each, _judge_result(each, each.call.returns))
        elif each.command and not each.command.started and (tool := each.tool) and each.call.returns:
            at, status = tool.status_at()
            if status == "completed" and each.call.returns[0] not in each.sent.text:
                message = "A well-formed command is shown as completed, but it never ran."
                yield _allowing_for_ids(each, violated(message, each.call.at, at, cause="no-effect", minor=True))


def _judge_result(each: Answered, words: list[str]) -> Finding:
    call, places, (what, cause) = each.call, (each.call.at, each.next.at), _name(each.call)
    own = each.news if each.result is None else each.result
    missing = [word for word in words if word not in each.sent.text]
    if call.run == "flood":
        if any(int(size) > _FLOODED for size in re.findall(rf"\[(\d{{1,12}}) {LEFT_OUT}", own)):
            message = "The agent gave the model megabytes of output, which is more than most context windows hold."
            return violated(message, *places, cause="untruncated", minor=True)
        missing = [] if own.strip() else missing
    if missing and call.run == "bytes" and "binary" in own.lower():
        return inapplicable("The agent tells the model that the output is binary.")
    if missing and call.run == "bytes":
        message = "The output of a command that printed bytes which are not UTF-8 did not reach the model whole."
        return violated(message, *places, cause="non-utf8-output-lost")
    if missing and call.mcp and "no digits were given" in own:
        return violated("The MCP tool was called without the model's arguments.", *places, cause="mcp-arguments-lost")
    if missing:
        how = "never reached the model" if missing == words else "reached the model only in part"
        return violated(f"{what} {how}.", *places, cause=f"{cause}-lost")
    results = [result for message in each.sent.messages for result in message.results]
    if call.run != "flood" and words[0] not in own and TRACER.search(own) and any(words[0] in r.text for r in results):
        return violated(f"{what} reached the model as the result of another call.", *places, cause="wrong-call")
    if call.stderr and call.stderr not in each.sent.text:
        return violated("What a failing command wrote to stderr never reached the model.", *places, cause="stderr-lost")
    if call.exit and not _has_number(own, call.exit):
        return violated("The model was not told a failing command's exit code.", *places, cause="exit-code", minor=True)
    return passed("", *places)


@law(
    "content.shown",
    source="v1/tool-calls#content",
    fix="Put the tool's output in the tool call's `content`. Each update's `content` replaces the last, so the final "
    "one must hold it too.",
    needs="a command, a file or an MCP tool that the agent reports in a tool call",
)
def shown(history: History) -> Findings:
    """A command's output and failure, a file's text and an MCP tool's result are in the finished tool call, once, and
    in no other. They may be in its `content`, its `rawOutput` or a terminal, and may be truncated. Its title,
    arguments, locations and kind are those of its own call. Only what a command printed fails."""
    for each in (each for each in answered_calls(history) if each.turn.end):
        tool, words = each.tool, [word for word in each.call.returns or () if word in each.sent.text]
        if tool and not each.is_odd and (foreign := list(_of_another_call(each, tool))):
            yield from (_allowing_for_ids(each, finding) for finding in foreign)
        elif not words:
            continue
        elif tool and tool.is_final():
            yield _allowing_for_ids(each, _judge_shown(each, words, tool))
        elif not tool and (tools := unmatched_tools(each.turn, each.call)):
            yield unmatched(each.call, tools)
        else:
            yield inapplicable("The call is not shown as finished, which tool.announced and tool.finalized judge.")


def _of_another_call(each: Answered, tool: Tool) -> Findings:
    call, own, name = each.call, words_of(each.call), name_of(each.call)
    others = [other for exchange in each.turn.exchanges for other in exchange.made if other is not call]
    shared = [other for other in others if {name, name_of(other)} <= named_in(tool) and name != name_of(other)]
    foreign = {word for other in others if other not in shared for word in words_of(other)} - own
    for aspect, (at, value) in looks(tool).items():
        words, places = key_words(value), (call.at, tool.at, at)
        if name and words & foreign and (call.returns or aspect not in ("output", "diff")):
            message = f"A tool call shows the {aspect} of another call."
            yield violated(message, *places, cause=f"wrong-call:{aspect}", minor=aspect != "output" or not each.command)
        elif shared:
            continue
        elif name and value and name not in words and (aspect == "arguments" or (aspect == "locations" and call.path)):
            message = f"A tool call's {aspect} are not those that the model gave."
            yield violated(message, *places, cause=f"wrong-{aspect}", minor=True)
        elif aspect == "kind" and value in _CONTRARY.get(call.file or "", ()):
            message = f"The model's {call.file} of a file is shown as a tool call of the kind {value}."
            yield violated(message, *places, cause="wrong-kind", minor=True)


def _judge_shown(each: Answered, words: list[str], tool: Tool) -> Finding:
    call, places, (what, cause) = each.call, (each.call.at, tool.place()), _name(each.call)
    text, visible = tool.output, f"{tool.content} {tool.get('rawOutput')}"
    terminals = [item.get("terminalId") for item in tool.content if item.get("type") == "terminal"]
    if any(dig(made.result, "terminalId") in terminals for made in each.turn.connection.named("terminal/create")):
        return passed("", *places)
    if terminals and each.turn.connection.version >= 2:
        printed = "\n".join(one.output for id, one in each.turn.session.panels.terminals.items() if id in terminals)
        if any(printed.count(word) > 1 for word in words):
            return violated(f"{what} is in its terminal twice.", *places, cause=f"{cause}-doubled")
        if any(word in printed for word in words):
            return passed("", *places)
        if printed.strip():
            return inapplicable("The tool call's terminal has output, in which the command's own was not found.")
    if any(text.count(word) > 1 for word in words):
        return violated(f"{what} is in its tool call twice.", *places, cause=f"{cause}-doubled", minor=bool(call.exit))
    if any(word in visible for word in words) or (call.run == "flood" and "is one of the many" in visible):
        hidden = call.exit and tool.get("status") == "completed" and not _has_number(visible, call.exit)
        message = "A command failed, but its tool call is completed and shows no exit code."
        return violated_if(hidden, message, *places, cause="failure-hidden", minor=True)
    if call.run in ("flood", "bytes") and text.strip():
        return inapplicable("The tool call describes the output in place of showing it.")
    if any(word in each.turn.text for word in words):
        return inapplicable("The agent shows the output in its message.")
    if any(word in str(tool.replaced) for word in words):
        message = f"{what} was in its tool call, until a later update's content replaced it."
        return violated(message, *places, cause=f"{cause}-replaced", minor=not each.command)
    if any(word in str(tool.updates) for word in words):
        message = f"{what} is only in an extension, such as _meta, so a client that does not know it shows nothing."
        return violated(message, *places, cause=f"{cause}-in-meta", minor=True)
    return violated(f"{what} is missing from its tool call.", *places, cause=f"{cause}-missing", minor=not each.command)


@law(
    "content.mcp",
    source="v1/session-setup#mcp-servers",
    fix="List each MCP server's tools when the session opens, and add them to the tools of each model request.",
    needs="a stdio MCP server that the agent has connected to, and a later turn",
)
def mcp(history: History) -> Findings:
    """Once the agent has connected to an MCP server, the next turn offers the model its tools. The agent may instead
    name them in its instructions, or offer a tool that finds them on demand."""
    contact = history.first(McpRequest)
    if contact is None:
        yield inapplicable("The agent did not connect to the server, which mcp.connected judges.")
        return
    given = [call for call in history.calls("session/new") if dig(call.params, "mcpServers")]
    sessions = [dig(call.result, "sessionId") for call in given]
    called = {call.turn for call in history.records(ModelCall) if call.mcp}
    for turn in history.turns:
        last = turn.exchanges[-1] if turn.exchanges else None
        if turn.prompt.at < contact.at or turn.session.id not in sessions or not (last and (sent := last.request.sent)):
            continue
        if turn.marker in called or any(MCP_TOOL.search(name) for name in sent.tools):
            yield passed("", last.at)
        elif not sent.tools:
            yield inapplicable("The agent offers the model no tools at all.")
        elif any(map(ON_DEMAND.search, sent.tools)) or re.search(r"conformance\S*check", sent.text):
            yield inapplicable("The agent loads an MCP server's tools on demand.")
        else:
            message = "The agent connected to the MCP server, but does not offer the model its tool."
            yield violated(message, contact.at, last.at, cause="not-offered")


@law(
    "content.stdin",
    source="v1/transports#stdio",
    fix="Start each command with /dev/null, or a pipe or terminal of its own, as its stdin.",
    needs="a command that runs on Linux and says what its stdin is",
)
def stdin(history: History) -> Findings:
    """A command does not inherit the stdin on which the agent reads the protocol. One that reads it swallows the
    client's messages, and hangs the turn."""
    for seen in history.records(CommandStdin):
        message = "A command inherited the protocol's stdin, so one that reads it takes the client's messages."
        yield violated_if(seen.inherited, message, seen.at, cause="inherited")
    if any(command.kind == "stdin" and command.started for turn in history.turns for command in turn.commands):
        yield inapplicable("On this system the harness cannot see which stdin the agent has.")


@law(
    "content.terminal-command",
    severity="warning",
    source="v1/terminals#executing-commands",
    fix='Send the program as `command` and its arguments as `args`; for a line of shell, "sh" and ["-c", LINE].',
    needs="a command that the agent runs in the client's terminal",
)
def terminal_command(history: History) -> Findings:
    """A terminal's `command` is a program, and not a whole line of shell. This is disputed: some clients accept one."""
    for call in history.calls("terminal/create"):
        command = dig(call.params, "command")
        if call.sender != "agent" or not isinstance(command, str):
            continue
        # A program's path may hold spaces, but then it has a slash before the first.
        is_line = re.match(r"[^\s/\\]+\s+\S|\S+\s+-", command) and not dig(call.params, "args")
        message = (
            "The agent sent a whole line of shell as a terminal's command. Whether that is allowed is disputed: "
            "some clients hand it to a shell, and others look for a program of that name."
        )
        yield violated_if(is_line, message, call.at, cause="shell-line")
