"""A profile says how to start and operate one subject. The built-in ones are the TOML files in this folder."""

from dataclasses import replace
from pathlib import Path

from .. import declared, files
from ..config import Settings
from ..errors import ConformError
from .agent import AgentProfile
from .base import Profile
from .client import ClientProfile

__all__ = ["AgentProfile", "ClientProfile", "Profile", "built_in", "for_run", "load", "recognize"]

FORMAT = 1
FOLDER = Path(__file__).parent


def built_in() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.toml"))}


def load(name: str) -> Profile:
    """Load a built-in profile by name, or a file."""
    path = built_in().get(name, Path(name))
    if not path.is_file():
        raise ConformError(f"there is no profile or file {name!r}{files.suggestion(name, built_in())}")
    data = files.load_toml(path)
    files.check_format(path, data, FORMAT)
    kind = ClientProfile if data.get("side") == "client" else AgentProfile
    files.validate(path, data, declared.schema_of(kind, format={}, side={"enum": ["agent", "client"]}))
    profile: Profile = declared.build(kind, data, name=path.stem)
    profile.check(path)
    return profile


def for_run(settings: Settings) -> Profile:
    """The profile that the settings name, with their command in place of its own."""
    profile = load(settings.profile) if settings.profile else ClientProfile() if settings.client else AgentProfile()
    if settings.client and profile.side != "client":
        raise ConformError(f"--client was given, but the profile {profile.name} is for an agent")
    profile = replace(profile, command=settings.command or profile.command)
    if not profile.can_start:
        raise ConformError("name the program to test, as in `acp-conform run ./my-agent`, or a --profile")
    return profile


def recognize(command: tuple[str, ...]) -> str | None:
    """The built-in profile for a command that is plainly one of the known subjects."""
    words = {part.rsplit("@", 1)[0] for word in command[:3] for part in word.split("/")[-1:]}
    return next((name for name in built_in() if words & set(load(name).recognize)), None)
