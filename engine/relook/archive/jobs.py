"""One recording of an archive: what is asked, and what came of it."""

import hashlib
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from relook.archive.analysis import analyse_to_folder, fingerprint, relative_paths
from relook.files import make_new_folder
from relook.inference import Runtime
from relook.pipeline import Analyser
from relook.report.folder import ANNOTATED, REPORTS
from relook.settings import Settings
from relook.storage.journal import EVENTS, read_record, read_report
from relook.storage.record import Source
from relook.version import __version__
from relook.video.pictures import numbered_frames

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    """A recording to analyse, and where its reports go."""

    source: Path
    out: Path  # its own folder
    settings: Settings
    code: str | None = None  # stands for the file's name in every output
    with_video: bool = False
    frame_rate: float | None = None
    later_parts: tuple[Path, ...] = ()  # the files that continue `source`, where a recorder split it

    @property
    def paths(self) -> tuple[Path, ...]:
        """All of the recording's files, in order."""
        return self.source, *self.later_parts


@dataclass(frozen=True)
class Outcome:
    """What came of a job. One that failed has faults and no report; an incomplete one has both."""

    job: Job
    report: dict[str, Any] | None = None  # as report.json has it
    faults: list[str] = field(default_factory=list)
    was_done: bool = False  # by an earlier run, whose reports are kept
    runtime: str = ""


def run_job(job: Job, runtime: Runtime, on_progress: Callable[[float], object]) -> Outcome:
    """Write a recording's reports, unless they are there already. Progress is a share, from 0 to 1."""
    report, was_done = _analyse(job, runtime, on_progress)
    faults = [f"{job.source}: {damage}" for damage in report["source"]["damage"]]
    return Outcome(job, report=report, faults=faults, was_done=was_done, runtime=str(runtime))


def _analyse(
    job: Job, runtime: Runtime, on_progress: Callable[[float], object]
) -> tuple[dict[str, Any], bool]:
    from relook.video.sources import open_video

    name = job.code or job.source.name
    with open_video(job.paths, job.frame_rate) as video:
        asked = __version__, runtime.model.digest, vars(job.settings), job.frame_rate, name
        content = "+".join(map(content_digest, job.paths))
        digests = {"content": content, "request": _digest(json.dumps(asked).encode())}
        earlier = read_report(job.out)
        if earlier.get("digests") == digests and _is_whole(job, earlier):
            return earlier, True

        def progress(seconds: float) -> None:
            on_progress(min(seconds / video.stated_duration, 1) if video.stated_duration else 0)

        source = Source(
            name=name,
            paths=[] if job.code else relative_paths(job.paths, job.out),
            fingerprint=fingerprint(job.source),
            frame_rate=job.frame_rate,
            extra={"version": __version__, "digests": digests, "annotated": job.with_video},
        )
        # Only an identical analysis gives the findings the same ids, as when just the video is added.
        is_same = earlier.get("digests") == digests and earlier["model"]["runtime"] == runtime.name
        has_marks = is_same and earlier.get("marks") and (job.out / EVENTS).exists()
        marks = list(read_record(job.out).state.marks.values()) if has_marks else []
        report = analyse_to_folder(
            video,
            Analyser(runtime, job.settings),
            job.out,
            source,
            with_video=job.with_video,
            on_progress=progress,
            before_replacing=partial(_set_aside, job, digests, len(marks)),
            marks=marks,
        )
        return report, False


def _is_whole(job: Job, earlier: dict[str, Any]) -> bool:
    has_video = earlier.get("annotated") and (job.out / ANNOTATED).is_file()
    return all((job.out / name).is_file() for name in REPORTS) and bool(has_video or not job.with_video)


def _worth_keeping(job: Job, earlier: dict[str, Any], digests: dict[str, str]) -> list[str]:
    """The files to move aside before this job's are written.

    Recorders reuse file names, and a report may hold a reviewer's corrections.
    """
    if earlier.get("digests", {}).get("content") != digests["content"] or earlier.get("marks"):
        return [*REPORTS, EVENTS, ANNOTATED]
    is_video_outdated = earlier["digests"] != digests and not job.with_video
    return [ANNOTATED] if is_video_outdated or not earlier.get("annotated") else []


def _set_aside(job: Job, digests: dict[str, str], marks_carried: int) -> None:
    earlier = read_report(job.out)  # afresh, since it may have been corrected during the analysis
    paths = (job.out / name for name in _worth_keeping(job, earlier, digests))
    if found := [path for path in paths if path.exists() and path.resolve() != job.source.resolve()]:
        kept = make_new_folder(job.out / "earlier")
        for path in found:
            path.replace(kept / path.name)
        if len(earlier.get("marks", ())) > marks_carried:
            log.warning(
                "Corrections to an earlier analysis are not in the new report, and are kept in %s", kept
            )


def content_digest(source: Path) -> str:
    """A hash of every byte of a recording."""
    if source.is_dir():
        return _digest(
            json.dumps({n: content_digest(path) for n, path in numbered_frames(source).items()}).encode()
        )
    with source.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
