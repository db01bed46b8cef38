"""One live procedure on its way to disk. Nothing here makes its caller wait for the disk."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from relook.console import describe
from relook.files import make_new_folder
from relook.findings.ledger import Ledger
from relook.observation import Observation
from relook.record.events import Event, start_event, withdrawal_event
from relook.record.journal import Journal
from relook.report.annotation import write_snapshot
from relook.video.frame import Frame


class Record:
    """For one thread. `disk` does its work in order; `fault` says why that is failing, if it is."""

    def __init__(self, folder: Path, disk: Executor, known: Ledger | None = None) -> None:
        """With what a folder is `known` to hold, it is continued. Otherwise it is made, under a free name."""
        self.folder, self.is_finished = folder, False
        self.fault: str | None = None
        self._disk, self._known, self._is_made = disk, known or Ledger(), known is not None
        self._journal: Journal | None = None
        self._gathered: list[Observation | Event] = (
            [] if known else [start_event(datetime.now().astimezone())]
        )
        self._backlog: list[Observation | Event] = []  # the disk thread's, while the folder cannot be made
        self._withdrawal_from: float | None = None

    def add(self, item: Observation | Event) -> None:
        self._gathered.append(
            replace(item, findings=(), alerts=()) if isinstance(item, Observation) else item
        )

    def save(self, ledger: Ledger, withdrawal_from: float | None) -> None:
        if withdrawal_from != self._withdrawal_from:
            self._withdrawal_from = withdrawal_from
            self.add(withdrawal_event(withdrawal_from, withdrawal_from))
        gathered, self._gathered, now = self._gathered, [], replace(ledger)
        self._later(lambda: self._write(gathered, now))

    def when_open(self, work: Callable[[Path], object]) -> None:
        self._later(lambda: work(self._opened().folder))

    def snapshot(self, frame: Frame, observation: Observation, tell: Callable[[str], object]) -> None:
        def work() -> None:
            write_snapshot(
                frame, observation, self._opened().folder / f"snapshot-{observation.time:07.2f}.png"
            )

        self._later(work)
        self._disk.submit(lambda: tell(f"No snapshot: {self.fault}" if self.fault else "Snapshot taken"))

    def finish(self) -> None:
        def work() -> None:
            self._opened().finish()
            self.is_finished = True

        self._later(work)

    def _later(self, work: Callable[[], object]) -> None:
        def attempt() -> None:
            try:
                work()
                self.fault = None
            except Exception as error:
                self.fault = describe(error)

        self._disk.submit(attempt)

    def _write(self, gathered: list[Observation | Event], ledger: Ledger) -> None:
        self._backlog += gathered
        journal, events = self._opened(), list[Event]()
        for item in self._backlog:
            events += journal.changes.of_frame(item) if isinstance(item, Observation) else [item]
        self._backlog.clear()
        journal.write(events + journal.changes.of_records(ledger))

    def _opened(self) -> Journal:
        if not self._is_made:
            self.folder, self._is_made = make_new_folder(self.folder), True
        self._journal = self._journal or Journal(self.folder, self._known)
        return self._journal
