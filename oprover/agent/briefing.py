"""The planner's prompt, built afresh for each step."""

from oprover.agent.calls import as_tags
from oprover.agent.events import Decided, Done, Said
from oprover.agent.state import PLANNER, Step, summary_of
from oprover.agent.voice import Voice
from oprover.policy.base import LEAN_BYTES_IN_A_TOKEN

_RECENT_STEPS = 3
_HISTORY_SHARE = 0.3
_WORKING = ("spawn", "submit", "literature")


def briefing(voice: Voice, macro: str, squeezes: int = 0) -> str:
    """Each squeeze halves the history and, from the second on, the whiteboard and the item list."""
    state, settings = voice.log.state, voice.settings
    whole = int(voice.context(PLANNER) * LEAN_BYTES_IN_A_TOKEN)
    room, past = int(whole * _HISTORY_SHARE) >> squeezes, state.steps[:-1]
    lines = "\n".join(f"- [[{name}]]: {summary_of(text)}" for name, text in state.items.items())
    # The last step, which the planner has yet to act on, gets the most.
    recent = enumerate(reversed(past[-_RECENT_STEPS:]), start=1)
    history = [_recounted(step, room >> age) for age, step in recent][::-1]
    idle = next((n for n, step in enumerate(reversed(past)) if _has_worked(step)), len(past))
    return voice.prompts(
        macro,
        theorem=state.inputs.theorem,
        has_lean=bool(state.inputs.lean),
        has_proof=bool(state.proof),
        has_lean_proof=bool(state.lean_proof),
        whiteboard=_clipped(state.whiteboard, whole >> 2 * squeezes),
        items=_clipped(lines, whole >> 2 * squeezes),
        history=history,
        feedback=[text for step in state.steps for text in step.feedback],
        idle_steps=idle,
        max_workers=settings.max_workers,
        used=voice.budget.used,
        tokens_left=settings.max_tokens and settings.max_tokens - voice.budget.tokens,
        minutes_left=round((settings.max_time - voice.budget.seconds) / 60),
    )


def plan_of(step: Step) -> Said | None:
    said = (one for one in reversed(step.events.values()) if isinstance(one, Said))
    return next((one for one in said if one.key.who == PLANNER), None)


def results_of(step: Step) -> list[Done]:
    done = [one for one in step.events.values() if isinstance(one, Done)]
    actions = (one for one in done if one.key.who.startswith("action"))
    return sorted(actions, key=lambda one: int(one.key.who.split()[1]))


def _recounted(step: Step, room: int) -> str:
    plan, results = plan_of(step), results_of(step)
    own = "\n".join([plan.text, *map(as_tags, plan.calls)]) if plan else ""
    parts = [f"Step {step.number}. You said:\n{_clipped(own, room // 3)}"]
    parts += [f"Result of {d.title}:\n{_clipped(d.text, room // len(results))}" for d in results]
    if any(isinstance(one, Decided) and not one.is_accepted for one in step.events.values()):
        parts.append("The user stopped this, and nothing was done.")
    elif not results:
        parts.append("It had no usable action, and nothing was done.")
    return "\n\n".join(parts)


def _has_worked(step: Step) -> bool:
    return any(done.title.startswith(_WORKING) for done in results_of(step))


def _clipped(text: str, most: int) -> str:
    """Lean's first error is at the start, and a verdict at the end."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[…]\n{text[len(text) - most // 2 :]}"
