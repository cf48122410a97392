"""Faults that trip `init.*`, `auth.*`, `capability.*`, `plan.*`."""

from .case import TIMEOUT, Case

CASES = [
    Case("echo-version", "init/unknown-version", {"init.version"}),
    Case("retract-version", "init/unknown-version", {"init.version"}),
    Case("no-info", "init/handshake", {"init.info"}),
    Case("ignore-early-request", "init/early-request", {"init.early-request"}, timeout=TIMEOUT),
    Case("terminal-login", "init/handshake", {"auth.terminal-offered"}),
    Case("accept-any-login", "init/handshake", {"auth.unknown-method"}),
    Case("status-needs-login", "init/handshake", {"auth.status"}),
    Case("no-logout", "init/logout", {"auth.logout"}, allow_logout=True),
    Case("boolean-option", "session/config", {"capability.respected"}),
    Case("assume-capabilities", "fs/not-offered", {"capability.respected"}),
    Case("assume-plans", "turn/plain", {"capability.respected"}),
    Case("assume-subagents", "turn/plain", {"capability.respected"}),
    Case("all-files-or-none", "init/capabilities", {"capability.any-mix"}),
    Case("need-capabilities", "init/no-capabilities", {"capability.any-mix"}),
    Case("undeclared-load", "init/undeclared", {"capability.declared"}),
    Case("bare-terminal-login", "init/capabilities", {"auth.terminal-args"}, protocol=2),
    Case("old-plans", "init/capabilities", {"plan.preferred"}),
]
