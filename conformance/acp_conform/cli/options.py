"""The options that commands share. Each is named after its field of `config.Settings`."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import click
from click import Option
from click.core import ParameterSource

from .. import config
from ..config import Settings
from ..errors import ConformError

PATH = click.Path(path_type=Path, readable=False)
_REPEATED = (
    *("config", "profile", "client", "protocol", "env", "inherit_env", "auth_method", "allow_logout", "network"),
    *("no_network", "no_model", "live", "timeout", "startup_timeout", "stop_wait", "error_style"),
    *("strict", "spec_only"),
)
"""The options that can change a scenario's verdicts, so that a command to repeat one needs them."""


def flag(names: str, help: str) -> Option:
    return Option(names.split(), is_flag=True, help=help)


def number(names: str, least: int, help: str) -> Option:
    return Option(names.split(), type=click.IntRange(least), metavar="N", help=help)


def path(name: str, help: str, metavar: str = "FILE", default: Path | None = None) -> Option:
    return Option([name], type=PATH, default=default, show_default=True, metavar=metavar, help=help)


def seconds(name: str, default: float, help: str) -> Option:
    def check(_: click.Context, __: click.Parameter, value: float) -> float:
        if not 0 < value < math.inf:
            raise click.BadParameter("expected a number of seconds above 0")
        return value

    help = f"{help}  [default: {default:g}]"
    return Option([name], type=float, default=default, callback=check, metavar="SECONDS", help=help)


def _variables(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> dict[str, str | None]:
    parts = [word.partition("=") for word in words]
    if not all(key for key, _, _ in parts):
        raise click.BadParameter("expected KEY=VALUE, or KEY to pass on your own value")
    return {key: value if equals else None for key, equals, value in parts}


CONFIG = path("--config", f"Read settings from this file.  [default: {config.CONFIG_FILE}, if there is one]")

SUBJECT = (
    click.Argument(["command"], nargs=-1, metavar="[-- COMMAND [ARG]...]"),
    Option(["--profile"], metavar="NAME|FILE", help="How to start and operate the subject; see `list profiles`."),
    flag("--client", "COMMAND is a one-shot client, with {agent} and {prompt} among its arguments."),
    Option(["--protocol"], type=click.IntRange(1, 2), metavar="1|2", help="The ACP version.  [default: 1]"),
    Option(
        ["--env"],
        multiple=True,
        callback=_variables,
        metavar="KEY[=VALUE]",
        help="Set a variable for the subject, or pass on your own. Repeatable.",
    ),
    flag("--inherit-env", "Give the subject your whole environment, real keys included."),
    Option(["--auth-method"], metavar="ID", help="Authenticate with this method of the agent's."),
    flag("--allow-logout", "Let scenarios log the agent out."),
    flag("--network", "Let the subject reach the network, and services on this machine."),
    flag("--no-network", "Insist that a namespace closes the network, not only a proxy (Linux)."),
    flag("--no-model", "The agent uses no model; scenarios that script one are not applicable."),
    flag("--live", "Use the agent's own model, HOME, keys and the network. This spends tokens."),
    seconds("--timeout", Settings.timeout, "How long any one step may take."),
    seconds("--startup-timeout", Settings.startup_timeout, "How long the subject may take to start."),
    seconds("--stop-wait", Settings.stop_wait, "How long a cancelled turn may take to end."),
    Option(
        ["--error-style"],
        type=click.Choice(config.ERROR_STYLES),
        help="How a provider's failure must reach the client.  [default: either]",
    ),
    CONFIG,
)
"""What to start, and how."""

SELECTION = (
    Option(["--scenario"], multiple=True, metavar="GLOB|FILE", help="Run only these scenarios. Repeatable."),
    flag("--quick", "Run only the few scenarios that find the most."),
    flag("--last-failed --lf", "Run only what failed last time, or all if nothing did."),
    flag("-x --fail-fast", "Stop at the first failure that the baseline does not list."),
    Option(["--shard"], metavar="I/N", help="Run the I-th of N equal parts."),
    number("-n --workers", 1, "Scenarios at a time.  [default: to suit]"),
    number("--repeat", 1, "Run each scenario N times; any failure fails."),
    Option(
        ["--reuse-process/--fresh-process"],
        help="Let one process serve many scenarios, and confirm each finding in a fresh one (the default); or not.",
    ),
    path("--traces", "Where traces with a finding are saved.", "DIR", Settings.traces),
    flag("--all-traces", "Save every trace."),
    flag("--keep-scratch", "Keep the HOME and workspace of each scenario that fails, and say where."),
)
"""Which scenarios to play, and how."""

VERDICT = (
    flag("--strict", "Warnings fail."),
    flag("--spec-only", "A broken MUST of the specification fails, and nothing else."),
    Option(["--require"], multiple=True, metavar="RULE", help="Exit 3 unless this rule is exercised. Repeatable."),
    path("--baseline", "The findings that are already known."),
    flag("--update-baseline", "Rewrite the baseline from this run."),
)

SNAPSHOT = (
    path("--snapshots", "Fail if the behaviour differs from what this folder holds.", "DIR"),
    flag("--update-snapshots", "Play each scenario twice, and rewrite the snapshots."),
    flag("--update", "Rewrite the baseline and the snapshots, whichever are set."),
)

OUTPUT = (
    flag("-v --verbose", "Show every finding in full, and what is known or did not apply."),
    path("--json", "Write the results as JSON."),
    path("--junit", "Write JUnit XML."),
    path("--html", "Write a self-contained HTML report."),
    path("--markdown", "Write a Markdown report."),
)


class SubjectCommand(click.Command):
    """A command with the `SUBJECT` options. An option that it does not know was probably meant for the subject."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        separated = "--" in args
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            if separated:
                raise
            hint = f"If it is the subject's, put the whole command after --, as in `{ctx.command_path} -- my-agent -v`."
            raise click.UsageError(f"{error.format_message()}\n{hint}", ctx) from None


def given() -> dict[str, Any]:
    """The options that were typed for the current command."""
    ctx = click.get_current_context()
    typed = ParameterSource.COMMANDLINE
    return {name: value for name, value in ctx.params.items() if ctx.get_parameter_source(name) is typed}


def load_settings() -> Settings:
    """The current command's options, laid over the configuration file. Options of the command's own are left out."""
    options, known = given(), {field.name for field in fields(Settings)}
    return config.load({key: value for key, value in options.items() if key in known}, options.get("config"))


def files_in(paths: Iterable[Path], pattern: str, kind: str) -> Iterator[Path]:
    """Each file that was named, and those that match the pattern in each folder that was."""
    for named in paths:
        if not (found := sorted(named.glob(pattern)) if named.is_dir() else [named]):
            raise ConformError(f"{named}: this folder holds no {kind}")
        yield from found


def repeat_arguments(options: Mapping[str, Any]) -> list[str]:
    """What follows `acp-conform run --scenario X` to repeat a scenario that was run with these options."""
    words = []
    for name in _REPEATED:
        option, value = f"--{name.replace('_', '-')}", options.get(name)
        if isinstance(value, dict):
            for key, text in value.items():
                words += [option, key if text is None else f"{key}={text}"]
        elif value:
            words += [option] if value is True else [option, f"{value:g}" if isinstance(value, float) else str(value)]
    return [*words, "--", *options["command"]] if options.get("command") else words
