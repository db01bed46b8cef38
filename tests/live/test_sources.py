import queue
from contextlib import nullcontext
from itertools import islice, pairwise
from types import SimpleNamespace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import write_clip
from relook import RelookError
from relook.live import capture
from relook.video.addresses import without_secrets
from relook.video.devices import MODES, Mode, open_best_mode

STICK = [Mode(1920, 1080, 5), Mode(1920, 1080, 30, True), Mode(1280, 720, 10), Mode(640, 480, 30)]
CARD = [Mode(1920, 1080, 50), Mode(1920, 1080, 50, True), Mode(1280, 720, 60)]


@pytest.mark.parametrize("gives_nearest", [True, False], ids=["v4l2", "dshow"])
@pytest.mark.parametrize(("offered", "best"), [(STICK, STICK[1]), (CARD, CARD[0]), (STICK[2:], STICK[3])])
def test_the_best_mode_of_25_fps_or_more_is_chosen(offered, best, gives_nearest):
    def open_in(mode):
        alike = [one for one in offered if mode and one.mjpeg == mode.mjpeg]
        if mode and (not alike or (mode not in offered and not gives_nearest)):
            raise av.FFmpegError(5, "Could not set video options")
        given = (
            min(alike, key=lambda one: (abs(one.width - mode.width), abs(one.rate - mode.rate)))
            if mode
            else offered[0]
        )
        stream = SimpleNamespace(width=given.width, height=given.height, average_rate=given.rate)
        return SimpleNamespace(streams=SimpleNamespace(video=[stream]), close=lambda: None, given=given)

    assert open_best_mode(open_in)[0].given == best


def test_modes_are_read_as_they_are_written():
    assert [Mode.parse(str(mode).upper()) for mode in MODES] == MODES
    with pytest.raises(RelookError, match="written as"):
        Mode.parse("1080p")


@given(
    st.text("a@:/?&#%= !é", max_size=8),
    st.sampled_from(["rtsp://me:{}@host/a", "http://{}@host", "rtsp:/me:{}@host", "me:{}@host"]),
)
def test_no_login_is_shown(odd, address):
    shown = without_secrets(address.format(f"Q{odd}Z"))
    assert "Q" not in shown and "Z" not in shown and ("host" in shown or "=" in odd)


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("srt://host:9?passphrase=Z&mode=caller", "srt://host:9?passphrase=***&mode=caller"),
        ("rtsp://host/user=a&password=Z&channel=1", "rtsp://host/user=***&password=***&channel=1"),
        ("http://host/a.cgi?loginpas=Z", "http://host/a.cgi?loginpas=***"),
        ("udp://@239.0.0.1:1234", "udp://@239.0.0.1:1234"),
        ("/dev/video0", "/dev/video0"),
    ],
)
def test_only_secrets_are_hidden(address, shown):
    assert without_secrets(address) == shown
    assert "Z" not in without_secrets("http://host:80/a?password=Q@Z")


def test_a_device_that_does_not_block_and_whose_clock_jumps_gives_even_frames(tmp_path, monkeypatch):
    path = write_clip(tmp_path / "a.nut", [np.full((64, 64, 3), 99, np.uint8)] * 12, 30, "rawvideo")

    class Device:
        def __init__(self):
            self.real = av.open(str(path))
            self.format = self.real.format
            self.streams, self.packets = self.real.streams, enumerate(self.real.demux())

        def demux(self, stream):
            for index, packet in islice(self.packets, 1):
                if packet.pts is None:
                    return
                packet.pts += round(100 / packet.time_base) * (index > 5)
                yield packet
            raise av.BlockingIOError(11, "Resource temporarily unavailable")

    monkeypatch.setattr(capture, "_open_input", lambda *_: nullcontext(Device()))
    delivered = queue.SimpleQueue()
    source = capture.Capture("/dev/video9", Mode(64, 64, 30), delivered.put)
    source.start()
    frames = [delivered.get(timeout=20).frame for _ in range(12)]
    source.stop()
    assert all(0 < later.time - frame.time < 20 for frame, later in pairwise(frames))
    assert frames[5].time == pytest.approx(5 / 30) and frames[0].planes[0].flags.owndata
