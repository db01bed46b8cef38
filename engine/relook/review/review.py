"""A record under review: each correction is a mark, and is saved as it is made."""

import logging
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from relook.archive.tables import update_tables
from relook.procedure.events import Mark, Undo, WithdrawalMark
from relook.report.folder import write_reports
from relook.review.analysis import BackgroundAnalysis
from relook.storage.record import End, Method, Record
from relook.storage.writer import RecordWriter

log = logging.getLogger(__name__)


class Review:
    """Call from one thread.

    Args:
        record: What there is so far.
        writer: Saves the corrections. With the first of them, it saves a new analysis too.
        analysis: Still adds to the record, if given.
        earlier: An earlier record of this recording, and its folder. Its marks are taken over if the
            analysis is the same, for only then do the findings have the same ids.
    """

    def __init__(
        self,
        record: Record,
        writer: RecordWriter,
        analysis: BackgroundAnalysis | None = None,
        earlier: tuple[Record, Path] | None = None,
    ) -> None:
        self._record, self.writer, self._analysis, self._earlier = record, writer, analysis, earlier
        self._own_marks: list[str] = []
        self._is_saving = False

    @property
    def record(self) -> Record:
        """The record, with all that the analysis has found by now."""
        while self._analysis and self._analysis.events:
            self._record.apply(event := self._analysis.events.popleft())
            if isinstance(event, Method) and self._earlier:
                self._take_over(*self._earlier)
            elif isinstance(event, End) and self._is_saving:
                self._save()
        return self._record

    def mark(self, mark: Mark) -> None:
        """Make a correction. One about a finding or an alert holds for the whole recording."""
        self._own_marks.append(mark.id)
        self._correct(mark)

    def undo(self) -> bool:
        """Take back the last correction made here, never another reviewer's. False if there is none."""
        if is_possible := bool(self._own_marks):
            self._correct(Undo(self._own_marks.pop()))
        return is_possible

    def _correct(self, event: Mark | Undo) -> None:
        self.record.apply(replace(event, made_at=datetime.now().astimezone().isoformat(timespec="seconds")))
        self._save()

    def _save(self) -> None:
        self._is_saving = True
        self.writer.add(self._record.take_events(), final=True)

    def _take_over(self, earlier: Record, folder: Path) -> None:
        self._earlier = None
        if _how_analysed(earlier) == _how_analysed(self._record):
            for mark_id in earlier.state.undone:
                self._record.apply(Undo(mark_id))
            for mark in earlier.state.marks.values():
                # A withdrawal that was given for this analysis is the user's latest word.
                if not isinstance(mark, WithdrawalMark) or self._record.state.withdrawal_from is None:
                    self._record.apply(mark)
            self._is_saving = not earlier.end  # a whole record replaces one that was cut short
        elif earlier.state.marks:
            log.warning("Earlier corrections were made to another analysis, and are kept in %s", folder)


def adopt_marks(record: Record, other: Record) -> None:
    """Add the corrections that another window made to its own, identical analysis of the recording."""
    if _how_analysed(other) == _how_analysed(record):
        state = record.state
        for mark_id in other.state.undone - state.undone:
            record.apply(Undo(mark_id))
        for mark in other.state.marks.values():
            if mark.id not in state.marks and mark.id not in state.undone:
                record.apply(mark)


def _how_analysed(record: Record) -> object:
    """Another release has other rules, and may number the findings differently."""
    return record.method, record.source and record.source.extra.get("version")


def write_corrected_reports(folder: Path) -> None:
    """Bring a folder's reports up to date with its journal, and likewise the tables that list it."""
    if report := write_reports(folder):
        update_tables(folder, report)
