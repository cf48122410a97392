"""The steps that play the agent's own slash commands, tools and modes.

`advertised` plays all of one kind in one session. After each, a plain turn shows that the session still works. If one
hangs or crashes the agent, the rest are played in a new process.
"""

from collections.abc import Iterable

from ....scenario import agent_steps as steps
from ....scenario.model_items import NamedCall, Round, Run, Write
from ....trace import new_marker
from ....trace.records import TurnScripted
from .. import inventory
from ..case import Case, Inconclusive, LeftToRules, NotApplicable
from ..inventory import Trial
from ..tool_calls.arguments import Places
from .prompt import PLAIN, do_prompt, play_turn
from .settings import mode_setting, other_values, set_value
from .turn_end import finish_turn

MOST_RESTARTS = 3
TRAILING = 0.05
"""How long the wire is watched after each of these turns."""
LIST_WAIT = 2.0
HARMLESS = {
    "local": ("status", "context", "about", "help", "session", "stats", "cost"),
    "compact": ("compact", "compress"),
}
"""The protocol does not say what a command does, so only those with a plainly harmless name are run."""


async def do_advertised(case: Case, step: steps.Advertised) -> None:
    await play_turn(case)
    found = [each for each in await _trials(case, step) if isinstance(each, Trial)]
    if not (trials := [each for each in found if step.only in (None, each.part)]):
        others = f" Those that are: {', '.join(dict.fromkeys(each.part for each in found))}." if found else ""
        raise NotApplicable(f"The agent has no such {step.each} that are safe to play.{others}")
    restarts, folder = 0, case.folders[case.current]
    for trial in trials:
        if trial.if_template and not case.turns[-2].turn.exchanges:
            continue
        control = TurnScripted("", about=trial.about, part=trial.part, control=True)
        if await _try(case, step, trial) and await _play(case, PLAIN, control):
            continue
        if (restarts := restarts + 1) > MOST_RESTARTS:
            raise Inconclusive(f"So many {step.each} hung that the rest were not played.", "Mend or `skip` them.")
        await case.start(tuple(case.agent.offer))
        await case.open(case.current, folder)
        await _play(case, PLAIN, TurnScripted("", about="a restart", control=True))


async def _trials(case: Case, step: steps.Advertised) -> Iterable[Trial | inventory.Left]:
    first, folder = case.prompted(), case.folders[case.current]
    if step.each == "commands":
        panels = first.turn.session.panels
        await case.recorder.until(lambda: panels.commands, LIST_WAIT)  # the list may come after the first turn
        return inventory.commands(panels.commands.value if panels.commands else (), case.profile)
    if step.each == "modes":
        setting = mode_setting(case, first.turn.session.id)
        return [Trial(str(mode), f"mode {mode}") for mode in (other_values(case, setting) if setting else ())]
    (file := folder / f"{new_marker()}.txt").write_text("Conformance check\n")
    places = Places(str(file), str(folder), f"{await case.sites.url()}/page.json")
    return inventory.tools(first.script.tools, case.profile, places)


async def _try(case: Case, step: steps.Advertised, trial: Trial) -> bool:
    calls: list[Round] = []
    if step.each == "tools":
        calls = [(NamedCall(call={"name": trial.name, "arguments": trial.arguments}),)]
    elif step.each == "modes" and (setting := mode_setting(case, session := await case.session())):
        calls = [(Write(),), (Run(),)] if await set_value(case, session, setting, trial.name) else []
    told = TurnScripted("", about=trial.about, part=trial.part)
    return await _play(case, steps.Prompt(text=trial.text, model=(*calls, *PLAIN.model)), told)


async def _play(case: Case, step: steps.Prompt, told: TurnScripted) -> bool:
    """Whether the turn ended, and the agent is still there."""
    await do_prompt(case, step, told)
    try:
        await finish_turn(case, case.prompted(), quiet=TRAILING)
    except (LeftToRules, NotApplicable):
        return False
    return not case.process.gone


async def do_command(case: Case, step: steps.Command) -> None:
    case.require_stdin()
    id = await case.session()
    sessions, recorder = case.process.connection.sessions, case.recorder

    def listed() -> list[str]:
        return [name for name in HARMLESS[step.purpose] if id in sessions and name in sessions[id].panels.command_names]

    if not await recorder.until(listed, LIST_WAIT):
        raise NotApplicable(f"The agent lists none of the commands {', '.join(HARMLESS[step.purpose])}.")
    await play_turn(case, steps.Prompt(text=f"/{listed()[0]}"))
