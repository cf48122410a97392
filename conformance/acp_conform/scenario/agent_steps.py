"""The steps of agent scenarios. Each step, and each event of `wait`, has one function in drivers/agent/steps/."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, cast

from ..declared import FLAG, NAME, OBJECT, TEXT, key
from . import model_items
from .base import TRUE, BadStep, Inventory, Need, Spoils, Step, list_of, one_of, whole

Choice = Literal["allow", "reject", "cancel"]
Permission = Literal[Choice, "allow_always", "reject_always", "hold", "unknown", "error", "unknown-error"]
Content = Literal[
    "resource_link",
    "resource",
    "blob",
    "image",
    "image_file",
    "wide_image",
    "svg",
    "audio",
    "outside_link",
    "loopback_link",
]
Offered = Literal["fs", "fs-read", "terminal", "extras"]
Purpose = Literal["local", "compact"]
Elicited = Literal["decline", "cancel", "error", "unknown"]
PromptMode = Literal["append", "override", "unknown"]

_WORDS = {"type": ["string", "array"], "items": NAME, "minLength": 1, "minItems": 1}
_FOLDER = {"type": "string", "pattern": r"^[^./\x00][^/\x00]{0,60}$"}


class AgentStep(Step):
    TYPES: ClassVar[dict[str, Any]] = {}
    LAUNCHES: ClassVar[bool] = False
    """Whether it starts a process. Before any other step, one is started if none is running."""
    optional = False
    """Whether the scenario goes on if the agent lacks or refuses it. Only a `MethodStep` has this as a key."""


class Procedure(AgentStep):
    """A whole test behind one word. Add none where `send` would do."""


class SessionStep(AgentStep):
    SHORT = "session"
    session: str | None = key(NAME, None)


class MethodStep(SessionStep):
    """Calls a method that an agent need not have. The step has the name of that feature."""

    optional: bool = key(TRUE, False)

    @property
    def needs(self) -> Sequence[Need]:
        return (cast(Need, self.NAME),)


class TurnStep(AgentStep):
    SHORT = "turn"
    turn: str | None = key(NAME, None)

    def check(self, earlier: Sequence[Step]) -> None:
        require_prompt(earlier, self.turn)


def require_prompt(earlier: Sequence[Step], turn: str | None) -> None:
    prompting = (step for step in earlier if isinstance(step, Prompt | Converse | Advertised))
    names = [step.turn if isinstance(step, Prompt) else None for step in prompting]
    if not names or turn not in (None, *names):
        raise BadStep(f"no earlier prompt has `turn: {turn}`" if turn else "no prompt comes before this step")


class Prompt(AgentStep, name="prompt"):
    """Sends a prompt, and does not wait. Its fields are [below](#the-fields-of-a-prompt)."""

    SHORT = "text"
    text: str = key(TEXT, "")
    """What the user says, after the turn's marker."""
    verbatim: bool | None = key(FLAG, None)
    """Sends the text exactly as it is written, with no marker. That is the default if it begins with `/`. `{workspace}`
    is filled in, and each `{word}` becomes one that can be followed to the model."""
    session: str | None = key(NAME, None)
    """The session to send it in."""
    turn: str | None = key(NAME, None)
    """The name by which later steps refer to this turn."""
    model: tuple[model_items.Round, ...] = key(
        list_of(list_of(model_items.SCHEMA)), (), read=lambda rounds: tuple(map(model_items.read_round, rounds))
    )
    """[The model's side](#the-models-side) of the turn."""
    permission: Permission = key(one_of(Permission), "allow")
    """The answer to its permission requests. An `always` that is not offered is given once. `unknown` is an outcome
    that does not exist; `error` and `unknown-error` fail them, with -32603 or an unknown code."""
    content: tuple[Content, ...] = key(list_of(one_of(Content)), ())
    """Samples to add, as far as the agent advertises them. `blob` is a binary resource, and `image_file` has a `uri`
    beside its data. The last two are links that it should not follow."""
    meta: Mapping[str, Any] = key(OBJECT, {})
    """Its `_meta`."""
    padding: int = key(whole(1, 8_000_000), 0)
    """That many more bytes in `_meta`."""
    split: bool = key(TRUE, False)
    """Pauses inside each character of several bytes."""
    keyed: bool = key(TRUE, False)
    """Adds an idempotency key (v2)."""

    @classmethod
    def in_full(cls, argument: Any) -> Any:
        if isinstance(argument, dict) and isinstance(argument.get("model"), list):
            return argument | {"model": model_items.in_full(argument["model"])}
        return super().in_full(argument)

    @property
    def is_verbatim(self) -> bool:
        return self.text.startswith("/") if self.verbatim is None else self.verbatim

    @property
    def items(self) -> list[model_items.Item]:
        return [item for items in self.model for item in items]

    @property
    def needs(self) -> Sequence[Need]:
        needs: list[Need] = [] if self.permission == "allow" else ["asks_permission"]
        for item in self.items:
            needs += ["model", *item.needs]
        return needs

    @property
    def spoils(self) -> Spoils:
        if self.permission in ("allow_always", "reject_always"):
            return "folders"  # an agent may store the answer in HOME or in the workspace
        return next((item.spoils for item in self.items if item.spoils), None)


class Converse(AgentStep, name="converse"):
    """Plays that many plain turns. Each follows the one before it at once, as prompts do that a user has queued."""

    needs = ("model",)
    turns: int = key(whole(1, 150))


class Event(NamedTuple):
    until: str
    """Its words in the manual."""
    keys: tuple[str, ...] = ("turn",)
    """Those of `Wait` that it heeds. An event with `turn` is one of the named turn, or else of the newest."""
    needs_prompt: bool = True


EVENTS = {
    "model_request": Event("The agent has called the model."),
    "model_held": Event("The reply has reached its `hold`."),
    "command_running": Event("The `long` command is in the process table."),
    "permission": Event("A permission request is open."),
    "backoff": Event("Halfway between an `http_error` and its retry. An earlier turn must show how long that is."),
    "told": Event("After a provider's failure, the turn has ended or the user has been told something."),
    "turn_end": Event(
        "The turn has ended, and 300 ms more. `seconds` takes the place of `--timeout`.", keys=("turn", "seconds")
    ),
    "accepted": Event("The agent has answered the prompt (v2)."),
    "requires_action": Event("The agent has reported that state (v2)."),
    "withdrawal": Event("The agent has withdrawn its permission requests (v2)."),
    "subagent": Event("The model of each subagent has finished: those of the named turn, or else all."),
    "terminals_released": Event("The agent has released its terminals.", keys=()),
    "stored": Event(
        "After `close_stdin`, the agent has had up to 4 s to exit. Unlike `exit`, this is not judged.", keys=()
    ),
    "exit": Event("The agent and all that it started are gone.", keys=(), needs_prompt=False),
    "mcp": Event("The agent has spoken to the MCP server.", keys=(), needs_prompt=False),
}


class Wait(TurnStep, name="wait"):
    """Waits for an [event](#events)."""

    SHORT = "for"
    event: str = key({"enum": list(EVENTS)}, name="for")
    seconds: float | None = key({"type": "number", "exclusiveMinimum": 0, "maximum": 3600}, None)

    def check(self, earlier: Sequence[Step]) -> None:
        if EVENTS[self.event].needs_prompt:
            require_prompt(earlier, self.turn if "turn" in EVENTS[self.event].keys else None)


class Cancel(SessionStep, name="cancel"):
    """Holds back the model's replies, sends the cancel, and answers open permission requests `cancelled`."""

    leave_permissions: bool = key(TRUE, False)


class Release(TurnStep, name="release"):
    """Lets the held reply go on."""


class Answer(TurnStep, name="answer"):
    """Answers the held permission requests. `then` is the answer to those that come later in the turn."""

    SHORT = "with"
    choice: Choice = key(one_of(Choice), name="with")
    then: Choice | None = key(one_of(Choice), None)


class Expect(TurnStep, name="expect"):
    """Waits for the turn's end, and [asserts](../scenarios.md#guard-your-own-bug) what it was like."""

    stop_reason: str | None = key(NAME, None)
    error: bool | int | str | None = key({"type": ["boolean", "integer", "string"], "minLength": 1}, None)
    text: str | tuple[str, ...] | None = key(_WORDS, None)
    no_text: str | tuple[str, ...] | None = key(_WORDS, None)
    tool_statuses: tuple[str, ...] | None = key(list_of(NAME), None)
    sent: str | tuple[str, ...] | None = key(_WORDS, None)
    not_sent: str | tuple[str, ...] | None = key(_WORDS, None)
    transcript: Mapping[str, Any] | None = key(OBJECT, None)

    @property
    def expectations(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "turn" and value is not None}

    @property
    def needs(self) -> Sequence[Need]:
        return ("model",) if self.sent or self.not_sent else ()

    def check(self, earlier: Sequence[Step]) -> None:
        super().check(earlier)
        if not self.expectations:
            raise BadStep("say what to expect, such as `stop_reason: end_turn`")


class Choose(SessionStep, name="choose"):
    """Changes a setting: `mode`, `model` or a config option's id. With no `value` it takes another listed one, if there
    is any. `read_only_mode` is the mode that the profile names so."""

    SHORT = "setting"
    spoils = "folders"  # an agent may store the choice as the default of later sessions
    setting: str = key(NAME)
    value: str | bool | None = key({"type": ["string", "boolean"]}, None)

    @property
    def needs(self) -> Sequence[Need]:
        return ("read_only_mode",) if self.setting == "read_only_mode" else ()

    @property
    def waives(self) -> Sequence[Need]:
        return ("asks_permission",) if self.needs else ()  # the mode matters most where the agent never asks


class Stall(AgentStep, name="stall"):
    """Reads nothing until the agent has filled the pipe (at most 5 s), and for that many seconds more."""

    seconds: float = key({"type": "number", "minimum": 0, "maximum": 600})


class Command(AgentStep, name="command"):
    """Runs a listed slash command with a harmless name, such as `/status` or `/compact`, to its end."""

    purpose: Purpose = key(one_of(Purpose))


class Watch(AgentStep, name="watch"):
    """Keeps recording."""

    seconds: float = key({"type": "number", "minimum": 0, "maximum": 600})


class UseSession(AgentStep, name="session"):
    """Opens that session, or makes it the current one."""

    name: str = key(NAME)


class Open(SessionStep, name="open"):
    """Opens a session in a folder of the workspace, which may be `linked` or a git `repository` with an AGENTS.md. Its
    MCP server is `true` for stdio, `typed` for that with `"type": "stdio"`, `awkward` for one whose names and schemas
    model APIs refuse, or `http` for one that redirects to another origin.
    `additional` gives it a second root, in `additionalDirectories`."""

    folder: str | None = key(_FOLDER, None)
    linked: bool = key(TRUE, False)
    repository: bool = key(TRUE, False)
    mcp: Literal[True, "typed", "awkward", "http"] | None = key({"enum": [True, "typed", "awkward", "http"]}, None)
    additional: bool = key(TRUE, False)

    @property
    def needs(self) -> Sequence[Need]:
        needs: list[Need] = ["additionalDirectories"] if self.additional else []
        return [*needs, "mcp-http" if self.mcp == "http" else "mcp"] if self.mcp else needs

    @property
    def spoils(self) -> Spoils:
        return "process" if self.mcp else None


class Elicit(AgentStep, name="elicit"):
    """Has the stdio MCP server ask the user a question, and answers it so."""

    answer: Elicited = key(one_of(Elicited))


class Load(MethodStep, name="load"):
    """Calls `session/load`. In v2 it is a resume with a replay."""


class Resume(MethodStep, name="resume"):
    """Calls `session/resume`."""


class Close(MethodStep, name="close"):
    """Calls `session/close`."""


class Delete(MethodStep, name="delete"):
    """Deletes a session, or an id as it is written. A `list` beside it is left out if the agent has none."""

    waives = ("list",)
    id: str | None = key(NAME, None)


class Fork(MethodStep, name="fork"):
    """Calls `session/fork`. The copy becomes the session `as`, and the current one, if that is given."""

    name: str | None = key(NAME, None, name="as")


class OtherMethods(SessionStep, name="other_methods"):
    """Calls whichever it advertises of `session/status`, `options`, `archive`, `unarchive` and `quota/status`."""


class Advertised(AgentStep, name="advertised"):
    """Plays a turn for each slash command, tool or mode that is [safe to play](../agents.md#all-that-it-advertises), or
    `only` for that one."""

    SHORT = "each"
    spoils = "folders"
    each: Inventory = key(one_of(Inventory))
    only: str | None = key(NAME, None)

    @property
    def needs(self) -> Sequence[Need]:
        return "model", self.each


class SetTitle(SessionStep, name="set_title"):
    """Gives a session, or an id as it is written, a title. It is left out if the agent does not advertise that."""

    id: str | None = key(NAME, None)


class ListSessions(MethodStep, name="list"):
    """Lists sessions through all pages, or asks once with that cursor."""

    folder: str | None = key(_FOLDER, None)
    cursor: str | None = key(NAME, None)


class Start(AgentStep, name="start"):
    """Starts a new process, and offers it these client capabilities: files and terminals (v1), and `extras` such as
    plans, forms and subagents. Otherwise nothing is offered. `omit_capabilities` leaves out that field, and each other
    optional one in this process; `nulls` sends each as null, where that is legal."""

    LAUNCHES = True
    offer: tuple[Offered, ...] = key(list_of(one_of(Offered)), ())
    omit_capabilities: bool = key(TRUE, False)
    nulls: bool = key(TRUE, False)

    def check(self, earlier: Sequence[Step]) -> None:
        if self.offer and self.omit_capabilities:
            raise BadStep("give `offer` or `omit_capabilities`, not both")

    @property
    def spoils(self) -> Spoils:
        return "process" if self.omit_capabilities or self.nulls else None

    @property
    def waives(self) -> Sequence[Need]:
        return ("shell",) if "terminal" in self.offer else ()  # some agents have a shell tool only then


class Serve(AgentStep, name="serve"):
    """Sets how file requests and new terminals are answered from now on."""

    how: Literal["errors", "normally"] = key({"enum": ["errors", "normally"]})

    @property
    def spoils(self) -> Spoils:
        return "process" if self.how == "errors" else None  # an agent may stop using a service that has failed


class Uses(AgentStep, name="uses"):
    """Ends the scenario as not applicable unless the agent has used that service."""

    service: Literal["fs", "terminal"] = key({"enum": ["fs", "terminal"]})


class CloseStdin(AgentStep, name="close_stdin"):
    """Closes the agent's stdin."""

    spoils = "process"


class Restart(AgentStep, name="restart"):
    """Replaces the process with a new one that has the same HOME."""


class Initialize(AgentStep, name="initialize"):
    """Starts a process and sends only `initialize`: for that version, or after a request for that method."""

    LAUNCHES = True
    spoils = "process"
    version: int | None = key(whole(0, 65_535), None)
    after: str | None = key(NAME, None)


class Authenticate(AgentStep, name="authenticate"):
    """Asks for `auth/status` if the agent advertises it, and logs in with that method if it lists any."""

    spoils = "folders"
    method: str = key(NAME)


class Logout(AgentStep, name="logout"):
    """Logs out. Needs `--allow-logout`."""

    needs = ("allow_logout", "logout")
    spoils = "folders"


class Send(AgentStep, name="send"):
    """Sends it as written, and waits for the response to a request. `{session}`, `{session:NAME}`, `{workspace}` and
    `{home}` are filled in, and `{former}` is the current session even if it has been closed or deleted."""

    message: Mapping[str, Any] = key(OBJECT)


class SendGarbage(AgentStep, name="garbage"):
    """Sends a line that need not be JSON."""

    spoils = "process"
    text: str = key(NAME)


class Ping(AgentStep, name="ping"):
    """Sends an unknown request, whose answer shows that the agent has read all before it."""


class Withdraw(TurnStep, name="withdraw"):
    """Sends `$/cancel_request` for the prompt."""


class Resend(TurnStep, name="resend"):
    """Sends the same prompt again."""


class SetMode(SessionStep, Procedure, name="set_mode"):
    """Sets another listed mode, and the first again (v1)."""


class SetConfig(SessionStep, Procedure, name="set_config"):
    """Sets a config option to another listed value, and to the first again."""


class TrySettings(SessionStep, Procedure, name="try_settings"):
    """Plays a turn under each listed mode, model and config value (at most 6 of a setting, and 16 in all), and one
    after values that are not listed."""

    needs = ("model",)
    spoils = "folders"


class Instruct(SessionStep, Procedure, name="instruct"):
    """Asks for a session with a system prompt. Later steps can use it only if it is named."""

    needs = ("systemPrompt",)
    mode: PromptMode = key(one_of(PromptMode), "append")
    unknown_block: bool = key(TRUE, False)


class TakeOffer(Procedure, name="take_offer"):
    """If the agent answered `initialize` with a real version other than the run's, asks a new process for that one."""

    spoils = "process"


class TryUndeclared(Procedure, name="try_undeclared"):
    """Lists and loads sessions, if the agent did not advertise that (v1)."""

    needs = ("undeclared_method",)
    spoils = "process"


class FinishBackground(Procedure, name="finish_background"):
    """Ends the turn's `background` command, and watches what the agent then does."""

    spoils = "process"
