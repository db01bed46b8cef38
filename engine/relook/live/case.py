"""One patient's procedure, live: its analysis, its record and its video."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path

from relook.live.gaps import GapMonitor
from relook.observation import Observation
from relook.pipeline import Analyser
from relook.report.folder import write_reports
from relook.storage.record import Damage, Method, Record, Start
from relook.storage.video import VideoRecorder
from relook.storage.writer import Disk, RecordWriter
from relook.video.frame import Frame


class Case:
    """Call from the analysis thread. Only `record_frame` may be called from the capture thread.

    Args:
        analyser: Its own.
        origin: The capture's time at which the procedure's clock starts. Frames come on the capture's.
        record: A stored one to go on with.

    Attributes:
        writer: None until it is sure that a procedure has begun.
        run_up: The frames before that, for the video; None once they cannot begin a procedure.
    """

    def __init__(self, analyser: Analyser, origin: float, record: Record | None = None) -> None:
        self.analyser, self.origin = analyser, origin
        self.record = record or Record(analyser.procedure.state, keeps_frames=False)
        self.writer: RecordWriter | None = None
        self.recorder: VideoRecorder | None = None
        self.run_up: list[Frame] | None = []
        self._gaps = GapMonitor(self.note_damage)

    def observe(self, frame: Frame) -> Observation:
        """Analyse a frame, and add it to the record."""
        frame = self._on_own_clock(frame)
        observation = self.analyser.observe(frame)
        self._note_method(frame.time)
        self.record.apply(observation)
        self._gaps.update(frame.time, observation.view)
        if self.run_up is not None:
            self.run_up.append(frame)
        elif not self.writer:
            self.record.take_events()
        return observation

    def begin(self, folder: Path, disk: Disk) -> None:
        """Make it a procedure, with a new folder of about this name."""
        self.writer = RecordWriter(folder, disk, write_reports)
        self.writer.add([Start(datetime.now().astimezone().isoformat())])

    def set_video(self, wanted: bool, rate: float) -> None:
        """Start or stop recording the video."""
        if self.recorder and not wanted:
            self.recorder.close()
            self.recorder = None
        elif self.writer and wanted and not self.recorder:
            recorder = VideoRecorder(self.writer, rate)
            for frame in self.run_up or ():
                recorder.offer(frame)
            self.recorder = recorder
        self.run_up = None

    def record_frame(self, frame: Frame) -> None:
        """Give the video a frame, analysed or not."""
        if recorder := self.recorder:
            recorder.offer(self._on_own_clock(frame))

    def save(self, final: bool = False) -> None:
        """Hand what is new to the disk thread. With `final`, the reports are written too."""
        if self.writer:
            self.writer.add(self.record.take_events(), final)

    def note_damage(self, what: str) -> None:
        """Have the report name something that was not analysed."""
        if self.writer:
            self.record.apply(Damage(what))

    def close(self, now: float) -> None:
        """End the procedure at this time of the capture's."""
        self._gaps.close(now - self.origin)
        self.analyser.procedure.conclude()
        self.set_video(False, 0)
        self.save(final=True)

    def _note_method(self, time: float) -> None:
        """Record what analysed the frame at this time, unless that analysed the one before too."""
        runtime, settings, methods = self.analyser.runtime, self.analyser.settings, self.record.methods
        if not methods or methods[-1] != Method.of(runtime, settings, start=methods[-1].start):
            self.record.apply(Method.of(runtime, settings, start=time if methods else 0.0))

    def _on_own_clock(self, frame: Frame) -> Frame:
        return replace(frame, time=frame.time - self.origin)
