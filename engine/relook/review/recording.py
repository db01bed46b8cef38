"""What there is to review at a path: a video to analyse, or a procedure with what was seen live."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from relook.errors import RelookError
from relook.files import make_new_folder, written_whole
from relook.findings.records import Finding
from relook.inference import Runtime
from relook.joining import parts_from
from relook.record.events import EVENTS, read_events
from relook.record.journal import recover, unfinished_procedures
from relook.record.recorder import RECORDING
from relook.report.annotation import AnnotatedVideo
from relook.report.folder import write_history
from relook.review.analysis import BackgroundAnalysis
from relook.review.cursor import Cursor
from relook.review.review import Review
from relook.settings import Settings
from relook.video.sources import open_video

CLIP_MARGIN, CLIP_REACH = 2.0, 30.0  # seconds around a finding, and at most around its best frame


@dataclass(frozen=True)
class Recording:
    path: Path
    review: Review
    video: tuple[Path, ...] | None  # its files; a procedure may have none
    video_from: float = 0.0  # the review's time at the video's first frame
    analysis: BackgroundAnalysis | None = None

    @classmethod
    def open(cls, path: Path, open_runtime: Callable[[], Runtime], settings: Settings) -> "Recording":
        if (folder := procedure_folder(path)) is None:
            paths = parts_from(path)
            source, start = open_video(paths), settings.withdrawal_from or 0
            if source.stated_duration and start > source.stated_duration:
                source.close()
                raise RelookError(f"{path}: its withdrawal starts at {start:g} s, after its end")
            analysis = BackgroundAnalysis(source, open_runtime, settings)
            return cls(path, Review(analysis.history), paths, analysis=analysis)
        if folder in unfinished_procedures(folder.parent):
            recover(folder)
        stored, video = read_events(folder), folder / RECORDING
        if not stored.history.frames:
            raise RelookError(f"{folder}: this procedure holds no frame")
        review = Review(stored.history, folder)
        if stored.recording_from is None:
            return cls(folder, review, None)
        try:
            open_video(video).close()
        except (RelookError, OSError):
            stored.history.damage.append("its video is missing or damaged")
            return cls(folder, review, None)
        return cls(folder, review, (video,), stored.recording_from)

    def has_steady_clock(self) -> bool:
        return self.analysis is None or self.analysis.has_steady_clock

    def report_writer(self, out: Path) -> Callable[[], None]:
        """The work, for any thread. The reports get a new folder within `out`."""
        if self.analysis and not self.analysis.is_done:
            raise RelookError("The analysis is still running")
        history = self.review.history
        return lambda: write_history(history, self.path.name, make_new_folder(out / self.path.stem))

    def clip_writer(self, finding: Finding, out: Path) -> Callable[[], None]:
        """The work, for any thread."""
        video, review, best = self.video, Review(self.review.history), finding.portrait.time
        if video is None:
            raise RelookError("There is no video of this procedure")
        if out.resolve() in map(Path.resolve, video):
            raise RelookError(f"{out}: is the recording itself; choose another name")
        start = max(finding.first_seen - CLIP_MARGIN, best - CLIP_REACH) - self.video_from
        end = min(finding.last_seen + CLIP_MARGIN, best + CLIP_REACH) - self.video_from

        def write() -> None:
            with open_video(video) as source, written_whole(out, private=True) as partial:
                source.has_steady_clock = self.has_steady_clock()
                cursor = Cursor(source)
                cursor.go_to(start)
                first, count = cursor.frame.time, 0
                with closing(AnnotatedVideo(partial, source.rate)) as writer:
                    while (frame := cursor.frame).time <= end:
                        if seen := review.at(frame.time + self.video_from):
                            writer.write(replace(frame, time=frame.time - first), seen)
                            count += 1
                        if cursor.peek() is None:
                            break
                        cursor.forward()
                if not count:
                    raise RelookError(f"The video does not show possible polyp {finding.id}")

        return write

    def close(self) -> None:
        self.review.close()
        if self.analysis:
            self.analysis.close()


def procedure_folder(path: Path) -> Path | None:
    """A procedure opens by its folder, or by its video or its events."""
    folder = path.parent if path.name in (RECORDING, EVENTS) else path
    return folder if (folder / EVENTS).is_file() else None
