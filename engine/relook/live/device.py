"""Open a capture device: the same one each time, in its best mode, or else say why that cannot be done."""

import errno
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

import av
from av.container import InputContainer

from relook.errors import RelookError
from relook.live.connection import CaptureSettings, Connection, in_background
from relook.video import devices
from relook.video.devices import Mode
from relook.video.ffmpeg_log import FFMPEG_LOG

RAW_FORMATS = ("yuyv422", "uyvy422", "nv12", "bgr24")
# Windows and macOS give one I/O error for every cause, so FFmpeg's words are turned into Linux's codes.
# The first match counts: Windows also logs a device that it may not bind to as not found.
LOGGED_CAUSES = {
    "Unable to BindToObject": errno.EACCES,
    "Failed to create AV capture input device": errno.EACCES,
    "Could not find video device": errno.ENODEV,
    "Could not enumerate video devices": errno.ENODEV,
    "capture device with unique ID": errno.ENODEV,
    "Could not run graph": errno.EBUSY,
    "Could not lock device": errno.EBUSY,
    "can't add video input": errno.EBUSY,
    "Could not set video options": errno.EINVAL,
    "is not supported by": errno.EINVAL,
}
NOT_CONNECTED = "The device is not connected"


class ModeError(RelookError):
    """The device did not open in this mode, and may in another."""


class BusyError(RelookError):
    """The device did not start. Windows says the same of a mode that is too much for the USB port."""


def is_blank(frame: av.VideoFrame, settings: CaptureSettings) -> bool:
    """Whether the frame is black or of one colour, as devices give with no signal or in a wrong mode."""
    luma = frame.reformat(width=160, height=90, format="gray", interpolation="POINT").to_ndarray()
    return bool(luma.max() <= max(settings.black_level, int(luma.min()) + 2))


def _delivered_mode(connection: Connection, asked: Mode) -> Mode:
    stream = connection.stream
    return Mode(
        width=stream.codec_context.width,
        height=stream.codec_context.height,
        rate=float(stream.average_rate or asked.rate),  # macOS states none
        pixel_format=connection.pixel_format,
    )


