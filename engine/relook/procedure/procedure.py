"""One procedure, brought up to date by each frame's features and by the user."""

from msgspec.structs import replace

from relook.perception.features import FrameFeatures
from relook.perception.outlines import Outline
from relook.perception.requests import Pictures
from relook.procedure.events import Mark, StatusMark, TreatmentMark, Undo, Withdrawal, WithdrawalMark
from relook.procedure.landmarks import CaecumDetector, PreparationGrader
from relook.procedure.missed_polyps import MissedPolypRule
from relook.procedure.records import Alert, Finding, Status
from relook.procedure.state import ProcedureState
from relook.procedure.stretches import UnseenStretchRule
from relook.procedure.tools import ToolRule
from relook.procedure.treatment import TreatmentSite
from relook.settings import Settings
from relook.thresholds import RuleSettings
from relook.timing import INSTANT
from relook.tracking.polyp import TrackedPolyp
from relook.tracking.polyps import PolypTracker


class Procedure:
    """Runs the rules, and takes the user's marks. Call from one thread.

    Args:
        threshold: The score that confirms a track.
        settings: The user's choices.
        pictures: Answers the rules' requests about pixels.
        rules: The thresholds; by default, the shipped ones.
        state: A stored procedure to go on with.

    Attributes:
        state: All that has been decided and marked.
        frame: The features of the latest frame.
        outlines: What to draw on that frame.
        directions: Each open alert's id with the clock direction to turn to now, where that is known.
        caecum: Whether the scope is at the caecum.
        preparation: How clean the bowel is here.
        estimates_withdrawal: Whether the caecum starts a withdrawal that nobody gave. Off when live.
    """

    def __init__(
        self,
        threshold: float,
        settings: Settings,
        pictures: Pictures,
        rules: RuleSettings | None = None,
        state: ProcedureState | None = None,
    ) -> None:
        self.state, self._pictures, self._rules = state or ProcedureState(), pictures, rules or RuleSettings()
        if settings.withdrawal_from is not None:
            self.state.apply(Withdrawal(settings.withdrawal_from, stretches_from=settings.withdrawal_from))
        self.frame: FrameFeatures | None = None
        self.outlines: tuple[Outline, ...] = ()
        self.directions: dict[int, int] = {}
        self._polyps = PolypTracker(
            threshold, pictures, self._rules, self.state.next_id(Finding), self._is_alerted, self._is_examined
        )
        self._missed_polyps = MissedPolypRule(self.state, settings.examined_after, self._rules.alerts)
        # Rules about the wall. Each has `update(frame)` and `reset()`, and runs during withdrawal only.
        self._wall_rules = [UnseenStretchRule(self.state, pictures, self._rules)]
        self._site = TreatmentSite(None, pictures, self._rules)
        self._tools = ToolRule(self.state)
        self.caecum = CaecumDetector()
        self.preparation = PreparationGrader()
        self.estimates_withdrawal = False

    @property
    def time(self) -> float:
        """The latest frame's time, in seconds."""
        return self.frame.time if self.frame else 0.0

    def update(self, frame: FrameFeatures, at_end: bool = False) -> None:
        """Take the next frame. `at_end` marks a recording's last, after which nothing can be examined."""
        self.frame = frame
        self._polyps.follow(frame)
        self._follow_landmarks(frame)
        if self.state.is_treating:
            if self._site.update(frame):
                self.mark(TreatmentMark(treating=False, automatic=True))
            if at_end:
                self.conclude()
            return
        self._polyps.update(frame)
        self._missed_polyps.update(frame, self._polyps.polyps)
        self._tools.update(frame, self._polyps.polyps)
        for earlier, later in self._polyps.duplicates(frame):
            if self._may_merge(earlier, later):
                self._polyps.merge(earlier, later)
                self._missed_polyps.merge(frame, earlier, later)
                break
        if at_end:
            self.conclude()
        start = self.state.stretches_from
        for rule in self._wall_rules:
            if start is not None and frame.time >= start - INSTANT:
                rule.update(frame)
            else:
                rule.reset()
        self.outlines = self._polyps.tracker.outlines(frame)
        self.directions = self._missed_polyps.directions(frame, self._polyps.polyps)

    def conclude(self) -> None:
        """Raise the alerts that were still waiting, as no frame follows."""
        if self.frame:
            self._missed_polyps.conclude(self.frame, self._polyps.polyps)

    def start_withdrawal(self) -> None:
        """Start the withdrawal now, unless the user has said that it began already."""
        start = self.state.withdrawal_from
        if start is None or start > self.time or self.state.is_withdrawal_estimated:
            self.mark(WithdrawalMark())

    def toggle_treating(self) -> None:
        """Start or end a treatment. The polyp at hand when it starts counts as examined."""
        polyp = None if self.state.is_treating else self._polyp_at_hand()
        if not self.state.is_treating:
            self._site = TreatmentSite(polyp.place if polyp else None, self._pictures, self._rules)
        is_unexamined = polyp and not self._is_examined(polyp.id)
        self.mark(
            TreatmentMark(
                treating=not self.state.is_treating, finding=polyp.id if polyp and is_unexamined else None
            )
        )

    def mark_examined(self, finding_id: int) -> None:
        """Mark a finding as examined, which resolves its alert."""
        self.mark(StatusMark.on(self.state.get(Finding, finding_id), Status.EXAMINED))

    def dismiss_finding(self, finding_id: int) -> None:
        """Dismiss a finding, and its alert."""
        self.mark(StatusMark.on(self.state.get(Finding, finding_id), Status.DISMISSED))

    def dismiss_alert(self, alert_id: int) -> None:
        """Dismiss an open alert, and its finding if it has one."""
        if (alert := self.state.get(Alert, alert_id)).is_open:
            self.mark(StatusMark.on(alert, Status.DISMISSED))

    def mark(self, mark: Mark) -> None:
        """Make any mark, at the latest frame's time."""
        self._apply(replace(mark, time=self.time))

    def undo(self) -> bool:
        """Take back the user's last mark. Returns False if there is none."""
        own = [mark for mark in self.state.marks.values() if not getattr(mark, "automatic", False)]
        if own:
            self._apply(Undo(own[-1].id))
        return bool(own)

    def _follow_landmarks(self, frame: FrameFeatures) -> None:
        self.caecum.update(frame)
        self.preparation.update(frame)
        if self.estimates_withdrawal and self.caecum.is_sure and self.state.withdrawal_from is None:
            checked_from = frame.time if self.state.stretches_from is None else self.state.stretches_from
            self.state.apply(Withdrawal(frame.time, stretches_from=checked_from, estimated=True))

    def _apply(self, event: Mark | Undo) -> None:
        was_treating = self.state.is_treating
        self.state.apply(event)
        if self.state.is_treating != was_treating:  # nothing is tracked across a treatment
            self._polyps.tracker.tracks, self.outlines, self.directions = [], (), {}
            for rule in self._wall_rules:
                rule.reset()

    def _is_alerted(self, finding_id: int) -> bool:
        return bool((alert := self.state.alert_of(finding_id)) and alert.is_open)

    def _is_examined(self, finding_id: int) -> bool:
        return self.state.get(Finding, finding_id).status is Status.EXAMINED

    def _may_merge(self, earlier: TrackedPolyp, later: TrackedPolyp) -> bool:
        """Not if the user has judged the later one, and never into one that was dismissed."""
        marked = (mark.finding for mark in self.state.marks.values() if isinstance(mark, StatusMark))
        return later.id not in marked and self.state.get(Finding, earlier.id).status is not Status.DISMISSED

    def _polyp_at_hand(self) -> TrackedPolyp | None:
        """A snare or a splash may have hidden it just now, but its place must still be in view."""
        near = [
            polyp
            for polyp in self._polyps.polyps
            if self.frame
            and not self.frame.is_after(polyp.last_seen, self._rules.alerts.at_hand_for)
            and polyp.is_at_hand(self.frame)
        ]
        return max(near, key=lambda polyp: (polyp.last_seen, polyp.latest.radius), default=None)
