from collections.abc import Callable, Coroutine
from typing import Any, ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Footer, Input, OptionList, Static, Tab, Tabs

from oprover.agent.budget import Budget
from oprover.agent.controls import Controls
from oprover.agent.events import Configured, Told
from oprover.agent.log import RunLog
from oprover.agent.state import PLANNER, summary_of
from oprover.agent.tui import pages

_VIEWS = ("live", "steps", "repository", "whiteboard")
_FRAME_SECONDS = 0.15


class AgentScreen(App[None]):
    """Without `work` it only browses."""

    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #status { height: 1; background: $primary; color: $text; padding: 0 1; }
    #status.waiting { background: $warning; }
    #entries { width: 34%; max-width: 50; height: 100%; border: none; padding: 0 1 0 0;
               text-wrap: nowrap; text-overflow: ellipsis; }
    #reader { padding: 0 1; }
    Input { display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "decide(True)", "accept"),
        Binding("n", "decide(False)", "reject"),
        Binding("f", "feedback", "feedback"),
        Binding("i", "interrupt", "interrupt"),
        Binding("m", "manual", "manual"),
        Binding("r", "reasoning", "reasoning"),
        Binding("q", "quit", "quit"),
        Binding("escape", "close_input", show=False),
        Binding("left", "turn(-1)", show=False),
        Binding("right", "turn(1)", show=False),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        *(Binding(str(n), f"view('{view}')", show=False) for n, view in enumerate(_VIEWS, 1)),
    ]

    def __init__(
        self,
        log: RunLog,
        controls: Controls | None = None,
        budget: Budget | None = None,
        work: Callable[[], Coroutine[Any, Any, object]] | None = None,
    ) -> None:
        super().__init__()
        self._run_log, self._controls, self._budget = log, controls or Controls(), budget
        self._work, self._view = work, "live" if work else "steps"
        self._keys: list[str] = []
        self._labels: list[str] = []
        self._titles: list[str] = []
        """Of the steps that are closed, and so never change."""
        self._drawn: object = None
        self._shows_reasoning = True
        self._was_waiting = self._is_rejecting = False

    def compose(self) -> ComposeResult:
        yield Static(id="status")
        tabs = (Tab(f"{number} {view}", id=view) for number, view in enumerate(_VIEWS, 1))
        yield Tabs(*tabs, active=self._view)
        with Horizontal():
            yield OptionList(id="entries", markup=False)
            with VerticalScroll(id="reader"):
                yield Static(id="page")
        yield Input(placeholder="To the planner. Enter sends it, and Esc drops it.")
        yield Footer()

    def on_mount(self) -> None:
        self._entries, self._reader = self.query_one(OptionList), self.query_one(VerticalScroll)
        self._input, self._tabs = self.query_one(Input), self.query_one(Tabs)
        self._status, self._page = (self.query_one(one, Static) for one in ("#status", "#page"))
        self._tabs.can_focus = self._reader.can_focus = False
        self._entries.focus()
        self.set_interval(_FRAME_SECONDS, self._draw)
        if self._work:
            self.run_worker(self._work())

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        self._view, self._keys, self._labels = str(event.tab.id), [], []
        self._entries.clear_options()
        self._entries.display = self._view != "whiteboard"
        self._close_input()
        self._draw()

    def on_option_list_option_highlighted(self) -> None:
        self._draw_page()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if text := event.value.strip():
            self._run_log.add(Told(text))
        if text or self._is_rejecting:
            self._controls.decide(False)
        self._close_input()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_live = bool(self._work and not self._run_log.state.ended)
        is_steering = action in ("feedback", "interrupt", "manual")
        return self._controls.is_waiting if action == "decide" else is_live or not is_steering

    def action_view(self, view: str) -> None:
        self._tabs.active = view

    def action_turn(self, by: int) -> None:
        self.action_view(_VIEWS[(_VIEWS.index(self._view) + by) % len(_VIEWS)])

    def action_page(self, by: int) -> None:
        self._reader.scroll_relative(y=by * (self._reader.size.height - 1), animate=False)

    def action_decide(self, is_accepted: bool) -> None:
        if is_accepted:
            self._controls.decide(True)
        else:
            self.action_feedback()
            self._is_rejecting = True

    def action_feedback(self) -> None:
        self._input.display = True
        self._input.focus()

    def action_close_input(self) -> None:
        self._close_input()

    def action_interrupt(self) -> None:
        who = self._chosen if self._view == "live" else None
        if who and self._controls.is_running(who):
            self._controls.interrupt(who)
            if who == PLANNER:
                self.action_decide(False)
        else:
            self.notify("Choose a running agent in the live view first.")

    def action_manual(self) -> None:
        self._controls.is_manual = not self._controls.is_manual
        settings = self._run_log.state.settings | {"manual": self._controls.is_manual}
        self._run_log.add(Configured(settings))

    def action_reasoning(self) -> None:
        self._shows_reasoning = not self._shows_reasoning

    @property
    def _chosen(self) -> str | None:
        index = self._entries.highlighted
        return self._keys[index] if index is not None and index < len(self._keys) else None

    def _close_input(self) -> None:
        self._input.value, self._input.display, self._is_rejecting = "", False, False
        self.set_focus(self._entries if self._entries.display else None)

    def _draw(self) -> None:
        if (is_waiting := self._controls.is_waiting) != self._was_waiting:
            self._was_waiting = is_waiting
            self._status.set_class(is_waiting, "waiting")
            self.refresh_bindings()
        self._status.update(pages.line(self._standing()), layout=False)
        self._draw_entries()
        self._draw_page()

    def _standing(self) -> str:
        state, mode = self._run_log.state, "manual" if self._controls.is_manual else "autonomous"
        spent = self._budget if self._budget and not state.ended else state
        if state.ended:
            mode = f"{state.ended.ending.replace('_', ' ')} {state.ended.cause}"
        elif self._controls.is_waiting:
            mode = "waiting: y accepts, n rejects"
        elif self._controls.trouble:
            mode = self._controls.trouble
        elif not self._work:
            mode = "unfinished"
        most, seconds = state.settings.get("max_tokens"), state.settings.get("max_time", 0)
        tokens = f"{spent.tokens:,}" + (f"/{most:,}" if most else "")
        minutes = f"{spent.seconds / 60:.1f}/{seconds / 60:g}"
        return f"step {len(state.steps)} · {tokens} tokens · {minutes} min · {mode}"

    def _listed(self) -> dict[str, str]:
        state, drafts = self._run_log.state, self._controls.drafts
        if self._view == "live":
            return {
                who: f"{'●' if self._controls.is_running(who) else '○'} {who}"
                + (f" {(one.text or one.reasoning)[-30:]}" if (one := drafts.get(who)) else "")
                for who in pages.speakers(state.steps[-1], drafts)
            }
        if self._view == "steps":
            self._titles += map(pages.step_title, state.steps[len(self._titles) : -1])
            titles = [*self._titles, pages.step_title(state.steps[-1])]
            return {str(index): title for index, title in enumerate(titles)}
        if self._view == "repository":
            documents = pages.documents(state).items()
            return {name: f"{name} {summary_of(text[:400])}" for name, text in documents}
        return {}

    def _draw_entries(self) -> None:
        """Touches only the lines that have changed."""
        listed, chosen = self._listed(), self._chosen
        keys, labels = list(listed), list(listed.values())
        if keys[: len(self._keys)] != self._keys:
            self._entries.clear_options()
            self._labels = []
        for index, (old, new) in enumerate(zip(self._labels, labels, strict=False)):
            if old != new:
                self._entries.replace_option_prompt_at_index(index, pages.line(new))
        if added := labels[len(self._labels) :]:
            self._entries.add_options(map(pages.line, added))
        self._keys, self._labels = keys, labels
        if keys and self._entries.highlighted is None:
            newest = max(0, len(keys) - 2) if self._view == "steps" else 0
            self._entries.highlighted = keys.index(chosen) if chosen in listed else newest

    def _draw_page(self) -> None:
        state, chosen = self._run_log.state, self._chosen
        draft = self._controls.drafts.get(chosen or "") if self._view == "live" else None
        place = self._view, chosen
        is_past = self._view == "steps" and int(chosen or 0) < len(state.steps) - 1
        now = None if is_past else (len(state.steps), len(state.steps[-1].events), state.ended)
        drawn = place, now, draft and (draft.tokens, len(draft.text)), self._shows_reasoning
        if drawn == self._drawn:
            return
        has_moved = not isinstance(self._drawn, tuple) or self._drawn[0] != place
        self._drawn, was_at_end = drawn, self._reader.scroll_y >= self._reader.max_scroll_y
        self._page.update(self._text(chosen))
        if self._view == "live" and (has_moved or was_at_end):
            self._reader.scroll_end(animate=False)
        elif has_moved:
            self._reader.scroll_home(animate=False)

    def _text(self, chosen: str | None) -> Text:
        state = self._run_log.state
        if self._view == "whiteboard" or chosen is None:
            return pages.plain(state.whiteboard or "The whiteboard is empty.")
        if self._view == "live":
            draft = self._controls.drafts.get(chosen)
            return pages.agent_page(state.steps[-1], chosen, draft, self._shows_reasoning)
        if self._view == "steps":
            return pages.step_page(state.steps[int(chosen)], self._shows_reasoning)
        return pages.plain(pages.documents(state).get(chosen, ""))
