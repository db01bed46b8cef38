"""One opening of a capture device or a stream, whose frames are read without ever waiting for good."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import av
from av.container import InputContainer

from relook.video.decoding import choose_stream

Result = TypeVar("Result")


@dataclass(frozen=True)
class CaptureSettings:
    """The thresholds of live capture. Times are in seconds."""

    open_timeout: float = 6.0
    """How long a source may take to open, and a device to give its next frame."""
    read_timeout: float = 2.0
    """How long a stream may be silent before it is opened again."""
    retry_after: float = 0.3
    """The pause before a lost source is opened again."""
    poll_every: float = 0.002
    """How often a device is asked for a frame. A longer time saves CPU and adds delay."""
    lost_after: float = 1.0
    """The time without a frame after which the signal counts as lost."""
    max_clock_jump: float = 1.0
    """A step of the source's clock that is longer than this is a reset, and not time that has passed."""
    max_lead: float = 2.0
    """How far a file on a web server, which comes faster than life, may run ahead of the clock."""
    min_rate: float = 24.9
    """The fewest frames a second that a mode must give to be chosen."""
    picture_within: float = 0.7
    """How long a mode may give blank frames before the next is tried. Most devices begin with a few."""
    blank_frames: int = 5
    """And how many it must have given by then, since on a busy machine few may be read in that time."""
    search_again_after: float = 10.0
    """How long a chosen mode is kept if it has given only blank frames, as when the processor is off."""
    max_failed_modes: int = 4
    """After this many silent or busy modes, the fault is taken to be the device's."""
    black_level: int = 32
    """A frame with no luma above this, of 255, is black. Video's own black is 16."""


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Start a call that may never return. An executor's thread would keep Python from exiting."""
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="relook-device", daemon=True).start()
    return future


class Connection:
    """An open source, for the capture thread alone. `backend` is a device's, and None for a stream."""

    def __init__(
        self, container: InputContainer, *, name: str, backend: str | None, settings: CaptureSettings
    ) -> None:
        self.container, self._backend, self._settings = container, backend, settings
        self._blocking_read: Future[Any] | None = None
        stream = choose_stream(container, name)
        stream.codec_context.thread_type = "SLICE"  # each frame thread would hold the picture back by a frame
        self._track = container.streams.video.index(stream)

    @property
    def stream(self) -> av.VideoStream:
        """The video track. It is not kept, since its decoder must not outlive a device's buffers."""
        return self.container.streams.video[self._track]

    @property
    def pixel_format(self) -> str:
        """What really arrives, whatever was asked for: a compression, or the layout of raw pixels."""
        codec = self.stream.codec_context
        return (codec.name == "rawvideo" and codec.pix_fmt) or codec.name

    def frames(self, until: Callable[[], bool]) -> Iterator[av.VideoFrame]:
        """Decode until the source ends or `until` holds. Raises TimeoutError if a device falls silent."""
        stream = self.stream
        packets, heard_at = self.container.demux(stream), time.perf_counter()
        while not until():
            if self._backend and time.perf_counter() - heard_at > self._settings.open_timeout:
                raise TimeoutError
            try:
                packet = self._next_packet(packets)
            except av.BlockingIOError:  # no frame is ready yet; the error has also ended the iterator
                time.sleep(self._settings.poll_every)
                packets = self.container.demux(stream)
                continue
            if packet is None:
                return
            # Damage costs one frame. On Linux a corrupt one is an empty packet, and so an invalid argument.
            with suppress(av.FFmpegError):
                for frame in stream.decode(packet):
                    yield frame
                    heard_at = time.perf_counter()

    def close(self) -> None:
        """Drop every frame and packet first: on Linux they lie in the driver's own buffers."""
        if self._blocking_read:  # it closes now, or when a read that was given up returns
            self._blocking_read.add_done_callback(lambda _: self.container.close())
        else:
            self.container.close()

    def _next_packet(self, packets: Iterator[Any]) -> Any:
        if self._backend != "avfoundation":
            return next(packets, None)
        # On macOS a read always blocks, and after an unplug it does so for good.
        self._blocking_read = in_background(partial(next, packets, None))
        return self._blocking_read.result(self._settings.open_timeout)
