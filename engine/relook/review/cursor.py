"""A position in a recording that can move to any frame, exactly."""

from collections import deque
from collections.abc import Iterator

from relook.timing import INSTANT
from relook.video.base import Video
from relook.video.frame import Frame

KEPT_PIXELS = 40e6  # of recent frames, so that a step back seldom decodes from a key frame again
NEAR = 1.0  # seconds ahead; so far, decoding on is quicker than seeking


class Cursor:
    """Call from one thread. `frame` is the one that it stands on."""

    def __init__(self, video: Video) -> None:
        self.video = video
        self._frames: Iterator[Frame] = iter(video)
        self.frame = next(self._frames)
        kept = max(int(KEPT_PIXELS / (self.frame.width * self.frame.height)), 1)
        self._behind: deque[Frame] = deque(maxlen=kept)
        self._ahead: deque[Frame] = deque()

    def peek(self) -> Frame | None:
        """The next frame; None at the end."""
        if not self._ahead and (frame := next(self._frames, None)):
            self._ahead.append(frame)
        return self._ahead[0] if self._ahead else None

    def forward(self) -> None:
        """Go one frame on, unless this is the last."""
        if self.peek():
            self._behind.append(self.frame)
            self.frame = self._ahead.popleft()

    def back(self) -> None:
        """Go one frame back."""
        self.go_to(self.frame.time - 2 * INSTANT)

    def go_to(self, time: float) -> None:
        """To the frame that is on show at this time."""
        time = max(time, 0) + INSTANT
        while self._behind and self._behind[0].time <= time < self.frame.time:
            self._ahead.appendleft(self.frame)
            self.frame = self._behind.pop()
        is_far = time > self.frame.time + NEAR and self.video.has_steady_clock
        if time < self.frame.time or is_far:
            self._behind.clear()
            self._ahead.clear()
            self._frames = self.video.frames_around(time)
            self.frame = next(self._frames, self.frame)
        while (following := self.peek()) and following.time <= time:
            self.forward()
