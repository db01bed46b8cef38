"""Capture devices on Linux, Windows and macOS, against fakes that follow FFmpeg's source."""

import fcntl
import struct
import time
from itertools import pairwise
from pathlib import Path

import av
import pytest

from fake_devices import CORRUPT, Camera, Machine
from relook import RelookError
from relook.live.capture import Capture
from relook.live.connection import CaptureSettings
from relook.video import devices
from relook.video.devices import MODES, Device, Mode, list_devices

QUICK = CaptureSettings(open_timeout=1, retry_after=0.01, picture_within=0, search_again_after=0.3)
HD_RAW, HD_NV12, HD_JPEG = (Mode(1280, 720, 30, name) for name in ("yuyv422", "nv12", "mjpeg"))
SD_RAW, HD_SLOW = Mode(640, 480, 30, "yuyv422"), Mode(1280, 720, 10, "yuyv422")
everywhere = pytest.mark.parametrize("backend", ["v4l2", "dshow", "avfoundation"])


@pytest.fixture
def plug(monkeypatch, backend):
    """Makes a machine with these cameras. Its `capture` starts to read from it."""
    machine, captures = Machine(backend), []
    monkeypatch.setattr(devices, "BACKEND", backend)
    monkeypatch.setattr(av, "open", machine)

    def capture(mode=None, source=machine.source, deliver=lambda captured: None):
        captures.append(Capture(source, mode, deliver, QUICK))
        captures[-1].start()
        return captures[-1]

    def plug(*cameras):
        machine.cameras, machine.capture = list(cameras), capture
        return machine

    yield plug
    for one in captures:
        one.stop()
    machine.released.set()
    for one in captures:
        one._thread.join()


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def mode_in_use(capture, camera):
    before = capture.frames
    wait_until(lambda: capture.frames > before)
    return camera.opened[-1].mode


@pytest.mark.parametrize("backend", ["v4l2"])
@pytest.mark.parametrize("mode", [SD_RAW, HD_JPEG])
def test_a_corrupt_frame_is_skipped_and_the_device_stays_open(plug, mode):
    camera = Camera([mode], shows=lambda mode: (200, CORRUPT, 200))
    capture = plug(camera).capture(mode)
    wait_until(lambda: capture.frames > 10)
    (opened,) = camera.opened
    with pytest.raises(av.ArgumentError):  # the fake is fair
        opened.packets[1].decode()


@everywhere
def test_a_device_whose_clock_jumps_gives_even_frames(plug):
    machine, delivered = plug(Camera([SD_RAW])), []
    machine.clock = lambda count, mode: count / 30 + 100 * (count > 5)
    machine.capture(SD_RAW, deliver=lambda captured: delivered.append(captured.frame))
    wait_until(lambda: len(delivered) > 12)
    assert all(0 < later.time - frame.time < 20 for frame, later in pairwise(delivered[:12]))
    assert delivered[5].time == pytest.approx(5 / 30, abs=1e-3) and delivered[0].planes[0].flags.owndata


@everywhere
@pytest.mark.parametrize("mode", [None, SD_RAW])
@pytest.mark.parametrize(
    ("state", "words"), [("absent", "not connected"), ("busy", "in use"), ("forbidden", "may not use")]
)
def test_each_cause_is_named_at_every_try_and_its_end_is_noticed(plug, state, words, mode):
    camera = Camera([SD_RAW], state=state)
    machine = plug(*[camera] * (state != "absent"))
    capture = machine.capture(mode)
    for _ in range(2):  # PyAV drops a line of the log that repeats the last
        wait_until(lambda: capture.fault)
        assert words in capture.fault
        capture.fault = ""
    camera.state, machine.cameras = "ready", [camera]
    assert mode_in_use(capture, camera) == SD_RAW


@everywhere
def test_a_refused_mode_is_named(plug):
    capture = plug(Camera([SD_RAW])).capture(HD_JPEG)
    wait_until(lambda: capture.fault)
    assert "does not offer 1280x720@30:mjpeg" in capture.fault
    capture.stop()
    wait_until(lambda: av.logging.get_level() is None)  # the log is switched off again