class DeviceOpener:
    """Opens one device again and again, for the capture thread alone.

    Args:
        source: The device, as `list_devices` or the user names it.
        settings: The timeouts, and what makes a mode good enough.
        is_cancelled: Asked during a search of the modes, which can take many seconds.
    """

    def __init__(self, source: str, *, settings: CaptureSettings, is_cancelled: Callable[[], bool]) -> None:
        self._source, self._settings, self._is_cancelled = source, settings, is_cancelled
        self._backend = devices.BACKEND
        self._chosen: Mode | None = None
        self._hanging: dict[Mode | None, Future[InputContainer]] = {}

    def open(self, mode: Mode | None) -> Connection:
        """Open the device in this mode. None takes the last choice while it is offered, or else the best."""
        if self._backend == "avfoundation":
            self._find_on_macos()
        if mode:
            return self._open_in(mode)
        try:
            if self._chosen and (connection := self._open_if_offered(self._chosen)):
                return connection
        except (BusyError, TimeoutError):
            self.forget_mode()
            raise
        return self._search(devices.usual_modes())

    def forget_mode(self) -> None:
        """Make the next automatic opening search the modes again."""
        self._chosen = None

    def _find_on_macos(self) -> None:
        """Keep to the camera's uid: after an unplug, its number can be another camera's, or a screen's."""
        cameras = devices.list_devices()
        for number, camera in enumerate(cameras):
            if self._source in (camera.source, camera.description, str(number)):
                self._source = camera.source
                return
        self._hanging.clear()  # once it is plugged in again, every mode is worth a new try
        raise RelookError(NOT_CONNECTED)

    def _search(self, modes: list[Mode], is_recheck: bool = False) -> Connection:
        """The first mode that gives a picture, or else the first that opens. PyAV cannot list modes."""
        untried, failures = deque(modes), list[Exception]()
        blank: dict[Mode, Mode] = {}  # what was delivered, and what had been asked for
        self._chosen = None
        while untried and len(failures) < self._settings.max_failed_modes:
            if self._is_cancelled():
                raise RelookError("The device is being opened again")
            try:
                connection = self._open_if_offered(mode := untried.popleft())
            except (BusyError, TimeoutError) as error:
                failures.append(error)
                continue
            if connection is None:
                continue
            delivered = _delivered_mode(connection, mode)
            has_picture = delivered not in blank and self._has_picture(connection)
            if has_picture and (is_recheck or not blank):
                self._chosen = mode
                return connection
            connection.close()
            if has_picture:  # the signal may have come only now, so the better modes get a second try
                return self._search([*blank.values(), mode], is_recheck=True)
            if not blank and not is_recheck:  # some drivers fill only one of their formats
                untried.extendleft(mode._replace(pixel_format=name) for name in reversed(RAW_FORMATS))
            blank.setdefault(delivered, mode)
        if failures and not blank:
            raise failures[0]
        return self._open_in(next(iter(blank.values()), None))

    def _open_if_offered(self, mode: Mode) -> Connection | None:
        """Windows and macOS refuse a mode that the device lacks. Linux gives the nearest that it has."""
        try:
            connection = self._open_in(mode)
        except ModeError:
            return None
        delivered = _delivered_mode(connection, mode)
        if (
            (delivered.width, delivered.height) == (mode.width, mode.height)
            and delivered.rate >= self._settings.min_rate
            and mode.pixel_format in (None, delivered.pixel_format)
        ):
            return connection
        connection.close()
        return None

    def _has_picture(self, connection: Connection) -> bool:
        settings, started = self._settings, time.perf_counter()
        with suppress(av.FFmpegError, TimeoutError):
            for count, frame in enumerate(connection.frames(until=self._is_cancelled), 1):
                if not is_blank(frame, settings):
                    return True
                if count >= settings.blank_frames and time.perf_counter() - started > settings.picture_within:
                    break
        return False

    def _open_in(self, mode: Mode | None) -> Connection:
        if mode in self._hanging and not self._hanging[mode].done():
            raise TimeoutError  # a second try would only hang beside the first
        # A blocking read heeds no timeout. The flags are GENPTS and NONBLOCK, which has no name here.
        name, options = self._source, {"fflags": "5"} | (mode.options() if mode else {})
        if self._backend == "dshow":
            name, options["rtbufsize"] = f"video={name.removeprefix('video=')}", "64M"
        elif self._backend == "avfoundation":
            name, options["video_device_id"] = "none", name
        timeout = self._settings.open_timeout
        start = partial(av.open, name, "r", self._backend, container_options=options, timeout=timeout)
        with FFMPEG_LOG.reading() as logged:
            try:
                container = self._wait_on_macos(start, mode) if self._backend == "avfoundation" else start()
            except av.ExitError:
                raise TimeoutError from None
            except av.FFmpegError as error:
                raise self._explain(error, logged(), mode) from error
        return Connection(container, name=self._source, backend=self._backend, settings=self._settings)

    def _wait_on_macos(self, start: Callable[[], InputContainer], mode: Mode | None) -> InputContainer:
        """There FFmpeg waits for the first frame and heeds no timeout, so the call is left behind."""
        opening = in_background(start)
        try:
            return opening.result(self._settings.open_timeout)
        except TimeoutError:
            self._hanging[mode] = opening
            opening.add_done_callback(lambda late: None if late.exception() else late.result().close())
            raise

    def _explain(self, error: av.FFmpegError, log: str, mode: Mode | None) -> RelookError:
        match next((code for words, code in LOGGED_CAUSES.items() if words in log), error.errno):
            case errno.EACCES | errno.EPERM:
                return RelookError(f"Relook may not use the device; {devices.HOW_TO_ALLOW[self._backend]}")
            case errno.ENOENT | errno.ENODEV | errno.ENXIO:
                return RelookError(NOT_CONNECTED)
            case errno.ENOTTY:
                return RelookError("This device gives no video; `relook doctor` lists those that do")
            case errno.EBUSY:
                return BusyError("The device is in use by another program")
            case errno.EINVAL:
                return ModeError(f"The device does not offer {mode or 'a usual mode'}; name another mode")
        return ModeError(f"The device cannot be opened: {error.strerror}")
