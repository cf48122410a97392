"""How a step or a model item is declared: one subclass gives its name, its schema and its row in the manual.

The subclass becomes a frozen dataclass whose `declared.key` fields are the keys of the file. Its docstring is what
tools/step_reference.py prints.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, dataclass_transform

from ..declared import build, keys, schema_of

TRUE: Mapping[str, Any] = {"const": True}

SessionMethod = Literal["load", "resume", "close", "list", "delete", "fork"]
Feature = SessionMethod | Literal["logout", "mcp", "mcp-http", "systemPrompt", "additionalDirectories"]
"""What an agent can advertise: see `history.capabilities.supports`."""
ModelNeed = Literal["shell", "asks_permission", "processes", "usage_optional", "streams"]
Inventory = Literal["commands", "tools", "modes"]
Need = Feature | ModelNeed | Inventory | Literal["allow_logout", "undeclared_method", "model", "read_only_mode"]
"""What a scenario may need of the agent or of the run: see drivers/agent/needs.py."""
Spoils = Literal["process", "folders"] | None
"""What no later scenario can use. A restart replaces the process, but keeps HOME and the workspace."""


class BadStep(Exception):
    """A mistake that the schema cannot see. The arguments are the message, and the keys that lead to it in the step."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Declared:
    TYPES: ClassVar[dict[str, Any]]
    """The named subclasses of the class that sets this."""
    NAME: ClassVar[str]

    def __init_subclass__(cls, name: str = "") -> None:
        dataclass(frozen=True, kw_only=True)(cls)
        if name:
            assert name not in cls.TYPES, f"{name} is declared twice"
            cls.NAME, cls.TYPES[name] = name, cls

    @property
    def needs(self) -> Sequence[Need]:
        """If the warm-up has shown that one of these is lacking, the scenario is not played."""
        return ()

    @property
    def spoils(self) -> Spoils:
        return None


class Step(Declared):
    SHORT: ClassVar[str | None] = None
    """The key that the argument stands for when it is a plain word, as in `cancel: other`."""

    @property
    def waives(self) -> Sequence[Need]:
        """The needs of other steps that do not count in a scenario which has this one."""
        return ()

    @classmethod
    def is_bare(cls) -> bool:
        """Whether it has just one key, and that is required. Its argument is then the value alone: `watch: 2`."""
        return len(keys(cls)) == len(schema_of(cls)["required"]) == 1

    @classmethod
    def schema(cls) -> Any:
        return next(iter(schema_of(cls)["properties"].values())) if cls.is_bare() else schema_of(cls)

    @classmethod
    def in_full(cls, argument: Any) -> Any:
        """Write out the shorthand of an argument that is not yet validated."""
        if cls.SHORT and isinstance(argument, str):
            return {cls.SHORT: argument}
        return {} if argument is None else argument

    @classmethod
    def read(cls, name: str, argument: Any) -> "Step":
        return build(cls, dict.fromkeys(keys(cls), argument) if cls.is_bare() else argument)

    def check(self, earlier: Sequence["Step"]) -> None:
        """Raise `BadStep` if it cannot follow these steps."""


def one_of(words: Any) -> dict[str, Any]:
    """The schema of a `Literal`."""
    return {"enum": list(words.__args__)}


def whole(minimum: int, maximum: int) -> dict[str, Any]:
    return {"type": "integer", "minimum": minimum, "maximum": maximum}


def list_of(schema: Any) -> dict[str, Any]:
    return {"type": "array", "items": schema}
