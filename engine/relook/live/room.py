"""Procedures one after another: when each begins and ends, and that nothing carries over."""

import enum
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from relook.arrays import Shares
from relook.inference import Runtime
from relook.live.case import Case
from relook.observation import Observation
from relook.perception.extractor import FeatureExtractor
from relook.perception.view import View
from relook.pipeline import Analyser
from relook.procedure.events import TreatmentMark
from relook.procedure.procedure import Procedure
from relook.procedure.state import ProcedureState
from relook.report.annotation import write_snapshot
from relook.report.folder import write_reports
from relook.settings import Settings
from relook.storage.journal import EVENTS, read_record
from relook.storage.writer import Disk, RecordWriter
from relook.video.frame import Frame


@dataclass(frozen=True)
class RoomSettings:
    """When procedures begin and end, in seconds. Longer times split fewer, and may join two patients."""

    sustained: float = 1.0  # of endoscopic picture, to begin a procedure
    outside_after: float = 3.0  # without one, after which an ended procedure's scope is out
    next_patient: float = 60.0  # without one, to end a procedure
    continue_for: float = 120.0  # into a new procedure, in which the last may be taken up instead
    same_patient: float = 900.0  # after its end, or a crash, for which a procedure may be continued
    save_every: float = 0.5  # between flushes to disk


SETTINGS = RoomSettings()


class Phase(enum.StrEnum):
    """Where things stand in the room."""

    CHECKING = "checking"  # the room check: analysed, and not recorded
    WAITING = "waiting"
    INSERTION = "insertion"
    WITHDRAWAL = "withdrawal"
    TREATING = "treating"
    ENDED = "ended"  # by the user, with the scope still inside: not analysed


@dataclass(frozen=True)
class LiveConfig:
    """What the user has chosen for a live source."""

    archive: Path  # holds a folder for each procedure
    settings: Settings
    record_video: bool = False
    field: Shares | None = None  # the user's correction
    checking: bool = False


