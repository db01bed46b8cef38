"""How much time a frame stands for, at any frame rate."""

import statistics
from collections import deque
from dataclasses import dataclass
from functools import cached_property

INSTANT = 1e-3  # timestamps are rounded, so durations are compared with this much grace
LONGEST_STEP = 0.25  # seconds that a frame stands for when the frames after it were dropped
SLOW_INTERVAL = 0.35  # seconds between frames from which a glimpse may be in one frame, or in none
SPARSE_INTERVAL = 2.0  # seconds between frames beyond which much of the wall is in none
OLDEST_OUTLINE = 0.12  # seconds for which an outline may be shown on later frames than its own
PAUSE = 1.5  # seconds; a longer gap is a pause in the recording, unless the source is that slow


@dataclass(frozen=True, eq=False)
class FrameTiming:
    """A frame's place in time. All values are seconds of video."""

    time: float
    gap: float = 0.0  # since the frame before
    interval: float = 0.0  # the usual gap of late, which one pause or dropped frame does not change

    @property
    def is_slow(self) -> bool:
        """Whether frames are so far apart that each must be judged alone, as a still is."""
        return self.interval >= SLOW_INTERVAL

    @property
    def follows_pause(self) -> bool:
        """Whether the recording was stopped before this frame."""
        return self.gap > max(PAUSE, 2 * self.interval)

    @cached_property
    def step(self) -> float:
        """The time that this frame stands for."""
        return min(self.gap, min(self.interval, SPARSE_INTERVAL) if self.is_slow else LONGEST_STEP)

    def is_after(self, start: float, seconds: float) -> bool:
        """Whether at least `seconds` have passed since the time `start`."""
        return self.time - start >= seconds - INSTANT


class FrameTimer:
    """Gives each frame its `FrameTiming`. Call `update` in order."""

    def __init__(self) -> None:
        self.time: float | None = None
        self._gaps: deque[float] = deque(maxlen=3)

    def update(self, time: float, next_time: float | None = None) -> FrameTiming:
        """Time one frame. `next_time` tells the rate at the first frame, which has no gap before it."""
        before, self.time = self.time, time
        if before is None:
            return FrameTiming(time, interval=0.0 if next_time is None else next_time - time)
        self._gaps.append(time - before)
        return FrameTiming(time, time - before, statistics.median_low(self._gaps))
