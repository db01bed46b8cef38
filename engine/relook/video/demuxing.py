"""Open a video file, and read the packets of its main picture, whichever track carries it."""

import io
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, groupby, islice, pairwise
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from relook.errors import RelookError
from relook.images import IMAGE_SUFFIXES
from relook.video.damage import longest_step
from relook.video.decoding import CONTAINERS, PIXEL_LIMIT, USUAL_RATE, choose_stream, is_clock_reset

ByteRanges = tuple[tuple[int, int], ...]  # each an offset and a length

# Formats with no header or index. Recorders append to them, so their clock and tracks can change anywhere.
MPEG_STREAMS = ("mpegts", "mpeg")
OWN_MARK = "Relook"  # the provider that our own transport streams name in their first packet
RESYNC_BYTES = 2**15
FIRST_PACKETS = 500  # within so many, tracks that run side by side have all begun
FEWEST_TURNS = 3  # that such a track has by then; one that follows another has one or two
LONG_SKIP = 2**21  # bytes between two packets of a track; sound and padding take fewer
JPEG_START, NEXT_JPEG = b"\xff\xd8\xff", re.compile(rb"\xff\xd9\x00*\xff\xd8\xff")


class RangeReader(io.RawIOBase):
    """Some ranges of a file as one stream, read in place: they can be gigabytes long."""

    def __init__(self, path: Path, ranges: ByteRanges) -> None:
        self._file, self._ranges, self._at = path.open("rb"), ranges, 0
        self._starts = [0, *accumulate(length for _, length in ranges)]

    def readable(self) -> bool:
        """Always true."""
        return True

    def seekable(self) -> bool:
        """Always true."""
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        """Move within the joined ranges."""
        self._at = max(offset + (0, self._at, self._starts[-1])[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        """Read up to the end of the current range."""
        index = bisect_right(self._starts, self._at) - 1
        if index == len(self._ranges):
            return 0
        self._file.seek(self._ranges[index][0] + self._at - self._starts[index])
        count = self._file.readinto(memoryview(buffer)[: self._starts[index + 1] - self._at])
        self._at += count
        return count

    def close(self) -> None:
        """Close the file."""
        self._file.close()


def open_container(path: Path, ranges: ByteRanges | None = None, rate: float | None = None) -> InputContainer:
    """Open a file with FFmpeg, which may then touch no other file or address.

    Args:
        path: The file.
        ranges: Where the video lies within the file, if it is not all of it.
        rate: The frames a second of raw MJPEG, which states none.
    """
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    if is_mjpeg := _is_raw_mjpeg(path):
        options["framerate"] = str(rate or USUAL_RATE)
    try:
        return av.open(
            # Without the prefix, a colon in the name would be read as a protocol.
            f"file:{path}" if ranges is None else io.BufferedReader(RangeReader(path, ranges)),
            "r",
            "mjpeg" if is_mjpeg else None,
            container_options=options,
            options=PIXEL_LIMIT,  # probing decodes frames too
        )
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, PermissionError) else "not a video, or a damaged one"
        raise RelookError(f"{path}: {cause}") from error


def _is_raw_mjpeg(path: Path) -> bool:
    """FFmpeg looks at too few bytes to tell it from a still, unless its frames are tiny."""
    with path.open("rb") as file:
        is_jpeg = file.read(len(JPEG_START)) == JPEG_START and path.suffix.lower() not in IMAGE_SUFFIXES
        return is_jpeg and bool(NEXT_JPEG.search(file.read(2**23)))


class Demuxer:
    """The main video track of a file. In an MPEG stream, it follows the picture into other tracks.

    PyAV knows only the tracks that it met on opening. So wherever the chosen track skips many bytes or
    seconds, or ends, the bytes that it left out are opened as a file of their own.

    Attributes:
        container: The open file.
        stream: The track that the picture starts in.
        is_mpeg_stream: Whether it is one of `MPEG_STREAMS`.
    """

    def __init__(
        self,
        path: Path,
        ranges: ByteRanges | None = None,
        rate: float | None = None,
        known_tracks: frozenset[int] = frozenset(),
    ) -> None:
        """The arguments are those of `open_container`, and the ids of tracks that must not be chosen."""
        self._path, self._ranges = path, ranges or ((0, path.stat().st_size),)
        self._size = sum(length for _, length in self._ranges)
        self.container = open_container(path, ranges, rate)
        try:
            self.is_mpeg_stream = self.container.format.name in MPEG_STREAMS
            among = None
            if self.is_mpeg_stream and (known_tracks or len(self.container.streams.video) > 1):
                among = self._first_tracks(known_tracks)
                self.container.close()
                self.container = open_container(path, ranges, rate)
            self.stream = choose_stream(self.container, path, among)
            if not self.stream.codec_context.width:
                raise RelookError(f"{path}: its video cannot be decoded, or is larger than 8192x4320")
        except RelookError:
            self.close()
            raise
        self._known_tracks = known_tracks | (among or {self.stream.id})
        self.stream.codec_context.thread_type = "AUTO"

    def packets(self) -> Iterator[Any]:
        """Yield the picture's packets from the current position, and None where some could not be read.

        Decode each through its own stream. An empty packet flushes that stream's decoder.
        """
        before, may_change = None, self.is_mpeg_stream and len(self._ranges) == 1
        for packet in self._read(self.stream):
            if may_change and packet is not None and (packet.pos is not None or not packet.size):
                if before is not None and (other := self._track_between(before, packet)):
                    yield from self._detour(other)
                before = packet if packet.size else None
            yield packet

    def close(self) -> None:
        """Close the file."""
        self.container.close()

    def _read(self, *streams: av.VideoStream) -> Iterator[Any]:
        """In a damaged transport stream, FFmpeg looks only so far for the next packet at each call."""
        for _ in range(self._size // RESYNC_BYTES + 2):
            try:
                yield from self.container.demux(*streams)
                return
            except av.FFmpegError as error:
                yield None
                if not isinstance(error, av.BlockingIOError):
                    return

    def _first_tracks(self, known_tracks: frozenset[int]) -> set[int]:
        """The ids of the first video track and of those that run beside it, not after it."""
        tracks = [stream for stream in self.container.streams.video if stream.id not in known_tracks]
        packets = islice(self._read(*tracks), FIRST_PACKETS if tracks else 0)
        found = sorted((p.pos, p.stream.id) for p in packets if p is not None and p.pos is not None)
        turns = Counter(track for track, _ in groupby(track for _, track in found))
        return {track for track, count in turns.items() if track == found[0][1] or count >= FEWEST_TURNS}

    def _track_between(self, before: Any, after: Any) -> "Demuxer | None":
        """The track, if any, that carries the picture between two packets of ours, or after our last."""
        start, end = before.pos + before.size, after.pos if after.size else self._size
        rate = float(self.stream.guessed_rate or USUAL_RATE)
        is_usual_step = 0 <= seconds_between(before, after) <= longest_step(rate)
        if end <= start or (after.size and is_usual_step and end - start < LONG_SKIP):
            return None
        try:
            skipped = ((self._ranges[0][0] + start, end - start),)
            return Demuxer(self._path, skipped, known_tracks=self._known_tracks)
        except RelookError:
            return None

    def _detour(self, other: "Demuxer") -> Iterator[Any]:
        """First let out the frames that our own decoder still holds, as they come before the other's."""
        try:
            flush = av.Packet()
            flush.stream, flush.time_base = self.stream, self.stream.time_base
            yield flush
            self.stream.codec_context.flush_buffers()
            yield from other.packets()
        finally:
            other.close()


def is_splice(before: Any, after: Any) -> bool:
    """Whether the track changes or the clock is reset between two packets."""
    return after.stream is not before.stream or is_clock_reset(seconds_between(before, after))


def seconds_between(before: Any, after: Any) -> float:
    """The step in decoding time from one packet to another, or 0 if either has none."""
    return 0.0 if None in (before.dts, after.dts) else float((after.dts - before.dts) * after.time_base)


def has_one_clock(path: Path, ranges: ByteRanges | None = None) -> bool:
    """Whether an MPEG stream stays in one track and never resets its clock, so that FFmpeg can seek in it.

    It reads the whole file once, without decoding, unless Relook wrote it.
    """
    with path.open("rb") as file:
        if OWN_MARK.encode() in file.read(188):
            return True
    status = path.stat()
    return _scan_for_one_clock(path, ranges, (status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=32)
def _scan_for_one_clock(path: Path, ranges: ByteRanges | None, _version: object) -> bool:
    demuxer = Demuxer(path, ranges)
    try:
        timed = (packet for packet in demuxer.packets() if packet is not None and packet.dts is not None)
        return not any(is_splice(before, after) for before, after in pairwise(timed))
    finally:
        demuxer.close()
