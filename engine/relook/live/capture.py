"""A capture device or a stream, read on a thread of its own, and opened again whenever it is lost."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import av

from relook.errors import RelookError
from relook.live.connection import CaptureSettings, Connection
from relook.live.device import DeviceOpener, is_blank
from relook.live.redirects import USUAL_PORTS, refuse_redirect
from relook.video import devices
from relook.video.addresses import PROTOCOLS, scheme_of, without_secrets
from relook.video.decoding import CONTAINERS, USUAL_RATE, FrameMaker
from relook.video.devices import Mode
from relook.video.frame import Frame

UNTIMED = ("mpjpeg", "mjpeg", "h264", "hevc")  # FFmpeg only guesses their rate, so arrival tells the time
STREAM_OPTIONS = {
    "format_whitelist": f"{CONTAINERS},rtsp,mpjpeg",
    "analyzeduration": "500000",
    "fpsprobesize": "5",
    "rtsp_flags": "prefer_tcp",
    "buffer_size": "4000000",  # UDP drops what a smaller one cannot hold of a key frame
    "overrun_nonfatal": "1",
    "http_proxy": "",  # only the address that the user named is contacted
    "max_redirects": "0",
}


@dataclass(frozen=True)
class Captured:
    """A live frame, and when it arrived."""

    frame: Frame  # its time and index run on through every reconnection
    decoded_at: float  # by `time.perf_counter`


def check_source(source: str) -> None:
    """Raise RelookError for a source that no retry can mend, such as a file or an unknown scheme."""
    scheme = scheme_of(source)
    if scheme is None and Path(source).is_file():
        raise RelookError(f"{source}: is a file; `relook replay` plays recordings")
    if not source.strip() or (
        scheme is None and devices.BACKEND == "v4l2" and not source.startswith("/dev/")
    ):
        raise RelookError(f"{without_secrets(source)}: neither a capture device nor a stream address")


class Capture:
    """Reads a live source until it is stopped. Any thread may read its attributes and call its methods.

    Args:
        source: A capture device or a stream's address.
        mode: The device's mode, or None for the best.
        deliver: Called with each frame on the capture thread, so it must not wait.
        settings: The timeouts, and what makes a mode good enough.

    Attributes:
        name: The source without its secrets.
        fault: Why no frames come, in words for the user. It is empty while they do.
        latest: The newest frame.
        frames: How many frames have been delivered.
        stated_rate: The frames a second that the source claims.
        pixel_format: What the source really delivers, such as `mjpeg` or `yuyv422`.
    """

    def __init__(
        self,
        source: str,
        mode: Mode | None,
        deliver: Callable[[Captured], None],
        settings: CaptureSettings | None = None,
    ) -> None:
        check_source(source)
        self.name, self.mode, self.fault = without_secrets(source), mode, ""
        self.latest: Captured | None = None
        self.frames, self.stated_rate, self.pixel_format = 0, float(USUAL_RATE), ""
        self._source, self._scheme, self.deliver = source, scheme_of(source), deliver
        self._settings = settings or CaptureSettings()
        self._device = DeviceOpener(source, settings=self._settings, is_cancelled=self._should_close)
        self._arrivals: deque[float] = deque(maxlen=60)
        self._should_reopen = False
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="relook-capture", daemon=True)

    def start(self) -> None:
        """Begin to read. A source that cannot be opened is tried again and again, and sets `fault`."""
        self._thread.start()

    def stop(self) -> None:
        """Deliver no more frames, and let the source go."""
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(0.3)  # a silent source holds it until the timeout; nobody need wait for that

    def reopen(self, mode: Mode | None) -> None:
        """Open the device again in this mode. None chooses the best anew."""
        self.mode, self._should_reopen = mode, True

    @property
    def is_device(self) -> bool:
        """Whether the source is a capture device, and not a stream."""
        return self._scheme is None

    @property
    def has_signal(self) -> bool:
        """Whether frames are arriving now."""
        latest = self.latest
        return latest is not None and time.perf_counter() - latest.decoded_at < self._settings.lost_after

    @property
    def delivered_rate(self) -> float:
        """The frames a second that really arrive, or 0 until a few have."""
        arrivals = list(self._arrivals.copy())
        return (len(arrivals) - 1) / (arrivals[-1] - arrivals[0]) if len(arrivals) > 5 else 0.0

    def now(self) -> float:
        """The time in seconds on the frames' clock, which goes on while there are none."""
        latest = self.latest
        return latest.frame.time + time.perf_counter() - latest.decoded_at if latest else 0.0

    def _should_close(self) -> bool:
        return self._stopped.is_set() or self._should_reopen

    def _run(self) -> None:
        while not self._stopped.is_set():
            if self._should_reopen:
                self._should_reopen = False
                self._device.forget_mode()
            try:
                with closing(self._open()) as connection:
                    # An error's traceback holds packets, and a device's must go before it is closed.
                    try:
                        self._read(connection)
                        self.fault = "The source has ended"
                    except Exception as error:
                        self.fault = self._describe(error)
            except Exception as error:
                self.fault = self._describe(error)
            self._arrivals.clear()
            self._stopped.wait(self._settings.retry_after)

    def _describe(self, error: Exception) -> str:
        """Never FFmpeg's whole message, which holds the address."""
        if isinstance(error, av.ProtocolNotFoundError):
            return f"This build of PyAV cannot read {self._scheme} streams"
        if isinstance(error, av.ExitError | TimeoutError):
            return "The source is silent"
        return (
            str(error)
            if isinstance(error, RelookError)
            else getattr(error, "strerror", None) or "It cannot be read"
        )

    def _open(self) -> Connection:
        if self._scheme is None:
            return self._device.open(self.mode)
        settings, address = self._settings, self._scheme + self._source[len(self._scheme) :]
        if self._scheme in USUAL_PORTS:
            refuse_redirect(address, settings.open_timeout)
        container = av.open(
            address,
            "r",
            # As `container_options`, PyAV would warn of each one that this protocol has no use for.
            options=STREAM_OPTIONS | {"protocol_whitelist": PROTOCOLS[self._scheme]},
            timeout=(settings.open_timeout, settings.read_timeout),
        )
        return Connection(container, name=self.name, backend=None, settings=settings)

    def _read(self, connection: Connection) -> None:
        stream, settings, size = connection.stream, self._settings, None
        self.pixel_format = connection.pixel_format
        has_clock, origin, started = connection.container.format.name not in UNTIMED, 0.0, 0.0
        awaits_picture, opened_at = self.is_device and self.mode is None, time.perf_counter()
        for decoded in connection.frames(until=self._should_close):
            awaits_picture = awaits_picture and is_blank(decoded, settings)
            if awaits_picture and time.perf_counter() - opened_at > settings.search_again_after:
                self._device.forget_mode()
                raise RelookError("The device gives a blank picture, so its other modes are being tried")
            if is_new := size != (decoded.width, decoded.height):
                size, make_frame = (decoded.width, decoded.height), FrameMaker(stream)
                self.stated_rate = min(make_frame.rate, 120)
            frame = make_frame(decoded)
            # Where the stream's clock jumps, the procedure's does not.
            if is_new or not has_clock or origin + frame.time > self.now() + settings.max_clock_jump:
                origin, started = self.now() - frame.time, time.perf_counter() - frame.time
            lead = frame.time - (time.perf_counter() - started)
            if self._scheme in ("http", "https") and lead > settings.max_lead:
                self._stopped.wait(1 / make_frame.rate)
            if self.is_device:  # raw frames lie in the driver's own few buffers
                frame = replace(frame, planes=tuple(plane.copy() for plane in frame.planes))
            self._pass_on(replace(frame, index=self.frames, time=origin + frame.time))

    def _pass_on(self, frame: Frame) -> None:
        self.latest, self.fault = Captured(frame=frame, decoded_at=time.perf_counter()), ""
        self.frames += 1
        self._arrivals.append(self.latest.decoded_at)
        if not self._stopped.is_set():
            self.deliver(self.latest)