class Room:
    """Call from the analysis thread. Times are on the capture's clock.

    Attributes:
        runtime: Runs the segmenter. Another may be put in its place between two frames.
        case: What the frames go to. It is a procedure once it has a writer.
        last: The procedure before, while it may be continued.
        rate: The source's frames a second, for the video.
    """

    def __init__(self, runtime: Runtime, config: LiveConfig, disk: Disk) -> None:
        self.runtime, self.config, self.disk = runtime, config, disk
        self.case: Case | None = None
        self.last: Case | None = None
        self.rate, self.now, self._is_ended = 25.0, 0.0, False
        self._frame: Frame | None = None
        self._inside_at = self._outside_at = self._saved_at = self._closed_at = 0.0
        self._without_network = FeatureExtractor(runtime, min_score=1)

    @property
    def procedure(self) -> Procedure | None:
        """The one that is running."""
        return self.case.analyser.procedure if self.case and self.case.writer else None

    @property
    def phase(self) -> Phase:
        """Where things stand now."""
        if (procedure := self.procedure) is None:
            if self.config.checking:
                return Phase.CHECKING
            return Phase.ENDED if self._is_ended else Phase.WAITING
        if procedure.state.is_treating:
            return Phase.TREATING
        return Phase.INSERTION if procedure.state.withdrawal_from is None else Phase.WITHDRAWAL

    @property
    def analysed(self) -> tuple[Frame, Observation] | None:
        """The last frame, and what is known with the user's marks since."""
        return (
            (self._frame, Observation.of(self.case.analyser.procedure)) if self._frame and self.case else None
        )

    def analyse(self, frame: Frame) -> None:
        """Take the next frame, which may begin a procedure."""
        self.pass_time(frame.time)
        if self.case is None:
            self.case, self._frame = Case(self._new_analyser(), frame.time), None
        if self.case.analyser.runtime is not self.runtime:
            self.case.analyser.change_runtime(self.runtime)
        observation, self._frame = self.case.observe(frame), frame
        self._note_view(observation.view, observation.still)
        if self.case.writer is None:
            self._await_procedure(self.case, observation.view)

    def pass_time(self, now: float) -> None:
        """Save or end the procedure when that is due. Call also while no frames come."""
        self.now = now
        self._is_ended &= now - self._inside_at < SETTINGS.outside_after
        if self.case and self.case.writer:
            if now - self._inside_at >= SETTINGS.next_patient:
                self._close_case()
            elif now - self._saved_at >= SETTINGS.save_every:
                self._saved_at = now
                self.case.save()
        is_under_way = self.case and self.case.writer and now - self.case.origin > SETTINGS.continue_for
        if is_under_way or now - self._closed_at > SETTINGS.same_patient:
            self.last = None

    def pass_unanalysed(self, frame: Frame) -> None:
        """With no runtime, the record and its video go on, and still end when the scope is out."""
        self.pass_time(frame.time)
        self._without_network.choose_field(self.config.field)
        features = self._without_network.extract(self._without_network.preprocess(frame), [])
        self._note_view(features.view, features.still)

    def note_damage(self, what: str) -> None:
        """Have the report name something that happened just now."""
        if self.case:
            self.case.note_damage(f"{what} at {self.now - self.case.origin:.0f} s")

    def configure(self, config: LiveConfig) -> None:
        """Settings hold from the next procedure; the field and the video, at once."""
        self.config = config
        if self.case and self.case.writer:
            self.case.analyser.extractor.choose_field(config.field)
            self.case.set_video(config.record_video, self.rate)
        else:
            self._close_case()

    def mark(self, mark: Callable[[Procedure], object]) -> None:
        """Call `mark` with the running procedure, if there is one, and save what it did."""
        if self.case and (procedure := self.procedure):
            mark(procedure)
            self.case.save()

    def snapshot(self, tell: Callable[[str], object]) -> bool:
        """Whether there was an endoscopic picture to keep. `tell` hears, on another thread, how it went."""
        writer, now = self.case and self.case.writer, self.analysed
        if not writer or not now or now[1].view is View.NO_PICTURE:
            return False
        writer.add_file(f"snapshot-{now[1].time:07.2f}.png", partial(write_snapshot, *now))
        self.disk.submit(
            lambda: tell("Snapshot taken, but not saved yet" if writer.fault else "Snapshot taken")
        )
        return True

    def end(self) -> None:
        """End the procedure; or if that is done already, let the next begin."""
        self._is_ended = self.procedure is not None
        if self._is_ended:
            self._close_case()

    def continue_last(self) -> None:
        """Go on with the procedure before, if that is still possible."""
        if self.last:
            self._resume(self.last)

    def take_up(self, folder: Path) -> None:
        """Continue a procedure that a crash cut short."""
        journal = (folder / EVENTS).read_bytes()
        record = read_record(folder, journal)
        stopped_at, record.frames, record.keeps_frames = record.timeline.end, [], False
        elapsed = datetime.now().timestamp() - (folder / EVENTS).stat().st_mtime
        case = Case(
            self._new_analyser(record.state),
            self.now - stopped_at - max(elapsed, 0) - SETTINGS.outside_after,
            record,
        )
        case.writer = RecordWriter(folder, self.disk, write_reports, journal)
        if record.state.is_treating:  # its place is forgotten, and nothing is looked for while it lasts
            record.apply(TreatmentMark(time=stopped_at, treating=False, automatic=True))
        self._resume(case)
        self.note_damage(
            f"Relook stopped at {stopped_at:.0f} s and, unable to recognise earlier polyps, went on"
        )

    def close(self) -> None:
        """End the procedure, and wait for an attempt to save everything."""
        self._close_case()
        self.disk.flush()

    def _note_view(self, view: View, still: bool) -> None:
        if view is View.NO_PICTURE or still:  # a processor may be left frozen between patients
            self._outside_at = self.now
        elif (
            self.now - self._outside_at >= SETTINGS.sustained
        ):  # a flash of something red keeps no procedure open
            self._inside_at = self.now

    def _await_procedure(self, case: Case, view: View) -> None:
        """A case becomes a procedure only if it has shown nothing but the picture that begins it."""
        lasted = self.now - case.origin
        if self.phase is not Phase.WAITING or self._outside_at == self.now or lasted > 2 * SETTINGS.sustained:
            case.run_up = None
        if self.phase is Phase.WAITING and view is View.CLEAR:
            if case.run_up is None:
                self.case = None
            elif lasted >= SETTINGS.sustained:
                self._inside_at = self.now
                case.begin(self.config.archive / f"{datetime.now():%Y-%m-%d_%H-%M-%S}", self.disk)
                case.set_video(self.config.record_video, self.rate)

    def _resume(self, case: Case) -> None:
        """A procedure begun meanwhile keeps its own record."""
        self._close_case()
        self.case, self.last, self._is_ended, self._inside_at = case, None, False, self.now
        case.save()
        self.configure(replace(self.config, checking=False))

    def _close_case(self) -> None:
        if self.case and self.case.writer:
            self.case.close(self.now)
            self.last, self._closed_at = self.case, self.now
        self.case = self._frame = None

    def _new_analyser(self, state: ProcedureState | None = None) -> Analyser:
        analyser = Analyser(self.runtime, self.config.settings, state=state)
        analyser.extractor.choose_field(self.config.field)
        return analyser
