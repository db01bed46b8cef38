"""`relook analyze`."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from relook.archive.jobs import Job, Outcome, run_job
from relook.archive.manifest import read_manifest
from relook.archive.search import recordings_in
from relook.archive.tables import TABLES, require_own_tables, write_tables
from relook.console import stderr
from relook.errors import RelookError
from relook.inference.failover import RuntimeSpec
from relook.joining import group_parts
from relook.video.pictures import FOLDER_RATE, needs_frame_rate
from relook_app.commands.batch import Batch, announce, output_names, run_with_progress


def plan(inputs: list[Path], manifest: Path | None, like: Job, join: bool = True) -> list[Job]:
    """Make a job for each recording.

    `like` has the folder for all the outputs, and the settings. If `join`, the files of a split
    recording make one job.
    """
    out = like.out
    require_own_tables(out)
    if manifest:
        jobs = []
        for code, rows in groupby(read_manifest(manifest, join), key=lambda entry: entry.code):
            (path, _, start), *later = rows
            settings = like.settings if start is None else replace(like.settings, withdrawal_from=start)
            job = replace(like, source=path, out=out / code, code=code, settings=settings)
            jobs.append(replace(job, later_parts=tuple(entry.path for entry in later)))
        return jobs
    wanted = {}
    for given in inputs:
        for path in recordings_in(given) if given.is_dir() else [given]:
            name = path.resolve().name if path.is_dir() else path.stem
            wanted[path] = (path.parent.relative_to(given) / name).as_posix() if path != given else name
    groups = group_parts(wanted) if join else [(path,) for path in wanted]
    names = output_names({group[0]: wanted[group[0]] for group in groups}, TABLES)
    return [
        replace(like, source=paths[0], later_parts=paths[1:], out=out / names[paths[0]]) for paths in groups
    ]


def analyze_all(jobs: list[Job], out: Path, choice: RuntimeSpec, ray: str | None) -> bool:
    """Whether every recording was analysed whole."""
    if any(job.source.is_dir() and not job.frame_rate and needs_frame_rate(job.source) for job in jobs):
        stderr.print(f"Numbered frames are taken as {FOLDER_RATE:g} a second; --frame-rate changes that.")
    out.mkdir(parents=True, exist_ok=True)
    batch, outcomes = Batch(), dict[Job, Outcome]()
    for job, result in run_with_progress(run_job, jobs, choice, ray):
        outcomes[job] = Outcome(job, faults=[str(result)]) if isinstance(result, RelookError) else result
        _tell(outcomes[job], batch)
    write_tables([outcomes[job] for job in jobs], out)
    return batch.succeeded


def _tell(outcome: Outcome, batch: Batch) -> None:
    job = outcome.job
    if outcome.report:
        announce(outcome.runtime)
        done = f" (joined from {len(job.paths)} files)" * bool(job.later_parts)
        done += " (done before)" * outcome.was_done
        stderr.print(
            f"{job.code or job.source.name}: {_summary(outcome.report)}{done}; see {job.out / 'report.html'}"
        )
    for fault in outcome.faults:
        batch.fail(fault)


def _summary(report: dict[str, Any]) -> str:
    if not report["view_seconds"]["clear"]:
        return "nothing could be inspected, as no frame shows a clear endoscopic picture"
    open_alerts = sum(alert["resolved_at"] is None for alert in report["alerts"])
    counts = {"finding": len(report["findings"]), "open alert": open_alerts}
    return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
