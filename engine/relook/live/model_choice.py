"""The model `auto`, live: `accurate` while this CPU keeps up with the source, and else `fast`."""

import logging
import statistics
import subprocess
import sys
import threading
from collections import deque
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from time import perf_counter
from typing import NamedTuple

from relook.console import describe
from relook.inference.base import Runtime, RuntimeUnavailableError, WrongAnswerError
from relook.inference.failover import RuntimeSpec, is_on_cpu
from relook.live.room import Room
from relook.timing import OLDEST_OUTLINE
from relook.video.frame import Frame

# On a thread, the first compilation would hold Python's lock, and so the analysis, for half a second.
COMPILE_INTO_CACHE = """
import os
if hasattr(os, "nice"):
    os.nice(10)
from relook import load_model, open_runtime
open_runtime(load_model("accurate"), "openvino", threads=1)
"""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelChoiceSettings:
    """When `auto` changes its model. A load is a frame's analysis time, as a share of the frame interval."""

    window: float = 3.0  # seconds of video that are judged together
    longest_interval: float = OLDEST_OUTLINE / 2  # seconds; a slower source still needs prompt outlines
    load_to_try: float = 0.5  # with `fast`; above it, `accurate` is not even loaded
    load_to_move_up: float = 0.75  # with `accurate`; its distance from `full_load` prevents flapping
    full_load: float = 0.9  # what a frame takes beyond this is overrun
    max_overrun: float = 0.2  # seconds in a window, without its worst frame; then `accurate` gives way
    probes: int = 10  # timed runs of `accurate` that must fit
    max_slow_probes: int = 2  # one more ends the trial; the first run is often slow
    probe_every: float = 0.2  # seconds
    first_pause: float = 30.0  # seconds until the next trial; it doubles after each setback


SETTINGS = ModelChoiceSettings()


class _Timing(NamedTuple):
    time: float
    frame_index: int
    seconds: float  # that its analysis took


