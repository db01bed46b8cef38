"""truth.csv: how many polyps each whole video has."""

import csv
import io
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from relook.errors import RelookError
from relook.files import read_text

COUNTS_FILE = "truth.csv"
MAX_TITLE_ROWS = 10
NAME_HEADINGS = ("clip", "video", "name", "path", "file", "filename", "recording")


class Counts(NamedTuple):
    """What is known of a whole video. None stands for unknown."""

    polyps: int | None = None
    most_alerts: int | None = None  # the most missed-polyp alerts that can be right in it


def read_counts(path: Path) -> dict[str, Counts]:
    """Each row, by the video's path as it is written there."""
    lines = io.StringIO(read_text(path), newline=None).readlines()
    for separator in ",;\t|":
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            rows = [
                (reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()
            ]
        except csv.Error as error:
            raise RelookError(f"{path}: not a CSV file: {error}") from error
        for at, (_, row) in enumerate(rows[:MAX_TITLE_ROWS]):
            headings = [re.sub("[^a-z]", "", heading.lower()) for heading in row]
            names = [heading for heading in NAME_HEADINGS if heading in headings]
            if names and headings.count("polyps") == 1:
                return _counts_by_name(path, rows[at + 1 :], headings, names[0])
    raise RelookError(f"{path}: its first row must name the columns clip and polyps, once each")


def _counts_by_name(
    path: Path, rows: list[tuple[int, list[str]]], headings: list[str], name_heading: str
) -> dict[str, Counts]:
    counts: dict[str, Counts] = {}
    for line, row in rows:
        if any(row[len(headings) :]):
            raise RelookError(f"{path}, line {line}: has more cells than there are headings")
        cells = dict(zip(headings, row, strict=False))
        name = str(PurePosixPath(cells.get(name_heading, "").replace("\\", "/")))
        if name in counts:
            raise RelookError(f"{path}, line {line}: {name} is listed twice")
        counts[name] = Counts(
            polyps=_count(cells.get("polyps", ""), f"{path}, line {line}"),
            most_alerts=_count(cells.get("mostalerts", ""), f"{path}, line {line}"),
        )
    return counts


def _count(cell: str, place: str) -> int | None:
    if cell.lower() in ("", "-", "na", "n/a", "nan"):
        return None
    if not (whole := re.fullmatch(r"([0-9]{1,3})([.,]00?)?", cell)):
        raise RelookError(f"{place}: {cell!r} is not a count from 0 to 999")
    return int(whole[1])
