"""The options that commands share. Each is named after its field of `config.Settings`."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from .. import config
from ..config import Settings
from ..errors import ConformError

_F = TypeVar("_F", bound=Callable[..., Any])
_DEFAULTS = Settings()
PATH = click.Path(path_type=Path, readable=False)
_REPEATED = (
    *("config", "profile", "client", "protocol", "env", "inherit_env", "auth_method", "allow_logout", "network"),
    *("no_network", "no_model", "live", "timeout", "startup_timeout", "stop_wait", "error_style"),
    *("strict", "spec_only"),
)
"""The options that can change a scenario's verdicts, so that a command to repeat one needs them."""


def _together(*decorators: Callable[[Any], Any]) -> Callable[[_F], _F]:
    def decorate(function: _F) -> _F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _flag(name: str, help: str) -> Callable[[Any], Any]:
    return click.option(name, is_flag=True, help=help)


def _path(name: str, help: str, metavar: str = "FILE") -> Callable[[Any], Any]:
    return click.option(name, type=PATH, metavar=metavar, help=help)


def _seconds(name: str, help: str) -> Callable[[Any], Any]:
    def check(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
        if value is not None and not 0 < value < math.inf:
            raise click.BadParameter("expected a number of seconds above 0")
        return value

    default = getattr(_DEFAULTS, name.removeprefix("--").replace("-", "_"))
    return click.option(name, type=float, callback=check, metavar="SECONDS", help=f"{help}  [default: {default:g}]")


def _variables(_: click.Context, __: click.Parameter, words: tuple[str, ...]) -> dict[str, str | None]:
    parts = [word.partition("=") for word in words]
    if not all(key for key, _, _ in parts):
        raise click.BadParameter("expected KEY=VALUE, or KEY to pass on your own value")
    return {key: value if equals else None for key, equals, value in parts}


config_option = _path("--config", f"Read settings from this file.  [default: {config.CONFIG_FILE}, if there is one]")

subject_options = _together(
    click.argument("command", nargs=-1, metavar="[-- COMMAND [ARG]...]"),
    click.option("--profile", metavar="NAME|FILE", help="How to start and operate the subject; see `list profiles`."),
    _flag("--client", "COMMAND is a one-shot client, with {agent} and {prompt} among its arguments."),
    click.option("--protocol", type=click.IntRange(1, 2), metavar="1|2", help="The ACP version.  [default: 1]"),
    click.option(
        "--env",
        multiple=True,
        callback=_variables,
        metavar="KEY[=VALUE]",
        help="Set a variable for the subject, or pass on your own. Repeatable.",
    ),
    _flag("--inherit-env", "Give the subject your whole environment, real keys included."),
    click.option("--auth-method", metavar="ID", help="Authenticate with this method of the agent's."),
    _flag("--allow-logout", "Let scenarios log the agent out."),
    _flag("--network", "Let the subject reach the network, and services on this machine."),
    _flag("--no-network", "Insist that a namespace closes the network, not only a proxy (Linux)."),
    _flag("--no-model", "The agent uses no model; scenarios that script one are not applicable."),
    _flag("--live", "Use the agent's own model, HOME, keys and the network. This spends tokens."),
    _seconds("--timeout", "How long any one step may take."),
    _seconds("--startup-timeout", "How long the subject may take to start."),
    _seconds("--stop-wait", "How long a cancelled turn may take to end."),
    click.option(
        "--error-style",
        type=click.Choice(config.ERROR_STYLES),
        help="How a provider's failure must reach the client.  [default: either]",
    ),
    config_option,
)
"""What to start, and how."""

selection_options = _together(
    click.option("--scenario", multiple=True, metavar="GLOB|FILE", help="Run only these scenarios. Repeatable."),
    _flag("--quick", "Run only the few scenarios that find the most."),
    click.option("--last-failed", "--lf", is_flag=True, help="Run only what failed last time, or all if nothing did."),
    click.option("-x", "--fail-fast", is_flag=True, help="Stop at the first failure that the baseline does not list."),
    click.option("--shard", metavar="I/N", help="Run the I-th of N equal parts."),
    click.option(
        "-n", "--workers", type=click.IntRange(1), metavar="N", help="Scenarios at a time.  [default: to suit]"
    ),
    click.option("--repeat", type=click.IntRange(1), metavar="N", help="Run each scenario N times; any failure fails."),
    click.option(
        "--reuse-process/--fresh-process",
        help="Let one process serve many scenarios, and confirm each finding in a fresh one (the default); or not.",
    ),
    _path("--traces", f"Where traces with a finding are saved.  [default: {_DEFAULTS.traces}]", "DIR"),
    _flag("--all-traces", "Save every trace."),
    _flag("--keep-scratch", "Keep the HOME and workspace of each scenario that fails, and say where."),
)
"""Which scenarios to play, and how."""

verdict_options = _together(
    _flag("--strict", "Warnings fail."),
    _flag("--spec-only", "A broken MUST of the specification fails, and nothing else."),
    click.option("--require", multiple=True, metavar="RULE", help="Exit 3 unless this rule is exercised. Repeatable."),
    _path("--baseline", "The findings that are already known."),
    _flag("--update-baseline", "Rewrite the baseline from this run."),
)

snapshot_options = _together(
    _path("--snapshots", "Fail if the behaviour differs from what this folder holds.", "DIR"),
    _flag("--update-snapshots", "Play each scenario twice, and rewrite the snapshots."),
    _flag("--update", "Rewrite the baseline and the snapshots, whichever are set."),
)

output_options = _together(
    click.option(
        "-v", "--verbose", is_flag=True, help="Show every finding in full, and what is known or did not apply."
    ),
    _path("--json", "Write the results as JSON."),
    _path("--junit", "Write JUnit XML."),
    _path("--html", "Write a self-contained HTML report."),
    _path("--markdown", "Write a Markdown report."),
)


class SubjectCommand(click.Command):
    """A command with `subject_options`. An option that it does not know was probably meant for the subject."""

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
    for path in paths:
        if not (found := sorted(path.glob(pattern)) if path.is_dir() else [path]):
            raise ConformError(f"{path}: this folder holds no {kind}")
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
