"""What there is to review at a path: a stored record with its video, or a video to analyse."""

from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from relook.archive.analysis import fingerprint
from relook.archive.jobs import content_digest
from relook.archive.tables import listed_paths
from relook.errors import RelookError
from relook.files import make_new_folder, written_whole
from relook.inference import Runtime
from relook.joining import parts_from
from relook.procedure.records import Finding
from relook.report.annotation import AnnotatedVideo
from relook.report.folder import REPORTS, write_reports
from relook.review.analysis import BackgroundAnalysis
from relook.review.cursor import Cursor
from relook.review.review import Review, adopt_marks, write_corrected_reports
from relook.settings import Settings
from relook.storage.journal import EVENTS, RECORDING, REPORT, read_record, unfinished_procedures
from relook.storage.migration import journal_from_reports
from relook.storage.record import Damage, Record, Source, Start
from relook.storage.video import first_frame_time
from relook.storage.writer import Disk, RecordWriter
from relook.version import __version__
from relook.video.base import Video
from relook.video.sources import open_video

CLIP_MARGIN, CLIP_REACH = 2.0, 30.0  # seconds around a finding, and at most around its best frame


@dataclass(frozen=True)
class Recording:
    """A review with its video."""

    path: Path
    review: Review
    videos: tuple[Path, ...] = ()  # the video's files; a record may have none
    video_from: float = 0.0  # the record's time at the video's first frame
    frame_rate: float | None = None  # for a video that states none
    analysis: BackgroundAnalysis | None = None

    @classmethod
    def open(
        cls,
        path: Path,
        open_runtime: Callable[[], Runtime],
        settings: Settings,
        reviews: Path,
        disk: Disk,
        afresh: bool = False,
    ) -> "Recording":
        """Open a procedure, a folder of reports, or a video.

        Args:
            path: Any of those.
            open_runtime: Called on another thread, if there is something to analyse.
            settings: For that analysis.
            reviews: Holds a folder for each plain video that has been corrected.
            disk: Saves the corrections.
            afresh: Analyse a video even if it has such a folder.
        """
        if folder := record_folder(path.absolute()):
            return cls._open_stored(folder, disk)
        with open_video(paths := parts_from(path)) as video:
            if (start := settings.withdrawal_from or 0) > (video.stated_duration or start):
                raise RelookError(f"{path}: its withdrawal starts at {start:g} s, after its end")
        key, earlier = fingerprint(path), None
        if journals := sorted(reviews.glob(f"*-{key}*/{EVENTS}"), key=lambda one: one.stat().st_mtime):
            earlier, stored = (read_record(journals[-1].parent), journals[-1].parent), None
            is_whole = earlier[0].end and max(len(earlier[0].end.parts), 1) == len(paths)
            if is_whole and not afresh and settings.withdrawal_from is None:
                stored = replace(cls._open_stored(earlier[1], disk), path=path, videos=paths)
            for journal in journals[:-1]:
                with suppress(RelookError):  # an unreadable old one must not block the latest
                    adopt_marks(stored.review.record if stored else earlier[0], read_record(journal.parent))
            if stored:
                return stored
        record, analysis = Record(), BackgroundAnalysis(open_video(paths), open_runtime, settings)
        record.apply(Start(datetime.now().astimezone().isoformat()))
        files = [str(one.resolve()) for one in paths]
        record.apply(Source(path.name, paths=files, fingerprint=key, extra={"version": __version__}))
        writer = RecordWriter(reviews / f"{path.stem[:40]}-{key}", disk, write_reports)
        return cls(path, Review(record, writer, analysis, earlier), videos=paths, analysis=analysis)

    @classmethod
    def _open_stored(cls, folder: Path, disk: Disk) -> "Recording":
        if folder in unfinished_procedures(folder.parent):
            recover(folder, disk)
        journal = (
            (folder / EVENTS).read_bytes() if (folder / EVENTS).exists() else journal_from_reports(folder)
        )
        record = read_record(folder, journal)
        if not record.frames:
            raise RelookError(f"{folder}: this procedure holds no frame")
        recording = cls(folder, Review(record, RecordWriter(folder, disk, write_corrected_reports, journal)))
        if source := record.source:
            return replace(
                recording, videos=_find_video(record, source, folder), frame_rate=source.frame_rate
            )
        if record.has_video or (folder / RECORDING).exists():
            with suppress(RelookError, OSError):
                return replace(
                    recording, videos=(folder / RECORDING,), video_from=first_frame_time(folder / RECORDING)
                )
            record.damage.append("its video is missing or damaged")
        return recording

    def open_video(self) -> Video:
        """Open its video, for one reader."""
        return open_video(self.videos, self.frame_rate)

    def report_writer(self, out: Path) -> Callable[[], object]:
        """Return the work of exporting the reports, for any thread. They get a new folder within `out`."""
        if self.analysis and not self.analysis.is_done:
            raise RelookError("The analysis is still running")
        record = self.review.record
        if not record.frames:
            raise RelookError("Nothing has been analysed, so there is no report")
        return lambda: write_reports(make_new_folder(out / self.path.stem), record, self.path.name)

    def clip_writer(self, finding: Finding, out: Path) -> Callable[[], None]:
        """Return the work of exporting a finding's clip, for any thread."""
        if not self.videos:
            raise RelookError("There is no video of this procedure")
        if out.resolve() in map(Path.resolve, self.videos):
            raise RelookError(f"{out}: is the recording itself; choose another name")
        record = self.review.record
        start = max(finding.first_seen - CLIP_MARGIN, finding.best_frame_at - CLIP_REACH) - self.video_from
        end = min(finding.last_seen + CLIP_MARGIN, finding.best_frame_at + CLIP_REACH) - self.video_from

        def write() -> None:
            with self.open_video() as source, written_whole(out, private=True) as partial:
                cursor = Cursor(source)
                cursor.go_to(start)
                first, count = cursor.frame.time, 0
                with closing(AnnotatedVideo(partial, source.rate)) as writer:
                    while (frame := cursor.frame).time <= end:
                        if frame.time >= start - CLIP_MARGIN and (
                            seen := record.at(frame.time + self.video_from)
                        ):
                            writer.write(replace(frame, time=frame.time - first), seen)
                            count += 1
                        if cursor.peek() is None:
                            break
                        cursor.forward()
                if not count:
                    raise RelookError(f"The video does not show possible polyp {finding.id}")

        return write

    def close(self) -> None:
        """Stop the analysis, and wait for an attempt to save the corrections."""
        if self.analysis:
            self.analysis.close()
        _ = self.review.record  # an analysis that has just ended is saved too
        self.review.writer.disk.flush()


