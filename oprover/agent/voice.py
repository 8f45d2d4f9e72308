"""One call to a model: within the budget, interruptible, tried again, and logged."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from oprover.agent.budget import Budget, OutOfBudget
from oprover.agent.calls import Tool, as_tags, split_reply
from oprover.agent.controls import Controls
from oprover.agent.events import Key, Said
from oprover.agent.log import RunLog
from oprover.agent.settings import AgentSettings
from oprover.policy.base import PromptTooLong, Sampling
from oprover.policy.dialogue import Dialogue, Draft, ToolsRefused, Turn
from oprover.policy.http import ServerFault, patiently
from oprover.prover.macros import Macros
from oprover.terminal import printable

_USUAL_CONTEXT = 32_768
_LEAST_REPLY = 64


@dataclass(frozen=True)
class Exchange:
    """An earlier reply in a conversation, with the result of each of its calls."""

    said: Said
    results: Sequence[str]


type Prompt = Callable[[], Sequence[str | Exchange]]
"""A conversation after its system message. It is only built if the call is not in the log."""


@dataclass(frozen=True)
class Voice:
    log: RunLog
    budget: Budget
    controls: Controls
    settings: AgentSettings
    prompts: Macros
    dialogues: Mapping[str, Dialogue]
    """By role."""

    def context(self, role: str) -> int:
        return self.settings.context or self.dialogues[role].context or _USUAL_CONTEXT

    async def say(
        self, key: Key, role: str, system: str, prompt: Prompt, tools: Sequence[Tool] = ()
    ) -> Said:
        async def said() -> Said:
            drafts: list[Draft] = []
            end: Any = "whole"
            try:
                call = self._call(key.who, role, system, prompt(), tools, drafts)
                if not await self.controls.interruptible(key.who, call):
                    end = "interrupted"
            except PromptTooLong:
                end = "too_long"
            finally:
                self.controls.drafts.pop(key.who, None)
            last = drafts[-1] if drafts else Draft()
            end = "cut" if last.is_cut else end
            return Said(key, *split_reply(last, tools), end, sum(one.tokens for one in drafts))

        return await self.log.once(key, Said, said)

    async def _call(
        self,
        who: str,
        role: str,
        system: str,
        conversation: Sequence[str | Exchange],
        tools: Sequence[Tool],
        drafts: list[Draft],
    ) -> bool:
        dialogue = self.dialogues[role]

        async def once() -> None:
            is_native = dialogue.takes_tools and self.settings.native_tools
            described = [(tool, self.prompts(tool.name)) for tool in tools]
            schemas = [tool.schema(text) for tool, text in described if is_native]
            by_tags = self.prompts("by_tags", tools=described) if tools and not is_native else ""
            turns = [{"role": "system", "content": f"{system}\n\n{by_tags}".strip()}]
            turns += _turns(conversation, is_native and bool(tools))
            schema_turn = [{"role": "system", "content": json.dumps(schemas)}] * bool(schemas)
            room = self.context(role) - dialogue.count_tokens([*schema_turn, *turns])
            if room < _LEAST_REPLY:
                raise PromptTooLong
            async with self.budget.loan(wanted := min(room, self.settings.reply_tokens)) as lent:
                drafts.append(draft := Draft())
                self.controls.drafts[who] = draft
                await self._stream(dialogue, turns, schemas, lent, draft)
            self.controls.trouble = ""
            if tools and draft.is_cut and lent < wanted:
                raise OutOfBudget  # It is not logged, so that more budget makes this call again.

        ask = partial(patiently, once, outwait_rate_limits=True, tell=self._note)
        try:
            await ask()
        except ToolsRefused:
            await ask()
        return True

    def _note(self, fault: ServerFault) -> None:
        if self.controls.trouble != str(fault):
            logging.warning("Waiting, since %s", printable(str(fault)))
        self.controls.trouble = str(fault)

    async def _stream(
        self,
        dialogue: Dialogue,
        turns: Sequence[Turn],
        tools: Sequence[Turn],
        most: int,
        draft: Draft,
    ) -> None:
        charged = 0

        def charge() -> None:
            nonlocal charged
            self.budget.charge(draft.tokens - charged)
            charged = draft.tokens

        draft.on_growth = charge
        sampling = Sampling(max_tokens=most, temperature=self.settings.temperature, top_p=1)
        try:
            await dialogue.reply(turns, tools, sampling, draft)
            draft.tokens = max(1, draft.tokens)  # Or empty replies would never use a budget up.
        finally:
            charge()
            self.budget.settle(charged)


def _turns(conversation: Sequence[str | Exchange], is_native: bool) -> list[dict[str, Any]]:
    turns: list[dict[str, Any]] = []

    def from_user(text: str) -> None:
        # Some chat templates refuse two turns of one side in a row.
        if turns and turns[-1]["role"] == "user":
            text = f"{turns.pop()['content']}\n\n{text}"
        turns.append({"role": "user", "content": text})

    for number, entry in enumerate(conversation):
        if isinstance(entry, str):
            from_user(entry)
        elif is_native and entry.results:
            ids = [f"c{number:04}{index:04}" for index in range(len(entry.results))]
            calls = [
                {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
                for call in entry.said.calls
            ]
            listed = [
                {"id": key, "type": "function", "function": call}
                for key, call in zip(ids, calls, strict=True)
            ]
            turns.append({"role": "assistant", "content": entry.said.text, "tool_calls": listed})
            for key, result in zip(ids, entry.results, strict=True):
                turns.append({"role": "tool", "tool_call_id": key, "content": result})
        else:
            text = "\n".join([entry.said.text, *map(as_tags, entry.said.calls)]).strip()
            turns.append({"role": "assistant", "content": text or "…"})
            for result in entry.results:
                from_user(f"<result>\n{result}\n</result>")
    return turns
