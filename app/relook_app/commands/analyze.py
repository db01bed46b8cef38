"""`relook analyze`."""

from contextlib import closing
from pathlib import Path

from relook.analyser import Analyser
from relook.console import stderr
from relook.report.document import Report
from relook.report.folder import write_reports
from relook.settings import Settings
from relook.video.sources import open_video
from relook.vision.view import View
from relook_app.commands.batch import Batch, output_names, progress_bar
from relook_app.commands.opening import Choice, announce


def analyze_videos(
    videos: list[Path], out: Path, choice: Choice, settings: Settings, with_video: bool
) -> bool:
    """Whether every video was analysed whole."""
    batch = Batch()
    with closing(choice.open()) as runtime, progress_bar() as progress:
        task = progress.add_task("")
        for path, name in output_names(videos).items():
            with batch.attempt(), open_video(path) as video:
                announce(runtime)
                progress.reset(task, total=video.stated_duration, description=path.name)
                report = write_reports(
                    video,
                    Analyser(runtime, settings),
                    out / name,
                    with_video,
                    lambda seconds: progress.update(task, completed=seconds),
                )
                stderr.print(f"{path.name}: {_summary(report)}; see {out / name / 'report.html'}")
                for damage in video.damage:
                    batch.fail(f"{path}: {damage}")
    return batch.succeeded


def _summary(report: Report) -> str:
    if not report.timeline.seconds(View.CLEAR):
        return "nothing could be inspected, as no frame shows a clear endoscopic picture"
    counts = {"finding": len(report.findings), "open alert": sum(alert.is_open for alert in report.alerts)}
    return ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
