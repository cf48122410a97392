"""One row of the fault table."""

from pathlib import Path

STOP_WAIT = 1
"""For a fault that shows only once `stop_wait` has run out."""
TIMEOUT = 3
"""For a fault that shows only once `timeout` has run out."""


class Case:
    """`scenario` is an id less `agent/`, or a YAML file in tests/agent. `findings` are words such as
    `stop.cancelled=end_turn`, a rule and its cause. `settings` are fields of `Settings`."""

    def __init__(self, fault, scenario, findings, traits="", **settings):
        self.fault, self.traits, self.settings = fault, traits, settings
        self.findings = {tuple(word.split("=", 1)) for word in findings.split()}
        self.rules = {rule for rule, _ in self.findings}
        self.protocol = settings.get("protocol", 1)
        self.id = f"{fault}:{scenario}" + (":v2" if self.protocol == 2 else "")
        own = scenario.endswith(".yaml")
        self.scenario = str(Path(__file__).parents[1] / scenario) if own else f"agent/{scenario}"

    @property
    def waits(self):
        """Whether it spends its time waiting for a deadline."""
        return "stop_wait" in self.settings or "timeout" in self.settings

    @property
    def arguments(self):
        """The options of `run` that play it, apart from the subject and its fault."""
        words = ["--scenario", self.scenario, f"--env=REFERENCE_TRAITS={self.traits}"]
        for name, value in self.settings.items():
            words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
        return words
