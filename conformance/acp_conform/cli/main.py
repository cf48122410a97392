"""The `acp-conform` command. A subcommand's module is imported only when it is wanted."""

import importlib
from typing import Any

import click

from .. import __version__
from ..errors import describe

COMMANDS = {
    "run": "run",
    "check": "check",
    "show": "show",
    "explore": "explore",
    "report": "report",
    "list": "catalogue",
    "explain": "catalogue",
    "init": "init",
    "model": "serve",
    "agent": "serve",
}
"""The module of this package in which each command is defined."""
LIGHT_COMMANDS = {
    "mock": "Be a scripted agent on stdio.",
    "record": "Stand in front of an agent, and record its wire.",
}
"""`__main__` starts these without coming here. They are named for the help."""


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *LIGHT_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in LIGHT_COMMANDS:
            return click.Command(cmd_name, help=LIGHT_COMMANDS[cmd_name])
        if cmd_name not in COMMANDS:
            return None
        defined = vars(importlib.import_module(f".{COMMANDS[cmd_name]}", __package__)).values()
        return next(value for value in defined if isinstance(value, click.Command) and value.name == cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if args[0] not in self.list_commands(ctx) and not ctx.resilient_parsing:
            from ..files import suggestion

            ctx.fail(f"there is no command {args[0]!r}{suggestion(args[0], self.list_commands(ctx))}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> None:
        """A command returns its exit code. Whatever stops one exits 2, never 1, which would blame the subject."""
        from ..report import console

        console.output_lost = False
        try:
            code = super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (Exception, KeyboardInterrupt) as error:
            console.error("interrupted" if isinstance(error, KeyboardInterrupt | click.Abort) else describe(error))
            code = 2
        ctx.exit(2 if console.output_lost else code or 0)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(__version__, prog_name="acp-conform", message="%(prog)s %(version)s")
def cli() -> None:
    """Test an Agent Client Protocol agent or client, and catch every change in its behaviour.

    Begin with `acp-conform run ./my-agent`.
    """


def main() -> None:
    cli(prog_name="acp-conform")
