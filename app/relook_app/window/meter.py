"""Measure a live source all the way to the screen."""

import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from PyQt6.QtCore import QEventLoop, QTimer

from relook.cores import usable_cores
from relook.errors import RelookError
from relook.live.capture import Captured
from relook.live.loopback import LoopbackStream
from relook_app.preferences import Preferences
from relook_app.window.application import start_application
from relook_app.window.live_page import LivePage
from relook_app.window.main_window import MainWindow
from relook_app.window.overrides import Overrides
from relook_app.window.video_view import Scene

WARM_UP, PATIENCE = 2.0, 120.0  # seconds


class Meter:
    """Times each frame of a live page, from decoded to painted."""

    def __init__(self, page: LivePage) -> None:
        self._page, capture = page, page.assistant.capture
        self._decoded_at: dict[int, float] = {}
        self._shown: set[int] = set()
        self._latencies: list[float] = []
        self._outlined, self._started = 0, time.perf_counter()
        self._analysed_before, self._first = page.assistant.frames_analysed, capture.frames
        self._deliver, capture.deliver = capture.deliver, self._on_decoded
        page.view.painted.connect(self._on_painted)

    def figures(self) -> dict[str, Any]:
        """What it has measured so far."""
        assistant = self._page.assistant
        frames = assistant.capture.frames - self._first
        if not self._latencies:
            raise RelookError(self._page.failure or "no frame was analysed and painted")
        p50, p99 = np.percentile(np.array(self._latencies) * 1000, (50, 99)).round(1).tolist()
        return {
            "frames": frames,
            "frame_ms": round(1000 * (time.perf_counter() - self._started) / frames, 1),
            "analysed_share": round(min((assistant.frames_analysed - self._analysed_before) / frames, 1), 4),
            "shown_share": round(len(self._shown) / frames, 4),
            "outlined_share": round(self._outlined / frames, 4),
            "decoded_to_painted": {"p50_ms": p50, "p99_ms": p99},
        }

    def _on_decoded(self, captured: Captured) -> None:
        self._decoded_at[captured.frame.index] = captured.decoded_at
        self._deliver(captured)

    def _on_painted(self, scene: Scene) -> None:
        """A frame whose analysis was overtaken counts until the next one's is painted."""
        now = time.perf_counter()
        if scene.frame and scene.frame.index >= self._first:
            self._shown.add(scene.frame.index)
        if seen := scene.observation:
            for index in [index for index in self._decoded_at.copy() if index <= seen.index]:
                self._latencies.append(now - self._decoded_at.pop(index))
                self._outlined += bool(seen.outlines)


def wait(seconds: float) -> None:
    """Let Qt run for this long."""
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def measure_window(video: Path, overrides: Overrides, seconds: float) -> dict[str, Any]:
    """The video as a live stream in a real window, with a procedure's record written and thrown away."""
    application = start_application()
    with tempfile.TemporaryDirectory() as folder, closing(LoopbackStream(video)) as stream:
        window = MainWindow(overrides, Preferences.scratch(Path(folder)))
        with closing(window):
            window.go_live(stream.address)
            window.showFullScreen()
            page, screen = window.page, application.primaryScreen()
            assert isinstance(page, LivePage) and screen
            window.setGeometry(screen.geometry())
            deadline = time.monotonic() + PATIENCE
            while not page.assistant.frames_analysed and not page.failure and time.monotonic() < deadline:
                wait(0.1)
            wait(WARM_UP)
            meter = Meter(page)
            wait(seconds)
            setting = {"window": [window.width(), window.height()], "cores": usable_cores()}
            return {"runtime": page.assistant.status.runtime, **setting, **meter.figures()}
