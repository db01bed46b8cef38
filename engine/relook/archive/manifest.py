"""A study's list of recordings: a CSV of path, study code and withdrawal start."""

import csv
import difflib
import io
import os
import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from relook.archive.search import VIDEO_SUFFIX
from relook.archive.tables import TABLES
from relook.errors import RelookError
from relook.files import read_text
from relook.joining import continues
from relook.settings import read_clock

HEADINGS = {
    "path": ("path", "file", "filename", "filepath", "video", "recording"),
    "code": ("code", "studycode", "study", "studyid"),
    "withdrawal": ("withdrawal", "withdrawalstart", "withdrawalfrom"),
}
SEPARATORS = ",;\t|"
NOT_GIVEN = ("", "-", "na", "n/a", "none", "null", "nan")
# A code names a folder, on Windows too.
CODE = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w .+#-]{0,98}\w)?", re.IGNORECASE)
MAX_TITLE_ROWS = 10  # above the headings


class Entry(NamedTuple):
    """One row of a manifest."""

    path: Path
    code: str
    withdrawal_from: float | None  # seconds


def read_manifest(manifest: Path, join: bool = True) -> list[Entry]:
    """Read every row, or raise `RelookError` at the first doubt. Paths start from the manifest's folder.

    If `join`, a row may repeat the code above it, where its file continues that row's file.
    """
    try:
        rows, columns = _table(manifest)
    except csv.Error as error:
        raise RelookError(f"{manifest}: not a CSV file, or a quote in it is never closed: {error}") from error
    entries, codes = list[Entry](), set[str]()
    for line, row in rows:
        path, code, start = (row[columns[c]] if columns.get(c, len(row)) < len(row) else "" for c in HEADINGS)
        try:
            if not path or not CODE.fullmatch(code := normalize("NFC", code)):
                raise ValueError(
                    f"{code!r} cannot name a folder" if path and code else "it needs a path and a code"
                )
            if code.casefold() in TABLES:
                raise ValueError(f"the code {code} is the name of a table of results; choose another")
            entry = Entry(_located(path, manifest.parent), code, _seconds(start))
            if code.casefold() in codes:
                if not (join and entries[-1].code == code and continues(entries[-1].path, entry.path)):
                    raise ValueError(f"the code {code} is given twice")
                if entry.withdrawal_from is not None:
                    raise ValueError(
                        f"give the withdrawal's start in the first row of {code}, from its start"
                    )
            entries.append(entry)
            codes.add(code.casefold())
        except ValueError as error:
            raise RelookError(f"{manifest}, line {line}: {error}") from error
    if not entries:
        raise RelookError(f"{manifest}: lists no recording")
    return entries


def _table(manifest: Path) -> tuple[list[tuple[int, list[str]]], dict[str, int]]:
    """The rows below the headings, with their line numbers, and each known column's place."""
    lines = io.StringIO(read_text(manifest), newline=None).readlines()
    for separator in SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        parsed = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        rows = [(line, row) for line, row in parsed if any(row)]
        for at, (_, headings) in enumerate(rows[:MAX_TITLE_ROWS]):
            names = [re.sub(r"\(.*\)|\[.*\]|[^a-z]", "", heading.lower()) for heading in headings]
            columns = {c: i for i, name in enumerate(names) for c, known in HEADINGS.items() if name in known}
            if {"path", "code"} <= columns.keys():
                _check_headings(manifest, headings, names, columns)
                for start, end in pairwise([0, *(line for line, _ in parsed)]):
                    if end - start > 1 and _hides_rows(
                        lines[start:end], separator, columns["path"], manifest
                    ):
                        raise RelookError(f"{manifest}, line {start + 1}: a quote is not closed")
                if long := next((n for n, row in rows[at:] if any(row[len(headings) :])), None):
                    raise RelookError(f"{manifest}, line {long}: has more cells than there are headings")
                return rows[at + 1 :], columns
    raise RelookError(
        f"{manifest}: a manifest is a CSV file, whose first row must name the columns path and code"
    )


def _hides_rows(lines: list[str], separator: str, path_column: int, manifest: Path) -> bool:
    """Whether a row of several lines comes from a stray quote, and not from a note with line breaks."""
    try:
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    # Two stray quotes make valid CSV, of which only the meaning is wrong.
    rows = (line.split(separator) for line in lines[1:])
    paths = (row[path_column].strip(' "\n') for row in rows if len(row) > max(path_column, 1))
    return any(
        VIDEO_SUFFIX.fullmatch(Path(path).suffix) or os.access(_located(path, manifest.parent), os.F_OK)
        for path in filter(None, paths)
    )


def _check_headings(manifest: Path, headings: list[str], names: list[str], columns: dict[str, int]) -> None:
    """A misspelt or doubled column would silently be left out."""
    for index, (heading, name) in enumerate(zip(headings, names, strict=True)):
        for column, known in HEADINGS.items():
            if name in known and columns[column] != index:
                raise RelookError(
                    f"{manifest}: both {heading!r} and {headings[columns[column]]!r} could be the {column}"
                )
            if column not in columns and difflib.get_close_matches(name, known, cutoff=0.7):
                raise RelookError(
                    f"{manifest}: no such column as {heading!r}; did you mean withdrawal_start?"
                )
    if (
        "withdrawal" in columns
        and "min" in (heading := headings[columns["withdrawal"]]).lower()
        and ":" not in heading
    ):
        raise RelookError(f"{manifest}: {heading!r} must be in seconds, or written as minutes:seconds")


def _located(written: str, folder: Path) -> Path:
    """The first reading of a path that exists, or else the plainest."""
    written = written.strip('"')  # Windows's "Copy as path" adds them
    plain = os.path.expanduser(written.replace("\\", "/").replace("\N{NBSP}", " "))  # noqa: PTH111
    # macOS stores accents apart from their letters. Unlike pathlib, os.path raises nothing for odd names.
    readings = [folder / one for one in (written, plain, normalize("NFD", plain), normalize("NFC", plain))]
    return next(filter(os.path.exists, readings), readings[-1])


def _seconds(written: str) -> float | None:
    if written.lower() in NOT_GIVEN:
        return None
    is_doubtful = re.fullmatch(r"[1-9][.,]\d{3}|0[.,]\d{4,}", written)  # thousands, or Excel's share of a day
    if is_doubtful or (seconds := read_clock(written)) is None:
        raise ValueError(f"write the withdrawal's start as seconds, m:ss or h:mm:ss, not {written!r}")
    return seconds
