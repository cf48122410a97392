"""What an agent advertises, and which of it is safe to play with made-up arguments.

The protocol does not say what a command or a tool does, so its name and description decide. What they make doubtful is
left out, and the user is told. A profile overrules that either way, with `arguments` and `skip`.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, get_args

from ...profiles import AgentProfile
from ...protocol import dig
from ...provider.api import Tool
from ..target import AgentTarget
from .tool_calls.arguments import Places, Unsafe, choices_of, fields_of, made_up, words_in
from .tool_calls.file_tools import Action, Change, arguments_for
from .tool_calls.roles import has_role
from .tool_calls.shell import find_tool

MOST = 80
MOST_CHOICES = 3
_REACHES_OUT = re.compile(
    r"\b(log ?(in|out|off)|sign ?(in|out|up)|auth\w*|(un)?share|(un)?install|upgrade|upload|publish|deploy|remote"
    r"|browser|chrome|clipboard|desktop|github|slack|e?mail|telemetry|subscription|credits|billing)\b"
)
"""In a name or a command's description."""
_RISKY_NAME = re.compile(
    r"\b(update(?! (plan|todos?|topic)\b)|connect|push|send|post|notif\w+|feedback|bug|exit(?! plan)|quit|restart|kill"
    r"|heapdump|profile|bench\w*|watch|wait|loop|goal|schedule|cron\w*|sleep|monitor|worktree|computer|plugins?"
    r"|extensions?|ide|editor|setup)\b"
)
"""It would reach outside, end the agent, or start work that goes on after its turn."""
_WHY = {
    "risky": "may log in or out, share, install, end the agent or start lasting work",
    "unsafe": "needs something outside the workspace, such as a process, a host or code to run",
}


class Trial(NamedTuple):
    """One turn."""

    name: str
    """That of the command, tool or mode."""
    about: str
    text: str = ""
    arguments: Mapping[str, Any] | None = None
    if_template: bool = False
    """Whether it is worth playing only if the bare command called the model, as a prompt file does."""

    @property
    def part(self) -> str:
        """The scenario's variant that plays only it."""
        return re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-")[:60] or "unnamed"


class Left(NamedTuple):
    name: str
    why: str


def _is_skipped(name: str, profile: AgentProfile) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in profile.skip)


def commands(listed: Iterable[Mapping[str, Any]], profile: AgentProfile) -> Iterator[Trial | Left]:
    """Each bare, with each choice that its hint names, and with two made-up words."""
    named = {f"/{each['name']}": each for each in listed if isinstance(each.get("name"), str)}
    for name, command in sorted(named.items())[:MOST]:
        words, hint = words_in(name), str(dig(command, "input", "hint") or "")
        if _is_skipped(name, profile):
            continue
        if name in profile.arguments:
            texts = [str(profile.arguments[name])]
        elif _RISKY_NAME.search(words) or _REACHES_OUT.search(f"{words} {command.get('description')}".lower()):
            yield Left(name, "risky")
            continue
        elif re.search(r"\b(models?|providers?)\b", words):  # another one may not be the scripted one
            texts = [""]
        else:
            choices = re.findall(r"[\w-]+", found[0]) if (found := re.search(r"[\w-]+( ?\| ?[\w-]+)+", hint)) else []
            safe = [word for word in choices if not (_RISKY_NAME.search(word) or _REACHES_OUT.search(word))]
            texts = ["", *safe[:MOST_CHOICES], '{word} "and {word}"']
        for text in texts:
            about = f"{name} {'with words' if '{word}' in text else text}".strip()
            yield Trial(name, about, f"{name} {text}".strip(), if_template="{word}" in text and not hint)


def _has_scenarios(tool: Tool, profile: AgentProfile) -> bool:
    """Whether the other scenarios call it."""
    is_for_files = any(arguments_for(tool, Change(action, ""), profile) for action in get_args(Action))
    return bool(is_for_files or has_role(tool, "delegate", profile) or find_tool([tool], profile.shell_tool))


def tools(offered: Sequence[Tool], profile: AgentProfile, places: Places) -> Iterator[Trial | Left]:
    """A tool that has several actions is called with each. Those that change the mode come last."""
    for tool in sorted(offered, key=lambda tool: ("mode" in words_in(tool.name), tool.name))[:MOST]:
        given, words = profile.arguments.get(tool.name), words_in(tool.name)
        if _is_skipped(tool.name, profile) or _has_scenarios(tool, profile):
            continue
        if given is None and (_RISKY_NAME.search(words) or _REACHES_OUT.search(words)):
            yield Left(tool.name, "risky")
            continue
        try:
            arguments = made_up(tool, places, given if isinstance(given, dict) else None)
        except Unsafe:
            yield Left(tool.name, "unsafe")
            continue
        key = next((key for key in ("action", "command", "operation") if choices_of(fields_of(tool).get(key))), "")
        for action in choices_of(fields_of(tool)[key])[:MOST_CHOICES] if key and not given else [""]:
            if not (_RISKY_NAME.search(str(action)) or _REACHES_OUT.search(str(action))):
                own = arguments | {key: action} if action else arguments
                yield Trial(tool.name, f"tool {tool.name} {action}".strip(), arguments=own)


def why_unsafe(target: AgentTarget) -> str | None:
    """Why nothing of the inventory may be played."""
    if target.network.kind == "open":
        return "The network is open, so commands and tools that nobody has vetted are not played."
    if not target.facts.honours_cwd:
        return "The agent was not seen to work in its session's cwd, so its commands and tools might touch your files."
    return None


def unplayed(target: AgentTarget) -> Iterator[str]:
    facts, profile = target.facts, target.profile
    if why := why_unsafe(target):
        yield from [why] if facts.commands or facts.offered else []
        return
    found = [*commands(facts.commands, profile), *tools(facts.offered, profile, Places())]
    for why, words in _WHY.items():
        if names := [each.name for each in found if isinstance(each, Left) and each.why == why]:
            yield f"{', '.join(names)}: each {words}. To play one, give it under [arguments] in a profile."
    if max(len(facts.commands), len(facts.offered)) > MOST:
        yield f"The commands and tools after the first {MOST}. A profile's `skip` makes room for them."
    lacking = [
        role
        for role in ("read", "write", "edit")
        if not any(arguments_for(tool, Change(role, ""), profile) for tool in facts.offered)
    ]
    lacking += [role for role in ("plan", "delegate") if not any(has_role(t, role, profile) for t in facts.offered)]
    if lacking and facts.offered:
        keys = ", ".join(f"`{role}_tool`" for role in lacking)
        yield f"No tool was recognized to {' or '.join(lacking)}. If there is one, a profile can name it: {keys}."
