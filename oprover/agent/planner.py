"""The loop of steps, and the discussion at its end."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from oprover.agent.actions import HARMLESS, Actions
from oprover.agent.briefing import briefing
from oprover.agent.budget import OutOfBudget
from oprover.agent.events import Closed, Decided, Ended, Ending, Key, Said
from oprover.agent.state import PLANNER, Step
from oprover.agent.voice import Exchange, Voice
from oprover.errors import UserError

_TRIES, _SQUEEZES, _FAILED_STEPS = 3, 4, 10


@dataclass(frozen=True)
class Planner:
    voice: Voice
    actions: Actions
    after_step: Callable[[Step], Awaitable[None]]

    async def run(self) -> Ended:
        log, budget, cause = self.voice.log, self.voice.budget, ""
        try:
            async with budget.spending():
                ending = await self._steps()
        except OutOfBudget:
            ending, cause = Ending.OUT_OF_BUDGET, self.voice.controls.trouble
        except UserError as error:
            ending, cause = Ending.ERROR, str(error)
        await self.after_step(log.state.steps[-1])
        discussion = log.state.discussion
        with suppress(OutOfBudget, UserError):
            if ending is not Ending.ERROR:
                async with budget.spending(with_reserve=True):
                    discussion = await self._discussion() or discussion
        log.add(ended := Ended(Ending.PROVED if log.state.is_proved else ending, discussion, cause))
        return ended

    async def _steps(self) -> Ending:
        log, failures = self.voice.log, 0
        while not log.state.is_complete:
            step = log.state.steps[-1]
            has_failed = not await self._step(step.number)
            await self.after_step(step)
            log.add(Closed(Key(step.number, PLANNER, "end"), has_failed))
            if (failures := (failures + 1) * has_failed) == _FAILED_STEPS:
                return Ending.STUCK
        return Ending.PROVED

    async def _step(self, number: int) -> bool:
        controls = self.voice.controls
        if not (plan := await self._plan(number)):
            return False

        async def decided() -> Decided:
            if plan.end == "interrupted":
                await controls.decision()  # Until the user has had their say.
                return Decided(key, False)
            is_asked = controls.is_manual and any(c.name not in HARMLESS for c in plan.calls)
            return Decided(key, not is_asked or await controls.decision())

        key = Key(number, PLANNER, "decision")
        if (await self.voice.log.once(key, Decided, decided)).is_accepted:
            await self.actions.run(plan.calls)
        return True

    async def _plan(self, number: int) -> Said | None:
        voice, squeezes, tries = self.voice, 0, 0
        correction: list[str | Exchange] = []

        def asked() -> list[str | Exchange]:
            return [briefing(voice, "step", squeezes), *correction]

        while tries < _TRIES:
            key = Key(number, PLANNER, f"try {tries} squeezed {squeezes}")
            system = voice.prompts("planner", has_lean=bool(voice.log.state.inputs.lean))
            said = await voice.say(key, PLANNER, system, asked, self.actions.offered)
            faults = [f"{call.name}: {call.fault}" for call in said.calls if call.fault]
            if said.end == "interrupted" or (said.calls and not faults):
                return said
            if said.end != "too_long":
                complaint = voice.prompts("malformed", faults=faults, was_cut=said.end == "cut")
                correction, tries = [Exchange(said, ()), complaint], tries + 1
            elif correction:
                correction, tries = correction[1:], tries + 1
            elif (squeezes := squeezes + 1) > _SQUEEZES:
                voice.log.add(Closed(key, has_failed=True))  # Or resuming would replay this.
                raise UserError("the theorem and the prompts do not fit the planner's context")
        return None

    async def _discussion(self) -> str:
        voice, step = self.voice, self.voice.log.state.steps[-1]
        key = Key(step.number, "discussion", str(len(step.events)))
        system = voice.prompts("historian")
        return (await voice.say(key, PLANNER, system, lambda: [briefing(voice, "discuss", 1)])).text
