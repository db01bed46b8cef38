"""A folder of reports. Nothing in it changes until every file is whole, and report.json comes last."""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from relook.analyser import Analyser
from relook.errors import RelookError
from relook.files import written_whole
from relook.report.annotation import AnnotatedVideo
from relook.report.document import Method, Report, Source, frame_line
from relook.report.history import History
from relook.report.page import render_page
from relook.report.timeline import Timeline
from relook.video.base import Video

REPORTS, ANNOTATED = ("report.json", "report.html", "frames.jsonl"), "annotated.mp4"


class _Drafts(NamedTuple):
    json: Path
    page: Path
    lines: TextIO
    video: Path | None

    def describe(self, report: Report, **extra: object) -> None:
        self.page.write_text(render_page(report), "utf-8", errors="replace")
        self.json.write_text(json.dumps(report.to_json() | extra, indent=2) + "\n", "utf-8")


def write_reports(
    video: Video,
    analyser: Analyser,
    folder: Path,
    with_video: bool = False,
    on_progress: Callable[[float], object] = lambda seconds: None,
    name: str | None = None,
    extra: dict[str, Any] | None = None,
    before_replacing: Callable[[], object] = lambda: None,
) -> Report:
    """`name` stands in the reports in place of the file's, and `extra` joins report.json."""
    if with_video and (folder / ANNOTATED).resolve() == video.path.resolve():
        raise RelookError(f"{video.path}: would be overwritten by its own annotated video")
    with _drafts(folder, with_video) as drafts:
        timeline = Timeline()
        with ExitStack() as stack:
            writer = drafts.video and stack.enter_context(closing(AnnotatedVideo(drafts.video, video.rate)))
            for frame, seen in stack.enter_context(closing(analyser.observe_all(video))):
                drafts.lines.write(frame_line(seen))
                timeline.add(seen)
                if writer:
                    writer.write(frame, seen)
                on_progress(frame.time)
        timeline.end_at(video.decoded_duration)
        damage = video.damage + timeline.faults(seen.withdrawal_from)
        parts = tuple(video.parts)
        if name and name != video.path.name:  # a study code keeps every file's name out
            parts = tuple(part._replace(name=f"part {number}") for number, part in enumerate(parts, 1))
        source = Source(
            name or video.path.name, *seen.screen, seen.index + 1, video.decoded_duration, damage, parts=parts
        )
        method, start = Method.of(analyser.runtime, analyser.procedure.settings), seen.withdrawal_from
        report = Report(source, method, timeline, seen.findings, seen.alerts, start, start)
        drafts.describe(report, **extra or {})
        before_replacing()
    return report


def write_history(history: History, name: str, folder: Path) -> None:
    report = history.report(name)
    with _drafts(folder, private=True) as drafts:
        drafts.lines.writelines(map(frame_line, history.frames[: report.source.frames]))
        drafts.describe(report)


@contextmanager
def _drafts(folder: Path, with_video: bool = False, private: bool = False) -> Iterator[_Drafts]:
    try:
        with ExitStack() as stack:
            json_path, page, lines, *video = (
                stack.enter_context(written_whole(folder / name, private))
                for name in [*REPORTS, *[ANNOTATED] * with_video]
            )
            with lines.open("w", encoding="utf-8", newline="\n") as file:
                yield _Drafts(json_path, page, file, video[0] if video else None)
    finally:
        with suppress(OSError):
            folder.rmdir()  # only succeeds where a failure left it empty
