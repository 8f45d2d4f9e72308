"""What the planner can do. A step's actions run at once, unless one needs another's result."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from oprover.agent.calls import Tool
from oprover.agent.events import Assigned, Call, Checked, Done, Key
from oprover.agent.state import LEAN, RunState, summary_of
from oprover.agent.tools import Tools
from oprover.agent.voice import Voice
from oprover.agent.worker import Worker
from oprover.problems.lexer import without_imports
from oprover.tasks import together

_ACTIONS = (
    Tool("spawn", ("description",), ("summary",)),
    Tool("write_whiteboard", ("whiteboard",)),
    Tool("write_item", ("slug",), ("content", "format", "delete")),
    Tool("read_items", ("slugs",)),
    Tool("read_theorem"),
    Tool("literature_search", ("query",), ("context",)),
    Tool("submit_proof", ("slug",)),
    Tool("submit_lean_proof", ("slug",)),
)
HARMLESS = ("write_whiteboard", "read_items", "read_theorem")
"""They need no approval."""

_SLUG = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)*")
_LONGEST_SLUG = 100
_LINK = re.compile(r"\[\[([\w./-]+)\]\]")
_INCLUDE = re.compile(rf"^[ \t]*{_LINK.pattern}[ \t]*$", re.MULTILINE)
_PROOFS, _WHITEBOARD = "the proofs", "the whiteboard"


@dataclass(frozen=True)
class Actions:
    voice: Voice
    tools: Tools

    @property
    def offered(self) -> list[Tool]:
        is_off = {
            "literature_search": not self.voice.settings.literature_model,
            "submit_lean_proof": not self._state.inputs.lean,
        }
        return [action for action in _ACTIONS if not is_off.get(action.name)]

    async def run(self, calls: Sequence[Call]) -> None:
        step, lanes = (
            self._state.steps[-1].number,
            asyncio.Semaphore(self.voice.settings.max_workers),
        )
        finished = [asyncio.Event() for _ in calls]
        uses = list(map(_uses, calls))

        async def run(index: int, call: Call) -> None:
            reads, writes = uses[index]
            for (its_reads, its_writes), event in zip(uses[:index], finished, strict=False):
                if its_writes & (reads | writes) or its_reads & writes:
                    await event.wait()
            key = Key(step, f"action {index + 1}")
            await self.voice.log.once(key, Done, partial(self._do, key, call, lanes))
            finished[index].set()

        await together(run(index, call) for index, call in enumerate(calls))

    @property
    def _state(self) -> RunState:
        return self.voice.log.state

    async def _do(self, key: Key, call: Call, lanes: asyncio.Semaphore) -> Done:
        given, state = call.arguments, self._state
        match call.name:
            case "spawn":
                return await self._spawn(key, given, lanes)
            case "write_whiteboard":
                return Done(key, call.name, "Written.", whiteboard=given["whiteboard"])
            case "write_item":
                return await self._write(key, given)
            case "read_items":
                return Done(key, call.name, "\n\n".join(map(self._shown, _slugs(given["slugs"]))))
            case "read_theorem":
                holes = sum(len(target.holes) for target in self.tools.bench.targets)
                fields = {"proof": state.proof, "lean_proof": state.lean_proof, "holes": holes}
                text = self.voice.prompts(
                    "theorem", theorem=state.inputs.theorem, lean=state.inputs.lean, **fields
                )
                return Done(key, call.name, text)
            case "literature_search":
                return await self._look_up(key, given)
        return await self._submit(key, call.name, _slug(given["slug"]))

    async def _spawn(self, key: Key, given: dict[str, str], lanes: asyncio.Semaphore) -> Done:
        own, task = key._replace(who=key.who.replace("action", "worker")), given["description"]

        async def assigned() -> Assigned:
            # `[[1]]` is more likely a list than a link.
            links = (slug for slug in dict.fromkeys(_LINK.findall(task)) if not slug.isdigit())
            summary = summary_of(given.get("summary") or task)
            return Assigned(own, summary, "\n\n".join([task, *map(self._shown, links)]))

        worker = Worker(self.voice, self.tools, await self.voice.log.once(own, Assigned, assigned))
        return await worker.report(key, lanes)

    async def _write(self, key: Key, given: dict[str, str]) -> Done:
        slug, content = _slug(given["slug"]), given.get("content", "").strip("\n").rstrip()
        title, stem = f"write_item: {slug}", slug.removesuffix(LEAN)
        if not _SLUG.fullmatch(stem) or len(stem) > _LONGEST_SLUG:
            rule = f"up to {_LONGEST_SLUG} letters, digits, `-`, `_` and `.`, nested with `/`"
            return Done(key, title, f"Not written: a slug is {rule}.")
        old = {name: "" for name in (stem, stem + LEAN) if name in self._state.items}
        if not content and given.get("delete", "").strip().lower() != "true":
            return Done(key, title, "Not written: it has no `content`.")
        if not content:
            return Done(key, title, "Deleted." if old else "There is no such item.", items=old)
        if slug == stem and not given.get("format", "").strip().lower().startswith("lean"):
            return Done(key, title, "Written.", items=old | {stem: content})
        checked = await self.tools.bench.check(_INCLUDE.sub(self._included, content))
        if not checked.is_verified:
            return Done(key, title, f"Not written. {checked.feedback}", checked=checked)
        items = old | {stem + LEAN: without_imports(_INCLUDE.sub(self._included, content))}
        return Done(key, title, "Verified and written.", items=items, checked=checked)

    async def _submit(self, key: Key, action: str, slug: str) -> Done:
        title, is_lean = f"{action}: {slug}", action == "submit_lean_proof"
        if not (name := self._state.item(slug)) or name.endswith(LEAN) != is_lean:
            return Done(key, title, f"There is no {'Lean' if is_lean else 'informal'} item {slug}.")
        if not is_lean:
            return Done(key, title, "Taken, unchecked.", proof=self._state.items[name])
        file, complaint = await self.tools.bench.submit(code := self._state.items[name])
        if file:
            return Done(key, title, "Verified: the Lean proof is complete.", lean_proof=file)
        text = f"{complaint}\n{self.voice.prompts('after_rejection')}"
        return Done(key, title, text, checked=Checked("", code, complaint, False))

    async def _look_up(self, key: Key, given: dict[str, str]) -> Done:
        prompts, own = self.voice.prompts, key._replace(who=key.who.replace("action", "literature"))
        asked = f"{given['query']}\n\n{given.get('context', '')}".strip()
        said = await self.voice.say(own, "literature", prompts("librarian"), lambda: [asked])
        return Done(key, "literature_search", f"Unverified:\n{said.text}")

    def _shown(self, slug: str) -> str:
        if not (name := self._state.item(slug)):
            return f"There is no item [[{slug}]]."
        return f"[[{name}]]:\n{self._state.items[name]}"

    def _included(self, link: re.Match[str]) -> str:
        name = self._state.item(link[1])
        return self._state.items[name] if name and name.endswith(LEAN) else link[0]


def _slug(text: str) -> str:
    return text.strip().strip("[]").lower()


def _slugs(text: str) -> list[str]:
    return re.findall(r"[^\s,\[\]\"']+", text.lower())


def _uses(call: Call) -> tuple[set[str], set[str]]:
    """What it reads, and what it writes."""
    given = call.arguments
    slugs = [*_LINK.findall(" ".join(given.values())), *_slugs(given.get("slugs", ""))]
    reads = {slug.lower().removesuffix(LEAN) for slug in slugs}
    own = {_slug(given.get("slug", "")).removesuffix(LEAN)}
    return {
        "write_item": (reads, own),
        "write_whiteboard": (set(), {_WHITEBOARD}),
        "read_theorem": ({_PROOFS}, set()),
        "submit_proof": (own, {_PROOFS}),
        "submit_lean_proof": (own, {_PROOFS}),
    }.get(call.name, (reads, set()))
