"""The capture devices of this machine, and the modes in which one can be opened."""

import re
import struct
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

import av

from relook.errors import RelookError
from relook.video.ffmpeg_log import FFMPEG_LOG

BACKEND = {"win32": "dshow", "darwin": "avfoundation"}.get(sys.platform, "v4l2")
HOW_TO_ALLOW = {
    "v4l2": "add your user to the group `video`, and log in again",
    "dshow": "let desktop apps use the camera, in Windows' privacy settings",
    "avfoundation": "allow the camera for the app that starts Relook, in macOS's privacy settings",
}
COMPRESSED_FORMATS = ("mjpeg", "h264", "hevc")
# Drivers and data sheets give four-character codes, where FFmpeg has names of its own.
FOURCCS = {"mjpg": "mjpeg", "yuy2": "yuyv422", "yuyv": "yuyv422", "uyvy": "uyvy422", "i420": "yuv420p"}

DEVICE_FOLDER, V4L2_SYSFS = Path("/dev"), Path("/sys/class/video4linux")
# From linux/videodev2.h. The struct is v4l2_capability, of which only `card` and `device_caps` are read.
VIDIOC_QUERYCAP, V4L2_CAPABILITY, V4L2_CAP_VIDEO_CAPTURE = 0x80685600, struct.Struct("16x32s40xI12x"), 0x1001


class Device(NamedTuple):
    """A capture device. `source` is what `relook live` takes, and `description` is its name for people."""

    source: str
    description: str
    is_allowed: bool = True  # only Linux tells this before the device is opened


class Mode(NamedTuple):
    """A frame size and rate, with FFmpeg's name for a pixel format or a compression. None takes any."""

    width: int
    height: int
    rate: float
    pixel_format: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Mode":
        """Read a mode as users type it, such as `1920x1080@30` or `1280x720@59.94:nv12`."""
        pattern = r"(\d{2,4})[x\u00d7](\d{2,4})@([1-9]\d{0,2}(?:\.\d+)?)(?::([a-z0-9_]+))?"
        if not (found := re.fullmatch(pattern, "".join(text.lower().split()))):
            raise RelookError(f"{text}: a mode is written as 1920x1080@30, or 1920x1080@30:mjpeg")
        name = FOURCCS.get(found[4], found[4])
        try:
            if name and name not in COMPRESSED_FORMATS:
                name = av.VideoFormat(name).name
        except ValueError:
            raise RelookError(f"{text}: {name} is no pixel format, as mjpeg, yuyv422 and nv12 are") from None
        return cls(width=int(found[1]), height=int(found[2]), rate=float(found[3]), pixel_format=name)

    def __str__(self) -> str:
        """The mode as `parse` reads it."""
        return f"{self.width}x{self.height}@{self.rate:g}:{self.pixel_format or ''}".rstrip(":")

    def options(self) -> dict[str, str]:
        """FFmpeg's options that ask a device for this mode."""
        options = {"video_size": f"{self.width}x{self.height}", "framerate": f"{self.rate:g}"}
        # Windows takes a compression only from a field that PyAV cannot set in time, and macOS takes none.
        if self.pixel_format and (BACKEND == "v4l2" or self.pixel_format not in COMPRESSED_FORMATS):
            options["input_format" if BACKEND == "v4l2" else "pixel_format"] = self.pixel_format
        return options


def usual_modes() -> list[Mode]:
    """The modes that are tried when the user names none, best first."""
    sizes = ((1920, 1080), (1280, 1024), (1280, 720), (720, 576), (720, 480), (640, 480))
    # Linux gives the nearest rate, and prefers a raw format however slow. The others match size and rate.
    rates = (60, 50, 30, 25) if BACKEND == "v4l2" else (60, 59.94, 50, 30, 29.97, 25)
    formats = (None, "mjpeg") if BACKEND == "v4l2" else (None,)
    return [
        Mode(width=width, height=height, rate=rate, pixel_format=name)
        for (width, height), rate, name in product(sizes, rates, formats)
    ]


MODES = usual_modes()


def list_devices() -> list[Device]:
    """The devices that give video, without screens.

    PyAV's own list will not do. On Linux it holds metadata nodes and omits what the user may not open,
    and on Windows it fails where there is no audio input.
    """
    if BACKEND == "v4l2":
        nodes = sorted(DEVICE_FOLDER.glob("video[0-9]*"), key=lambda node: (len(node.name), node.name))
        return [device for node in nodes if (device := _v4l2_device(node))]
    with FFMPEG_LOG.reading() as logged, suppress(av.FFmpegError, ValueError):
        av.open("none", "r", BACKEND, container_options={"list_devices": "1"})  # it lists, and then fails
    if BACKEND == "dshow":
        entries = re.findall(r'"(.*)" \((.*)\)\n +Alternative name "(.*)"', logged())
        return [Device(source=unique, description=name) for name, kind, unique in entries if kind != "audio"]
    # A screen has no uid.
    entries = re.findall(r"\[\d+\] (.*?) +\[(uid:.*?)\]", logged().partition("AVFoundation audio devices")[0])
    return [Device(source=uid, description=name) for name, uid in entries]


def _v4l2_device(node: Path) -> Device | None:
    """None for a node that gives no video, such as a USB stick's second one, which gives metadata."""
    import fcntl  # Windows has none

    with suppress(OSError):
        try:
            with node.open("r+b", buffering=0) as file:
                answer = fcntl.ioctl(file, VIDIOC_QUERYCAP, bytes(V4L2_CAPABILITY.size))
        except PermissionError:
            # Anyone may read sysfs. It has no capabilities, but a device's video node is its first.
            name, index = ((V4L2_SYSFS / node.name / key).read_bytes().strip() for key in ("name", "index"))
            if index == b"0":
                return Device(source=str(node), description=name.decode(errors="replace"), is_allowed=False)
        else:
            name, capabilities = V4L2_CAPABILITY.unpack(answer)
            if capabilities & V4L2_CAP_VIDEO_CAPTURE:
                return Device(source=str(node), description=name.rstrip(b"\0").decode(errors="replace"))
    return None
