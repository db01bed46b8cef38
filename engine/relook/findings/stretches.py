"""Unseen stretches: the view was lost during withdrawal, and came back somewhere else."""

from collections import deque
from dataclasses import dataclass

from relook.findings.ledger import Ledger
from relook.findings.moment import DELIBERATE_FREEZE, INSTANT, Moment
from relook.findings.records import AlertKind
from relook.perception.recognition import Appearance
from relook.perception.thumbnail import Thumbnail
from relook.perception.view import View

BLIND_FOR = 1.0  # seconds of unusable view that could hide a stretch of wall
SETTLED_AFTER = 0.9  # seconds of clear view, in which the old place may yet turn up
UNSETTLING = 3  # a bad moment undoes this many clear ones
CALM_AFTER = 3.0  # seconds of clear view; until then, more bad view belongs to the same alert
OUTSIDE_AFTER = 1.0  # seconds with no endoscopic picture: the scope has left the body
LANDMARK_EVERY, LANDMARKS = 0.5, 3
LOOK_EVERY, LOOK_BACK_EVERY = 0.3, 0.5  # seconds between searches for the old place
WATCHED_ALERTS = 3
SAME_VIEW = 0.65  # likeness; after a wash the wall has moved, and its fine detail may not match


@dataclass(frozen=True)
class Keyframe:
    """The crispest clear frame of half a second."""

    opened_at: float
    crispness: float
    appearance: Appearance
    portrait: Thumbnail


class StretchWatch:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._landmarks: deque[Keyframe] = deque(maxlen=LANDMARKS)
        self._watched: deque[tuple[int, list[Appearance]]] = deque(maxlen=WATCHED_ALERTS)
        self._blind = self._clear = self._outside = self._calm_needed = self._frozen = 0.0
        self._last_clear = self._looked_at = self._looked_back_at = -LOOK_BACK_EVERY

    def update(self, moment: Moment) -> None:
        """Call during withdrawal only."""
        if moment.timing.follows_pause or moment.timing.is_slow:  # too little overlap to know the wall again
            self.start_afresh()
        self._frozen = self._frozen + moment.step if moment.view is View.FROZEN else 0.0
        if moment.view is View.CLEAR:
            self._on_clear_view(moment)
            self._look_for_alerted_places(moment)
        elif moment.view is View.FROZEN:
            if self._frozen < DELIBERATE_FREEZE - INSTANT:
                return
            if self._was_blind:
                self._judge(moment, last_chance=True)
            self.start_afresh()  # the scope may go anywhere meanwhile, and by the user's choice
        else:
            self._clear = max(self._clear - UNSETTLING * moment.step, 0)
            self._blind += moment.step * bool(self._landmarks)
            self._outside += moment.step * (moment.view is View.NO_PICTURE)
            if self._outside >= OUTSIDE_AFTER - INSTANT:
                self.start_afresh()

    @property
    def _was_blind(self) -> bool:
        return self._blind >= BLIND_FOR - INSTANT

    def _on_clear_view(self, moment: Moment) -> None:
        self._calm_needed -= moment.step
        self._clear = min(self._clear + moment.step, SETTLED_AFTER)
        settled = self._clear >= SETTLED_AFTER - INSTANT
        if self._was_blind and (settled or moment.is_after(self._looked_at, LOOK_EVERY)):
            self._judge(moment, last_chance=settled)
        if not self._was_blind:
            # Clear view pays off short losses, or stray bad frames would add up to a stretch.
            self._blind, self._outside = max(self._blind - moment.step, 0), 0.0
            self._remember(moment)

    def _judge(self, moment: Moment, last_chance: bool) -> None:
        self._looked_at = moment.time
        if self._is_back(moment):
            self._blind = 0.0
        elif last_chance:
            self._alert(moment)

    def _remember(self, moment: Moment) -> None:
        self._last_clear = moment.time
        if not self._landmarks or moment.is_after(self._landmarks[-1].opened_at, LANDMARK_EVERY):
            self._landmarks.append(
                Keyframe(moment.time, moment.crispness, moment.appearance, moment.portrait)
            )
        elif moment.crispness > (last := self._landmarks[-1]).crispness:
            self._landmarks[-1] = Keyframe(
                last.opened_at, moment.crispness, moment.appearance, moment.portrait
            )

    def _is_back(self, moment: Moment) -> bool:
        views = [landmark.appearance for landmark in reversed(self._landmarks)]
        return _shows_any(moment, views) or any(is_same_view(view, moment.appearance) for view in views)

    def _alert(self, moment: Moment) -> None:
        if self._calm_needed <= 0:
            # The very last one may hold only the frames in which the view was already going.
            shown = max(list(self._landmarks)[-2:], key=lambda landmark: landmark.crispness)
            alert = self._ledger.raise_alert(
                AlertKind.UNSEEN_STRETCH, self._last_clear, moment.time, shown.portrait
            )
            self._watched.append((alert, [landmark.appearance for landmark in self._landmarks]))
        self._calm_needed = CALM_AFTER
        self.start_afresh()

    def start_afresh(self) -> None:
        self._landmarks.clear()
        self._blind = self._outside = 0.0

    def _look_for_alerted_places(self, moment: Moment) -> None:
        if moment.is_after(self._looked_back_at, LOOK_BACK_EVERY):
            self._looked_back_at = moment.time
            for alert, views in self._watched:
                if self._ledger.alert(alert).is_open and _shows_any(moment, views):
                    self._ledger.resolve(alert, moment.time)


def _shows_any(moment: Moment, views: list[Appearance]) -> bool:
    return any(view.find_in(moment.appearance) for view in views)


def is_same_view(earlier: Appearance, later: Appearance) -> bool:
    """By coarse likeness alone."""
    before, after = (view.around(view.field.centre, view.field.span / 10) for view in (earlier, later))
    return before.likeness(after) >= SAME_VIEW
