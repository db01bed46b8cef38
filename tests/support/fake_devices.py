"""Capture devices that answer `av.open` as FFmpeg's v4l2.c, dshow.c and avfoundation.m do.

Their packets come from a real demuxer and go to a real decoder, and their words go through FFmpeg's real log.
"""

import errno
import io
import os
import threading
import time
from dataclasses import dataclass, field
from functools import cache

import av
import numpy as np

from relook.video.devices import Mode

REAL_OPEN = av.open
CORRUPT = "corrupt"
LOGS = {
    "dshow": {
        "absent": ["Could not find video device with name [x] among source devices of type video."],
        "forbidden": [
            "Unable to BindToObject for x",
            "Could not find video device with name [x] among source devices of type video.",
        ],
        "busy": ["Could not run graph (sometimes caused by a device already in use by other application)"],
        "mode": ["Could not set video options"],
    },
    "avfoundation": {
        "absent": ["Video capture device with unique ID 'x' not found"],
        "forbidden": ["Failed to create AV capture input device: Cannot use x"],
        "busy": ["Could not lock device for configuration."],
        "mode": ["Selected framerate (1.000000) is not supported by the device.", "Supported modes:"],
    },
}
CODES = {"absent": errno.ENOENT, "forbidden": errno.EACCES, "busy": errno.EBUSY, "mode": errno.EINVAL}


@dataclass
class Camera:
    """`shows` gives the frames of a mode, round and round: a grey level for each, or CORRUPT."""

    modes: list
    name: str = "USB Video"
    uid: str = "0x1420"
    state: str = "ready"  # or "busy", "forbidden" or "silent"
    shows: object = lambda mode: (200,)
    opened: list = field(default_factory=list)


@cache
def recording(mode, levels):
    """NUT keeps an empty packet as v4l2 gives it: of size 0, yet with a buffer, so that it is no flush."""
    file = io.BytesIO()
    with REAL_OPEN(file, "w", "nut") as out:
        is_jpeg = mode.pixel_format == "mjpeg"
        stream = out.add_stream("mjpeg" if is_jpeg else "rawvideo", round(mode.rate))
        codec = stream.codec_context
        codec.width, codec.height = mode.width, mode.height
        codec.pix_fmt = "yuvj420p" if is_jpeg else mode.pixel_format
        for index, level in enumerate(levels):
            picture = np.zeros((36, 64), np.uint8)
            picture[:, 32:] = 0 if level == CORRUPT else level
            frame = av.VideoFrame.from_ndarray(picture, "gray")
            frame = frame.reformat(mode.width, mode.height, codec.pix_fmt)
            packet = av.Packet() if level == CORRUPT else stream.encode(frame)[0]
            packet.stream, packet.time_base = stream, av.AVRational(1, round(mode.rate))
            packet.pts = packet.dts = index
            out.mux(packet)
    return file.getvalue()


class Stream:
    """A real stream that states the device's rate."""

    def __init__(self, real, rate):
        self.real, self.average_rate, self.guessed_rate = real, rate, rate

    def __getattr__(self, name):
        return getattr(self.real, name)


class OpenCamera:
    def __init__(self, machine, camera, mode):
        self.machine, self.camera, self.mode, self.count, self.is_closed = machine, camera, mode, 0, False
        self.real = REAL_OPEN(io.BytesIO(recording(mode, camera.shows(mode))))
        self.packets = [packet for packet in self.real.demux() if packet.pts is not None]
        self.format, self.streams = self.real.format, self
        self.video = [Stream(self.real.streams.video[0], mode.rate)]
        self.is_plugged = lambda: any(one is camera for one in machine.cameras) and mode in camera.modes
        camera.opened.append(self)

    def demux(self, stream):
        time.sleep(0.003)
        while self.is_plugged():
            packet = self.packets[self.count % len(self.packets)]
            packet.pts = packet.dts = round(self.machine.clock(self.count, self.mode) / packet.time_base)
            self.count += 1
            yield packet
            if self.machine.backend != "avfoundation":
                raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")
            time.sleep(0.003)
        if self.machine.backend == "avfoundation":
            self.machine.released.wait()  # it waits for a frame that never comes
        raise av.FFmpegError(errno.ENODEV if self.machine.backend == "v4l2" else errno.EIO, "unplugged")

    def close(self):
        self.is_closed = True


