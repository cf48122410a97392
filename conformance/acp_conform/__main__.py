"""The entry point. `mock` and `record` start often and inside other programs, so they bypass the heavy imports."""

import runpy
import sys

LIGHT_COMMANDS = {"mock": "acp_conform.mock_agents.player", "record": "acp_conform.cli.record"}


def main() -> None:
    if module := LIGHT_COMMANDS.get(sys.argv[1] if sys.argv[1:] else ""):
        del sys.argv[1]
        runpy.run_module(module, run_name="__main__")
    else:
        from .cli.main import main as cli

        cli()


if __name__ == "__main__":
    main()
