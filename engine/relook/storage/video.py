"""The video of a live procedure. Its timestamps are the procedure's own, however often it restarts."""

import math
import os
import queue
import shutil
import threading
from contextlib import ExitStack, closing, suppress
from io import FileIO
from pathlib import Path

import av

from relook.console import describe
from relook.errors import RelookError
from relook.files import open_private
from relook.storage.journal import RECORDING
from relook.storage.record import Damage, VideoStarted
from relook.storage.writer import TS_PACKET, RecordWriter
from relook.video.frame import Frame
from relook.video.writer import VideoWriter

WAITING_FRAMES = 75  # more than the second that begins a procedure
CHECK_EVERY = 0.5  # seconds between flushes to disk, and between attempts to start
RESERVE = 300e6  # bytes left free, so that the events and the report still fit


class VideoRecorder:
    """Encodes on a thread of its own, whenever the record's folder can take it.

    Any thread may call it. The record is told of every spell that the video lacks.

    Attributes:
        fault: Why it is not recording just now; empty if it is.
        dropped: How many frames came while the encoder was too far behind.
    """

    _file: FileIO

    def __init__(self, record: RecordWriter, rate: float) -> None:
        self.fault, self.dropped, self._record, self._rate = "", 0, record, rate
        self._frames: queue.SimpleQueue[Frame | None] = queue.SimpleQueue()
        self._open, self._checked_at = ExitStack(), -math.inf
        self._encoder: VideoWriter | None = None
        self._lacking_from: float | None = None
        self._thread = threading.Thread(target=self._run, name="relook-recorder", daemon=True)
        record.disk.submit(self._thread.start)  # once the folder is made, and any earlier recorder has closed

    def offer(self, frame: Frame) -> None:
        """Queue a frame that is timed on the procedure's clock. It never waits."""
        if self._frames.qsize() < WAITING_FRAMES:
            self._frames.put(frame)
        else:
            self.dropped += 1

    def close(self) -> None:
        """Finish the video. The disk thread waits for that, and the caller does not."""
        self._frames.put(None)
        self._record.disk.submit(self._thread.join)

    def _run(self) -> None:
        time = -math.inf
        while frame := self._frames.get():
            if frame.time > time:
                time = frame.time
                self._write(frame)
        self._stop()
        self._report_lack(time)
        if self.dropped:
            self._record.add([Damage(f"its video lacks {self.dropped} frames, as the machine was too busy")])

    def _write(self, frame: Frame) -> None:
        try:
            if frame.time - self._checked_at >= CHECK_EVERY:
                self._checked_at = frame.time
                self._check(self._record.folder / RECORDING)
            if self._encoder:
                self._encoder.write_frame(frame)
                self._report_lack(frame.time)
        except Exception as error:
            self._stop()
            self.fault = getattr(error, "strerror", None) or describe(error)
            self._lacking_from = frame.time if self._lacking_from is None else self._lacking_from

    def _check(self, path: Path) -> None:
        if not self._record.has_folder:
            raise RelookError("its folder cannot be made")
        if shutil.disk_usage(path.parent).free < RESERVE:
            raise RelookError("the disk is nearly full")
        if self._encoder and path.exists() and os.path.samestat(path.stat(), os.fstat(self._file.fileno())):
            os.fsync(self._file.fileno())
            return
        self._stop()
        self._file = self._open.enter_context(open_private(path, "ab"))
        self._file.truncate(self._file.tell() - self._file.tell() % TS_PACKET)
        self._open.callback(os.fsync, self._file.fileno())
        self._encoder = self._open.enter_context(closing(VideoWriter(self._file, self._rate, live=True)))
        self._record.add([VideoStarted()])

    def _stop(self) -> None:
        self._encoder = None
        with suppress(OSError, av.FFmpegError):
            self._open.close()

    def _report_lack(self, until: float) -> None:
        if self._lacking_from is not None:
            self._record.add(
                [Damage(f"its video lacks {self._lacking_from:.0f} s to {until:.0f} s: {self.fault}")]
            )
            self._lacking_from, self.fault = None, ""


def first_frame_time(path: Path) -> float:
    """The procedure's time at its video's first frame, which readers count as 0."""
    try:
        with av.open(f"file:{path}", "r", "mpegts") as container:
            return next(container.decode(video=0)).time or 0.0
    except (av.FFmpegError, LookupError, StopIteration) as error:
        raise RelookError(f"{path}: no frame of it can be decoded") from error
