"""Whether the window lasts: python -m scripts.measure.endurance [--hours 2] [--cycles 200]

Warped copies of the demo go round as a live stream: more polyps than Relook remembers, so new findings
keep coming, far more often than in a real procedure.
"""

import faulthandler
import gc
import random
import statistics
import tempfile
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import psutil
import typer

from relook.console import prepare_process
from relook.live.loopback import LoopbackStream
from relook.live.room import Room
from relook.video.sources import open_video
from relook.video.writer import VideoWriter
from relook_app.preferences import Preferences
from relook_app.window.application import start_application
from relook_app.window.live_page import LivePage
from relook_app.window.main_window import MainWindow
from relook_app.window.meter import wait
from relook_app.window.overrides import Overrides
from relook_app.window.replay_page import ReplayPage
from relook_assets import DEMO_CLIP

REPORTS, COPIES, SIZE, RATE = 6, 20, (440, 360), 15
HUNG_AFTER = 120  # seconds; then every thread's stack is printed, and it exits


def footprint() -> str:
    """This process's memory and threads, after garbage collection."""
    gc.collect()
    process = psutil.Process()
    return f"{process.memory_info().rss / 1e6:.0f} MB, {process.num_threads()} threads"


def warped_demos(path: Path) -> Path:
    """At half the size and rate, so that hours of it pass in minutes."""
    with open_video(DEMO_CLIP) as video:
        pictures = [frame.part((400, 0, 1280, 720), *SIZE) for frame in islice(video, 0, None, 2)]
    rng, grid = np.random.default_rng(0), np.dstack(np.meshgrid(*map(np.arange, SIZE)))
    with closing(VideoWriter(path, RATE)) as writer:
        for copy in range(COPIES):
            shifts = cv2.resize(
                np.pad(rng.normal(0, 16, (4, 4, 2)), ((1, 1), (1, 1), (0, 0))),
                SIZE,
                interpolation=cv2.INTER_CUBIC,
            )
            places = (grid + shifts)[:: 1 - copy // 2 % 2 * 2, :: 1 - copy % 2 * 2].astype(np.float32)
            for index, picture in enumerate(pictures, copy * len(pictures)):
                writer.write(cv2.remap(picture, *cv2.split(places), cv2.INTER_LINEAR), index / RATE)  # type: ignore[call-overload]
    return path


def run_live(window: MainWindow, video: Path, hours: float, speed: float) -> None:
    """Stream the video for `hours` of video time, and print memory and CPU time at even steps."""
    with closing(LoopbackStream(video, speed)) as stream:
        window.go_live(stream.address)
        page = window.page
        assert isinstance(page, LivePage)
        assistant = page.assistant
        for part in range(1, REPORTS + 1):
            frames, analysed, cpu = assistant.capture.frames, assistant.frames_analysed, time.process_time()
            while assistant.capture.now() < hours * 3600 * part / REPORTS:
                faulthandler.dump_traceback_later(HUNG_AFTER, exit=True)
                wait(0.5)
                if page.failure:
                    raise SystemExit(page.failure)
            analysed, seen = assistant.frames_analysed - analysed, assistant.status.observation
            assert seen is not None
            cpu_ms = 1000 * (time.process_time() - cpu) / analysed
            print(
                f"{seen.time / 60:4.0f} min: {footprint()}, {cpu_ms:.1f} ms of "
                f"CPU a frame, {analysed / (assistant.capture.frames - frames):.0%} analysed, "
                f"{len(seen.findings)} findings, {len(seen.alerts)} alerts",
                flush=True,
            )
        start = time.monotonic()
        assistant.send(Room.end)
        while not assistant.status.last_report:
            wait(0.1)
        print(f"Ending it and writing its report took {time.monotonic() - start:.1f} s")


def run_cycles(window: MainWindow, cycles: int) -> None:
    """Open, seek and close a replay again and again, and print whether memory or time grows."""
    rng, times = random.Random(0), []
    for cycle in range(1, cycles + 1):
        faulthandler.dump_traceback_later(HUNG_AFTER, exit=True)
        start = time.monotonic()
        window.replay(DEMO_CLIP)
        page = window.page
        assert isinstance(page, ReplayPage)
        wait(rng.uniform(0, 0.3))  # some are closed before the runtime is up
        page.seek(to := rng.uniform(2, 15))
        while not to - 0.1 < page.time < to + 2:
            wait(0.01)
        window.go_home()
        wait(0.01)
        times.append(time.monotonic() - start)
        if cycle % max(cycles // 5, 1) == 0:
            print(f"{cycle:4} cycles: {footprint()}, {statistics.median(times):.2f} s a cycle", flush=True)
            times.clear()


def main(hours: float = 2, cycles: int = 200, speed: float = 6) -> None:
    """Run the long procedure at `speed` times life, and then the replay cycles."""
    prepare_process()
    _application = start_application()
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(MainWindow(Overrides(keeps_model=True), Preferences.scratch(Path(folder)))) as window,
    ):
        window.show()
        if hours:
            run_live(window, warped_demos(Path(folder, "demo.mp4")), hours, speed)
        run_cycles(window, cycles)


if __name__ == "__main__":
    typer.run(main)
