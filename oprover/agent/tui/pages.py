"""A run's state as text. What models wrote is never read as markup."""

from collections.abc import Iterable

from rich.text import Text

from oprover.agent.briefing import plan_of, results_of
from oprover.agent.events import Assigned, Decided, Done, Keyed, Said
from oprover.agent.state import PLANNER, RunState, Step
from oprover.policy.dialogue import Draft
from oprover.terminal import printable

_STREAM_CHARACTERS = 4000
"""Of a reply in flight, whose page is laid out again several times a second."""
_PART_CHARACTERS = 20_000


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def line(text: str, style: str = "") -> Text:
    return Text(printable(" ".join(text[:300].split())), style, no_wrap=True, overflow="ellipsis")


def step_title(step: Step) -> str:
    plan = plan_of(step)
    titles = (
        [done.title for done in results_of(step)] or [c.name for c in plan.calls] if plan else []
    )
    return f"{step.number} {', '.join(titles) or '…'}"


def speakers(step: Step, drafts: Iterable[str]) -> list[str]:
    names = {PLANNER, *drafts, *(key.who for key in step.events)}
    agents = (name for name in names if not name.startswith("action"))
    return sorted(
        agents, key=lambda who: (int("0" + who.partition(" ")[2]), who != PLANNER, who[0] == "v")
    )


def step_page(step: Step, shows_reasoning: bool) -> Text:
    page = Text()
    for text in step.feedback:
        _add(page, "you", text)
    # The planner and the results first, then each agent's own story.
    order = {who: rank + bool(rank) for rank, who in enumerate(speakers(step, ()))}
    for event in sorted(step.events.values(), key=lambda one: order.get(one.key.who, 1)):
        _tell(page, event, shows_reasoning)
    _add(page, "whiteboard", step.whiteboard)
    return page


def agent_page(step: Step, who: str, draft: Draft | None, shows_reasoning: bool) -> Text:
    page = Text()
    for event in step.events.values():
        if event.key.who == who:
            _tell(page, event, shows_reasoning)
    if draft:
        page = page[-_STREAM_CHARACTERS:] if len(page) > _STREAM_CHARACTERS else page
        _add(page, "reasoning", draft.reasoning[-_STREAM_CHARACTERS:] * shows_reasoning, "dim")
        calls = "".join(f"\n{call.name} {call.arguments}" for call in draft.calls.values())
        _add(page, f"{who} is writing", (draft.text + calls)[-_STREAM_CHARACTERS:] or "…")
    return page


def documents(state: RunState) -> dict[str, str]:
    """The repository, after what the run was given and what it has made."""
    own = {
        "(theorem)": state.inputs.theorem,
        "(Lean statement)": state.inputs.lean,
        "(informal proof, unchecked)": state.proof,
        "(Lean proof, verified)": state.lean_proof,
        "(discussion)": state.ended and state.ended.discussion,
    }
    return {name: text for name, text in own.items() if text} | state.items


def _tell(page: Text, event: Keyed, shows_reasoning: bool) -> None:
    who = event.key.who
    match event:
        case Assigned():
            _add(page, f"{who}'s task", event.task)
        case Said():
            _add(page, f"{who}'s reasoning", event.reasoning * shows_reasoning, "dim")
            ending = f"\n[{event.end.replace('_', ' ')}]" * (event.end != "whole")
            _add(page, who, event.text + ending)
            for call in event.calls:
                arguments = "\n".join(f"{name}: {text}" for name, text in call.arguments.items())
                _add(page, f"→ {call.name}", f"{arguments}\n{call.fault}".strip() or " ")
        case Done():
            _add(page, f"← {event.title}", event.text)
        case Decided(is_accepted=False):
            _add(page, "you", "Rejected.")


def _add(page: Text, heading: str, text: str, style: str = "") -> None:
    if text:
        more = f"\n[{len(text) - _PART_CHARACTERS:,} more characters are in the log]"
        shown = text[:_PART_CHARACTERS].strip("\n") + more * (len(text) > _PART_CHARACTERS)
        page.append(plain(f"{heading}\n", "bold cyan"))
        page.append(plain(f"{shown}\n\n" if shown.strip() else "\n", style))
