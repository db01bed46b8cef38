"""FFmpeg's log, which on Windows and macOS alone names the capture devices and says why one did not open."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import av.logging


class FFmpegLog:
    """PyAV keeps the log off, and its switch is global. So threads that read it at once share one capture."""

    def __init__(self) -> None:
        self._lock, self._readers, self._undo = threading.Lock(), 0, ExitStack()
        self._entries: list[tuple[int, str, str]] = []

    @contextmanager
    def reading(self) -> Iterator[Callable[[], str]]:
        """Give a function that returns all that has been logged since. Any thread may call this."""
        with self._lock:
            if not self._readers:
                self._entries = self._undo.enter_context(av.logging.Capture(local=False))
                self._undo.callback(av.logging.set_level, av.logging.get_level())
                self._undo.callback(av.logging.set_skip_repeated, av.logging.get_skip_repeated())
                av.logging.set_level(av.logging.INFO)
                av.logging.set_skip_repeated(False)  # or a retry that fails in the same way would log nothing
            self._readers += 1
            entries, start = self._entries, len(self._entries)
        try:
            yield lambda: "".join(message for _, _, message in entries[start:])
        finally:
            with self._lock:
                self._readers -= 1
                if not self._readers:
                    self._undo.close()


FFMPEG_LOG = FFmpegLog()
