"""Faults that trip `init.*`, `auth.*`, `capability.*`, `plan.*`."""

from .case import TIMEOUT, Case

CASES = [
    Case("echo-version", "init/unknown-version", "init.version=unknown-version"),
    Case("retract-version", "init/unknown-version", "init.version=not-repeated"),
    Case("no-info", "init/handshake", "init.info=missing"),
    Case("ignore-early-request", "init/early-request", "init.early-request=unanswered", timeout=TIMEOUT),
    Case("terminal-login", "init/handshake", "auth.terminal-offered=not-offered"),
    Case("accept-any-login", "init/handshake", "auth.unknown-method=accepted"),
    Case("status-needs-login", "init/handshake", "auth.status=needs-login"),
    Case("no-logout", "init/logout", "auth.logout=refused", allow_logout=True),
    Case("boolean-option", "session/config", "capability.respected=session.configOptions.boolean"),
    Case(
        "assume-capabilities",
        "fs/not-offered",
        "capability.respected=fs.readTextFile capability.respected=fs.writeTextFile capability.respected=terminal",
    ),
    Case("assume-plans", "turn/plain", "capability.respected=plan"),
    Case("assume-subagents", "turn/plain", "capability.respected=subagents"),
    Case("all-files-or-none", "init/capabilities", "capability.any-mix=initialize:refused"),
    Case("need-capabilities", "init/no-capabilities", "capability.any-mix=initialize:refused"),
    Case("undeclared-load", "init/undeclared", "capability.declared=session/load"),
    Case("bare-terminal-login", "init/capabilities", "auth.terminal-args=no-args", protocol=2),
    Case("old-plans", "init/capabilities", "plan.preferred=older-update"),
]
