"""A record on its way to disk. Nothing here makes its caller wait, and nothing is given up on."""

import os
import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import filelock

from relook.console import describe
from relook.errors import RelookError
from relook.files import make_new_folder, open_private, written_whole
from relook.observation import Observation
from relook.storage.journal import EVENTS, RECORDING, UNFINISHED, folder_lock, is_private
from relook.storage.record import Damage, RecordEvent
from relook.storage.schema import EventEncoder

TS_PACKET = 188  # bytes
RETRY_AFTER = 1.0  # seconds
LOCK_WAIT = 2.0  # seconds; another reviewer holds the lock only while saving
HEAD = 100  # bytes; a journal's first line has its start to the microsecond


class Disk:
    """The one thread that saves records. It keeps trying those that fail, whichever page they came from.

    Any thread may call it, and read `unsaved`: the writers whose last attempt failed.
    """

    def __init__(self) -> None:
        self.unsaved: tuple[RecordWriter, ...] = ()
        self.submit = ThreadPoolExecutor(1, "relook-disk").submit
        self._retry: threading.Timer | None = None

    def save(self, writer: "RecordWriter") -> None:
        """Have a writer save what it holds, after the work before it."""
        self.submit(self._attempt, writer)

    def flush(self) -> None:
        """Wait for all work so far, and for one more attempt at what has failed."""
        self.submit(lambda: list(map(self._attempt, self.unsaved))).result()

    def _attempt(self, writer: "RecordWriter") -> None:
        writer.save()
        self.unsaved = tuple(one for one in dict.fromkeys([*self.unsaved, writer]) if one.fault)
        if self.unsaved and not self._retry:
            self._retry = threading.Timer(RETRY_AFTER, self._try_again)
            self._retry.daemon = True
            self._retry.start()

    def _try_again(self) -> None:
        self._retry = None
        with suppress(RuntimeError):  # Python is shutting down
            self.flush()


class RecordWriter:
    """Appends events to a folder's journal. It holds the whole journal, to write it again if that is lost.

    Any thread may call it, except for `save`, which is the disk thread's.

    Args:
        folder: Where to write. For a new record it is made, under a free name.
        disk: The thread that does the work.
        write_reports: Writes a folder's reports from its journal.
        journal: What the folder's journal holds already; None for a new record.

    Attributes:
        fault: Why the last attempt failed; empty if it did not.
        notice: Says that the journal had to be written again, or elsewhere, if so.
        is_finished: Whether the journal is closed, and the reports are up to date.
    """

    def __init__(
        self, folder: Path, disk: Disk, write_reports: Callable[[Path], object], journal: bytes | None = None
    ) -> None:
        self.folder, self.disk, self._write_reports = folder, disk, write_reports
        self.has_folder, self._was_on_disk = (
            journal is not None,
            journal is not None and (folder / EVENTS).exists(),
        )
        self.fault = self.notice = ""
        self.is_finished = self._is_final = False
        self._queue: deque[tuple[Iterable[RecordEvent], bool | None]] = deque()
        self._encoder, self._journal, self._pending = EventEncoder(), bytearray(journal or b""), bytearray()
        self._files: dict[str, Callable[[Path], object]] = {}
        self._files_written: set[str] = set()
        self._lock, self._time, self._video_size = folder_lock(folder), 0.0, 0

    def add(self, events: Iterable[RecordEvent], final: bool | None = None) -> None:
        """Save events. With `final` the reports are due, and without it the procedure runs on.

        If `final` is None, that stays as it was.
        """
        self._queue.append((events, final))
        self.disk.save(self)

    def add_file(self, name: str, write: Callable[[Path], object]) -> None:
        """Have `write` make a file in the folder, now and whenever the folder has to be made again."""
        self._files = self._files | {name: write}
        self.disk.save(self)

    def move_to(self, parent: Path) -> None:
        """Go on in a new folder within `parent`, with all that was saved so far."""
        self.disk.submit(self._try, partial(self._move, parent))
        self.disk.save(self)

    def save(self) -> None:
        """Make one attempt to save all that it holds."""
        self._try(self._save)

    def _try(self, work: Callable[[], None]) -> None:
        try:
            work()
            self.fault = ""
        except Exception as error:  # whatever it is, what is held must be kept
            self.fault = describe(error)

    def _save(self) -> None:
        self.is_finished = False
        while self._queue:
            events, final = self._queue.popleft()
            self._is_final = self._is_final if final is None else final
            for event in events:
                self._pending += self._encoder.encode(event)
                self._time = event.time if isinstance(event, Observation) else self._time
        try:
            self._open_folder()
            self._append()
            for name in self._files.keys() - self._files_written:
                self._files[name](self.folder / name)
                self._files_written.add(name)
            if self._is_final:
                self._write_reports(self.folder)
                (self.folder / UNFINISHED).unlink(missing_ok=True)
                self.is_finished = True
        finally:
            if self.is_finished or (self._is_final and not (self.folder / UNFINISHED).exists()):
                self._lock.release(force=True)

    def _open_folder(self) -> None:
        if not self.has_folder:
            self.folder, self.has_folder = make_new_folder(self.folder), True
        if self._is_final and self._was_replaced():  # its marks would fall on another analysis's findings
            self.folder, self._was_on_disk = make_new_folder(self.folder / "earlier"), False
            self.notice = f"The recording has been analysed again since. This record is now in {self.folder}."
        path, video = self.folder / EVENTS, self.folder / RECORDING
        size = video.stat().st_size if video.exists() else 0
        if size < self._video_size - TS_PACKET:
            self._pending += self._encoder.encode(Damage(f"its video up to {self._time:.0f} s was lost"))
        self._video_size = size
        if not self._is_whole(path):
            self._lock.release(force=True)
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            self._lock, self._files_written = folder_lock(self.folder), set()
        try:
            self._lock.acquire(LOCK_WAIT)
        except filelock.Timeout as error:
            raise RelookError("another Relook is writing to this procedure") from error
        if not self._is_final:
            (self.folder / UNFINISHED).touch(0o600)
        if not self._is_whole(path):
            with written_whole(path, is_private(self.folder)) as partial_path:
                partial_path.write_bytes(self._journal)
            if self._was_on_disk:
                self.notice = f"The record in {self.folder} was deleted, and has been written again."
        self._was_on_disk = True

    def _was_replaced(self) -> bool:
        with suppress(FileNotFoundError), (self.folder / EVENTS).open("rb") as file:
            return not self._journal.startswith(file.read(min(HEAD, len(self._journal))))
        return False

    def _is_whole(self, path: Path) -> bool:
        return path.exists() and path.stat().st_size >= len(self._journal)

    def _append(self) -> None:
        with open_private(self.folder / EVENTS, "a+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            # A crash may have left half a line, which would spoil the next.
            unwritten = bytearray(b"\n" * (file.read(1) not in b"\n")) + self._pending
            content = bytes(unwritten)
            try:
                while unwritten:
                    del unwritten[: file.write(unwritten)]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
        self._journal += content
        self._pending.clear()

    def _move(self, parent: Path) -> None:
        before, folder = self.folder, make_new_folder(parent / self.folder.name)
        for name in (RECORDING, EVENTS) if self.has_folder else ():  # the journal may hold others' marks too
            try:
                shutil.copy2(before / name, folder)
            except OSError:
                (folder / name).unlink(missing_ok=True)
        with suppress(OSError):
            (before / UNFINISHED).unlink()
        self._lock.release(force=True)
        self.folder, self._lock, self._files_written = folder, folder_lock(folder), set()
        self.has_folder, self._was_on_disk = True, False
