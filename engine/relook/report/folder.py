"""A folder of reports. Nothing in it changes until every file is whole, and report.json comes last."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from relook.files import written_whole
from relook.report.document import report_json
from relook.report.page import render_page
from relook.storage.journal import REPORT, is_private, read_record
from relook.storage.record import Record
from relook.storage.schema import Json, frame_json, frame_line

PAGE, FRAMES, ANNOTATED = "report.html", "frames.jsonl", "annotated.mp4"
REPORTS = (REPORT, PAGE, FRAMES)


@contextmanager
def drafts(folder: Path, names: list[str], private: bool = False) -> Iterator[dict[str, Path]]:
    """Give a path to write to for each name. They replace the folder's files if the block succeeds."""
    try:
        with ExitStack() as stack:
            yield {name: stack.enter_context(written_whole(folder / name, private)) for name in names}
    finally:
        with suppress(OSError):
            folder.rmdir()  # only succeeds where a failure left it empty


def write_summary(record: Record, name: str, paths: dict[str, Path]) -> Json:
    """Write report.json and the page to their drafts. Returns the former."""
    report = report_json(record, name)
    paths[PAGE].write_text(render_page(record, report), "utf-8", errors="replace")
    paths[REPORT].write_text(json.dumps(report, indent=2) + "\n", "utf-8")
    return report


def write_reports(folder: Path, record: Record | None = None, name: str | None = None) -> Json | None:
    """Write a record's reports; by default, from the folder's own journal. With no frame it has none."""
    record = record or read_record(folder)
    if not record.frames:
        return None
    with drafts(folder, list(REPORTS), is_private(folder)) as paths, paths[FRAMES].open("wb") as lines:
        lines.writelines(frame_line(frame_json(frame)) for frame in record.frames)
        return write_summary(record, name or folder.name, paths)
