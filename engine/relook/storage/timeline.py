"""How good the view was, over a whole recording."""

import math
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from relook.observation import Observation
from relook.perception.view import FROZEN_AFTER, View
from relook.procedure.landmarks import Preparation
from relook.timing import INSTANT, PAUSE, SPARSE_INTERVAL, FrameTimer

LEFT_FROZEN = 30.0  # seconds of still picture; nobody is withdrawing meanwhile
SUSTAINED = 1.0  # seconds of moving picture; less is a flicker of a processor that was left frozen


@dataclass
class Run:
    """Successive frames that are alike in all but their time. Times are in seconds."""

    view: View
    treating: bool
    still: bool
    tool: bool
    preparation: Preparation | None
    start: float
    end: float
    counted_before: tuple[float, float]

    def counted_until(self, time: float) -> tuple[float, float]:
        """Seconds since the first frame that count as withdrawal time, and those with a clear view."""
        is_idle = self.treating or self.tool or (self.still and self.end - self.start > LEFT_FROZEN)
        seconds = max(min(time, self.end) - self.start, 0) * (not is_idle)
        inside, clear = self.counted_before
        return inside + seconds * (self.view is not View.NO_PICTURE), clear + seconds * (
            self.view is View.CLEAR
        )


class Timeline:
    """The runs of a record, and the durations that follow from them."""

    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.slow_gaps: list[tuple[float, float]] = []  # the start and length of each, at a slow frame rate
        self._timer = FrameTimer()

    @property
    def end(self) -> float:
        """How far it reaches, in seconds."""
        return self.runs[-1].end if self.runs else 0.0

    def add(self, observation: Observation) -> None:
        """Take the next frame. A pause before it counts as no picture."""
        timing = self._timer.update(observation.time)
        if timing.is_slow and not timing.follows_pause:
            self.slow_gaps.append((timing.time - timing.gap, timing.gap))
        elif len(self.slow_gaps) == 1:  # one long gap is no slow rate
            self.slow_gaps.clear()
        if timing.gap > (SPARSE_INTERVAL + INSTANT if timing.is_slow else PAUSE):
            self.end_at(timing.time - timing.gap + timing.step * (not timing.follows_pause))
            self._begin(View.NO_PICTURE, self.runs[-1].end)
        self.end_at(observation.time)
        state: dict[str, Any] = {
            "view": observation.view,
            "treating": observation.treating,
            "still": observation.still or observation.view is View.FROZEN,
            "tool": observation.tool,
            "preparation": observation.preparation,
        }
        if not self.runs or any(getattr(self.runs[-1], name) != value for name, value in state.items()):
            self._begin(time=observation.time, **state)

    def end_at(self, time: float) -> None:
        """Let the last frame last until this time."""
        if self.runs:
            self.runs[-1].end = time

    def seconds(self, view: View) -> float:
        """The time spent in one view."""
        return sum(run.end - run.start for run in self.runs if run.view is view)

    def treatments(self) -> list[tuple[float, float]]:
        """The start and end of each."""
        return self.spans(lambda run: run.treating)

    def graded(self, grade: Preparation) -> list[tuple[float, float]]:
        """The start and end of each time that the preparation had this grade."""
        return self.spans(lambda run: run.preparation is grade)

    def spans(self, holds: Callable[[Run], bool]) -> list[tuple[float, float]]:
        """The start and end of each unbroken time for which something holds."""
        spans: list[tuple[float, float]] = []
        for run in filter(holds, self.runs):
            spans.append((spans.pop()[0] if spans and spans[-1][1] == run.start else run.start, run.end))
        return spans

    def withdrawal(self, start: float | None, until: float | None = None) -> tuple[float, float] | None:
        """Its seconds inside the body, with no treatment or tool, and the share of them with a clear view.

        Without `until`, it lasts for as long as the picture moves.
        """
        if start is None or not self.runs:
            return None
        until = self._moving_until() if until is None else until
        (inside_before, clear_before), (inside, clear) = map(self._counted_until, (start, until))
        seconds = inside - inside_before
        return (seconds, (clear - clear_before) / seconds) if seconds > INSTANT else None

    def limits(self) -> list[str]:
        """What a slow frame rate kept from being checked, in sentences for the report."""
        if not self.slow_gaps:
            return []
        seconds = sum(gap for _, gap in self.slow_gaps)
        return [
            f"For {seconds:.0f} s there were only {len(self.slow_gaps) / seconds:.2g} frames a second. "
            "There, unseen stretches were not checked, a polyp that passed between two frames is not found, "
            "one that is in a single frame raises no alert, and one may be listed more than once."
        ]

    def faults(self, withdrawal_from: float | None) -> list[str]:
        """Why the analysis of a whole recording is incomplete, though every frame could be read."""
        faults = []
        if sparse := [(at, at + gap) for at, gap in self.slow_gaps if gap > SPARSE_INTERVAL + INSTANT]:
            faults.append(f"under one frame in 2 s from {sparse[0][0]:.0f} s to {sparse[-1][1]:.0f} s")
        if (withdrawal_from or 0) > self.end:
            faults.append(f"its withdrawal starts at {withdrawal_from:g} s, after its end")
        return faults

    def run_at(self, time: float) -> Run | None:
        """The run that holds this time, or the last one."""
        count = bisect_right(self.runs, time, key=lambda run: run.start)
        return self.runs[count - 1] if count else None

    def _moving_until(self) -> float:
        """When the picture stopped for good: a processor is often left frozen after the scope is out."""
        end, moving = math.inf, 0.0
        for run in reversed(self.runs):
            moving = 0.0 if run.still or run.view is View.NO_PICTURE else moving + run.end - run.start
            if moving >= SUSTAINED:
                break
            end = run.start - FROZEN_AFTER if run.still and run.view is not View.NO_PICTURE else end
        return end

    def _counted_until(self, time: float) -> tuple[float, float]:
        return run.counted_until(time) if (run := self.run_at(time)) else (0.0, 0.0)

    def _begin(
        self,
        view: View,
        time: float,
        treating: bool = False,
        still: bool = False,
        tool: bool = False,
        preparation: Preparation | None = None,
    ) -> None:
        counted = self.runs[-1].counted_until(time) if self.runs else (0.0, 0.0)
        self.runs.append(
            Run(view, treating, still, tool, preparation, start=time, end=time, counted_before=counted)
        )
