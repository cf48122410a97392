"""What the client knows of its session beside the turns: the plan, commands, cost, subagents and other users."""

from collections.abc import Collection
from dataclasses import dataclass, field

from .link import Message
from .reply import Tools


@dataclass
class Child:
    title: str = "A subagent"
    state: str | None = None
    cancellable: bool = False
    cost: float = 0
    text: str = ""
    options: list[str] = field(default_factory=list)
    tools: Tools = field(default_factory=Tools)

    def status(self) -> Message:
        told = {"title": self.title, "state": self.state, "text": self.text, "options": self.options}
        return told | {"tools": list(self.tools.calls.values())}


class SessionState:
    def __init__(self, faults: Collection[str]) -> None:
        self._faults = faults
        self.agent = ""
        self.children: dict[str, Child] = {}
        self.background: set[str] | None = None
        """The ids in version 2's latest list, if the latest state had one."""
        self.working = False
        """Whether version 2 has reported work since its last idle state."""
        self._plan: list[str] = []
        self._commands: list[str] = []
        self._cost: float | None = None
        self._mode: str | None = None
        self._context: str | None = None
        self._said: dict[str, str] = {}
        """Version 2's user messages, by id."""
        self.own: set[str] = set()
        self.awaits_own = False

    def update(self, update: Message, replayed: bool) -> None:
        match update["sessionUpdate"]:
            case "plan" | "plan_update":
                entries = [entry["content"] for entry in update.get("plan", update).get("entries", [])]
                self._plan = list(dict.fromkeys(self._plan + entries)) if "merges-plans" in self._faults else entries
            case "available_commands_update":
                self._commands = [command["name"] for command in update["availableCommands"]]
            case "current_mode_update":
                self._mode = update["currentModeId"]
            case "usage_update":
                self._context = f"{update['used']} of {update['size']}"
                self._cost = update["cost"]["amount"] if update.get("cost") else self._cost
            case "state_update":
                self.working, listed = update["state"] != "idle", update.get("background")
                self.background = listed and {item.get("toolCallId") or item.get("terminalId") for item in listed}
            case "user_message_chunk" if "messageId" in update and not replayed:
                self._said[update["messageId"]] = update["content"].get("text", "")
                if self.awaits_own and "matches-by-order" in self._faults:
                    self.own.add(update["messageId"])
                self.awaits_own = False
            case "subagent_update":
                self._announce(update, replayed and "trusts-replay" not in self._faults)
            case "session_message":
                self._relay(update)

    def _announce(self, update: Message, historical: bool) -> None:
        child = self.children.setdefault(update["sessionId"], Child())
        child.title = update.get("title") or child.title
        child.options = ["model"] if "invents-options" in self._faults else []
        if "capabilities" in update and not historical:
            child.cancellable = "cancel" in (update["capabilities"] or {})
        if update.get("state") and not historical:
            child.state = update["state"]["state"]
            if update["state"].get("stopReason") == "cancelled" and "child-tools-run-on" not in self._faults:
                child.tools.settle("cancelled")

    def _relay(self, message: Message) -> None:
        """A message between sessions tells nothing of the other session."""
        if "copies-messages" in self._faults and (child := self.children.get(message.get("recipientSessionId", ""))):
            child.text += "".join(block["text"] for block in message["content"])
        if "trusts-senders" in self._faults and "senderSessionId" in message:
            self.children.setdefault(message["senderSessionId"], Child(state="running"))

    def update_child(self, child: Child, update: Message) -> None:
        if update["sessionUpdate"] in ("tool_call", "tool_call_update"):
            child.tools.update(update)
        elif update["sessionUpdate"] == "usage_update" and update.get("cost"):
            child.cost = update["cost"]["amount"]
        elif update["sessionUpdate"] == "available_commands_update" and "offers-child-commands" in self._faults:
            self._commands += [command["name"] for command in update["availableCommands"]]

    @property
    def cost(self) -> float | None:
        if self._cost is not None and "adds-child-costs" in self._faults:
            return self._cost + sum(child.cost for child in self.children.values())
        return self._cost

    def status(self) -> Message:
        children = [child.status() for child in self.children.values()]
        return {"plan": self._plan, "commands": self._commands, "cost": self.cost, "children": children}

    def lines(self) -> list[str]:
        lines = [f"[agent] {self.agent}"] if self.agent else []
        lines += [f"[plan] {entry}" for entry in self._plan]
        told = {"commands": " ".join(self._commands), "mode": self._mode, "context": self._context}
        lines += [f"[{name}] {text}" for name, text in told.items() if text]
        lines += [f"[another user] {text}" for id, text in self._said.items() if id not in self.own]
        for child in self.children.values():
            lines += [f"[subagent] {child.title}: {child.state or 'unconfirmed'}", *child.tools.lines()]
        return lines + ([] if self.cost is None else [f"[cost] {self.cost}"])
