"""A video file, decoded on several threads.

It is decoded on the CPU even beside a GPU: NVIDIA's decoder conceals damage and FFmpeg does not pass
that on, so a ruined recording would be reported as whole.
"""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, pairwise
from pathlib import Path
from typing import Any

import av

from relook.errors import RelookError
from relook.files import require_file
from relook.video import matroska
from relook.video.base import Video
from relook.video.damage import describe_losses, longest_step, lost_spans
from relook.video.decoding import LONGEST_PAUSE, FrameMaker
from relook.video.demuxing import ByteRanges, Demuxer, has_one_clock, is_splice, seconds_between
from relook.video.frame import Frame

AUDIO_SHARE = 0.3  # of a recording's bytes, at most
SEEK_MARGINS = (
    0,
    1,
    4,
    16,
    64,
)  # seconds; a file with no index is entered anywhere, and its key frame missed
RAW_STREAMS = ("mjpeg", "h264", "hevc")  # no container times their frames, and the codec need not


def _without_spikes(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One frame far ahead would be taken for a pause, one far behind for a reset; both shift what follows."""
    before: av.VideoFrame | None = None
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        first, time, last = (one.time if one else None for one in (before, frame, following))
        if before and following and first is not None and time is not None and last is not None:
            if first < last and time < first - 1:
                continue  # a decoder held it back from before some damage
            if first < last < time and time > first + 1:
                frame.pts = ((before.pts or 0) + (following.pts or 0)) // 2
        yield frame
        before = frame


class VideoFile(Video):
    """A recording in any container that FFmpeg reads.

    Args:
        path: The file.
        rate: The frames a second of a raw stream. It is used only if the stream states none.
        ranges: Where the video lies within the file, if it is not all of it.
        stated_frames: How many frames the file around it says that it has.
    """

    def __init__(
        self,
        path: str | Path,
        rate: float | None = None,
        ranges: ByteRanges | None = None,
        stated_frames: int = 0,
    ) -> None:
        super().__init__(Path(path))
        require_file(self.path)
        self._given_rate, self._ranges, self._stated_frames = rate, ranges, stated_frames
        self._size = self.path.stat().st_size
        self._open()
        self.rate, self.stated_duration = self._make_frame.rate, self._stated_duration()
        if (self.stated_duration or 0) > LONGEST_PAUSE and not self._can_seek():
            self.stated_duration = None  # FFmpeg took the first timestamp from the last, across a reset

    def __iter__(self) -> Iterator[Frame]:
        """Decode every frame, and note what is lost on the way."""
        faults, gaps = list[float](), list[tuple[float, float]]()
        for decoded in _without_spikes(self._decode(faults)):
            frame = self._make_frame(decoded)
            if frame.time - self.decoded_duration > longest_step(self.rate):
                gaps.append((self.decoded_duration, frame.time))
            self.decoded_duration = self._make_frame.end
            self.has_steady_clock &= self._make_frame.is_steady
            yield frame
        if not self._make_frame.count:
            raise RelookError(f"{self.path}: no frame of it can be decoded")
        self.damage += describe_losses(lost_spans(faults, gaps))
        if missing := self._describe_missing():
            self.damage.append(missing)

    def frames_around(self, time: float) -> Iterator[Frame]:
        """Seek to a key frame, or decode from the start where the file's clock cannot be trusted."""
        if not self._make_frame.count:
            next(iter(self))  # the first frame sets the clock
        container, stream = self._demuxer.container, self._demuxer.stream
        offset, tick = self._make_frame.offset or 0, float(stream.time_base or 1)
        for start in (time - margin for margin in SEEK_MARGINS if time > margin and self._can_seek()):
            try:
                container.seek(int((offset + start) / tick), stream=stream)
            except av.FFmpegError:
                break
            self._make_frame.expect_seek()
            frames = map(self._make_frame, dropwhile(lambda decoded: not decoded.key_frame, self._decode([])))
            if (first := next(frames, None)) and first.time <= time and self._make_frame.is_steady:
                return chain([first], frames)
        self.close()
        self._open()
        return map(self._make_frame, _without_spikes(self._decode([])))

    def close(self) -> None:
        """Close the file."""
        self._demuxer.close()

    def _open(self) -> None:
        self._demuxer = Demuxer(self.path, self._ranges, self._given_rate)
        self._format, stream = self._demuxer.container.format.name, self._demuxer.stream
        is_untimed = self._format in RAW_STREAMS and not stream.codec_context.framerate
        self._make_frame = FrameMaker(stream, self._given_rate if is_untimed else None)

    def _can_seek(self) -> bool:
        if self.has_steady_clock and self._demuxer.is_mpeg_stream:
            self.has_steady_clock = has_one_clock(self.path, self._ranges)
        return self.has_steady_clock

    def _stated_duration(self) -> float | None:
        container, stream = self._demuxer.container, self._demuxer.stream
        # Where a cut file still tells its whole length.
        if self._format == "avi" and stream.frames and stream.time_base:
            return float(stream.frames * stream.time_base)
        if tagged := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
            start = float((stream.start_time or 0) * (stream.time_base or 0))
            return 3600 * int(tagged[1]) + 60 * int(tagged[2]) + float(tagged[3]) - start
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        only_track = len(container.streams) == 1
        return container.duration / av.time_base if container.duration and only_track else None

    def _describe_missing(self) -> str | None:
        """What the file promises beyond the frames that were decoded."""
        stated, reached, count = self.stated_duration, self.decoded_duration, self._make_frame.count
        if self._demuxer.is_mpeg_stream and not self._make_frame.is_steady:
            stated = None  # it is only the span of the timestamps
        if stated and stated - reached > longest_step(self.rate):
            if self._format == "avi":  # its frames are only counted, so a hole in it looks like a cut
                return f"{stated - reached:.1f} s of its {stated:.1f} s are missing, at its end or within it"
            return f"nothing could be read from {reached:.1f} s to its end at {stated:.1f} s"
        if count < self._stated_frames - 1:  # writers round a length times a rate
            return f"only {count} of its {self._stated_frames} frames could be read"
        if "matroska" in self._format and not stated and matroska.is_cut_short(self.path):
            return f"it breaks off at {reached:.1f} s, and was not written to its end"
        return None

    def _decode(self, faults: list[float]) -> Iterator[av.VideoFrame]:
        """Yield the frames from the current position, and add the time of each fault to `faults`."""
        before, flagged = None, list[float]()
        for packet in self._demuxer.packets():
            if packet is None:
                faults.append(self.decoded_duration)
                continue
            is_damaged = False
            if packet.is_corrupt:
                flagged.append(self.decoded_duration)
            if before is not None and packet.size and is_splice(before, packet):
                # Where two whole streams were joined, FFmpeg flags the last packets of the first.
                flagged = [time for time in flagged if time < self.decoded_duration - longest_step(self.rate)]
            elif before is not None:
                is_damaged = self._skips_content(before, packet)
            before = packet if packet.pos is not None else before
            try:
                frames = packet.decode()
            except av.FFmpegError:
                frames, is_damaged = [], True
            if is_damaged or any(frame.is_corrupt for frame in frames):
                faults.append(self.decoded_duration)
            yield from frames
        faults += flagged

    def _skips_content(self, before: Any, packet: Any) -> bool:
        """A WMV's reader passes over ruined bytes without a word. A pause holds few bytes."""
        if packet.pos is None or not self.stated_duration:
            return False
        gap, step = seconds_between(before, packet), longest_step(self.rate)
        seconds_held = (packet.pos - before.pos - before.size) / self._size * self.stated_duration
        return gap > step and seconds_held > max(step, AUDIO_SHARE * gap)
