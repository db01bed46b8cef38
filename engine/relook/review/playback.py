"""A recording played at its own pace, on a thread of its own."""

import queue
import threading
import time
from collections.abc import Callable

from relook.console import describe
from relook.live.mailbox import Mailbox
from relook.review.cursor import Cursor
from relook.video.base import Video
from relook.video.frame import Frame

LONGEST_WAIT = 1.0  # seconds, however long the recording's own gap
MAX_LAG = 0.25  # seconds behind; beyond that, playing slows down instead of rushing
LOOK_AGAIN = 0.01  # seconds


class Playback:
    """Methods and attributes are for the window's thread. `on_news` is called from the playing one."""

    def __init__(
        self,
        video: Video,
        on_news: Callable[[], object],
        may_show: Callable[[float], bool],
    ) -> None:
        """Playing waits at a time for which `may_show` is false."""
        self._video = video
        self.duration = self._video.stated_duration
        self.frame: Frame | None = None
        self.speed, self.is_playing, self.is_at_end, self.failure = 1.0, True, False, ""
        self.held_back_at = -float("inf")  # when it last had to wait, by `time.monotonic`
        self._on_news, self._may_show = on_news, may_show
        self._commands: queue.SimpleQueue[Callable[[Cursor], object] | None] = queue.SimpleQueue()
        self._sought: Mailbox[float] = Mailbox()
        self._thread = threading.Thread(target=self._run, name="relook-playback", daemon=True)
        self._thread.start()

    def set_playing(self, playing: bool) -> None:
        """Play or pause."""
        self.is_playing = playing
        self._commands.put(lambda cursor: None)

    def seek(self, to: float) -> None:
        """A newer request cancels one that has not begun."""
        self._sought.put(to)
        self._commands.put(self._go_to_sought)

    def step(self, forward: bool) -> None:
        """Pause, and go one frame on or back."""
        self.is_playing = False
        self._commands.put(Cursor.forward if forward else Cursor.back)

    def close(self) -> None:
        """Stop the thread, which closes the video."""
        self._sought.take()
        self._commands.put(None)
        self._thread.join()

    def _go_to_sought(self, cursor: Cursor) -> None:
        if (sought := self._sought.take()) is not None:
            cursor.go_to(sought)

    def _run(self) -> None:
        try:
            with self._video:
                self._play(Cursor(self._video))
        except Exception as error:
            self.failure = describe(error)
            self._on_news()

    def _play(self, cursor: Cursor) -> None:
        shown_at = time.monotonic()
        while True:
            if self.frame is not cursor.frame:
                self.frame = cursor.frame
                self._on_news()
            following, wait = cursor.peek(), None
            self.is_at_end = following is None
            if following and self.is_playing:
                due = shown_at + min((following.time - cursor.frame.time) / self.speed, LONGEST_WAIT)
                wait = max(due - time.monotonic(), 0)
                if not wait and self._commands.empty():
                    if self._may_show(following.time):
                        shown_at = max(due, time.monotonic() - MAX_LAG)
                        cursor.forward()
                        continue
                    wait = LOOK_AGAIN
                    self.held_back_at = time.monotonic()
            try:
                command = self._commands.get(timeout=wait)
            except queue.Empty:
                continue
            if command is None:
                return
            command(cursor)
            shown_at = time.monotonic()
