"""An analysis with the user's corrections laid over it."""

import copy
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from relook.console import describe
from relook.errors import RelookError
from relook.findings.ledger import Ledger, Mark
from relook.findings.moment import INSTANT
from relook.findings.records import Alert
from relook.live.carrying import OLDEST_OUTLINE
from relook.observation import Observation
from relook.record.events import withdrawal_event
from relook.record.journal import Journal
from relook.report.history import History

log = logging.getLogger(__name__)


class Review:
    """For one thread. The analysis may still be growing. A procedure's `folder` keeps each correction."""

    def __init__(self, history: History, folder: Path | None = None) -> None:
        self._history, self._folder = history, folder
        self._corrections: list[Callable[[History], None]] = []
        self._saved, self._disk = history.ledger, ThreadPoolExecutor(1, "relook-disk")
        self._to_save: History | None = None
        self._corrected: tuple[Ledger, History] | None = None

    @property
    def history(self) -> History:
        """As corrected."""
        ledger = self._history.ledger
        if self._corrected is None or self._corrected[0] is not ledger:
            history = copy.copy(self._history)
            history.ledger = replace(ledger)
            for correct in self._corrections:
                correct(history)
            self._corrected = ledger, history
        return self._corrected[1]

    def at(self, time: float) -> Observation | None:
        """That frame, with every finding, and the alerts as they stood. None if it was not analysed."""
        history = self.history
        seen = history.latest_by(time)
        if seen is None or time - seen.time > OLDEST_OUTLINE:
            return None
        alerts = tuple(_as_of(alert, time) for alert in history.alerts if alert.raised_at <= time + INSTANT)
        return replace(
            seen, findings=history.ledger.findings, alerts=alerts, withdrawal_from=history.withdrawal_from
        )

    def mark(self, mark: Mark) -> None:
        """A correction holds for the whole recording, wherever it was made."""
        self._correct(lambda history: mark(history.ledger, 0.0))

    def start_withdrawal(self, time: float) -> None:
        self._correct(lambda history: setattr(history, "withdrawal_from", time))

    def undo(self) -> None:
        del self._corrections[-1:]
        self._changed()

    def close(self) -> None:
        """Returns once the corrections are on disk."""
        self._disk.shutdown()

    def _correct(self, correction: Callable[[History], None]) -> None:
        self._corrections.append(correction)
        self._changed()

    def _changed(self) -> None:
        self._corrected = None
        if self._folder:
            self._to_save = self.history
            self._disk.submit(self._save, self._folder, self._to_save)

    def _save(self, folder: Path, history: History) -> None:
        if history is not self._to_save:  # a later correction is waiting, and takes this one along
            return
        withdrawal = withdrawal_event(history.withdrawal_from, history.stretches_from)
        try:
            with closing(Journal(folder, self._saved)) as journal:
                journal.write([*journal.changes.of_records(history.ledger), withdrawal])
                self._saved = history.ledger
                journal.finish()
        except (RelookError, OSError) as error:
            log.warning("The correction was not saved: %s", describe(error))


def _as_of(alert: Alert, time: float) -> Alert:
    is_open_yet = alert.resolved_at is not None and alert.resolved_at > time + INSTANT
    return replace(alert, resolved_at=None, dismissed=False) if is_open_yet else alert
