"""A procedure's folder while it is being written to."""

import json
import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import filelock

from relook.errors import RelookError
from relook.files import open_private
from relook.findings.ledger import Ledger
from relook.record.events import EVENTS, Changes, Event, read_events
from relook.report.folder import write_history

UNFINISHED, LOCK = ".unfinished", ".lock"


class Journal:
    """Events are appended, never rewritten. The lock tells a running procedure from a crashed one."""

    def __init__(self, folder: Path, known: Ledger) -> None:
        """`known` is what the folder already holds."""
        self.folder, self.changes = folder, Changes(known)
        self._lock = _lock(folder)
        try:
            self._lock.acquire()
        except filelock.Timeout as error:
            raise RelookError(f"{folder}: another Relook is writing to this procedure") from error
        (folder / UNFINISHED).touch(0o600)
        self._file = open_private(folder / EVENTS, "a+b")
        self._unwritten = bytearray()
        self._drop_cut_line()

    def write(self, events: Iterable[Event]) -> None:
        """What a full disk refuses is kept, and tried again with the next."""
        self._unwritten += "".join(json.dumps(event) + "\n" for event in events).encode()
        if self._unwritten:
            while self._unwritten:
                del self._unwritten[: self._file.write(self._unwritten)]
            os.fsync(self._file.fileno())

    def finish(self) -> None:
        """Write the reports from the events. If that fails, the procedure stays unfinished."""
        try:
            self.write([])
            history = read_events(self.folder).history
            if history.frames:
                write_history(history, self.folder.name, self.folder)
            (self.folder / UNFINISHED).unlink()
        finally:
            self.close()

    def close(self) -> None:
        self._file.close()
        self._lock.release(force=True)

    def _drop_cut_line(self) -> None:
        """A crash may leave half a line, which would spoil the next."""
        start = self._file.seek(max(self._file.seek(0, os.SEEK_END) - 2**22, 0))
        self._file.truncate(start + self._file.read().rfind(b"\n") + 1)


def unfinished_procedures(archive: Path) -> list[Path]:
    """Those that a crash cut short, oldest first."""
    return [
        marker.parent for marker in sorted(archive.glob(f"*/{UNFINISHED}")) if _is_abandoned(marker.parent)
    ]


def recover(folder: Path) -> None:
    with closing(Journal(folder, Ledger())) as journal:
        journal.write([{"event": "damage", "what": "Relook stopped before the procedure was ended"}])
        journal.finish()


def _is_abandoned(folder: Path) -> bool:
    try:
        with _lock(folder):
            return (folder / EVENTS).stat().st_size > 0
    except OSError:  # filelock's Timeout is one
        return False


def _lock(folder: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(folder / LOCK, blocking=False, mode=0o600, thread_local=False)
