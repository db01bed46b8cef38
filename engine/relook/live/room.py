"""Procedures one after another: when each begins and ends, and that nothing carries over."""

import enum
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from relook.analyser import Analyser
from relook.arrays import Shares
from relook.findings.procedure import Procedure
from relook.inference import Runtime
from relook.live.case import Case
from relook.observation import Observation
from relook.perception.view import View
from relook.record.events import read_events
from relook.settings import Settings
from relook.video.frame import Frame

SUSTAINED = 1.0  # seconds of endoscopic picture that begin a procedure
OUTSIDE = 3.0  # seconds without one, after which an ended procedure's scope is out
NEXT_PATIENT = 60.0  # seconds without one that end a procedure
CONTINUE_FOR = 120.0  # seconds into a new procedure in which the last may be taken up instead
SAME_PATIENT = 900.0  # seconds after its end, or a crash, for which a procedure may be continued
SAVE_EVERY = 0.5  # seconds


class Phase(enum.StrEnum):
    CHECKING = "checking"  # the room check: analysed, and not recorded
    WAITING = "waiting"
    INSERTION = "insertion"
    WITHDRAWAL = "withdrawal"
    TREATING = "treating"
    ENDED = "ended"  # by the user, with the scope still inside: not analysed


@dataclass(frozen=True)
class LiveConfig:
    archive: Path  # holds a folder for each procedure
    settings: Settings
    record_video: bool = False
    field: Shares | None = None  # the user's correction
    checking: bool = False


