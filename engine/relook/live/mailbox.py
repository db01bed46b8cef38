"""Where two threads meet: the newest item wins, and nothing queues."""

import threading
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Mailbox(Generic[Item]):
    """A queue of one item that drops the older. Any thread may put or take."""

    def __init__(self) -> None:
        self._item: Item | None = None
        self._changed = threading.Condition()

    def put(self, item: Item) -> None:
        """Replace whatever has not been taken yet. It never waits."""
        with self._changed:
            self._item = item
            self._changed.notify()

    def take(self, timeout: float = 0) -> Item | None:
        """Remove and return the item, or None if none comes within `timeout` seconds."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None, timeout)
            item, self._item = self._item, None
            return item
