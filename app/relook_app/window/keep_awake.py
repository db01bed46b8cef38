"""The screen must not sleep while a source is live."""

import threading


class KeepAwake:
    """On a thread of its own, since asking the desktop can take seconds."""

    def __init__(self) -> None:
        self.has_failed = False
        self._released = threading.Event()
        threading.Thread(target=self._hold, name="relook-awake", daemon=True).start()

    def release(self) -> None:
        """Let the screen sleep again."""
        self._released.set()

    def _hold(self) -> None:
        from wakepy import keep

        with keep.presenting(on_fail="pass") as mode:
            self.has_failed = not mode.active
            self._released.wait()
