"""Reads users' files as people save them, and writes ours whole or not at all.

Mock agents import this on their way up, so every heavy import is inside the function that needs it.
"""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from .errors import ConformError

MAX_YAML_NODES = 100_000
"""The most values that a YAML file may hold once its aliases are expanded."""
MAX_YAML_TEXT = 64 * 1024 * 1024

_YAML_TAG = "tag:yaml.org,2002:"
_YAML_KINDS = ("bool", "float", "int", "map", "merge", "null", "seq", "str")
_TYPE_NAMES = {
    "array": "a list",
    "boolean": "true or false",
    "integer": "a whole number",
    "null": "nothing",
    "number": "a number",
    "object": "a table of keys and values",
    "string": "text",
}


def read_text(path: Path) -> str:
    """The file's text, with no BOM and with plain newlines."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConformError(f"{path}: cannot be read: {error.strerror}") from None
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConformError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def load_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise ConformError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise ConformError(f"{path}: its values are too deep or too large") from None


def load_toml(path: Path) -> dict[str, Any]:
    import tomllib

    text = read_text(path)
    try:
        return tomllib.loads(text, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        hint = ""
        if "'\\'" in str(error) or "hex value" in str(error):
            hint = "; put text with backslashes in 'single quotes'"
        elif "Invalid value" in str(error):
            hint = "; text needs plain quotes around it, and true and false are in lower case"
        raise ConformError(f"{path}: not valid TOML: {error}{_pasted(text) or hint}") from None


def _pasted(text: str) -> str:
    """The end of a syntax error's message, if the text has what a copy from a web page leaves."""
    if text.lstrip().startswith("```"):
        return "; remove the Markdown fence around the text"
    if (place := text.find("\xa0")) >= 0:
        return f"; line {len(text[: place + 1].splitlines())} has a no-break space, which does not count as a space"
    return ""


def _finite(text: str) -> float:
    if not abs(number := float(text)) < float("inf"):
        raise ValueError(f"{text} is not a finite number")
    return number


