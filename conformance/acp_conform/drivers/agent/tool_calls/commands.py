"""The commands that the scripted model runs.

Each leaves its file behind or shows in the process table, since a tool's own status proves nothing. What one prints
comes from a second file, so that an agent which only repeats the command line does not seem to show its output.
"""

import os
import shlex
from pathlib import Path

from ....scenario.model_items import RunKind
from ....trace.records import ModelCall
from ....trace.requests import new_tracer

COMMANDS: dict[RunKind, str] = {
    # One program, since an "always" may cover only one part of a line. Some agents offer none for `touch`.
    "again": "sh {file}.txt",
    "ok": "touch {file} && cat {file}.txt",
    "fail": "touch {file} && sh {file}.txt",
    "long": "tail -f {file}",
    "pwd": "pwd -P > {file}",
    "background": "cat {file}",
    "stdin": "sh {file}.txt",
    "flood": "touch {file} && cat {file}.txt",
    "bytes": "touch {file} && cat {file}.txt",
}
EXIT_CODE = 37
FLOOD_LINES = 30_000


def prepare(kind: RunKind, record: ModelCall, file: Path, long_command: str | None) -> None:
    """Make the files that a command of this kind needs, and note in `record` its line and what it will print."""
    first, last = new_tracer(), new_tracer()
    output, source = f"{first} begins the output,\n  and {last} ends it.\n", b""
    match kind:
        case "long":
            file.touch()
        case "background":
            os.mkfifo(file)
        case "again":
            file.with_suffix(".txt").write_text(f"touch {shlex.quote(str(file))}\n")
        case "ok":
            source = output.encode()
        case "bytes":
            source = output.encode().replace(b"the output", b"the caf\xe9 \xff\xfe output")
        case "flood":
            rows = (f"Line {n} is one of the many that a build may print {'🙂' * 6}.\n" for n in range(FLOOD_LINES))
            source = output.replace("\n", "\n" + "".join(rows), 1).encode()
        case "fail":
            record.stderr, record.exit = new_tracer(), EXIT_CODE
            source = f"printf '{output}'\necho {record.stderr} is the reason. >&2\nexit {EXIT_CODE}\n".encode()
        case "stdin":
            # It reads for a second at most: an agent may rightly give it a terminal, on which no end ever comes.
            source = f"ls -Lid /dev/stdin > {shlex.quote(str(file))}\ntimeout 1 cat\nprintf '{output}'\n".encode()
    if source:
        file.with_suffix(".txt").write_bytes(source)
        record.returns = [first, last]
    template = long_command if kind == "long" and long_command else COMMANDS[kind]
    record.command = template.replace("{file}", shlex.quote(str(file)))
