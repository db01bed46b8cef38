"""A capture device or a stream, read on a thread of its own, and opened again whenever it is lost."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import av
from av.container import InputContainer

from relook.errors import RelookError
from relook.video import devices
from relook.video.addresses import PROTOCOLS, scheme_of, without_secrets
from relook.video.decoding import CONTAINERS, USUAL_RATE, FrameMaker, choose_stream
from relook.video.devices import Mode
from relook.video.frame import Frame

OPEN_TIMEOUT, READ_TIMEOUT, RETRY_AFTER = 6.0, 2.0, 0.3  # seconds
LOST_AFTER = 1.0  # seconds without a frame
MAX_LEAD = 2.0  # seconds ahead of the clock; only a file on a web server comes faster than life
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
DEVICE_OPTIONS = {"rtbufsize": "64M"} if devices.BACKEND == "dshow" else {}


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
        self.frames, self.stated_rate, self.max_lead = 0, float(USUAL_RATE), MAX_LEAD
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
            self._thread.join(
                0.3
            )  # a silent source holds it until the timeout, and nobody need wait for that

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
                    self._read(container)
                self.fault = "The source has ended"
            except av.ProtocolNotFoundError:
                self.fault = f"This build of PyAV cannot read {self._scheme} streams"
            except (av.ExitError, TimeoutError):
                self.fault = "The source is silent"
            except av.FFmpegError as error:
                self.fault = error.strerror or "It cannot be read"  # the whole message holds the address
            except RelookError as error:
                self.fault = str(error)
            self._arrivals.clear()
            self._stopped.wait(RETRY_AFTER)

    def _open(self) -> InputContainer:
        if self._scheme:
            options = STREAM_OPTIONS | {"protocol_whitelist": PROTOCOLS[self._scheme]}
            address = self._scheme + self._source[len(self._scheme) :]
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
        stream.thread_type = "SLICE"  # each further frame thread would hold the picture back by a frame
        make_frame, first = FrameMaker(stream), None
        self.stated_rate = min(make_frame.rate, 120)
        for packet in container.demux(stream):
            try:
                decoded = stream.decode(packet)
            except av.InvalidDataError:
                continue
            for frame in map(make_frame, decoded):
                first = first or (self.now(), time.perf_counter())
                if frame.time - (time.perf_counter() - first[1]) > self.max_lead:
                    self._stopped.wait(1 / make_frame.rate)
                self._pass_on(replace(frame, index=self.frames, time=first[0] + frame.time))
            if self._stopped.is_set() or self._is_outdated:
                return

    def _pass_on(self, frame: Frame) -> None:
        self.latest, self.fault = Captured(frame, time.perf_counter()), ""
        self.frames += 1
        self._arrivals.append(self.latest.decoded_at)
        if not self._stopped.is_set():
            self.deliver(self.latest)


def _open_input(name: str, backend: str | None, options: dict[str, str]) -> InputContainer:
    timeout = OPEN_TIMEOUT, READ_TIMEOUT
    return av.open(name, "r", backend, container_options=options, timeout=timeout, metadata_errors="ignore")
