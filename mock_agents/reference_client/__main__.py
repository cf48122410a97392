"""The reference client's command line. `send` runs often, so asyncio is imported only by the other modes."""

import argparse
import json
import os
import shlex
import socket
import sys

from .faults import FAULTS

COMMANDS = ("prompt", "stop", "force-stop", "model", "allow", "reject", "status", "quit")


def fault_list(text: str) -> list[str]:
    names = [name for name in text.split(",") if name]
    if unknown := set(names) - FAULTS.keys():
        raise argparse.ArgumentTypeError(f"there is no fault {min(unknown)!r}; see --help")
    return names


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m acp_conform.mock_agents.reference_client",
        description="A small, correct ACP client with faults that can be switched on.",
        epilog="faults:\n" + "\n".join(f"  {name:26}{what}" for name, what in FAULTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    faults = os.environ.get("REFERENCE_FAULTS", "")
    parser.add_argument("--faults", default=faults, type=fault_list, metavar="A,B", help="or set REFERENCE_FAULTS")
    parser.add_argument("--protocol", type=int, choices=(1, 2), default=1)
    parser.add_argument("--stop-wait", type=float, default=3, metavar="SECONDS", help="how long a stop waits")
    parser.add_argument("--workspace", metavar="FOLDER", help="let the agent use files and run commands here, unasked")
    modes = parser.add_subparsers(dest="mode", required=True)
    one_shot = modes.add_parser("exec", help="run one turn; SIGINT stops it")
    terminal = modes.add_parser("terminal", help="converse in a terminal")
    server = modes.add_parser("serve", help="take commands from a socket")
    send = modes.add_parser("send", help="give the server a command")
    for mode in (one_shot, terminal, server):
        mode.add_argument("--agent", required=True, type=shlex.split, metavar="COMMAND")
    for mode in (server, send):
        mode.add_argument("socket")
    one_shot.add_argument("prompt")
    send.add_argument("command", choices=COMMANDS)
    send.add_argument("words", nargs="*")
    arguments = parser.parse_args()
    if arguments.mode == "terminal" and not os.isatty(0):
        parser.error("this mode needs a terminal")
    return arguments


def send(path: str, *command: str) -> int:
    folder, name = os.path.split(os.path.abspath(path))
    try:
        os.chdir(folder)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(name)
            connection.sendall(json.dumps(command).encode() + b"\n")
            print(connection.makefile().read(), end="")
    except OSError as error:
        print(f"no server at {path}: {error.strerror}", file=sys.stderr)
        return 1
    return 0


def main() -> int:
    arguments = parse()
    if arguments.mode == "send":
        return send(arguments.socket, arguments.command, *arguments.words)

    import asyncio

    from . import modes
    from .opening import Options

    options = Options(arguments.agent, arguments.protocol, arguments.stop_wait, arguments.faults, arguments.workspace)
    if arguments.mode == "exec":
        return asyncio.run(modes.one_shot(options, arguments.prompt))
    if arguments.mode == "serve":
        return asyncio.run(modes.server(options, arguments.socket))
    return asyncio.run(modes.terminal(options))


if __name__ == "__main__":
    code = main()
    sys.stdout.flush()
    os._exit(code)  # asyncio would kill the agent on the way out, and so hide the fault that leaks it
