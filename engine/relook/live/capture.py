"""A capture device or a stream, read on a thread of its own, and opened again whenever it is lost."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import av
from av.container import InputContainer

from relook.errors import RelookError
from relook.live.redirects import USUAL_PORTS, refuse_redirect
from relook.video import devices
from relook.video.addresses import PROTOCOLS, scheme_of, without_secrets
from relook.video.decoding import CONTAINERS, USUAL_RATE, FrameMaker, choose_stream
from relook.video.devices import Mode
from relook.video.frame import Frame

OPEN_TIMEOUT, READ_TIMEOUT, RETRY_AFTER = 6.0, 2.0, 0.3  # seconds
POLL_EVERY, MAX_JUMP = 0.002, 1.0  # seconds
LOST_AFTER = 1.0  # seconds without a frame
MAX_LEAD = 2.0  # seconds ahead of the clock; only a file on a web server comes faster than life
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
# A blocking read of a device heeds no timeout. The flags are GENPTS and NONBLOCK, which has no name here.
DEVICE_OPTIONS = {"fflags": "5"} | ({"rtbufsize": "64M"} if devices.BACKEND == "dshow" else {})


@dataclass(frozen=True)
class Captured:
    frame: Frame  # its time and index run on through every reconnection
    decoded_at: float  # by `time.perf_counter`


def check_source(source: str) -> None:
    """Refuse what no retry can mend."""
    scheme = scheme_of(source)
    if scheme is None and Path(source).is_file():
        raise RelookError(f"{source}: is a file; `relook replay` plays recordings")
    if not source.strip() or (
        scheme is None and devices.BACKEND == "v4l2" and not source.startswith("/dev/")
    ):
        raise RelookError(f"{without_secrets(source)}: neither a capture device nor a stream address")


class Capture:
    """Any thread may read its attributes. `deliver` is called on its own, and must not wait."""

    def __init__(self, source: str, mode: Mode | None, deliver: Callable[[Captured], None]) -> None:
        check_source(source)
        self.name, self.mode, self.fault = without_secrets(source), mode, ""
        self.latest: Captured | None = None
        self.frames, self.stated_rate, self.codec = 0, float(USUAL_RATE), ""
        self._source, self._scheme, self.deliver = source, scheme_of(source), deliver
        self._arrivals: deque[float] = deque(maxlen=60)
        self._is_outdated = False
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="relook-capture", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if self._thread.is_alive():
            self._thread.join(0.3)  # a silent source holds it until the timeout; nobody need wait for that

    def reopen(self, mode: Mode | None) -> None:
        """In another mode; None chooses the best."""
        self.mode, self._is_outdated = mode, True

    @property
    def is_device(self) -> bool:
        return self._scheme is None

    @property
    def has_signal(self) -> bool:
        return self.latest is not None and time.perf_counter() - self.latest.decoded_at < LOST_AFTER

    @property
    def delivered_rate(self) -> float:
        arrivals = list(self._arrivals.copy())
        return (len(arrivals) - 1) / (arrivals[-1] - arrivals[0]) if len(arrivals) > 5 else 0.0

    def now(self) -> float:
        """On the frames' clock, which goes on while there are none."""
        latest = self.latest
        return latest.frame.time + time.perf_counter() - latest.decoded_at if latest else 0.0

    def _run(self) -> None:
        while not self._stopped.is_set():
            self._is_outdated = False
            try:
                with self._open() as container:
                    # An error's traceback holds packets, and a device's must go before it is closed.
                    try:
                        self._read(container)
                        self.fault = "The source has ended"
                    except Exception as error:
                        self.fault = self._describe(error)
            except Exception as error:
                self.fault = self._describe(error)
            self._arrivals.clear()
            self._stopped.wait(RETRY_AFTER)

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

    def _open(self) -> InputContainer:
        if self._scheme:
            options = STREAM_OPTIONS | {"protocol_whitelist": PROTOCOLS[self._scheme]}
            address = self._scheme + self._source[len(self._scheme) :]
            if self._scheme in USUAL_PORTS:
                refuse_redirect(address, OPEN_TIMEOUT)
            return _open_input(address, None, options)
        if self.mode:
            return self._open_device(self.mode)
        container, self.mode = devices.open_best_mode(self._open_device)
        return container

    def _open_device(self, mode: Mode | None) -> InputContainer:
        options = DEVICE_OPTIONS | (mode.options() if mode else {})
        return _open_input(devices.device_path(self._source), devices.BACKEND, options)

    def _read(self, container: InputContainer) -> None:
        stream = choose_stream(container, self.name)
        stream.codec_context.thread_type = (
            "SLICE"  # each further frame thread would hold the picture back by a frame
        )
        self.codec, size = stream.codec_context.name, None
        has_clock, origin, started = container.format.name not in UNTIMED, 0.0, 0.0
        for decoded in self._decode(container, stream):
            if is_new := size != (decoded.width, decoded.height):
                size, make_frame = (decoded.width, decoded.height), FrameMaker(stream)
                self.stated_rate = min(make_frame.rate, 120)
            frame = make_frame(decoded)
            # Where the stream's clock jumps, the procedure's does not.
            if is_new or not has_clock or origin + frame.time > self.now() + MAX_JUMP:
                origin, started = self.now() - frame.time, time.perf_counter() - frame.time
            if self._scheme in ("http", "https") and frame.time - (time.perf_counter() - started) > MAX_LEAD:
                self._stopped.wait(1 / make_frame.rate)
            if self.is_device:  # raw frames lie in the driver's own few buffers
                frame = replace(frame, planes=tuple(plane.copy() for plane in frame.planes))
            self._pass_on(replace(frame, index=self.frames, time=origin + frame.time))

    def _decode(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        """Devices do not block, so they are asked again until they have been silent for too long."""
        heard_at = time.perf_counter()
        while not self._stopped.is_set() and not self._is_outdated:
            try:
                for packet in container.demux(stream):
                    heard_at = time.perf_counter()
                    with suppress(av.InvalidDataError):
                        yield from stream.decode(packet)
                    if self._stopped.is_set() or self._is_outdated:
                        break
                return
            except av.BlockingIOError:
                if time.perf_counter() - heard_at > OPEN_TIMEOUT:
                    raise TimeoutError from None
                time.sleep(POLL_EVERY)

    def _pass_on(self, frame: Frame) -> None:
        self.latest, self.fault = Captured(frame, time.perf_counter()), ""
        self.frames += 1
        self._arrivals.append(self.latest.decoded_at)
        if not self._stopped.is_set():
            self.deliver(self.latest)


def _open_input(name: str, backend: str | None, options: dict[str, str]) -> InputContainer:
    timeout = OPEN_TIMEOUT, READ_TIMEOUT
    return av.open(name, "r", backend, container_options=options, timeout=timeout)