@everywhere
@pytest.mark.parametrize(
    ("offered", "best"),
    [([HD_SLOW, HD_JPEG, SD_RAW], HD_JPEG), ([HD_RAW, HD_JPEG], HD_RAW), ([HD_SLOW, SD_RAW], SD_RAW)],
)
def test_the_best_mode_of_25_fps_or_more_is_chosen(plug, offered, best):
    camera = Camera(offered)
    assert mode_in_use(plug(camera).capture(), camera) == best
    assert sum(opened.count > 0 for opened in camera.opened) == 1  # the one that was tried is kept
    assert all(opened.is_closed for opened in camera.opened[:-1])


@everywhere
@pytest.mark.parametrize("mode", [HD_RAW, HD_NV12])
def test_any_pixel_format_can_be_asked_for(plug, mode):
    camera = Camera([HD_JPEG, HD_RAW, HD_NV12])
    capture = plug(camera).capture(Mode.parse(str(mode)))
    assert mode_in_use(capture, camera) == mode and capture.pixel_format == mode.pixel_format


@pytest.mark.parametrize(
    ("backend", "asked"), [("v4l2", HD_NV12), ("dshow", HD_JPEG), ("avfoundation", HD_NV12)]
)
def test_the_format_shown_is_the_one_delivered(plug, asked):
    camera = Camera([HD_RAW])
    capture = plug(camera).capture(asked)
    assert mode_in_use(capture, camera) == HD_RAW and capture.pixel_format == "yuyv422"


@everywhere
@pytest.mark.parametrize("working", [HD_RAW, HD_NV12, SD_RAW])
def test_a_mode_with_a_picture_is_preferred_even_if_it_begins_black(plug, working):
    camera = Camera([HD_RAW, HD_NV12, SD_RAW], shows=lambda mode: (0, 200) if mode == working else (0,))
    assert mode_in_use(plug(camera).capture(), camera) == working


@everywhere
def test_a_signal_that_comes_later_is_found_in_whichever_mode_shows_it(plug):
    camera = Camera([HD_RAW, SD_RAW], shows=lambda mode: (0,))
    capture = plug(camera).capture()
    assert mode_in_use(capture, camera) == HD_RAW
    camera.shows = lambda mode: (200 if mode == SD_RAW else 0,)
    wait_until(lambda: capture.latest.frame.width == SD_RAW.width)


@everywhere
def test_a_signal_that_comes_during_the_search_gets_the_best_mode(plug):
    camera = Camera([HD_RAW, SD_RAW])
    camera.shows = lambda mode: (200 if SD_RAW in (mode, *(one.mode for one in camera.opened)) else 0,)
    assert mode_in_use(plug(camera).capture(), camera) == HD_RAW


@everywhere
def test_the_mode_is_chosen_again_when_it_is_no_longer_offered(plug):
    camera = Camera([HD_RAW, SD_RAW])
    capture = plug(camera).capture()
    assert mode_in_use(capture, camera) == HD_RAW
    camera.modes = [HD_SLOW, SD_RAW]  # as on a slower USB port
    wait_until(lambda: capture.latest.frame.width == SD_RAW.width)


@everywhere
def test_a_silent_device_is_reported_and_no_waiting_calls_pile_up(plug):
    camera = Camera([SD_RAW], state="silent")
    machine = plug(camera)
    capture = machine.capture()
    for _ in range(3):
        wait_until(lambda: "silent" in capture.fault)
        capture.fault = ""
    assert machine.waiting <= 1
    camera.state = "ready"
    machine.released.set()
    assert mode_in_use(capture, camera) == SD_RAW
    wait_until(lambda: sum(not opened.is_closed for opened in camera.opened) == 1)


