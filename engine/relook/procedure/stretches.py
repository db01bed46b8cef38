"""Unseen stretches: the view was lost during withdrawal, and came back somewhere else."""

import math
from collections import deque
from dataclasses import dataclass

from relook.perception.features import FrameFeatures
from relook.perception.requests import Pictures, Similarity, WallMatch
from relook.perception.thumbnail import Thumbnail
from relook.perception.view import View
from relook.procedure.records import Alert, AlertKind
from relook.procedure.state import ProcedureState
from relook.thresholds import RuleSettings
from relook.timing import INSTANT


@dataclass(frozen=True)
class Keyframe:
    """The sharpest clear frame of a short spell."""

    spell_start: float
    frame: FrameFeatures
    thumbnail: Thumbnail


class UnseenStretchRule:
    """After a blind spell, looks for the last clear views, and raises an alert if they are gone."""

    def __init__(self, state: ProcedureState, pictures: Pictures, rules: RuleSettings) -> None:
        self._state, self._pictures, self._settings = state, pictures, rules.alerts
        self._deliberate_freeze = rules.tracking.deliberate_freeze
        self._keyframes: deque[Keyframe] = deque(maxlen=rules.alerts.keyframes)
        self._watched: deque[tuple[int, list[FrameFeatures]]] = deque(maxlen=rules.alerts.watched_stretches)
        self._blind = self._clear = self._outside = self._calm_needed = self._last_clear = 0.0  # seconds
        self._compared_at = self._looked_back_at = -math.inf

    def update(self, frame: FrameFeatures) -> None:
        """Take the next frame of the withdrawal."""
        if frame.follows_pause or frame.is_slow:  # such frames overlap too little to know the wall again
            self.reset()
        if frame.view is View.CLEAR:
            self._on_clear_view(frame)
            self._resolve_revisited(frame)
        elif frame.view is not View.FROZEN:
            self._clear = max(self._clear - self._settings.unsettling * frame.step, 0)
            # A tool works on one place, however much it bleeds or is washed.
            self._blind += frame.step * (bool(self._keyframes) and not frame.tool)
            self._outside += frame.step * (frame.view is View.NO_PICTURE)
            if self._outside >= self._settings.outside_after - INSTANT:
                self.reset()
        elif frame.frozen_for >= self._deliberate_freeze - INSTANT:
            if self._was_blind:
                self._compare(frame, last_chance=True)
            self.reset()  # the scope may go anywhere meanwhile, and by the user's choice

    def reset(self) -> None:
        """Forget the last clear views: whatever comes next need not join on to them."""
        self._keyframes.clear()
        self._blind = self._outside = 0.0

    @property
    def _was_blind(self) -> bool:
        return self._blind >= self._settings.blind_for - INSTANT

    def _on_clear_view(self, frame: FrameFeatures) -> None:
        self._calm_needed -= frame.step
        self._clear = min(self._clear + frame.step, self._settings.settled_after)
        settled = self._clear >= self._settings.settled_after - INSTANT
        if self._was_blind and (settled or frame.is_after(self._compared_at, self._settings.compare_every)):
            self._compare(frame, last_chance=settled)
        if not self._was_blind:
            # Clear view pays off short losses, or stray bad frames would add up to a stretch.
            self._blind, self._outside = max(self._blind - frame.step, 0), 0.0
            self._remember(frame)

    def _compare(self, frame: FrameFeatures, last_chance: bool) -> None:
        self._compared_at, views = frame.time, [keyframe.frame for keyframe in reversed(self._keyframes)]
        similarities = (self._pictures.answer(Similarity.of_views(view, frame)) for view in views)
        if self._shows_any(frame, views) or any(one >= self._settings.same_view for one in similarities):
            self._blind = 0.0
        elif last_chance:
            self._raise_alert(frame)

    def _remember(self, frame: FrameFeatures) -> None:
        self._last_clear, last = frame.time, self._keyframes[-1] if self._keyframes else None
        if last is None or frame.is_after(last.spell_start, self._settings.keyframe_every):
            self._keyframes.append(Keyframe(frame.time, frame, self._pictures.thumbnail()))
        elif frame.sharpness > last.frame.sharpness:
            self._keyframes[-1] = Keyframe(last.spell_start, frame, self._pictures.thumbnail())

    def _raise_alert(self, frame: FrameFeatures) -> None:
        if self._calm_needed <= 0:
            # The very last keyframe may hold only frames in which the view was already going.
            shown = max(list(self._keyframes)[-2:], key=lambda keyframe: keyframe.frame.sharpness)
            alert = Alert(
                id=self._state.next_id(Alert),
                kind=AlertKind.UNSEEN_STRETCH,
                since=self._last_clear,
                raised_at=frame.time,
                thumbnail=shown.thumbnail,
            )
            self._state.apply(alert)
            self._watched.append((alert.id, [keyframe.frame for keyframe in self._keyframes]))
        self._calm_needed = self._settings.calm_after
        self.reset()

    def _resolve_revisited(self, frame: FrameFeatures) -> None:
        if frame.is_after(self._looked_back_at, self._settings.keyframe_every):
            self._looked_back_at = frame.time
            for alert_id, views in self._watched:
                if self._state.get(Alert, alert_id).is_open and self._shows_any(frame, views):
                    self._state.amend(Alert, alert_id, resolved_at=frame.time)

    def _shows_any(self, frame: FrameFeatures, views: list[FrameFeatures]) -> bool:
        return any(self._pictures.answer(WallMatch(view, frame)) for view in views)
