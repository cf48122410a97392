"""Which values a run masks, and how its saved traces keep their verdicts once masked."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

from ..config import Settings
from ..history import History, fold
from ..profiles import Profile
from ..results.masking import WHOLE_WORD, Masker, is_secret_name, mcp_values
from ..rules import judge

_FILE_SETTING = re.compile(r"""([\w.-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"',{}]+)""")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")


def masker_for(settings: Settings, caller: Mapping[str, str], profile: Profile | None = None) -> Masker:
    """Every `--env` value, and the secrets in the profile and in an environment that is passed on whole."""
    others = dict(caller) if settings.inherit_env or settings.live else {}
    found = list(others.items())
    if profile:
        found += profile.env.items()
        found += (pair for text in profile.files.values() for pair in _FILE_SETTING.findall(text))
    secrets: dict[str, str] = {}
    for name, value in _secrets(found):
        secrets[f"{name}-{len(secrets)}" if name in secrets else name] = value
    return Masker.of(settings.env, caller, profile.command if profile else settings.command).with_values(secrets)


def _secrets(settings: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """A short value such as `dummy`, or a path such as that of SSH_AUTH_SOCK, is no secret."""
    for name, value in settings:
        if password := _URL_PASSWORD.search(value):
            yield f"{name}-password", password[1]
        elif is_secret_name(name) and len(value) >= WHOLE_WORD and not re.fullmatch(r"(/[\w.-]+){2,}", value):
            yield name, value


def masked_trace(lines: Sequence[str], history: History, mask: Masker) -> list[str] | None:
    """The trace with its secrets masked. It is judged again, to be sure that it still gives the same verdicts.

    If it does not, some value is also a word of the protocol or of the scenario, and is left as it is. A value that is
    named as a secret is never left: if that one cannot be masked, there is no trace to save.
    """
    if history.header.side != "agent":  # an agent's MCP servers are the harness's own, and hold only tracers
        mask = mask.with_values(mcp_values(history))

    def faithfully_masked(values: Mapping[str, str]) -> list[str] | None:
        masked = list(map(Masker(values).line, lines))
        if masked == list(lines) or _verdicts(fold(enumerate(map(json.loads, masked), 1))) == _verdicts(history):
            return masked
        return None

    if masked := faithfully_masked(mask.values):
        return masked
    values = mask.secrets_only().values
    for name, value in mask.values.items():
        if name not in values and faithfully_masked(values | {name: value}):
            values[name] = value
    return faithfully_masked(values)


def _verdicts(history: History) -> list[object]:
    findings = ((each.rule.id, each.side, each.finding) for each in judge(history))
    return [(rule, side, found.outcome, found.minor, found.evidence, found.cause) for rule, side, found in findings]