class ModelChooser:
    """Gives a room its frames, and changes the room's model between two of them.

    `accurate` is compiled in another process, and loaded and timed on a worker, while `fast` goes on
    analysing. Both then stay loaded, so that a change takes no time. Call from the analysis thread.

    Args:
        room: Its runtime is the one that `auto` starts with. The caller closes that one.

    Attributes:
        note: Why `accurate` gave way, for the user; empty if it has not.
        worker: Loads and times the model that is not in use.
    """

    def __init__(self, room: Room) -> None:
        self.note, self.worker = "", ThreadPoolExecutor(1, "relook-model")
        self._room, self._first = room, room.runtime
        self._second: Future[Runtime] | None = None
        self._probe: Future[float] | None = None
        self._probes_fit: list[bool] = []
        self._timings: deque[_Timing] = deque()
        self._next_probe_at: float | None = None
        self._pause, self._is_given_up = SETTINGS.first_pause, False
        self._closed = threading.Event()

    def analyse(self, frame: Frame) -> None:
        """Analyse a frame, and choose the model for the next."""
        began = perf_counter()
        try:
            self._room.analyse(frame)
        except (WrongAnswerError, RuntimeUnavailableError, RuntimeError) as error:
            if not (self._is_accurate and self._give_way(frame.time, "failed")):
                raise
            log.warning("accurate failed (%s), and fast took over.", describe(error))
            self._room.analyse(frame)
            return
        timings = self._timings
        timings.append(_Timing(time=frame.time, frame_index=frame.index, seconds=perf_counter() - began))
        while len(timings) > 3 and frame.time - timings[0].time > SETTINGS.window:
            timings.popleft()
        if self._next_probe_at is None:
            self._next_probe_at = frame.time + SETTINGS.window  # the start has the machine to itself
        if len(timings) < 3 or self._is_given_up or not is_on_cpu(self._room.runtime):
            return
        if self._is_accurate:
            if self._overrun() > SETTINGS.max_overrun:
                self._give_way(frame.time, "stopped keeping up")
        # Once it has given way, `accurate` waits until the procedure is over.
        elif frame.time >= self._next_probe_at and not (self.note and self._room.procedure):
            self._try_accurate(frame.time)

    def close(self) -> None:
        """Close the runtime that was opened here, or stop its compilation."""
        self._closed.set()
        second, self._second = self._second, None
        if second:
            self.worker.submit(lambda: second.result().close())
        self.worker.shutdown(wait=False)

    @property
    def _is_accurate(self) -> bool:
        return self._room.runtime.model.path.stem == "accurate"

    def _interval(self) -> float:
        """The seconds that a frame may take. Indices count the frames that were skipped too."""
        usual = statistics.median(
            (later.time - earlier.time) / max(later.frame_index - earlier.frame_index, 1)
            for earlier, later in pairwise(self._timings)
        )
        return min(usual, SETTINGS.longest_interval)

    def _overrun(self) -> float:
        """One stall is left out, as it says nothing about the model."""
        allowed = SETTINGS.full_load * self._interval()
        overruns = [max(timing.seconds - allowed, 0) for timing in self._timings]
        return sum(overruns) - max(overruns)

    def _try_accurate(self, now: float) -> None:
        """Take one step of a trial: load the model, start a timed run, or judge the last one."""
        interval, with_fast = self._interval(), statistics.fmean(timing.seconds for timing in self._timings)
        if self._probe is None:
            if with_fast <= SETTINGS.load_to_try * interval and (accurate := self._spare()):
                # Begun just after a frame, it runs while the analysis waits for the next.
                self._probe = self.worker.submit(_time_one_run, accurate)
            return
        if not self._probe.done():
            return
        probe, self._probe, self._next_probe_at = self._probe, None, now + SETTINGS.probe_every
        fits = not probe.exception() and with_fast + probe.result() <= SETTINGS.load_to_move_up * interval
        self._probes_fit.append(fits)
        if self._probes_fit.count(False) > SETTINGS.max_slow_probes:
            self._back_off(now)
        elif self._probes_fit.count(True) >= SETTINGS.probes and (accurate := self._spare()):
            self._change_to(accurate, note="")

    def _give_way(self, now: float, cause: str) -> bool:
        """False while `fast` is still loading, as it is after a GPU has failed."""
        if fast := self._spare():
            self._change_to(fast, note=f"accurate {cause}")
            self._back_off(now)
        return fast is not None

    def _change_to(self, runtime: Runtime, note: str) -> None:
        self._room.runtime, self.note = runtime, note
        self._timings.clear()

    def _back_off(self, now: float) -> None:
        self._probes_fit, self._next_probe_at, self._pause = [], now + self._pause, 2 * self._pause

    def _spare(self) -> Runtime | None:
        """The runtime of the model that is not in use. The first call begins to load it."""
        if self._room.runtime is not self._first:
            return self._first
        if self._second is None:
            spec = RuntimeSpec(model="fast" if self._is_accurate else "accurate", runtime=self._first.name)
            self._second = self.worker.submit(self._open, spec)
        if not self._second.done() or self._is_given_up:
            return None
        if error := self._second.exception():
            self._is_given_up = True
            log.warning("Staying with %s: %s", self._first.model.name, error)
            return None
        return self._second.result()

    def _open(self, spec: RuntimeSpec) -> Runtime:
        """On the worker. If the other process fails, opening the model here tells why."""
        if spec == RuntimeSpec(model="accurate", runtime="openvino"):
            command = [sys.executable, "-P", "-c", COMPILE_INTO_CACHE]
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as compiler:
                while compiler.poll() is None:
                    if self._closed.wait(0.05):
                        compiler.kill()
                        raise CancelledError
        return spec.open(for_latency=True)


def _time_one_run(runtime: Runtime) -> float:
    began = perf_counter()
    runtime.infer_checked(runtime.model.self_check[0].picture)
    return perf_counter() - began
