"""Spells in which a live picture was not watched, for want of a signal or of speed."""

from collections.abc import Callable

from relook.perception.view import View
from relook.timing import LONGEST_STEP

WORTH_TELLING = 1.0  # seconds


class GapMonitor:
    """Calls `tell` with words for each spell in which too few frames were analysed."""

    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell = tell
        self._time: float | None = None
        self._view = View.NO_PICTURE
        self._since, self._gaps = 0.0, 0

    def update(self, time: float, view: View) -> None:
        """Note a frame that was analysed."""
        stayed_outside = view is self._view is View.NO_PICTURE
        if self._time is None or time - self._time <= LONGEST_STEP or stayed_outside:
            self._end_spell()
            self._since = time
        else:
            self._gaps += 1
        self._time, self._view = time, view

    def close(self, time: float) -> None:
        """Note that the procedure has ended."""
        self.update(time, self._view)
        self._end_spell()
        self._since = time

    def _end_spell(self) -> None:
        if self._time is not None and self._time - self._since >= WORTH_TELLING:
            what = "nothing was" if self._gaps == 1 else "too few frames were"
            self._tell(f"{what} analysed from {self._since:.0f} s to {self._time:.0f} s")
        self._gaps = 0
