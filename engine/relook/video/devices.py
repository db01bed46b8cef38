"""Capture devices, and the mode in which to open one."""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import av
from av.container import InputContainer

from relook.errors import RelookError

BACKEND = {"win32": "dshow", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
SIZES = ((1920, 1080), (1280, 1024), (1280, 720), (720, 576), (720, 480), (640, 480))
RATES = (60, 50, 30, 25) if BACKEND == "v4l2" else (60, 59.94, 50, 30, 29.97, 25)  # v4l2 gives the nearest
SLOWEST = 24.9  # frames a second


class Device(NamedTuple):
    source: str  # what `relook live` takes
    description: str


class Mode(NamedTuple):
    width: int
    height: int
    rate: float
    mjpeg: bool = False

    @classmethod
    def parse(cls, text: str) -> "Mode":
        pattern = r"(\d{2,4})[x\u00d7](\d{2,4})@([1-9]\d{0,2}(?:\.\d+)?)(:mjpeg)?"
        if not (found := re.fullmatch(pattern, "".join(text.lower().split()))):
            raise RelookError(f"{text}: a mode is written as 1920x1080@30, or 1920x1080@30:mjpeg")
        return cls(int(found[1]), int(found[2]), float(found[3]), bool(found[4]))

    def __str__(self) -> str:
        return f"{self.width}x{self.height}@{self.rate:g}{':mjpeg' * self.mjpeg}"

    def options(self) -> dict[str, str]:
        options = {"video_size": f"{self.width}x{self.height}", "framerate": f"{self.rate:g}"}
        return options | ({"input_format": "mjpeg"} if self.mjpeg else {})


# Best first. Windows and macOS choose the codec that gives the size and rate.
MODES = [
    Mode(*size, rate, mjpeg)
    for size, rate, mjpeg in product(SIZES, RATES, (False, True) if BACKEND == "v4l2" else (False,))
]


def list_devices() -> list[Device]:
    with suppress(av.FFmpegError, ValueError):
        found = av.enumerate_input_devices(BACKEND)
        return [Device(d.name, d.description) for d in found if "video" in d.media_types or not d.media_types]
    return []


def device_path(source: str) -> str:
    return f"video={source.removeprefix('video=')}" if BACKEND == "dshow" else source


def open_best_mode(open_in: Callable[[Mode | None], InputContainer]) -> tuple[InputContainer, Mode | None]:
    """PyAV cannot list modes, so they are tried. A driver refuses one, or gives the nearest it has."""
    if BACKEND != "avfoundation":  # which has no default that every device takes
        open_in(None).close()  # a device that is absent or busy then fails once, not once for each mode
    for mode in MODES:
        with suppress(av.FFmpegError):
            container = open_in(mode)
            stream = container.streams.video[0]
            if (stream.width, stream.height) == mode[:2] and (stream.average_rate or mode.rate) >= SLOWEST:
                return container, mode
            container.close()
    return open_in(None), None
