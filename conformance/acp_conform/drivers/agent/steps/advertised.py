"""The step that plays each slash command, tool or mode of the agent's, all in one session.

After each, a plain turn shows that the session still works. If one hangs or crashes the agent, the rest are played in
a new process.
"""

from collections.abc import Iterable

from ....scenario import agent_steps as steps
from ....scenario.model_items import NamedCall, Round, Run, Text, Write
from ....trace import new_marker
from ....trace.records import TurnScripted
from .. import inventory
from ..case import Case, Inconclusive, LeftToRules, NotApplicable
from ..inventory import Trial
from ..tool_calls.arguments import Places
from .prompt import prompt, prompt_about
from .registry import performs
from .settings import mode_setting, other_values, set_value
from .turn_end import finish_turn

MOST_RESTARTS = 3
TRAILING = 0.05
"""How long the wire is watched after each of these turns."""
_REPLY: Round = (Text(),)


@performs(steps.Advertised)
async def advertised(case: Case, step: steps.Advertised) -> None:
    await prompt(case, steps.Prompt(model=(_REPLY,)))
    await finish_turn(case, case.prompted())
    found = [each for each in await _trials(case, step) if isinstance(each, Trial)]
    if not (trials := [each for each in found if step.only in (None, each.part)]):
        others = f" Those that are: {', '.join(dict.fromkeys(each.part for each in found))}." if found else ""
        raise NotApplicable(f"The agent has no such {step.each} that are safe to play.{others}")
    restarts, folder = 0, case.folders[case.current]
    for trial in trials:
        if trial.if_template and not case.turns[-2].turn.exchanges:
            continue
        control = TurnScripted("", about=trial.about, part=trial.part, control=True)
        if await _try(case, step, trial) and await _play(case, steps.Prompt(model=(_REPLY,)), control):
            continue
        if (restarts := restarts + 1) > MOST_RESTARTS:
            raise Inconclusive(f"So many {step.each} hung that the rest were not played.", "Mend or `skip` them.")
        await case.start(tuple(case.agent.offer))
        await case.open(case.current, folder)
        await _play(case, steps.Prompt(model=(_REPLY,)), TurnScripted("", about="a restart", control=True))


async def _trials(case: Case, step: steps.Advertised) -> Iterable[Trial | inventory.Left]:
    first, folder = case.prompted(), case.folders[case.current]
    if step.each == "commands":
        listed = first.turn.session.panels.commands
        return inventory.commands(listed.value if listed else (), case.profile)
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
        calls = [(Write(),), (Run(),)] if (await set_value(case, session, setting, trial.name)).succeeded else []
    told = TurnScripted("", about=trial.about, part=trial.part)
    return await _play(case, steps.Prompt(text=trial.text, model=(*calls, _REPLY)), told)


async def _play(case: Case, step: steps.Prompt, told: TurnScripted) -> bool:
    """Whether the turn ended, and the agent is still there."""
    await prompt_about(case, step, told)
    try:
        await finish_turn(case, case.prompted(), quiet=TRAILING)
    except (LeftToRules, NotApplicable):
        return False
    return not case.process.gone
