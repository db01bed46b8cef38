"""A study's list of recordings: a CSV of path, study code and withdrawal start."""

import csv
import difflib
import io
import re
from pathlib import Path
from typing import NamedTuple

from relook.errors import RelookError
from relook.files import read_text
from relook.settings import read_clock

HEADINGS = {
    "path": ("path", "file", "filename", "filepath", "video", "recording"),
    "code": ("code", "studycode", "study", "studyid"),
    "withdrawal": ("withdrawal", "withdrawalstart", "withdrawalfrom"),
}
SEPARATORS = ",;\t|"
NOT_GIVEN = ("", "-", "na", "n/a", "none", "null", "nan")
CODE = re.compile(
    r"(?!(con|prn|aux|nul|com\d|lpt\d)$)\w([\w .+#-]{0,98}\w)?", re.IGNORECASE
)  # names a folder


class Entry(NamedTuple):
    path: Path
    code: str
    withdrawal_from: float | None


def read_manifest(manifest: Path) -> list[Entry]:
    """Paths are taken from the manifest's own folder. Any doubt stops it, before anything is analysed."""
    try:
        rows, columns = _table(manifest)
    except csv.Error as error:
        raise RelookError(f"{manifest}: not a CSV file: {error}") from error
    entries: dict[str, Entry] = {}
    for line, row in rows:
        path, code, start = (row[columns[c]] if columns.get(c, len(row)) < len(row) else "" for c in HEADINGS)
        try:
            if not path or not CODE.fullmatch(code):
                raise ValueError(
                    f"{code!r} cannot name a folder" if path and code else "it needs a path and a code"
                )
            if code.casefold() in entries:
                raise ValueError(f"the code {code} is given twice")
            entries[code.casefold()] = Entry(_located(path, manifest.parent), code, _seconds(start))
        except ValueError as error:
            raise RelookError(f"{manifest}, line {line}: {error}") from error
    if not entries:
        raise RelookError(f"{manifest}: lists no recording")
    return list(entries.values())


def _table(manifest: Path) -> tuple[list[tuple[int, list[str]]], dict[str, int]]:
    """The rows below the headings, with their line numbers, and each known column's place."""
    text = read_text(manifest)
    for separator in SEPARATORS:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
        for at, (_, headings) in enumerate(rows[:10]):  # a title may stand above them
            names = [re.sub(r"\(.*\)|\[.*\]|[^a-z]", "", heading.lower()) for heading in headings]
            columns = {c: i for i, name in enumerate(names) for c, known in HEADINGS.items() if name in known}
            if {"path", "code"} <= columns.keys():
                _check_headings(manifest, headings, names, columns)
                if long := next((n for n, row in rows[at:] if any(row[len(headings) :])), None):
                    raise RelookError(f"{manifest}, line {long}: has more cells than there are headings")
                return rows[at + 1 :], columns
    raise RelookError(f"{manifest}: its first row must name the columns path, code and withdrawal_start")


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
    path = folder / Path(written.strip('"')).expanduser()
    return path if path.exists() else folder / written.strip('"').replace("\\", "/")


def _seconds(written: str) -> float | None:
    if written.lower() in NOT_GIVEN:
        return None
    is_doubtful = re.fullmatch(r"[1-9][.,]\d{3}|0[.,]\d{4,}", written)  # thousands, or Excel's share of a day
    if is_doubtful or (seconds := read_clock(written)) is None:
        raise ValueError(f"write the withdrawal's start as seconds, m:ss or h:mm:ss, not {written!r}")
    return seconds