class Machine:
    """Stands in for `av.open`. It has one screen and no audio input."""

    def __init__(self, backend, *cameras):
        self.backend, self.cameras, self.released, self.waiting = backend, list(cameras), threading.Event(), 0
        self.screen = Camera([Mode(640, 480, 30, "bgr24")], name="Capture screen 0")
        self.clock = lambda count, mode: count / mode.rate

    @property
    def source(self):
        return "/dev/video0" if self.backend == "v4l2" else "USB Video"

    def __call__(self, name, _, backend, container_options, timeout=None):
        assert backend == self.backend
        if "list_devices" in container_options:
            self._list()
        camera = self._find(name, container_options)
        if camera.state == "forbidden" or (camera.state == "busy" and backend == "v4l2"):
            self._fail(camera.state)
        mode = self._match(camera, container_options)
        if camera.state == "busy":
            self._fail("busy")
        if camera.state == "silent":
            if backend != "avfoundation":
                raise av.ExitError(1414092869, "Immediate exit requested")
            self.waiting += 1
            self.released.wait()
        return OpenCamera(self, camera, mode)

    def _log(self, level, *messages):
        for message in messages:
            av.logging.log(level, self.backend, message)

    def _fail(self, cause):
        code = CODES[cause] if self.backend == "v4l2" else errno.EIO
        self._log(av.logging.ERROR, *(f"{line}\n" for line in LOGS.get(self.backend, {}).get(cause, ())))
        raise av.FFmpegError(code, os.strerror(code))

    def _list(self):
        info = av.logging.INFO
        if self.backend == "dshow":
            for camera in self.cameras:
                self._log(info, f'"{camera.name}"', " (video", ")", "\n")
                self._log(info, f'  Alternative name "@device_pnp_{camera.uid}"\n')
            self._log(av.logging.ERROR, "Could not enumerate audio only devices (or none found).\n")
            raise av.ExitError(1414092869, "Immediate exit requested")
        self._log(info, "AVFoundation video devices:\n")
        for index, camera in enumerate(self.cameras):
            self._log(info, f"[{index}] {camera.name}  [uid:{camera.uid}] [serial:1]\n")
        self._log(info, f"[{len(self.cameras)}] Capture screen 0\n", "AVFoundation audio devices:\n")
        self._log(info, "[0] Microphone  [uid:BuiltIn]\n")
        raise av.FFmpegError(errno.EIO, "Input/output error")

    def _find(self, name, options):
        for index, camera in enumerate([*self.cameras, self.screen]):
            names = {
                "v4l2": [f"/dev/video{index}"],
                "dshow": [f"video={camera.name}", f"video=@device_pnp_{camera.uid}"],
                "avfoundation": [str(index), camera.name, f"uid:{camera.uid}"],
            }[self.backend]
            is_there = camera is not self.screen or (self.backend == "avfoundation" and name != "none")
            if is_there and options.get("video_device_id", name) in names:
                return camera
        return self._fail("absent")

    def _match(self, camera, options):
        if "video_size" not in options:
            return camera.modes[0]
        (width, height), rate = map(int, options["video_size"].split("x")), float(options["framerate"])
        wanted = options.get("input_format" if self.backend == "v4l2" else "pixel_format")
        if self.backend == "v4l2":
            # It falls back on other raw formats, prefers them to MJPEG, and gives the nearest size and rate.
            modes = [mode for mode in camera.modes if mode.pixel_format == wanted]
            if wanted != "mjpeg":
                modes = modes or [mode for mode in camera.modes if mode.pixel_format != "mjpeg"]
                modes = modes or camera.modes
            modes = sorted(modes, key=lambda mode: (abs(mode.width - width), abs(mode.rate - rate)))
        else:
            assert wanted is None or av.VideoFormat(wanted)  # the option takes no codec
            fitting = [mode for mode in camera.modes if mode[:3] == (width, height, rate)]
            modes = [mode for mode in fitting if wanted in (None, mode.pixel_format)]
            modes = modes or (fitting if self.backend == "avfoundation" else [])  # it overrides the format
        return modes[0] if modes else self._fail("mode")