class Room:
    """For the analysis thread. Times are on the capture's clock."""

    def __init__(self, runtime: Runtime, arrangement: LiveConfig) -> None:
        self.runtime, self.arrangement = runtime, arrangement
        self.case: Case | None = None
        self.last: Case | None = None  # the one before, while it may be continued
        self.rate, self.now = 25.0, 0.0
        self._analysed: tuple[Frame, Observation] | None = None
        self._is_ended = False
        self._inside_at = self._outside_at = self._saved_at = self._closed_at = 0.0
        self._disk = ThreadPoolExecutor(1, "relook-disk")

    @property
    def procedure(self) -> Procedure | None:
        return self.case.analyser.procedure if self.case and self.case.record else None

    @property
    def phase(self) -> Phase:
        if (procedure := self.procedure) is None:
            if self.arrangement.checking:
                return Phase.CHECKING
            return Phase.ENDED if self._is_ended else Phase.WAITING
        if procedure.is_treating:
            return Phase.TREATING
        return Phase.INSERTION if procedure.settings.withdrawal_from is None else Phase.WITHDRAWAL

    @property
    def analysed(self) -> tuple[Frame, Observation] | None:
        """The last frame, and what is known with the user's marks since."""
        if self._analysed is None or self.case is None:
            return None
        return self._analysed[0], self.case.analyser.as_marked(self._analysed[1])

    def analyse(self, frame: Frame) -> None:
        self.pass_time(frame.time)
        case = self.case = self.case or Case(self._new_analyser(), frame.time)
        observation = case.observe(frame)
        self._analysed = frame, observation
        self._note_view(case, observation.view)
        if case.record is None:
            self._await_procedure(case, observation.view)

    def pass_time(self, now: float) -> None:
        """Call also while no frames come."""
        self.now = now
        if now - self._inside_at >= OUTSIDE and self._is_ended:
            self._is_ended = False
        if self.case and self.case.record:
            if now - self._inside_at >= NEXT_PATIENT:
                self._close_case()
            elif now - self._saved_at >= SAVE_EVERY:
                self._saved_at = now
                self.case.save()
        is_under_way = self.case and self.case.record and now - self.case.origin > CONTINUE_FOR
        if is_under_way or now - self._closed_at > SAME_PATIENT:
            self.last = None

    def pass_unanalysed(self, frame: Frame) -> None:
        """With no runtime, the record and its video go on, and still end when the scope is out."""
        self.pass_time(frame.time)
        if self.case:
            self._note_view(self.case, self.case.analyser.view_of(self.case.on_own_clock(frame)))

    def note_damage(self, what: str) -> None:
        if self.case:
            self.case.note_damage(f"{what} at {self.now - self.case.origin:.0f} s")

    def rearrange(self, arrangement: LiveConfig) -> None:
        """Settings hold from the next procedure; the field and the video, at once."""
        self.arrangement = arrangement
        if self.case and self.case.record:
            self.case.analyser.choose_field(arrangement.field)
            self.case.set_video(arrangement.record_video, self.rate)
        else:
            self._close_case()

    def mark(self, mark: Callable[[Procedure], object]) -> None:
        if self.case and (procedure := self.procedure):
            mark(procedure)
            self.case.save()

    def snapshot(self, tell: Callable[[str], object]) -> bool:
        """Whether there was an endoscopic picture to keep. `tell` hears, on another thread, how it went."""
        if self.case and self.case.record and (now := self.analysed) and now[1].view is not View.NO_PICTURE:
            self.case.record.snapshot(*now, tell)
            return True
        return False

    def end(self) -> None:
        """End the procedure; or if that is done already, let the next begin."""
        if self.procedure:
            self._close_case()
            self._is_ended = True
        elif self._is_ended:
            self._is_ended = False

    def continue_last(self) -> None:
        if self.last and self.last.record:
            self._resume(self.last, self.last.record.folder)

    def take_up(self, folder: Path) -> None:
        """Continue a procedure that a crash cut short."""
        stored = read_events(folder)
        history, analyser = stored.history, self._new_analyser()
        procedure = analyser.procedure
        procedure.ledger.findings, procedure.ledger.alerts = history.ledger.findings, history.ledger.alerts
        procedure.settings = replace(procedure.settings, withdrawal_from=history.withdrawal_from)
        elapsed = max((datetime.now().astimezone() - stored.started).total_seconds(), history.end) + OUTSIDE
        self._resume(Case(analyser, self.now - elapsed, history.timeline), folder)
        self.note_damage(
            f"Relook stopped at {history.end:.0f} s and, unable to recognise earlier polyps, went on"
        )

    def close(self) -> None:
        """Returns once everything is on disk."""
        self._close_case()
        self._disk.shutdown()

    def _note_view(self, case: Case, view: View) -> None:
        if (
            view is View.NO_PICTURE or case.analyser.is_still
        ):  # a processor may be left frozen between patients
            self._outside_at = self.now
        elif self.now - self._outside_at >= SUSTAINED:  # a flash of something red keeps no procedure open
            self._inside_at = self.now

    def _await_procedure(self, case: Case, view: View) -> None:
        """A case becomes a procedure only if it has shown nothing but the picture that begins it."""
        lasted = self.now - case.origin
        if self.phase is not Phase.WAITING or self._outside_at == self.now or lasted > 2 * SUSTAINED:
            case.run_up = None
        if self.phase is Phase.WAITING and view is View.CLEAR:
            if case.run_up is None:
                self.case = None
            elif lasted >= SUSTAINED:
                self._inside_at = self.now
                case.open_record(self.arrangement.archive / f"{datetime.now():%Y-%m-%d_%H-%M-%S}", self._disk)
                case.set_video(self.arrangement.record_video, self.rate)

    def _resume(self, case: Case, folder: Path) -> None:
        """A procedure begun meanwhile keeps its own record."""
        self._close_case()
        self.case, self.last, self._is_ended, self._inside_at = case, None, False, self.now
        case.open_record(folder, self._disk, replace(case.analyser.procedure.ledger))
        self.rearrange(replace(self.arrangement, checking=False))

    def _close_case(self) -> None:
        if self.case and self.case.record:
            self.case.close(self.now)
            self.last, self._closed_at = self.case, self.now
        self.case = self._analysed = None

    def _new_analyser(self) -> Analyser:
        analyser = Analyser(self.runtime, self.arrangement.settings)
        analyser.choose_field(self.arrangement.field)
        return analyser