def record_folder(path: Path) -> Path | None:
    """The folder of the stored record that a path names, by the folder itself or one of its files."""
    folder = path.parent if path.name in (RECORDING, EVENTS, *REPORTS) else path
    return folder if (folder / EVENTS).is_file() or (folder / REPORT).is_file() else None


def recover(folder: Path, disk: Disk) -> None:
    """Close the record of a procedure that a crash cut short, and wait for its reports."""
    writer = RecordWriter(folder, disk, write_reports, (folder / EVENTS).read_bytes())
    writer.add([Damage("Relook stopped before the procedure was ended")], final=True)
    disk.flush()


def _find_video(record: Record, source: Source, folder: Path) -> tuple[Path, ...]:
    """None is better than another recording that has taken its name since."""
    with suppress(OSError, IndexError):
        if source.fingerprint:
            # A record that was moved aside still names its files from the folder above.
            start = folder if (folder / source.paths[0]).resolve().exists() else folder.parent
            paths = tuple((start / path).resolve() for path in source.paths)
            return (
                paths if fingerprint(paths[0]) == source.fingerprint and all(map(Path.exists, paths)) else ()
            )
        # A folder from before 0.4.0. Hashing takes a while, so it is done only for a file written since.
        analysed_at = datetime.fromisoformat(record.start.started).timestamp() if record.start else 0
        digest = source.extra.get("digests", {}).get("content")
        for path in filter(Path.exists, listed_paths(folder)):
            if path.stat().st_mtime <= analysed_at or content_digest(path) == digest:
                return (path,)
    return ()
