"""Streams as encoders and cameras send them, from senders on loopback."""

import queue
import socket
import threading
import time
from contextlib import contextmanager, suppress
from itertools import cycle, pairwise

import cv2
import numpy as np
import pytest

from clips import write_clip
from relook.images import encode_image
from relook.live.capture import Capture
from rtsp import camera


@pytest.fixture(scope="module")
def pictures(demo_frames):
    return [cv2.resize(frame, (320, 180)) for frame in demo_frames[:60]]


@contextmanager
def sending(send, pieces):
    stopped = threading.Event()

    def run():
        with suppress(OSError):
            for piece in cycle(pieces):
                if stopped.wait(0.01):
                    return
                send(piece)

    sender = threading.Thread(target=run)
    sender.start()
    yield
    stopped.set()
    sender.join()


@contextmanager
def captured(address):
    delivered = queue.SimpleQueue()
    capture = Capture(address, None, delivered.put)
    capture.start()
    yield capture, lambda count: [delivered.get(timeout=30) for _ in range(count)]
    capture.stop()


def test_udp_joined_between_key_frames_and_restarted_keeps_one_clock(tmp_path, pictures):
    content = write_clip(tmp_path / "a.ts", pictures).read_bytes()
    pieces = [content[start : start + 1316] for start in range(0, len(content), 1316)]
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        address = free.getsockname()
    with (
        socket.socket(type=socket.SOCK_DGRAM) as sender,
        captured("udp://{}:{}".format(*address)) as (capture, take),
    ):
        with sending(lambda piece: sender.sendto(piece, address), pieces[20:] + pieces[:20]):
            frames = take(70)
        while not capture.fault:
            time.sleep(0.05)
        before = capture.frames
        with sending(lambda piece: sender.sendto(piece, address), pieces):
            frames += take(before - 70 + 20)
    frames = [one.frame for one in frames]
    assert all(frame.time < later.time for frame, later in pairwise(frames))
    assert frames[-1].time - frames[before - 1].time > 2 and (frames[0].width, frames[0].height) == (320, 180)


def test_rtsp_behind_a_login(tmp_path, pictures):
    with camera(write_clip(tmp_path / "a.ts", pictures)) as address, captured(address) as (_, take):
        frames = [one.frame for one in take(20)]
    assert np.abs(frames[5].rgb().astype(int) - pictures[5]).mean() < 3
    assert frames[15].time - frames[5].time == pytest.approx(10 / 30, abs=0.01)


def test_a_cameras_mjpeg_over_http(pictures):
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n"
    pieces = [part % (len(jpeg), jpeg) for jpeg in (encode_image(one, ".jpg") for one in pictures)]
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        captured(f"http://127.0.0.1:{server.getsockname()[1]}/video") as (_, take),
        server.accept()[0] as viewer,
    ):
        viewer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
        with sending(viewer.sendall, pieces):
            frames, arrived = zip(*((one.frame, one.decoded_at) for one in take(100)), strict=True)
    assert np.abs(frames[5].rgb().astype(int) - pictures[5]).mean() < 3
    # Such a stream has no clock of its own, and FFmpeg would count 25 frames a second.
    assert frames[-1].time - frames[-50].time == pytest.approx(arrived[-1] - arrived[-50], abs=0.1)
