"""One patient's procedure, live: its analysis, its record and its video."""

from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from relook.analyser import Analyser
from relook.findings.ledger import Ledger
from relook.live.lapses import Lapses
from relook.observation import Observation
from relook.record.events import method_event
from relook.record.record import Record
from relook.record.recorder import Recorder
from relook.report.document import Method
from relook.report.timeline import Timeline
from relook.video.frame import Frame


class Case:
    """For the analysis thread, but for `record_frame`. Frames come on the capture's clock."""

    def __init__(self, analyser: Analyser, origin: float, timeline: Timeline | None = None) -> None:
        self.analyser, self.origin, self.timeline = analyser, origin, timeline or Timeline()
        self.record: Record | None = None  # none until it is sure that a procedure has begun
        self.recorder: Recorder | None = None
        self.wants_video = False
        self.run_up: list[tuple[Frame, Observation]] | None = []  # all that it saw before its record opened
        self._video_from: float | None = None
        self._method: Method | None = None
        self._lapses = Lapses(self.note_damage)

    def observe(self, frame: Frame) -> Observation:
        frame = self.on_own_clock(frame)
        observation = self.analyser.observe(frame)
        self.timeline.add(observation)
        self._lapses.analysed(frame.time, observation.view)
        if self.record:
            self.record.add(observation)
        elif self.run_up is not None:
            self.run_up.append((frame, observation))
        return observation

    def on_own_clock(self, frame: Frame) -> Frame:
        return replace(frame, time=frame.time - self.origin)

    def open_record(self, folder: Path, disk: Executor, known: Ledger | None = None) -> None:
        self.record, self._method = Record(folder, disk, known), None
        for _, observation in self.run_up or ():
            self.record.add(observation)

    def set_video(self, wanted: bool, rate: float) -> None:
        if self.record and wanted != self.wants_video:
            self.wants_video, run_up = wanted, [frame for frame, _ in self.run_up or ()]
            self.record.when_open(lambda folder: self._switch_video(wanted, folder, rate, run_up))
        self.run_up = None

    def record_frame(self, frame: Frame) -> None:
        """For the capture thread: the video has every frame, analysed or not."""
        if recorder := self.recorder:
            recorder.offer(self.on_own_clock(frame))

    def save(self) -> None:
        if self.record:
            procedure = self.analyser.procedure
            if (method := Method.of(self.analyser.runtime, procedure.settings)) != self._method:
                self._method = method
                self.record.add(method_event(method))
            if self._video_from is None and (recorder := self.recorder) and recorder.first_time is not None:
                self._video_from = recorder.first_time
                self.record.add({"event": "recording", "from": self._video_from})
            self.record.save(procedure.ledger, procedure.settings.withdrawal_from)

    def note_damage(self, what: str) -> None:
        if self.record:
            self.record.add({"event": "damage", "what": what})

    def close(self, now: float) -> None:
        if self.record:
            self._lapses.close(now - self.origin)
            self.analyser.procedure.conclude()
            self.save()
            self.set_video(False, 0)
            self.record.finish()

    def _switch_video(self, wanted: bool, folder: Path, rate: float, run_up: list[Frame]) -> None:
        if running := self.recorder:
            self.recorder = None
            running.close()
        if wanted:
            recorder = Recorder(folder, rate)
            for frame in run_up:
                recorder.offer(frame)
            self.recorder = recorder
