"""The slash commands, which the agent handles without its model."""

from .session import Session, new_id

COMMANDS = {"status": "Tells how long the conversation is", "compact": "Forgets the conversation"}


def advertise(session: Session) -> None:
    typed = {"type": "command"} if session.peer.version >= 2 else {}
    listed = [{"name": name, "description": description, **typed} for name, description in COMMANDS.items()]
    session.update("available_commands_update", availableCommands=listed)


def handled(session: Session, text: str) -> bool:
    id, peer = new_id(), session.peer
    if text == "/status":
        session.say(f"The conversation has {len(session.messages)} messages.", id)
    elif text == "/compact":
        session.messages.clear()
        session.say("The conversation is forgotten.", id)
        if peer.version >= 2 or "compaction" in (peer.client.get("session") or {}):
            session.update("compaction_update", compactionId=id, status="in_progress")
            session.update("compaction_update", compactionId=id, status="completed")
    return text.startswith("/") and text[1:] in COMMANDS
