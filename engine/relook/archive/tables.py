"""inputs.csv and findings.csv. docs/archives.md describes their columns."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import filelock

from relook.archive.jobs import Outcome
from relook.errors import RelookError
from relook.files import written_whole

TABLES = ("inputs.csv", "findings.csv")
INPUT_COLUMNS = [
    "name",
    "path",
    "result",
    "problem",
    "duration",
    "findings",
    "examined",
    "open_alerts",
    "withdrawal_from",
    "withdrawal_seconds",
    "clear_share",
    "unseen_stretches",
    "model",
]
FINDING_COLUMNS = [
    "name",
    "id",
    "status",
    "first_seen",
    "confirmed_at",
    "last_seen",
    "time_in_view",
    "alert_raised_at",
    "alert_resolved_at",
]


def require_own_tables(out: Path) -> None:
    """Refuse a folder where a file of the user's has the name of a table."""
    for name, columns in zip(TABLES, (INPUT_COLUMNS, FINDING_COLUMNS), strict=True):
        path = out / name
        headings = ",".join(columns).encode("utf-8-sig")
        if path.exists() and (path.is_dir() or path.read_bytes().partition(b"\r")[0] != headings):
            raise RelookError(
                f"{path}: would be overwritten by the results; move it, or choose another --out"
            )


def write_tables(outcomes: list[Outcome], out: Path) -> None:
    """Write a row for each input, and one for each finding."""
    write_csv(out / TABLES[0], INPUT_COLUMNS, (row for one in outcomes for row in _input_rows(one, out)))
    reports = {one.job.out.relative_to(out).as_posix(): one.report for one in outcomes if one.report}
    write_csv(
        out / TABLES[1], FINDING_COLUMNS, (row for named in reports.items() for row in _finding_rows(*named))
    )


def update_tables(folder: Path, report: dict[str, Any]) -> None:
    """Bring the rows of a corrected report up to date, in the tables above its folder."""
    for out, listed in _rows_above(folder):
        with filelock.FileLock(out / ".lock", timeout=5):  # others may be correcting other recordings
            name, (inputs, findings) = listed["name"], (_read_rows(out / table) for table in TABLES)
            next(row for row in inputs if row["name"] == name).update(_figures(report))
            # A correction may part or merge findings, so the recording's rows are replaced as a whole.
            at = next((n for n, row in enumerate(findings) if row["name"] == name), len(findings))
            findings = [row for row in findings if row["name"] != name]
            findings[at:at] = _finding_rows(name, report)
            write_csv(out / TABLES[0], INPUT_COLUMNS, inputs)
            write_csv(out / TABLES[1], FINDING_COLUMNS, findings)


def listed_paths(folder: Path) -> list[Path]:
    """Where the tables say that a folder's recording is. A relative path is tried from several places."""
    rows = [(out, row["path"]) for out, row in _rows_above(folder) if row["path"]]
    return [start / path for out, path in rows for start in (out.parent, out, Path.cwd())]


def _rows_above(folder: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each folder whose tables list this one, with its first row in inputs.csv."""
    for out in folder.resolve().parents:
        name = _as_text(folder.resolve().relative_to(out).as_posix())
        with suppress(RelookError, OSError, StopIteration):  # the user's own, none, or not listed
            require_own_tables(out)
            (out / TABLES[1]).stat()
            yield out, next(row for row in _read_rows(out / TABLES[0]) if row["name"] == name)


def _read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        return list(csv.DictReader(file))


def _input_rows(outcome: Outcome, out: Path) -> Iterator[dict[str, Any]]:
    """A split recording's figures stand in its first file's row alone, so that sums count them once."""
    yield (first := _input_row(outcome, out))
    for path in outcome.job.later_parts:
        yield {
            "name": first["name"],
            "path": "" if outcome.job.code else str(path),
            "result": first["result"],
        }


def _input_row(outcome: Outcome, out: Path) -> dict[str, Any]:
    """With a study code, the files' names are kept out of every cell."""
    job, report = outcome.job, outcome.report
    problem = "; ".join(outcome.faults).replace(f"{job.source}: ", "")
    for path in job.paths if job.code else ():
        problem = problem.replace(str(path), str(job.code))
    row = {
        "name": job.out.relative_to(out).as_posix(),
        "path": "" if job.code else str(job.source),
        "result": "failed" if report is None else "incomplete" if outcome.faults else "analysed",
        "problem": problem,
    }
    return row if report is None else row | _figures(report)


def _figures(report: dict[str, Any]) -> dict[str, Any]:
    withdrawal, alerts = report["withdrawal"] or {}, report["alerts"]
    stretches = sum(alert["kind"] == "unseen_stretch" for alert in alerts)
    row = {"duration": report["source"]["duration"], "model": report["model"]["name"]}
    if not report["view_seconds"]["clear"]:
        return row | {"result": "nothing inspected"}
    return row | {
        "findings": len(report["findings"]),
        "examined": sum(finding["status"] == "examined" for finding in report["findings"]),
        "open_alerts": sum(alert["resolved_at"] is None for alert in alerts),
        "withdrawal_from": report["withdrawal_from"],
        "withdrawal_seconds": withdrawal.get("seconds"),
        "clear_share": withdrawal.get("clear_share"),
        "unseen_stretches": stretches if report["unseen_stretches_checked"] else None,
    }


def _finding_rows(name: str, report: dict[str, Any]) -> Iterator[dict[str, Any]]:
    alerts = {alert["finding"]: alert for alert in report["alerts"]}
    for finding in report["findings"]:
        alert = {f"alert_{key}": value for key, value in alerts.get(finding["id"], {}).items()}
        yield {"name": name, **finding, **alert}


def write_csv(path: Path, columns: list[str], rows: Iterable[dict[str, Any]]) -> None:
    """Write a table for spreadsheets: no cell runs as a formula, and a byte-order mark keeps accents."""
    with (
        written_whole(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(columns)
        table.writerows([_as_text(row.get(column)) for column in columns] for row in rows)


def _as_text(cell: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    is_risky = isinstance(cell, str) and (cell.lstrip()[:1] in tuple("=+-@") or cell[:1] in tuple("\t\r\n"))
    return f"'{cell}" if is_risky else cell
