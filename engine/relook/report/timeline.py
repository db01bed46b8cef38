"""How good the view was, over a whole recording."""

import math
from bisect import bisect_right
from dataclasses import dataclass

from relook.findings.moment import INSTANT, RECORDING_GAP
from relook.observation import Observation
from relook.perception.view import View


@dataclass
class Run:
    view: View
    treating: bool
    start: float
    end: float
    counted_before: tuple[float, float]

    def counted_until(self, time: float) -> tuple[float, float]:
        """Seconds since the first frame that count as withdrawal time, and those with a clear view."""
        seconds = max(min(time, self.end) - self.start, 0) * (not self.treating)
        inside, clear = self.counted_before
        return inside + seconds * (self.view is not View.NO_PICTURE), clear + seconds * (
            self.view is View.CLEAR
        )


class Timeline:
    def __init__(self) -> None:
        self.runs: list[Run] = []

    def add(self, observation: Observation) -> None:
        if self.runs and observation.time - (last := self.runs[-1].end) > RECORDING_GAP:
            self._begin(View.NO_PICTURE, False, last)
        self.end_at(observation.time)
        state = observation.view, observation.treating
        if not self.runs or (self.runs[-1].view, self.runs[-1].treating) != state:
            self._begin(*state, observation.time)

    def end_at(self, time: float) -> None:
        if self.runs:
            self.runs[-1].end = time

    def seconds(self, view: View) -> float:
        return sum(run.end - run.start for run in self.runs if run.view is view)

    def treatments(self) -> list[tuple[float, float]]:
        spans: list[tuple[float, float]] = []
        for run in (run for run in self.runs if run.treating):
            spans.append((spans.pop()[0] if spans and spans[-1][1] == run.start else run.start, run.end))
        return spans

    def withdrawal(self, start: float | None, until: float = math.inf) -> tuple[float, float] | None:
        """Its seconds inside the body and not treating, and the share of them with a clear view."""
        if start is None or not self.runs:
            return None
        (inside_before, clear_before), (inside, clear) = map(self._counted_until, (start, until))
        seconds = inside - inside_before
        return (seconds, (clear - clear_before) / seconds) if seconds > INSTANT else None

    def run_at(self, time: float) -> Run | None:
        count = bisect_right(self.runs, time, key=lambda run: run.start)
        return self.runs[count - 1] if count else None

    def _counted_until(self, time: float) -> tuple[float, float]:
        return run.counted_until(time) if (run := self.run_at(time)) else (0.0, 0.0)

    def _begin(self, view: View, treating: bool, time: float) -> None:
        counted = self.runs[-1].counted_until(time) if self.runs else (0.0, 0.0)
        self.runs.append(Run(view, treating, time, time, counted))