def load_yaml(path: Path) -> Any:
    """Load plain data. Repeated keys, and aliases that expand without bound, are refused."""
    import yaml

    text = read_text(path)
    try:
        loader = yaml.SafeLoader(text)
        root = loader.get_single_node()
        if root is None:
            raise ConformError(f"{path}: the file is empty")
        _inspect_yaml(path, root)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else _pasted(text)
        raise ConformError(f"{path}:{line}: not valid YAML: {error.problem}{hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ConformError(f"{path}:{line}: not valid YAML: it holds a control character") from None
    except RecursionError:
        raise ConformError(f"{path}: its values are nested too deeply") from None
    except (yaml.YAMLError, ValueError, LookupError) as error:  # the last two come from such as `!!int many`
        raise ConformError(f"{path}: not valid YAML: {error}") from None


def _inspect_yaml(path: Path, root: Any) -> None:
    """Bound the document's size, and keep it to what JSON can say."""
    stack, count, size = [root], 0, 0
    while stack:
        node = stack.pop()
        count += 1
        size += len(node.value)
        if count + len(stack) > MAX_YAML_NODES or size > MAX_YAML_TEXT:
            limits = f"{MAX_YAML_NODES} values or {MAX_YAML_TEXT // 2**20} MiB of text"
            raise ConformError(f"{path}: holds more than {limits} once its aliases are expanded")
        kind = node.tag.removeprefix(_YAML_TAG)
        if kind in ("timestamp", "value") or (kind == "float" and node.value.lower().endswith(("inf", "nan"))):
            node.tag = f"{_YAML_TAG}str"
        elif kind not in _YAML_KINDS:
            raise ConformError(f"{path}:{node.start_mark.line + 1}: the tag {kind} is not allowed; only plain data is")
        elif node.id == "sequence":
            stack += node.value
        elif node.id == "mapping":
            _inspect_keys(path, [key for key, _ in node.value])
            stack += (part for pair in node.value for part in pair)


def _inspect_keys(path: Path, keys: Sequence[Any]) -> None:
    seen = set()
    for key in keys:
        place = f"{path}:{key.start_mark.line + 1}"
        if key.id != "scalar":
            raise ConformError(f"{place}: a key must be text; put text that begins with a bracket in quotes")
        if key.value in seen:
            raise ConformError(f"{place}: the key {key.value!r} is repeated")
        seen.add(key.value)
        if key.value != "<<":
            key.tag = f"{_YAML_TAG}str"  # or `400:` would be a number, and `on:` would be true


def suggestion(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or a short list of them all."""
    import difflib

    names = sorted(known)
    if close := difflib.get_close_matches(str(word), names, n=1):
        return f"; did you mean {close[0]!r}?"
    return f"; expected one of {', '.join(names)}" if 0 < len(names) <= 24 else ""


def problem(path: Path, place: Sequence[str | int], message: str) -> ConformError:
    """An error that names the file, the line where that is known, and the key."""
    keys = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    line = _yaml_line(path, place) if path.suffix in (".yaml", ".yml") and path.is_file() else ""
    return ConformError(f"{path}{line}: {keys + ': ' if keys else ''}{message}")


def _yaml_line(path: Path, place: Sequence[str | int]) -> str:
    import yaml

    node: Any = yaml.compose(read_text(path), yaml.SafeLoader)
    line = node.start_mark.line
    for part in place:
        if node.id == "sequence" and isinstance(part, int) and part < len(node.value):
            node = node.value[part]
            line = node.start_mark.line
        elif node.id == "mapping" and (pairs := [pair for pair in node.value if pair[0].value == part]):
            line, node = pairs[0][0].start_mark.line, pairs[0][1]
    return f":{line + 1}"


def validate(path: Path, data: Any, schema: Mapping[str, Any]) -> None:
    """Refuse data that does not match its JSON Schema, saying where and what is expected."""
    import jsonschema

    errors = list(jsonschema.Draft202012Validator(schema).iter_errors(data))
    if not errors:
        return
    # A misspelt key also makes the right one missing; the misspelling is the better message.
    error = jsonschema.exceptions.best_match([e for e in errors if e.validator == "additionalProperties"] or errors)
    place, wanted, found = list(error.absolute_path), error.validator_value, error.instance
    if error.validator == "additionalProperties":
        known = error.schema.get("properties", {})
        key = next(key for key in found if key not in known)
        raise problem(path, [*place, str(key)], f"unknown key{suggestion(key, known)}")
    if error.validator == "enum":
        raise problem(path, place, f"{found!r} is not allowed{suggestion(found, map(str, wanted))}")
    if error.validator == "type":
        names = [_TYPE_NAMES[name] for name in ([wanted] if isinstance(wanted, str) else wanted)]
        raise problem(path, place, f"expected {' or '.join(names)}, found {repr(found)[:60]}")
    raise problem(path, place, error.message[:300])


def table(required: Sequence[str] = (), /, **properties: Any) -> dict[str, Any]:
    """The JSON Schema of a table that has these keys and no others."""
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


def check_format(path: Path, data: Any, newest: int) -> None:
    """Refuse a file that a later release wrote. A file with no `format` is format 1."""
    found = data.get("format", 1) if isinstance(data, dict) else 1
    if type(found) is not int or found < 1:
        raise problem(path, ["format"], f"expected a whole number from 1 to {newest}, found {found!r}")
    if found > newest:
        raise problem(path, ["format"], f"this release reads formats up to {newest}, not {found}; upgrade acp-conform")


def _descriptor(path: Path) -> int | None:
    """The open file that a path such as /dev/stdout stands for. The shell may have pointed it at a log."""
    name = os.path.abspath(path)
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/([0-9]{1,6})", name)
    return int(numbered[1]) if numbered else {"/dev/stdout": 1, "/dev/stderr": 2}.get(name)


def holds_data(path: Path) -> bool:
    """Whether `write_atomic` would replace anything there. To a pipe, a device or an open file it only adds."""
    return _descriptor(path) is None and os.path.isfile(path) and os.path.getsize(path) > 0


def write_atomic(path: Path, text: str | Iterable[str]) -> None:
    """Replace the file in one step, so that a reader or a crash never meets half of it."""

    def write(place: Path | int) -> None:
        with open(place, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.writelines([text] if isinstance(text, str) else text)

    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        if (descriptor := _descriptor(path)) is not None:
            write(os.dup(descriptor))
        elif path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            write(path)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                write(partial)
                os.replace(partial, target)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise ConformError(f"{path}: cannot be written: {error.strerror}") from None


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make other processes wait while a file in this folder is read and written back. It leaves no lock file."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(ImportError, OSError):  # Windows has no flock, nor have some network file systems
            import fcntl

            folder.mkdir(parents=True, exist_ok=True)
            held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
