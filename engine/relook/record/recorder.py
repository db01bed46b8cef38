"""The video of a live procedure."""

import os
import queue
import shutil
import threading
from contextlib import closing
from pathlib import Path

from relook.console import describe
from relook.files import open_private
from relook.video.frame import Frame
from relook.video.writer import VideoWriter

RECORDING = "recording.ts"  # MPEG-TS is whole wherever it is cut, and can be appended to
WAITING_FRAMES = 75  # more than the second that begins a procedure
SYNC_EVERY = 0.5  # seconds
RESERVE = 300e6  # bytes left free, so that the events and the report still fit
TS_PACKET = 188


class Recorder:
    """Encodes on a thread of its own. `offer` never waits, and any thread may call it."""

    def __init__(self, folder: Path, rate: float) -> None:
        self.fault: str | None = None  # why it has stopped
        self.first_time: float | None = None
        self.left_out = 0
        self._frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        self._thread = threading.Thread(
            target=self._run, args=(folder, rate), name="relook-recorder", daemon=True
        )
        self._thread.start()

    def offer(self, frame: Frame) -> None:
        if self._frames.qsize() < WAITING_FRAMES and not self.fault:
            self._frames.put(frame)
        else:
            self.left_out += not self.fault

    def close(self) -> None:
        self._frames.put(None)
        self._thread.join()

    def _run(self, folder: Path, rate: float) -> None:
        try:
            self._record(folder / RECORDING, rate)
        except Exception as error:
            self.fault = getattr(error, "strerror", None) or describe(error)

    def _record(self, path: Path, rate: float) -> None:
        with open_private(path, "ab") as file:
            file.truncate(file.tell() - file.tell() % TS_PACKET)
            with closing(VideoWriter(file, rate, live=True)) as writer:
                synced_at = last = -SYNC_EVERY
                while frame := self._frames.get():
                    if frame.time <= last:
                        continue
                    self.first_time, last = frame.time if last < 0 else self.first_time, frame.time
                    if frame.time - synced_at >= SYNC_EVERY:
                        if shutil.disk_usage(path).free < RESERVE:
                            self.fault = "the disk is nearly full"
                            return
                        synced_at = frame.time
                        os.fsync(file.fileno())
                    writer.write_frame(frame)
            os.fsync(file.fileno())
