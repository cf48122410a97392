"""Gathers the secrets that a run gives its subject."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from ..config import Settings
from ..profiles import Profile
from ..results import secret_values
from ..results.masking import REFERENCE, Masker
from ..results.secret_values import Secret


def masker_for(
    settings: Settings, caller: Mapping[str, str], profile: Profile | None = None, folder: Path = Path()
) -> Masker:
    """For the command, `--env`, the profile, the start folder's .env, and an environment that is passed on whole.

    `.knowing(history)` adds the secrets of one conversation.
    """
    others: list[Secret] = []
    if profile:
        text = json.dumps(asdict(profile), default=str)
        others += secret_values.in_json(json.loads(text), declared=True)
        others += [Secret(name, caller.get(name, "")) for name in REFERENCE.findall(text)]
    if settings.inherit_env or settings.live:
        others += secret_values.in_json(dict(caller))
    return Masker.of(settings.env, caller, profile.command if profile else settings.command, folder, others)
