"""`acp-conform mock`: be a scripted agent on stdio. Clients start it often, so its imports are light."""

import argparse
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from acp_conform.errors import ConformError
from acp_conform.trace.recording import Recording
from acp_conform.trace.records import MockNote

from .agent import MockAgent
from .script import Script, built_in, load, purpose_of
from .wire import Wire

LAST_READ = 0.2
"""How long a terminated mock goes on reading, so that a cancel sent just before the signal is in the trace."""


def setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, found {text!r}")
    try:
        return key, json.loads(value)
    except ValueError:
        return key, value


def play(script: Script, wire: Wire, purpose: list[str] | None) -> None:
    def leave(number: int) -> None:
        wire.closed("client")
        if "sigterm" not in script.ignores:
            wire.exit(128 + number)

    def terminated(number: int, _: object) -> None:
        threading.Timer(LAST_READ, leave, [number]).start()

    signal.signal(signal.SIGTERM, terminated)
    if hasattr(signal, "SIGHUP"):  # a client's terminal closes when the client exits
        signal.signal(signal.SIGHUP, terminated)
    # A Ctrl-C that is typed at a client reaches its agent too.
    signal.signal(signal.SIGINT, signal.SIG_DFL if os.isatty(0) else signal.SIG_IGN)
    wire.note(MockNote("started", pid=os.getpid(), purpose=purpose))
    for step in script.steps_named("exercises"):
        wire.note(MockNote("will-exercise", id=step.fields["rule"], about=step.fields.get("hint")))
    MockAgent(script, wire).serve()
    wire.closed("client")
    if "end_of_input" in script.ignores:
        time.sleep(max(script.linger, script.settings["patience"]))
    wire.exit(0)


def _recording(path: Path, unmasked: bool) -> Recording:
    if unmasked:
        return Recording(path)
    from acp_conform.results.masking import RecordingMasker  # only here, since a mock must start quickly

    return Recording(path, RecordingMasker())


def main() -> None:
    parser = argparse.ArgumentParser(
        "acp-conform mock",
        description="Be a scripted ACP agent on stdio.",
        epilog=f"Built-in mocks: {', '.join(built_in())}.",
    )
    parser.add_argument("script", metavar="NAME|FILE", help="a built-in mock, a script, or a trace or log to replay")
    parser.add_argument("--base", metavar="FILE", type=Path, help="a script whose set-up lies under this one's")
    parser.add_argument("--trace", metavar="FILE", type=Path, help="append the conversation to this recording")
    parser.add_argument(
        "--set", metavar="KEY=VALUE", type=setting, action="append", default=[], help="change a setting of the script"
    )
    parser.add_argument("--unmasked", action="store_true", help="leave secrets in the recording")
    parser.add_argument("--check", action="store_true", help="only check the script and the settings")
    options, others = parser.parse_known_args()  # a client adds those of the agent for which the mock stands in
    if others and options.check:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    if others:
        print(f"acp-conform mock: ignoring {' '.join(others)}", file=sys.stderr)
    try:
        script = load(options.script, dict(options.set), options.base)
        if not options.check:
            recording = _recording(options.trace, options.unmasked) if options.trace else None
            play(script, Wire(recording), purpose_of(options.script))
    except ConformError as error:
        parser.exit(2, f"Error: {error}\n")


if __name__ == "__main__":
    main()
