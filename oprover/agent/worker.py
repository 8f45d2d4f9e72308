"""A worker on its one task, and then its verifier."""

import asyncio
import re
from collections.abc import Awaitable
from dataclasses import dataclass
from functools import partial

from oprover.agent.events import Assigned, Call, Done, Key, Said
from oprover.agent.state import LEAN
from oprover.agent.tools import TOOLS, Tools
from oprover.agent.voice import Exchange, Voice
from oprover.policy.http import ServerRefusal

_MOST_TURNS = 12
_RESULT_CHARACTERS = 6000
_VERDICT = re.compile(r"VERDICT\W+(CORRECT|NEEDS MINOR FIXES|CRITICALLY FLAWED)", re.IGNORECASE)


@dataclass
class Worker:
    voice: Voice
    tools: Tools
    assigned: Assigned
    _prefix: str = ""
    _is_hurried: bool = False

    async def report(self, key: Key, lanes: asyncio.Semaphore) -> Done:
        """For the planner. What it stored becomes a Lean item."""
        async with lanes:
            answer = await _or_its_refusal(self._answer())
            parts, items = [answer or "The worker gave no answer."], {}
            if self._prefix:
                name = f"step-{key.step}/{self.assigned.key.who.replace(' ', '-')}{LEAN}"
                items[name] = f"-- {' '.join(self.assigned.summary.split())}\n{self._prefix}"
                parts.append(f"Lean verified this, now [[{name}]]:\n{self._prefix}")
            verdict = ""
            if answer and self.voice.settings.verifier and not self._is_hurried:
                review = await _or_its_refusal(self._review(answer))
                verdict = ["no verdict", *_VERDICT.findall(review)][-1].lower()
                parts.append(f"Its verifier ({verdict}):\n{review}")
        title = f"spawn: {self.assigned.summary}" + f" ({verdict})" * bool(verdict)
        return Done(key, title, "\n\n".join(parts), items=items)

    async def _answer(self) -> str:
        voice, own, bench = self.voice, self.assigned.key, self.tools.bench
        system = voice.prompts("worker", context=bench.context, rest=bench.rest)
        turns: list[str | Exchange] = []

        def asked() -> list[str | Exchange]:
            return [self.assigned.task, *turns]

        for number in range(_MOST_TURNS):
            key = own._replace(part=f"turn {number}")
            said = await voice.say(key, "worker", system, asked, TOOLS)
            self._is_hurried = said.end == "interrupted"
            if said.end != "whole":
                if said.end != "too_long":
                    turns.append(Exchange(Said(key, said.text or said.reasoning), ()))
                break
            if not said.calls:
                if said.text or self._prefix:
                    return said.text
                break
            results = [
                await self._use(own._replace(part=f"turn {number} call {index}"), call)
                for index, call in enumerate(said.calls)
            ]
            turns.append(Exchange(said, results))
            if self._is_hurried:
                break
        return await self._last_word(system, turns)

    async def _use(self, key: Key, call: Call) -> str:
        async def run() -> Done:
            stopped = Done(key, call.name, "The user interrupted this call.", is_interrupted=True)
            if self._is_hurried:
                return stopped
            work = self.tools(key, call, self._prefix)
            return await self.voice.controls.interruptible(key.who, work) or stopped

        done = await self.voice.log.once(key, Done, run)
        self._prefix += done.stored
        self._is_hurried |= done.is_interrupted
        return done.text[:_RESULT_CHARACTERS]

    async def _last_word(self, system: str, turns: list[str | Exchange]) -> str:
        """An answer with no more calls. A full context loses its oldest turns."""
        while True:
            key = self.assigned.key._replace(part=f"last word after {len(turns)}")
            asked = [self.assigned.task, *turns, self.voice.prompts("wrap_up")]
            said = await self.voice.say(key, "worker", system, partial(list, asked))
            if said.end != "too_long":
                self._is_hurried |= said.end == "interrupted"
                return said.text
            if not turns:
                return "The task, with the items that it cites, is too long for the worker."
            turns = turns[len(turns) // 2 + 1 :]

    async def _review(self, answer: str) -> str:
        voice, own = self.voice, self.assigned.key
        key = Key(own.step, own.who.replace("worker", "verifier"))
        fields = {"task": self.assigned.task, "answer": answer}
        said = await voice.say(
            key, "verifier", voice.prompts("verifier"), lambda: [voice.prompts("review", **fields)]
        )
        return said.text or f"It gave no review ({said.end.replace('_', ' ')})."


async def _or_its_refusal(text: Awaitable[str]) -> str:
    """The planner can reword a task. Left to end the run, it would end every resumed one too."""
    try:
        return await text
    except ServerRefusal as refusal:
        if not refusal.is_about_the_request:
            raise
        return f"Nothing: {refusal}"
