"""Finds secrets: in settings, a command line, a .env file, JSON and plain text. `record` imports this: keep it light.

One rule serves them all. A value is a secret if its name ends in a word such as key, token or password; or if it is a
URL's password, or follows a header's scheme, or is shaped like a vendor's key. What the user **declared**, in a
command or a profile, is taken at its name. In what a subject says, which is mostly prose and code, the value must also
look generated.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

SHORTEST = 4
"""A shorter value, such as the 1 of `DEBUG=1`, is too common to be told from other text."""
MAX_DOTENV = 1024 * 1024

_SECRET_WORD = re.compile(
    r"(api|access|secret|private|licen[cs]e)?key|\w*(token|secret|password|passwd)|pass(phrase)?|pwd|credentials?"
    r"|auth(orization)?|bearer|cookie|jwt|pat|dsn|sig(nature)?"
)
_HARMLESS_QUALIFIERS = {
    *("cache", "cancellation", "continuation", "foreign", "idempotency", "max", "min", "next", "no", "page", "per"),
    *("primary", "progress", "public", "require", "skip", "sort", "stop", "thought", "use"),
}
"""Before a secret's word, one of these makes it something else: `idempotencyKey`, `--no-auth`."""
_STAND_IN = re.compile(
    r"(?i:true|false|none|null|undefined|dummy|empty|changeme|required|optional|enabled|disabled|default|auto"
    r"|basic|bearer|token|password|secret|api[_-]?key|oauth2?|\W*redacted\W*)"
    r"|[*.x•]+|[A-Z_]+_API_KEY|\$[A-Z_][A-Z0-9_]*|(\$?\{|\[masked|--).*"
    r"|[\w./~-]+\.(json|pem|crt|txt|ya?ml|toml)|mk[0-9a-f]{8}|tr[0-9a-f]{12}",
    re.DOTALL,
)
"""What may stand in a secret's place: a switch, a placeholder, a variable's or a file's name, a marker, a tracer."""
_PATH = re.compile(r"(~|\.{0,2})/[\w ./@~-]*")
_KEY_SHAPES = "|".join(
    (
        r"(?:sk|pk|rk)[-_][\w-]{20,}",
        r"(?:gh[pousr]|github_pat|hf|gsk|npm)_\w{20,}",
        r"(?:glpat|xai|xox[abprs]|pypi)-[\w-]{16,}",
        r"AIza[\w-]{30,}",
        r"ya29\.[\w-]{20,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]{8,}",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\]*",
    )
)
_SHAPED = re.compile(rf"(?:(?<![A-Za-z0-9])|(?<=\\n))(?:{_KEY_SHAPES})", re.ASCII)
_SHAPE_HINT = re.compile(_KEY_SHAPES, re.ASCII)
_HINTS = ("key", "token", "secret", "pass", "pwd", "credential", "auth", "bearer", "basic ", "cookie", "jwt", "://")
_SHORT_HINT = re.compile(r"(?:pat|dsn|sig|signature)\b")

_SCHEME = r"(?i:bearer|basic|token|api-?key) +"
_AFTER_SCHEME = re.compile(r"\b(?:[Bb]earer|Basic) +([\w.~+/-]+=*)", re.ASCII)
_URL_USER = re.compile(r"://(?:([^/\s:@\"']{0,200}):)?([^/\s\"']{1,500})@")
_NAME = re.compile(
    r"""(?<![\w.-])([\w.-]{2,80}+)(?:\\*+["']?[ \t]*+(?:=>|[:=])[ \t]*+|(?P<option>[ \t]++|\\*+["'], *+))""", re.ASCII
)
"""With what leads to its value: `NAME=`, `"name": `, `--name `, and `'--name', ` in a printed list."""
_VALUE = re.compile(
    rf"""(?P<quote>\\*["'])(?P<a>{_SCHEME})?(?P<quoted>.{{0,4096}}?)(?P=quote)"""
    rf"""|(?:\\*["'])?(?P<b>{_SCHEME})?(?P<bare>[^\s"'\\,;&<>)\]}}]{{1,4096}})"""
)
_SETTING = re.compile(r"""([\w.-]+)(?:=|: *)(["']?)(.*)\2""", re.DOTALL)
_DOTENV_LINE = re.compile(
    r"""^[ \t#]*(?:export +)?([\w.-]+) *[=:] *(?:"((?:\\.|[^"\\])*)"|'([^']*)'|(.*?)(?:[ \t]+#.*|\s*)$)""", re.MULTILINE
)