@pytest.mark.parametrize("backend", ["avfoundation"])
@pytest.mark.parametrize("source", ["0", "USB Video", "uid:0x1420"])
def test_after_an_unplug_macos_opens_no_other_camera_and_no_screen(plug, source):
    ours, twin = Camera([SD_RAW]), Camera([SD_RAW], uid="0x1430")
    machine = plug(ours, twin)
    capture = machine.capture(source=source)
    mode_in_use(capture, ours)
    for others in ([twin], []):
        machine.cameras, capture.fault = others, ""
        wait_until(lambda: "not connected" in capture.fault)
    machine.cameras = [twin, ours]
    mode_in_use(capture, ours)
    assert len(ours.opened) == 2 and not twin.opened and not machine.screen.opened


@pytest.mark.parametrize("backend", ["avfoundation"])
@pytest.mark.parametrize("source", ["1", "Capture screen 0"])
def test_a_screen_is_never_opened(plug, source):
    capture = plug(Camera([SD_RAW])).capture(source=source)
    wait_until(lambda: "not connected" in capture.fault)


@pytest.mark.parametrize(("backend", "prefix"), [("dshow", "@device_pnp_"), ("avfoundation", "uid:")])
def test_cameras_are_listed_with_no_audio_input_and_each_can_be_opened(plug, prefix):
    machine = plug(Camera([SD_RAW], uid="1"), Camera([SD_RAW], name='Caméra "2" (HDMI)', uid="2"))
    assert list_devices() == [Device(f"{prefix}1", "USB Video"), Device(f"{prefix}2", 'Caméra "2" (HDMI)')]
    assert mode_in_use(machine.capture(source=f"{prefix}2"), machine.cameras[1]) == SD_RAW


def test_linux_lists_video_nodes_in_order_with_the_forbidden_and_no_metadata(tmp_path, monkeypatch):
    video, metadata, forbidden = 0x04200001, 0x04A00000, ("video4", "video5")
    nodes = {"video10": video, "video11": metadata, "video3": metadata, "video2": video}
    for name in (*nodes, *forbidden):
        (tmp_path / name).touch()
        (folder := tmp_path / "sys" / name).mkdir(parents=True)
        (folder / "name").write_text("Locked\n")
        (folder / "index").write_text(f"{int(name[-1]) % 2}\n")

    def query(file, request, _):
        # `capabilities` is that of the whole stick, which is why FFmpeg takes a metadata node for video.
        own = nodes[Path(file.name).name]
        return struct.pack("16s32s32s6I", b"uvcvideo", b"Stick", b"usb", 1, video | metadata, own, 0, 0, 0)

    def open_node(path, *arguments, real=Path.open, **options):
        if path.name in forbidden:
            raise PermissionError
        return real(path, *arguments, **options)

    monkeypatch.setattr(fcntl, "ioctl", query)
    monkeypatch.setattr(Path, "open", open_node)
    monkeypatch.setattr(devices, "DEVICE_FOLDER", tmp_path)
    monkeypatch.setattr(devices, "V4L2_SYSFS", tmp_path / "sys")
    listed = [(Path(one.source).name, one.description, one.is_allowed) for one in list_devices()]
    assert listed == [("video2", "Stick", True), ("video4", "Locked", False), ("video10", "Stick", True)]


def test_ffmpegs_own_v4l2_reader_finds_an_absent_device():
    capture = Capture("/dev/video-that-is-not-there", None, print, QUICK)
    capture.start()
    wait_until(lambda: capture.fault)
    capture.stop()
    assert "not connected" in capture.fault


def test_modes_are_read_as_they_are_written():
    assert [Mode.parse(str(mode).upper()) for mode in MODES] == MODES
    assert Mode.parse("1280 x 720 @ 30 : YUY2") == HD_RAW and Mode.parse("1280x720@30:MJPG") == HD_JPEG
    for text, words in {"1080p": "written as", "1280x720@30:best": "no pixel format"}.items():
        with pytest.raises(RelookError, match=words):
            Mode.parse(text)
