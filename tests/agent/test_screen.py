import asyncio
import time
from itertools import count

import pytest

from oprover.agent.briefing import results_of
from oprover.agent.controls import Controls
from oprover.agent.tui.app import AgentScreen

HOSTILE = "[bold red]x[/] [@click=app.quit]y \x1b[2J"


@pytest.fixture
def drive(opened, wait):
    async def drive(http, user, size=(80, 24), **options):
        async with opened(http, lean=None, **options) as planner:
            voice = planner.voice
            app = AgentScreen(voice.log, voice.controls, voice.budget, planner.run)

            async def shown(text):
                async with asyncio.timeout(30):
                    while text not in (lines := visible(app)):
                        await asyncio.sleep(0.05)
                return lines

            async with app.run_test(size=size) as pilot:
                await user(pilot.press, shown)
        return voice.log.state

    return lambda *arguments, **options: wait(drive(*arguments, **options))


def visible(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


def streaming(text):
    return ({"content": time.sleep(0.02) or f"{text} "} for _ in count())


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_manual_mode_rejects_with_feedback_then_accepts(size, script, server, drive):
    def answer(body):
        item = ("write_item", {"slug": "p", "content": HOSTILE})
        return script.calls(body, item, ("submit_proof", {"slug": "p"}))

    async def user(press, shown):
        lines = await shown("waiting")
        assert "[bold red]x[/]" in await shown("[@click=app.quit]y \\x1b[2J")
        assert "\x1b" not in lines
        await press("n", *"why", "enter")
        await shown("step 2 ·")
        await shown("waiting")
        await press("y")
        await shown("proved")
        await press("3", "down")
        await shown("[bold red]x[/]")
        await press("2", "home")
        await shown("Rejected.")

    state = drive(http := server(answer, True), user, size, controls=Controls(is_manual=True))
    assert [len(results_of(step)) for step in state.steps] == [0, 2, 0]
    assert "- why" in http.requests[1]["messages"][1]["content"]


def test_one_worker_is_interrupted_and_the_other_goes_on(script, server, drive):
    def answer(body):
        role, last = script.role(body), body["messages"][-1]["content"]
        if role == "planner":
            return script.calls(
                body, *(("spawn", {"description": task}) for task in ("AAA", "BBB"))
            )
        return (
            f"So far: {body['messages'][-2]['content'][:3]}" if "Stop" in last else streaming(last)
        )

    async def user(press, shown):
        await shown("● worker 2 BBB")
        await press("down", "down", "i")
        assert "● worker 1" in await shown("So far: BBB")

    state = drive(server(answer, True), user)
    assert not state.ended


def test_the_planner_is_interrupted_and_told(script, server, drive):
    def answer(body):
        is_told = "- go" in body["messages"][-1]["content"]
        return script.calls(body, *script.plans[0]) if is_told else streaming("hmm")

    async def user(press, shown):
        await shown("hmm hmm")
        await press("i", *"go", "enter")
        await shown("proved")

    assert drive(server(answer, True), user).is_complete