class Secret(NamedTuple):
    name: str
    value: str
    start: int = 0
    """Where the value begins, if it was found in a text."""


def _words(name: str) -> list[str]:
    """Those of a name in any style, less each that a qualifier makes harmless."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[-80:])]
    return ["" if before in _HARMLESS_QUALIFIERS else word for before, word in zip(["", *words], words, strict=False)]


def is_secret_name(name: str) -> bool:
    """`MY_API_KEY`, `x-api-key` and `clientSecret` are. `KEYBOARD`, `max_tokens` and `--auth-method` are not."""
    return any(map(_SECRET_WORD.fullmatch, _words(name)[-1:]))


def looks_generated(value: str, length: int) -> bool:
    """Whether it is a UUID, or has a run of this many letters and digits, with some of each."""
    runs = re.findall(rf"[A-Za-z0-9]{{{length},}}|[0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}", value)
    return any(not run.isalpha() and not run.isdigit() for run in runs) and not re.search(r"\s", value)


def _may_be_secret(value: str) -> bool:
    is_path = _PATH.fullmatch(value) and not looks_generated(value, 16)
    return len(value) >= SHORTEST and not is_path and not _STAND_IN.fullmatch(value)


def _is_secret(name: str, value: str, declared: bool) -> bool:
    if is_secret_name(name) and name != "key":  # a field called `key` is as often a key of a keyboard or a table
        if declared or (name.isupper() and re.fullmatch(r"[\w+/=!@#%*-]+", value)):
            return _may_be_secret(value)
        is_word = re.fullmatch(r"[\w+/=~.!@#$%^*:-]{8,}", value)
        has_digit = re.search(r"\d", value) and not value.isdigit()
        return bool(is_word and (has_digit or re.fullmatch(r"[A-Za-z-]{16,}", value))) and _may_be_secret(value)
    if any(map(_SECRET_WORD.fullmatch, _words(name))):  # as in SECRET_KEY_BASE, but also in AUTH_METHOD
        length = 8 if declared else 16
    elif declared and name.isupper():  # a variable
        length = 16
    else:
        return False
    return looks_generated(value, length) and bool(re.fullmatch(r"\w[\w+/=.~-]*", value)) and _may_be_secret(value)


def may_hold_secret(text: str) -> bool:
    """A quick look, which spares most texts the search."""
    lowered = text.lower()
    return any(hint in lowered for hint in _HINTS) or bool(_SHORT_HINT.search(lowered) or _SHAPE_HINT.search(text))


def in_text(text: str, declared: bool = False) -> Iterator[Secret]:
    """In no order, and they may overlap."""
    if not (declared or may_hold_secret(text)):
        return
    for match in _NAME.finditer(text):
        name, lead = match[1], text[match.start() - 1 : match.start()]
        if (match["option"] and name[0] != "-") or (lead, name) == ("{", "secret"):
            continue
        if found := _VALUE.match(text, match.end()):
            group, in_query = "quoted" if found["quote"] else "bare", lead in ("?", "&") and match[0][-1] == "="
            is_plain = declared or in_query or bool(found["a"] or found["b"])
            if _is_secret(name.upper() if in_query and name == "key" else name, found[group], is_plain):
                yield Secret(name, found[group], found.start(group))
    for match in _URL_USER.finditer(text):
        if _may_be_secret(match[2]) and (match[1] is not None or looks_generated(match[2], 12)):
            yield Secret("URL_PASSWORD", match[2], match.start(2))
    for match in _AFTER_SCHEME.finditer(text):
        is_prose = re.fullmatch(r"[A-Z]?[a-z.-]{1,19}|[A-Z]{1,8}", match[1])
        if not is_prose and (declared or len(match[1]) >= 8) and _may_be_secret(match[1]):
            yield Secret("AUTHORIZATION", match[1], match.start(1))
    for match in _SHAPED.finditer(text):
        yield Secret("KEY", match[0], match.start())


def in_setting(name: str, value: str, declared: bool = True, private: bool = False) -> Iterator[Secret]:
    """With `private`, such as for a header of an MCP server, all but a plain word, a number or a place is a secret."""
    bare = re.sub(rf"^{_SCHEME}", "", value)
    is_ordinary = len(bare) < 8 or re.fullmatch(r"[A-Za-z_]{1,19}|[\d.:]+|[/~.].*|\w+://.*|\w+/[a-z+.-]+", bare)
    if _is_secret(name, bare, declared or bare != value) or (private and not is_ordinary and _may_be_secret(bare)):
        yield Secret(name, bare)
    yield from in_text(value, declared)


def in_json(data: Any, declared: bool = False) -> Iterator[Secret]:
    """A list of texts is read as a command line. An MCP server's settings are declared, whoever sends them."""
    pending: list[tuple[str, Any, bool, bool]] = [("", data, declared, False)]
    while pending:
        name, value, declared, in_server = pending.pop()
        if isinstance(value, str):
            yield from in_setting(name, value, declared)
            if in_server and name == "url":
                yield from (Secret("URL_KEY", part) for part in value.split("/")[3:] if _is_secret("URL", part, True))
        elif in_server and name in ("env", "headers"):
            for key, text in _settings_in(value):
                yield from in_setting(key, text, private=True)
        elif isinstance(value, list):
            yield from _in_command([item for item in value if isinstance(item, str)], declared)
            pending += [(name, item, declared, in_server) for item in value if not isinstance(item, str)]
        elif isinstance(value, dict):
            if isinstance(value.get("name"), str) and isinstance(value.get("value"), str):
                yield from in_setting(value["name"], value["value"], declared)
            for key, item in value.items():
                is_server = in_server or key == "mcpServers"
                pending += [(str(key), item, declared or is_server, is_server)] if key != "png" else []


