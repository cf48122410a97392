"""The folder of saved traces. Each trace's header is stamped with the run that saved it.

A run removes a scenario's trace only if an earlier run of the same subject, which is over, saved it. It never writes
over a file: if the usual name is taken, it adds a number.
"""

import contextlib
import glob
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import psutil

from .. import files
from ..history import History, fold
from ..profiles import Profile
from ..protocol import dig
from ..results.masking import Masker, in_lines
from ..results.scenario_patterns import BUILT_IN
from ..results.secret_values import is_secret_name
from ..rules import judge
from ..trace.folder import header_of, reserve

_WORDS = re.compile(r"[A-Za-z_/ .-]+")


class Stamp(NamedTuple):
    subject: str
    pid: int
    began: float
    """A Unix time."""
    since: int
    """The scenario's."""
    warm_up_worked: bool


def subject_digest(profile: Profile) -> str:
    """The same while a subject is being mended. It is a digest, because a command may hold a secret."""
    return f"{zlib.crc32(ascii((profile.name, list(profile.command))).encode()):08x}"


def stem(scenario: str, protocol: int) -> str:
    name = re.sub(r"[^\w.-]+", "-", scenario).strip("-.")[-120:]
    if not BUILT_IN.fullmatch(scenario):
        name += f"-{zlib.crc32(ascii(scenario).encode()):08x}"  # two of a user's paths may flatten to one name
    return f"{name}.v{protocol}" if protocol > 1 else name


def masked_trace(lines: Sequence[str], history: History, mask: Masker) -> list[str] | None:
    """The trace with its secrets masked. It is judged again, to be sure that it still gives the same verdicts.

    If it does not, some value is also a word of the protocol or of the scenario, and so no secret: it is left as it is.
    One that is named as a secret, and is more than plain words, is never left: then there is no trace to save.
    """

    def faithfully_masked(values: Mapping[str, str]) -> list[str] | None:
        masked = list(map(Masker(values).line, lines))
        if masked == list(lines) or _verdicts(fold(enumerate(map(json.loads, masked), 1))) == _verdicts(history):
            return masked
        return None

    wanted = mask.with_secrets(in_lines(lines)).values
    if masked := faithfully_masked(wanted):
        return masked
    values = {name: value for name, value in wanted.items() if is_secret_name(name) and not _WORDS.fullmatch(value)}
    for name, value in wanted.items():
        if name not in values and faithfully_masked(values | {name: value}):
            values[name] = value
    return faithfully_masked(values)


def _verdicts(history: History) -> list[object]:
    findings = ((each.rule.id, each.side, each.finding) for each in judge(history))
    return [(rule, side, found.outcome, found.minor, found.evidence, found.cause) for rule, side, found in findings]


def save(folder: Path, stem: str, repeat: int, stamp: Stamp, lines: Sequence[str]) -> str:
    """Returns the file's name."""
    path = reserve(folder, f"{stem}.{repeat + 1}" if repeat else stem)
    header = json.dumps(json.loads(lines[0]) | {"saved_by": stamp._asdict()})
    try:
        files.write_atomic(path, [f"{header}\n", *lines[1:]])
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path.name


def remove_outdated(folder: Path, name: str, ours: Stamp) -> None:
    """Remove what earlier runs saved under this stem, in any repeat."""
    for path in folder.glob(f"{glob.escape(name)}*.jsonl"):
        if re.fullmatch(r"(\.[0-9]+)?(\+[0-9]+)?\.jsonl", path.name.removeprefix(name)):
            with contextlib.suppress(OSError):  # another worker may have been first
                if _is_outdated(path, ours):
                    path.unlink()


def _is_outdated(path: Path, ours: Stamp) -> bool:
    if path.is_symlink() or path.stat().st_mtime >= ours.began or not (stamp := stamp_of(path)):
        return False
    return stamp.subject == ours.subject and stamp != ours and not _is_running(stamp)


def _is_running(stamp: Stamp) -> bool:
    try:
        return psutil.Process(stamp.pid).create_time() <= stamp.began  # a younger process has only reused the id
    except (psutil.Error, ValueError, OverflowError):
        return False


def stamp_of(path: Path) -> Stamp | None:
    header = header_of(path)
    saved = [dig(header, "saved_by", name) for name in Stamp._fields]
    is_whole = [type(value) for value in saved] == list(Stamp.__annotations__.values())
    return Stamp(*saved) if is_whole and 0 < saved[Stamp._fields.index("since")] < 2**31 else None
