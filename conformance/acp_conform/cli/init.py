"""`acp-conform init`: starts an agent, says what it found, and writes the settings that `run` needs."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from .. import config, files, profiles, scenario
from ..config import Settings
from ..drivers.facts import AgentFacts
from ..drivers.secrets import masker_for
from ..drivers.target import NotTestable, WarmUp
from ..errors import ConformError
from ..profiles import Profile
from ..report import console
from ..report.text import count, network_words, one_line
from ..results import baseline
from ..results.masking import REFERENCE, Masker, as_references
from ..runner.snapshots import Snapshots
from ..trace.folder import reserve
from . import options, outputs, starters
from .startup import open_session

_DIALECTS: dict[str | None, str] = {
    "chat": "OpenAI Chat Completions",
    "responses": "OpenAI Responses",
    "anthropic": "Anthropic Messages",
    "gemini": "Gemini",
}
_COMMENTS = {
    "command": "How to start the agent, from this folder. {provider_url}, {home} and {workspace} are filled in.",
    "profile": "A built-in profile, or a file: config files to write, the shell tool, the long command.",
    "protocol": "The version of ACP to speak.",
    "auth_method": "The method to authenticate with before the first session.",
    "inherit_env": "Give the agent your whole environment, real keys included.",
    "network": "Let the agent reach the network, and services on this machine.",
    "no_network": "Insist that a namespace closes the network, not only a proxy (Linux).",
    "no_model": "The agent cannot use the scripted model, so the scenarios that need it are not applicable.",
    "timeout": "How many seconds one step may take.",
    "startup_timeout": "How many seconds the agent may take to start.",
    "stop_wait": "How many seconds a cancelled turn may take to end.",
    "error_style": 'How a provider failure must reach the client: "either", "end-turn" or "error".',
    "baseline": "Known findings, and what was seen to work. `run --update` writes it.",
    "snapshots": "What the agent does in each scenario, so that any change fails. `run --update` writes them.",
}
_EXAMPLES = {"profile": "my-agent.toml", "network": True, "no_model": True}
BASELINE, SNAPSHOTS = Path("acp-conform.baseline"), Path("acp-conform-snapshots")
_ALWAYS_SHOWN = ("stop_wait", "error_style")


@click.command(cls=options.SubjectCommand, params=[*options.SUBJECT])
@click.option("--force", is_flag=True, help=f"Replace {config.CONFIG_FILE} if there is one.")
def init(force: bool, **_options: object) -> int:
    """Start an agent, report what it does, and write acp-conform.toml and, in a git repository, a workflow.

    \b
      acp-conform init -- node dist/index.js --acp

    Exits 0 if `acp-conform run` will now work, and 3 if the agent never called the scripted provider.
    If something goes wrong it shows the agent's stderr, saves the trace, and writes a profile to fill in.
    """
    path = options.given().get("config") or config.CONFIG_FILE
    _require_replaceable(path, force)
    outputs.check_writable(path, "the file")
    settings = Settings(**{key: value for key, value in options.given().items() if key not in ("config", "force")})
    settings = replace(settings, profile=settings.profile or profiles.recognize(settings.command))
    profile = profiles.for_run(settings)
    if profile.side != "agent" or settings.live:
        raise ConformError("init sets up an agent on the scripted model; for a client or --live, use `run`")
    mask = masker_for(settings, os.environ, profile)
    written = _without_secrets(settings, mask)
    try:
        with open_session(settings, profile) as session:
            found, closed = session.warm_up, session.target.network
    except NotTestable as problem:
        saved = _save_trace(problem.trace, settings, mask)
        _, advice = _offer_profile(written, profile, path)
        raise ConformError(f"{problem}\n{saved}\n{advice}") from None
    unplayed = [("Not played", text) for text in found.unplayed]
    network = network_words(closed.kind, closed.refused)
    for label, text in (*_findings(found, settings), *unplayed, ("Network", network)):
        console.say(one_line(mask.text(text)), f"{label + ':':<12}", "bold")
    if not found.turn_worked or (found.facts.shell and found.facts.tool_latency is None):
        said = f"\n{found.dead_end}" if found.dead_end else found.last_words
        console.say(mask.message(said) or "\nIt said nothing, in its reply or on stderr.")
        console.say(_save_trace(found.trace, settings, mask))
    unreached = found.facts.model == "unreached"
    if names := sorted(set(REFERENCE.findall(f"{written.command} {written.env}"))):
        taken = f"A run takes {', '.join(names)} from your environment"
        console.notice(f'No secret is written. {taken}, and uses "dummy" for one that is not set.')
    advice = "Next, `acp-conform run --update` records the baseline and the snapshots. Commit all that it wrote."
    if unreached:
        written, advice = _offer_profile(written, profile, path, force=True)
    else:
        written = replace(written, baseline=BASELINE, snapshots=SNAPSHOTS)
        if not files.holds_data(BASELINE):
            files.write_atomic(BASELINE, baseline.dumps(baseline.new()))
        Snapshots(SNAPSHOTS, settings).begin()
        if Path(".git").exists() and not os.path.lexists(workflow := starters.WORKFLOW_FILE):
            files.write_atomic(workflow, starters.workflow())
            console.say(f"\nWrote {workflow}. Check how it builds the agent and where it gets acp-conform.")
    files.write_atomic(path, "\n".join(_lines(written)))
    console.say(mask.text(f"\nWrote {path}. {advice}"))
    return 3 if unreached else 0


def _require_replaceable(path: Path, force: bool) -> None:
    if not files.holds_data(path):
        return
    if path.name != config.CONFIG_FILE.name:
        try:
            is_config = bool(config.parse(path, data := files.load_toml(path)) or data)
        except ConformError:
            is_config = False
        if not is_config:
            raise ConformError(f"--config would overwrite {path}, which holds no settings of acp-conform; name another")
    if not force:
        raise ConformError(f"{path} exists already; add --force to replace it")


def _without_secrets(settings: Settings, mask: Masker) -> Settings:
    """The settings as they may be written, since the files will be committed."""
    env = {name: value and as_references(value, mask.text(value, name)) for name, value in settings.env.items()}
    return replace(settings, command=tuple(mask.arguments(settings.command)), env=env)


def _save_trace(lines: Sequence[str], settings: Settings, mask: Masker) -> str:
    path = reserve(settings.traces, "warm-up", replace=True)
    files.write_atomic(path, mask.lines(lines))
    return f"Its trace is in {path}."


def _offer_profile(
    settings: Settings, profile: Profile, config_file: Path, force: bool = False
) -> tuple[Settings, str]:
    """Settings that name a profile file for the user to edit, and the words that say so. No file is replaced."""
    built_in = profiles.built_in().get(settings.profile or "")
    file = Path(settings.profile) if settings.profile and not built_in else starters.PROFILE_FILE
    settings = replace(settings, profile=str(file))
    if file.exists():
        advice = f"Edit {file}"
    elif built_in:
        files.write_atomic(file, built_in.read_text(encoding="utf-8"))
        advice = f"Edit {file}, a new copy of the profile {profile.name},"
    else:
        files.write_atomic(file, starters.profile(settings.command))
        settings = replace(settings, command=())  # it is in the profile now, where the user may add options to it
        advice = f"Fill in the new profile {file}"
    again = ["acp-conform", "init", *(["--force"] if force or config_file.exists() else [])]
    changed = {"profile": settings.profile, "command": settings.command, "env": settings.env}
    again += options.repeat_arguments(options.given() | changed)
    return settings, f"{advice} so that the agent uses the scripted provider. Then run:\n  {shlex.join(again)}"


def _findings(found: WarmUp[AgentFacts], settings: Settings) -> Iterator[tuple[str, str]]:
    facts = found.facts
    who = " ".join(filter(None, (found.name, found.version))) or "an agent that gives no name"
    yield "Handshake", f"{who}, ACP version {settings.protocol}"
    if settings.profile:
        yield "Profile", settings.profile
    yield "Turn", f"the agent {facts.trouble}" if facts.trouble else "worked"
    if facts.model != "scripted":
        yield "Provider", "not used (--no-model)" if settings.no_model else "not reached"
        return
    yield "Provider", "reached"
    yield "Dialect", f"{_DIALECTS.get(facts.dialect, facts.dialect)}, {'' if facts.streams else 'not '}streamed"
    if not facts.shell:
        scenarios = scenario.select((), "agent", settings.protocol)
        needing = sum(any("shell" in step.needs for step in each.steps) for each in scenarios)
        yield "Shell tool", f"none found, so {needing} of {count(len(scenarios), 'scenario')} are not applicable"
        yield "Tools", ", ".join(tool.name for tool in facts.offered) or "it offers the model none"
        if facts.offered:
            yield "Hint", "if one of them runs commands, name it as `shell_tool` in a profile"
        return
    ran = "ran a command" if facts.tool_latency is not None else "did not run a command"
    yield "Shell tool", f"{facts.shell.name} ({facts.shell.command_field}); it {ran}"
    yield "Permission", {True: "asks", False: "does not ask", None: "not known"}[facts.asks_permission]


def _toml(value: Any) -> str:
    """TOML's strings, numbers, booleans and arrays are JSON's, less its escapes for surrogates."""
    return json.dumps(value, ensure_ascii=False, default=str)


def _lines(settings: Settings) -> Iterator[str]:
    yield "# Settings for `acp-conform run`. An option on the command line beats this file."
    yield f"format = {config.FORMAT}\n"
    defaults = Settings()
    for name, comment in _COMMENTS.items():
        value, key = getattr(settings, name), name.replace("_", "-")
        if value != getattr(defaults, name):
            yield f"# {comment}\n{key} = {_toml(value)}\n"
        elif name in _EXAMPLES or name in _ALWAYS_SHOWN:
            yield f"# {comment}\n# {key} = {_toml(_EXAMPLES.get(name, value))}\n"
    yield "# Variables for the agent, beside those for OpenAI, Anthropic and Gemini. `true` passes on your own."
    yield "[env]"
    for name, value in settings.env.items():
        yield f"{_toml(name)} = {_toml(True if value is None else value)}"
    if not settings.env:
        yield '# MY_BASE_URL = "{provider_url}/v1"'
    yield '\n# The severity of any rule: "error", "warning" or "off". See `acp-conform list rules`.'
    yield '[rules]\n# "usage.omitted" = "warning"\n'
