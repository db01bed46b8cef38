"""One recording, analysed into a folder: its reports, its journal and perhaps an annotated video."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from relook.errors import RelookError
from relook.pipeline import Analyser
from relook.prefetch import ahead
from relook.procedure.events import Mark
from relook.report.annotation import AnnotatedVideo
from relook.report.folder import ANNOTATED, FRAMES, REPORTS, drafts, write_summary
from relook.storage.journal import EVENTS
from relook.storage.record import Damage, End, Method, Record, RecordEvent, Source, Start
from relook.storage.schema import EventEncoder, Json, frame_json, frame_line
from relook.video.base import Video

SAMPLE = 2**20  # bytes from each end of a file, for its fingerprint


def analyse_to_folder(
    video: Video,
    analyser: Analyser,
    folder: Path,
    source: Source,
    with_video: bool = False,
    on_progress: Callable[[float], object] = lambda seconds: None,
    before_replacing: Callable[[], object] = lambda: None,
    marks: Sequence[Mark] = (),
) -> Json:
    """Analyse every frame, and write all files of the folder. Returns what report.json holds.

    `marks` are corrections that were made to an identical analysis.
    """
    if with_video and (folder / ANNOTATED).resolve() == video.path.resolve():
        raise RelookError(f"{video.path}: would be overwritten by its own annotated video")
    record, encoder = Record(analyser.procedure.state, keeps_frames=False), EventEncoder()
    record.apply(Start(datetime.now().astimezone().isoformat()))
    record.apply(source)
    with drafts(folder, [*REPORTS, EVENTS, *[ANNOTATED] * with_video]) as paths:
        with ExitStack() as stack:
            journal, lines = (stack.enter_context(paths[name].open("wb")) for name in (EVENTS, FRAMES))
            observed = stack.enter_context(closing(analyser.observe_all(video)))
            if with_video:  # the analysis moves to a thread of its own, and this one encodes
                annotated = stack.enter_context(closing(AnnotatedVideo(paths[ANNOTATED], video.rate)))
                observed = stack.enter_context(closing(ahead(observed)))
            for frame, seen in observed:
                record.apply(seen)
                journal.writelines(map(encoder.encode, record.take_events(with_state=False)))
                lines.write(frame_line(frame_json(seen)))
                if with_video:
                    annotated.write(frame, seen)
                on_progress(frame.time)
            for event in (*closing_events(video, analyser, is_coded=source.name != video.path.name), *marks):
                record.apply(event)
            journal.writelines(map(encoder.encode, record.take_events()))
        report = write_summary(record, source.name, paths)
        before_replacing()
    return report


def closing_events(video: Video, analyser: Analyser, is_coded: bool = False) -> list[RecordEvent]:
    """What is known only once a recording has been analysed to its end. A study code hides file names."""
    parts = [(f"part {n}" if is_coded else part.name, part.start) for n, part in enumerate(video.parts, 1)]
    end = End(video.decoded_duration, parts)
    return [Method.of(analyser.runtime, analyser.settings), *map(Damage, video.damage), end]


def relative_paths(paths: Sequence[Path], folder: Path) -> list[str]:
    """How a record names its recording's files, so that both can be moved together."""
    return [
        Path(
            os.path.relpath(path, folder.resolve()) if path.anchor == folder.resolve().anchor else path
        ).as_posix()
        for path in map(Path.resolve, paths)
    ]


def fingerprint(path: Path) -> str:
    """Tells recordings apart at once, whatever their size. Recorders use the same names again."""
    files = (
        sorted(one for one in path.iterdir() if one.is_file() and one.name[0] != ".")
        if path.is_dir()
        else [path]
    )
    digest = hashlib.sha256(str([one.stat().st_size for one in files]).encode())
    for one in files[:: len(files) // 4 + 1]:  # uncompressed frames are all of one size, and may begin black
        with one.open("rb") as file:
            digest.update(file.read(SAMPLE))
            file.seek(max(one.stat().st_size - SAMPLE, 0))
            digest.update(file.read())
    return digest.hexdigest()[:16]
