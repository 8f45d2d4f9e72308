"""The baseline for the agent: one conversation, in which the model writes only the proof."""

from contextlib import suppress
from itertools import count

from oprover.agent.budget import OutOfBudget
from oprover.agent.events import Done, Ended, Ending, Key, Said
from oprover.agent.voice import Exchange, Voice
from oprover.agent.workbench import Workbench
from oprover.errors import UserError
from oprover.problems.theorem import statement_name
from oprover.prover.goal import Goal
from oprover.prover.reply import parse_reply

_FEEDBACK_CHARACTERS = 6000


async def converse(voice: Voice, bench: Workbench) -> Ended:
    with suppress(OutOfBudget):
        async with voice.budget.spending():
            await _rounds(voice, bench)
    ending = Ending.PROVED if voice.log.state.is_proved else Ending.OUT_OF_BUDGET
    voice.log.add(ended := Ended(ending, "", voice.controls.trouble))
    return ended


async def _rounds(voice: Voice, bench: Workbench) -> None:
    inputs, system = voice.log.state.inputs, voice.prompts("linear")
    problem = voice.prompts("linear_problem", theorem=inputs.theorem, lean=inputs.lean)
    turns: list[str | Exchange] = []
    for number in count():
        key = Key(1, "worker", f"turn {number}")
        said = await voice.say(key, "worker", system, lambda: [problem, *turns])
        if said.end == "too_long":
            if not turns:
                raise UserError("the problem does not fit the model's context")
            del turns[: len(turns) // 2 + 1]
            continue

        async def checked(said: Said = said) -> Done:
            return await _checked(said, bench)

        done = await voice.log.once(_check_of(key), Done, checked)
        if done.lean_proof:
            return
        turns.append(Exchange(said, [done.text[:_FEEDBACK_CHARACTERS]]))


async def _checked(said: Said, bench: Workbench) -> Done:
    target, key = bench.targets[-1], _check_of(said.key)
    statement = bench.source[target.span.start : target.proof.start].rstrip()
    if not (code := parse_reply(said.text, statement_name(statement)).code):
        return Done(key, "check", "The reply holds no Lean code block.")
    goal = Goal(target.name, bench.source, target.span.start, statement)
    file, complaint = await bench.submit(goal.attempt(code))
    return Done(key, "check", complaint or "Verified.", lean_proof=file)


def _check_of(key: Key) -> Key:
    return key._replace(part=f"{key.part} check")
