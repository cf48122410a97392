"""Turns the agent's side of a trace or a log into a mock script, in which each call of the client has its steps."""

import json
import re
import sys
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from acp_conform.errors import ConformError
from acp_conform.protocol import dig
from acp_conform.trace import logs

from ..filters import Json

PROMPT, ASKING = "session/prompt", "session/request_permission"
OFFERS = {
    "fs/read_text_file": "fs.readTextFile",
    "fs/write_text_file": "fs.writeTextFile",
    "elicitation": "elicitation",
}
"""What a client must advertise to be sent a request. It is sent no others but permissions and terminals, since nobody
can tell what those would make it do."""
_OWN_KEYS = dict.fromkeys(("configOptions", "agentCapabilities", "authMethods", "agentInfo"))
"""Of the mock's own answers, which would otherwise show through the recorded ones."""
_OPENINGS = ("initialize", "session/new", "session/load", "session/resume")


@dataclass
class _Episode:
    """A request of the client's, and what the agent sent because of it."""

    conn: Any
    request: Json
    steps: list[Json] = field(default_factory=list)
    is_open: bool = True
    asked: list[Json] = field(default_factory=list)
    """The agent's requests that await their answers."""
    terminals: list[Json] = field(default_factory=list)
    """The params of each `terminal/create`, as they will be sent."""
    terminal_ids: list[str] = field(default_factory=list)


def script_of(path: Path) -> Json:
    episodes: list[_Episode] = []
    for _, line in logs.read(path, lambda text: print(f"acp-conform mock: {text}", file=sys.stderr)):
        own = [each for each in episodes if each.conn == line.get("conn")]
        if isinstance(message := line.get("message"), dict):
            if line.get("from") == "client" and "method" in message and "id" in message:
                episodes.append(_Episode(line.get("conn"), message))
            elif own:
                (_from_client if line.get("from") == "client" else _from_agent)(own, message)
        elif line.get("kind") == "closed" and line.get("from") == "agent":
            for episode in (each for each in own if each.is_open):
                episode.steps.append({"disconnect": 1})
    if not episodes:
        raise ConformError(
            f"{path}: there is nothing to replay: it has no request of a client's. A script ends in .yaml"
        )
    prompts = [each for each in episodes if each.request["method"] == PROMPT]
    loaded = [dig(each.request, "params", "sessionId") for each in episodes if each.request["method"] in _OPENINGS]
    for earlier, later in pairwise(prompts):
        if earlier.conn != later.conn and dig(earlier.request, "params", "sessionId") in loaded:
            earlier.steps += [{"sleep": 0.5}, {"disconnect": 0}]  # so that the client has a reason to load
    return {"methods": _methods(episodes)}


def _cause(episodes: list[_Episode], message: Json) -> _Episode:
    """The open prompt or load of the message's session, or else the latest request."""
    session = dig(message, "params", "sessionId")
    waiting = [each for each in episodes if each.is_open and each.request["method"] in (PROMPT, *_OPENINGS)]
    own = [each for each in waiting if dig(each.request, "params", "sessionId") == session]
    return (own or waiting or episodes)[-1]


def _from_client(episodes: list[_Episode], message: Json) -> None:
    if message.get("method") == "session/cancel":
        _cause(episodes, message).steps.append({"wait": "cancel"})
    for episode in episodes if "method" not in message else ():
        for request in [each for each in episode.asked if each["id"] == message.get("id")]:
            episode.asked.remove(request)
            episode.steps += [] if episode.asked else [{"wait": "answers"}]
            if request["method"] == "terminal/create":
                episode.terminal_ids.append(str(dig(message, "result", "terminalId")))
            elif (id := dig(request, "params", "terminalId")) in episode.terminal_ids and "result" in message:
                printed = episode.terminals[episode.terminal_ids.index(id)]["args"]
                printed[1] = str(dig(message, "result", "output") or printed[1])[:50_000]
            elif request["method"] == ASKING and not episode.asked and (was := dig(message, "result", "outcome")):
                text = f"The client departs from the recording, in which it answered {json.dumps(was)}."
                episode.steps.append({"when": {"answer": {"outcome": was}, "steps": [], "else": [{"complain": text}]}})


def _from_agent(episodes: list[_Episode], message: Json) -> None:
    if "method" not in message:
        for episode in [each for each in episodes if each.is_open and each.request["id"] == message.get("id")][:1]:
            result, episode.is_open = message.get("result"), False
            if isinstance(result, dict) and episode.request["method"] in _OPENINGS:
                result = _OWN_KEYS | result
            episode.steps.append({"error": message["error"]} if message.get("error") else {"result": result})
        return
    episode, method = _cause(episodes, message), str(message["method"])
    call = {"method": method, "params": message["params"] if isinstance(message.get("params"), dict) else {}}
    offers = "terminal" if method.startswith("terminal/") else OFFERS.get(method.removesuffix("/create"))
    if method == "terminal/create":  # the recorded command is never run: this one prints what that did
        call["params"] = {"sessionId": dig(message, "params", "sessionId"), "command": "printf", "args": ["%s", ""]}
        episode.terminals.append(call["params"])
    if method == "$/cancel_request":
        return  # its id means nothing now
    if "id" not in message and not offers:
        episode.steps.append({"notify": call})
    elif "id" in message and (offers or method == ASKING):
        episode.asked.append(message)
        episode.steps.append({"when": {"steps": [{"request": call}], **({"offers": offers} if offers else {})}})
    else:
        episode.steps.append({"complain": f"The recording's {method} is left out, since it might write or run."})


def _methods(episodes: list[_Episode]) -> Json:
    """The n-th call of a method gets the n-th recorded episode, and any later call the last."""
    folders = {cwd for each in episodes if isinstance(cwd := dig(each.request, "params", "cwd"), str) and cwd[1:]}
    methods: dict[str, list[_Episode]] = {}
    for episode in episodes:
        methods.setdefault(str(episode.request["method"]), []).append(episode)
    table: Json = {}
    for method, calls in methods.items():
        played = [_mapped(each, folders) for each in calls]
        over = f"The client departs from the recording, which has only {len(calls)} of {method}."
        more = [{"complain": over}, {"fail": over}] if method == PROMPT else played[-1]
        table[method] = [{"when": {"nth": nth, "steps": steps}} for nth, steps in enumerate(played, 1)]
        table[method].append({"when": {"after": len(calls), "steps": more}})
        if method == "session/load" and PROMPT in list(methods)[: list(methods).index(method)]:
            table[method] = [{"when": {"prompted": True, "steps": table[method]}}]
    return table


def _mapped(episode: _Episode, folders: set[str]) -> list[Json]:
    """Its steps, with the names of the live session, folder and terminals in place of the recorded ones."""
    made = next((dig(step, "result", "sessionId") for step in episode.steps if "result" in step), None)
    ids = {str(made or dig(episode.request, "params", "sessionId")): "$session"}
    ids |= {id: f"$terminal{number}" for number, id in enumerate(episode.terminal_ids, 1)}
    text = json.dumps(episode.steps + [{"wait": "forever"}] * episode.is_open).replace("$", "$$")
    for id, name in ids.items():
        text = re.sub(
            f'("(?:session|terminal)Id": ){re.escape(json.dumps(id).replace("$", "$$"))}', f'\\1"{name}"', text
        )
    for folder in sorted(folders, key=len, reverse=True):
        text = re.sub(re.escape(json.dumps(folder)[1:-1].replace("$", "$$")) + r"(?![\w-])", "$cwd", text)
    return list(json.loads(text))