def _settings_in(table: Any) -> Iterator[tuple[str, str]]:
    """The names and values in an `env` or `headers`: ACP's list of pairs, or a plain table."""
    entries = table if isinstance(table, list) else []
    pairs = [(each.get("name"), each.get("value")) for each in entries if isinstance(each, dict)]
    for name, value in table.items() if isinstance(table, dict) else pairs:
        if isinstance(name, str) and isinstance(value, str):
            yield name, value


def _in_command(words: list[str], declared: bool) -> Iterator[Secret]:
    for before, word in zip(["", *words], words, strict=False):
        is_script = re.fullmatch(r"-[a-z]*c", before) and " " in word  # as after `sh -c`
        if re.fullmatch(r"--?[\w.-]+", before) and not word.startswith("-"):
            yield from in_setting(before, word, declared)
        if (setting := _SETTING.fullmatch(word)) and not is_script:
            yield from in_setting(setting[1], setting[3], declared)
        yield from in_text(word, declared)


def in_dotenv(path: Path) -> Iterator[Secret]:
    """A line that is commented out counts too, since an agent may print the file."""
    try:
        data = path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_DOTENV else b""
    except OSError:  # the subject cannot read it either
        return
    for match in _DOTENV_LINE.finditer(data.decode(json.detect_encoding(data), "replace")):
        value = match[2] or match[3] or match[4] or ""
        for form in dict.fromkeys((value, value.replace("\\n", "\n").replace('\\"', '"'))):
            yield from in_setting(match[1], form)
