"""Reading events.jsonl, and telling a running procedure from a crashed one."""

import json
import os
from contextlib import suppress
from pathlib import Path

import cv2
import filelock

from relook.errors import RelookError
from relook.storage.record import FORMAT, Damage, Method, Record, Start
from relook.storage.schema import EventDecoder, Json
from relook.video.sources import open_video

EVENTS, REPORT = "events.jsonl", "report.json"
RECORDING = "recording.ts"  # MPEG-TS is whole wherever it is cut, and can be appended to
UNFINISHED, LOCK = ".unfinished", ".lock"
UNKNOWN_METHOD = Method(
    model=dict.fromkeys(("name", "digest", "runtime", "precision"), "unknown"),
    settings=dict.fromkeys(("sensitivity", "threshold", "examined_after")),
)
_DAMAGED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, cv2.error)


def read_record(folder: Path, journal: bytes | None = None) -> Record:
    """Fold a folder's journal, or the one given in its place. A damaged line costs only what it held."""
    lines = ((folder / EVENTS).read_bytes() if journal is None else journal).splitlines()
    record, report = Record(), read_report(folder)
    decoder = EventDecoder(_screen(folder, lines, report))
    for line in filter(bytes.strip, lines):
        try:
            event = decoder.decode(json.loads(line))
        except _DAMAGED:
            event = Damage(f"an event at {record.timeline.end:.0f} s is damaged")
        if isinstance(event, Start) and event.format > FORMAT:
            raise RelookError(f"{folder}: made by a newer Relook; upgrade to open it")
        if event is not None:
            record.apply(event)
    if not (record.start or record.frames or record.state.findings):
        raise RelookError(f"{folder / EVENTS}: holds no event that can be read")
    if record.method is None or record.method.start > 0:  # the line about the first is damaged
        first = Method(
            report.get("model", UNKNOWN_METHOD.model), report.get("settings", UNKNOWN_METHOD.settings)
        )
        record.methods.insert(0, first)
    record.take_events()  # they are stored already
    return record


def read_report(folder: Path) -> Json:
    """A folder's report.json; empty if it has none that can be read."""
    try:
        report = json.loads((folder / REPORT).read_bytes())
    except (OSError, ValueError):
        return {}
    return report if isinstance(report, dict) else {}


def unfinished_procedures(archive: Path) -> list[Path]:
    """The folders of those that a crash cut short, oldest first."""
    return [
        marker.parent for marker in sorted(archive.glob(f"*/{UNFINISHED}")) if _is_abandoned(marker.parent)
    ]


def folder_lock(folder: Path) -> filelock.BaseFileLock:
    """The lock that is held while a procedure runs, and while a correction is saved."""
    return filelock.FileLock(
        folder / LOCK, timeout=0, mode=0o600 if is_private(folder) else 0o666, thread_local=False
    )


def is_private(folder: Path) -> bool:
    """Whether its files are for their owner only. The output of `analyze` may be shared with colleagues."""
    return not os.path.isdir(folder) or not folder.stat().st_mode & 0o077  # noqa: PTH112  # never raises


def _is_abandoned(folder: Path) -> bool:
    try:
        with folder_lock(folder):
            return (folder / EVENTS).stat().st_size > 0
    except OSError:  # filelock's Timeout is one
        return False


def _screen(folder: Path, lines: list[bytes], report: Json) -> tuple[int, int]:
    """The frame size, in case the first line that states it is damaged."""
    with suppress(*_DAMAGED):
        return int(report["source"]["width"]), int(report["source"]["height"])
    for line in lines:
        with suppress(*_DAMAGED):
            if b'"screen"' in line:
                width, height = json.loads(line)["screen"]
                return int(width), int(height)
    with suppress(RelookError, OSError), open_video(folder / RECORDING) as video:
        frame = next(iter(video))
        return frame.width, frame.height
    return 0, 0
