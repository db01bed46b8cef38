import base64
import os
import re
import socket
import subprocess
import sys
import time

import av
import cv2
import numpy as np
import pytest

from clips import EXAMINING, read_clip, write_clip
from recorders import PATIENT, audio, encoded
from relook import RelookError, load_model
from relook.live.capture import Capture
from relook.video.sources import open_video
from rtsp import camera

# Python's own sockets raise these audit events; FFmpeg's are checked by the playlist tests below.
WATCHED = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        os.write(1, b"contact\\n")
        raise OSError("this test allows no connection")
sys.addaudithook(watch)
"""


def contacts(script, tmp_path):
    """OpenVINO keeps its usage reports to itself where CI is set, or the home folder says so."""
    env = {k: v for k, v in os.environ.items() if k != "CI" and "TELEMETRY" not in k} | {
        "HOME": str(tmp_path)
    }
    done = subprocess.run([sys.executable, "-c", WATCHED + script], env=env, capture_output=True, text=True)
    return done.stdout.count("contact"), done.returncode


def test_no_command_opens_a_connection(tmp_path, demo_frames):
    clip = write_clip(tmp_path / "clip.mp4", demo_frames[EXAMINING : EXAMINING + 3])
    calls = [["analyze", str(clip), "--out", str(tmp_path), "--video"], ["doctor"]]
    script = (
        f"from relook_app.cli import app\nfor call in {calls}: assert not app(call, standalone_mode=False)"
    )
    assert contacts(script, tmp_path) == (0, 0)
    assert contacts("import socket; socket.socket().connect(('127.0.0.1', 9))", tmp_path) == (1, 1)


@pytest.fixture
def bystander():
    """A listener that nothing may reach."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/other.ts"
        with pytest.raises(BlockingIOError):
            listener.accept()


def playlist(address):
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n"


@pytest.mark.parametrize("name", ["list.mp4", "list.m3u8"])
def test_a_playlist_file_is_not_followed(tmp_path, bystander, name):
    (tmp_path / name).write_text(playlist(bystander))
    with pytest.raises(RelookError, match="not a video"):
        open_video(tmp_path / name)


@pytest.mark.parametrize("answer", ["302 Found\r\nLocation: {0}\r\n\r\n", "200 OK\r\n\r\n" + playlist("{0}")])
def test_a_stream_cannot_send_relook_to_another_address(bystander, answer, monkeypatch):
    monkeypatch.setenv("http_proxy", bystander)
    monkeypatch.delenv("no_proxy", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        capture = Capture(f"http://127.0.0.1:{server.getsockname()[1]}/live.m3u8", None, print)
        capture.start()
        for _ in range(2):  # it has given up on the first answer by the time it asks again
            with server.accept()[0] as viewer:
                viewer.recv(4096)
                viewer.sendall(f"HTTP/1.0 {answer.format(bystander)}".encode())
        capture.stop()


@pytest.mark.parametrize("has_login", [False, True])
def test_an_rtsp_redirect_is_not_followed(bystander, has_login):
    with camera(has_login=has_login, moved_to=bystander.replace("http", "rtsp")) as address:
        capture = Capture(address, None, print)
        capture.start()
        while not capture.fault:
            time.sleep(0.02)
        capture.stop()
    assert "redirects" in capture.fault


def test_outputs_hold_no_panel_room_audio_or_metadata(relook, tmp_path, demo_frames):
    room = cv2.resize(
        np.random.default_rng(0).integers(256, size=(18, 32, 3), dtype=np.uint8), (1280, 720), interpolation=0
    )
    screens = [frame.copy() for frame in demo_frames[EXAMINING : EXAMINING + 8]]
    for screen in screens:
        cv2.putText(screen, PATIENT, (30, 400), cv2.FONT_HERSHEY_SIMPLEX, 2, (255, 255, 255), 4)
        cv2.putText(screen, PATIENT, (700, 200), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 255, 0), 2)
    clip = encoded("clip.mp4", first=audio)(tmp_path, screens + [room] * 2)
    relook("analyze", clip, "--out", tmp_path / "out", "--video")
    assert PATIENT.encode() in clip.read_bytes()
    assert not any(PATIENT.encode() in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))
    with av.open(str(tmp_path / "out/clip/annotated.mp4")) as container:
        assert [stream.type for stream in container.streams] == ["video"]
    shown = read_clip(tmp_path / "out/clip/annotated.mp4")
    assert (
        shown[4][300:450, :400].max() < 16
        and shown[4][300:450, 600:].max() > 99
        and shown[-1][100:600].max() < 16
    )
    page = (tmp_path / "out/clip/report.html").read_text()
    jpeg = base64.b64decode(re.search(r"image/jpeg;base64,([\w+/=]+)", page)[1])
    for picture in (shown[0], cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)):
        assert not cv2.inRange(picture, (0, 190, 0), (40, 255, 40)).any()


def test_a_checkpoint_that_holds_code_is_refused_and_not_run(tmp_path):
    import torch

    from relook_train.trained import load_trained

    class Touch:
        def __reduce__(self):
            return type(tmp_path).touch, (tmp_path / "ran",)

    torch.save({"relook": Touch()}, tmp_path / "last.ckpt")
    for load in (load_trained, load_model):
        with pytest.raises(RelookError, match="not a Relook"):
            load(str(tmp_path / "last.ckpt"))
    assert not (tmp_path / "ran").exists()
