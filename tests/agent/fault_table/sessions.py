"""Faults that trip `session.*`, `subagent.*`."""

from .case import Case

CASES = [
    Case("invent-sessions", "wire/unknown-session", {"session.unknown"}),
    Case("one-session-id", "session/concurrent", {"session.unique-id"}),
    Case("wrong-cwd", "session/cwd", {"session.cwd"}),
    Case("one-conversation", "session/concurrent", {"session.isolated"}),
    Case("no-close", "session/close", {"session.close"}),
    Case("list-ignores-cwd", "session/list", {"session.list"}),
    Case("list-nothing", "session/list", {"session.listed"}),
    Case("endless-pages", "session/list", {"session.list"}),
    Case("accept-any-cursor", "session/list", {"session.list-cursor"}),
    Case("keep-deleted", "session/delete", {"session.delete"}),
    Case("delete-must-find", "session/delete", {"session.delete-again"}),
    Case("no-set-mode", "session/modes", {"session.modes"}),
    Case("stale-mode-option", "session/modes", {"session.mode-sync"}),
    Case("answer-one-option", "session/config", {"session.config"}),
    Case("late-replay", "session/load", {"session.replay"}),
    Case("replay-no-prompts", "session/load", {"session.replay"}),
    Case("replay-open-tools", "session/load-after-cancel", {"session.replay-settled"}),
    Case("replay-open-tools", "session/load-after-failure", {"session.replay-settled"}, protocol=2),
    Case("replay-on-resume", "session/resume", {"session.resume"}),
    Case("load-without-context", "session/load", {"session.context"}),
    Case("replay-new-ids", "session/load", {"session.replay-ids"}, protocol=2),
    Case("late-subagent", "turn/plain", {"session.subagents"}, protocol=2),
    Case("any-system-prompt", "session/system-prompt", {"session.system-prompt"}),
    Case("drop-system-prompt", "session/system-prompt", {"session.system-prompt"}, protocol=2),
    Case("refuse-system-prompt", "session/system-prompt", {"session.system-prompt"}),
    Case("hidden-child-folder", "session/subagent", {"subagent.folder"}),
    Case("hidden-child-folder", "session/subagent", {"subagent.folder"}, protocol=2),
    Case("cancelled-child-works", "late-answer.yaml", {"subagent.state"}),
]
