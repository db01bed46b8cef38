"""A video file, decoded on several threads."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile, pairwise
from pathlib import Path
from typing import IO, Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from relook.errors import RelookError
from relook.files import require_file
from relook.inference import nvidia
from relook.video.base import Video
from relook.video.damage import describe_losses, lost_spans
from relook.video.decoding import CONTAINERS, PIXEL_LIMIT, FrameMaker, choose_stream
from relook.video.frame import Frame

MISSING_TAIL = 0.5  # seconds; containers' durations are this loose
RESYNC_BYTES = 2**15
AUDIO_SHARE = 0.3  # of a recording's bytes, at most
GPU_FROM = 1280 * 720  # pixels; smaller frames decode faster than they come back from the card
RUN_UPS = (0, 1, 4, 16, 64)  # seconds; a file with no index is entered anywhere, and its key frame missed


def open_container(path: Path, content: IO[bytes] | None = None, on_gpu: bool = False) -> InputContainer:
    if content:
        content.seek(0)
    try:
        return av.open(
            content or f"file:{path}",  # or a colon in the name would be read as a protocol
            "r",
            container_options={"format_whitelist": CONTAINERS, "protocol_whitelist": "file"},
            options=PIXEL_LIMIT,  # probing decodes frames too
            hwaccel=HWAccel("cuda") if on_gpu else None,  # it leaves to the CPU what the card cannot decode
        )
    except av.FFmpegError as error:
        cause = error.strerror if isinstance(error, PermissionError) else "not a video, or a damaged one"
        raise RelookError(f"{path}: {cause}") from error


def _without_spikes(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """One frame far ahead would be taken for a pause, one far behind for a reset; both shift what follows."""
    before = None
    for frame, following in pairwise(chain(frames, [None])):
        assert frame is not None
        if before and following and None not in (before.pts, frame.pts, following.pts):
            first, last = before.time, following.time
            if first < last and frame.time < first - 1:
                continue  # a decoder held it back from before some damage
            if first < last < frame.time and frame.time > first + 1:
                frame.pts = ((before.pts or 0) + (following.pts or 0)) // 2
        yield frame
        before = frame


class VideoFile(Video):
    def __init__(self, path: str | Path, content: IO[bytes] | None = None) -> None:
        """`content` is a video that lies within the file."""
        super().__init__(Path(path))
        require_file(self.path)
        self._content, self._size = content, self.path.stat().st_size
        self._on_gpu = nvidia.has_driver() and self._decodes_on_gpu()
        self._open()
        self.rate, self.stated_duration = self._make_frame.rate, self._stated_duration()

    def _open(self) -> None:
        self._container = open_container(self.path, self._content, self._on_gpu)
        try:
            self._stream = choose_stream(self._container, self.path)
            if not self._stream.codec_context.width:
                raise RelookError(f"{self.path}: its video cannot be decoded, or is larger than 8192x4320")
        except RelookError:
            self.close()
            raise
        self._stream.codec_context.thread_type = "AUTO"
        self._make_frame = FrameMaker(self._stream)

    def _decodes_on_gpu(self) -> bool:
        try:
            with open_container(self.path, self._content, on_gpu=True) as container:
                stream = choose_stream(container, self.path)
                codec = stream.codec_context
                is_worth_it = codec.width * codec.height >= GPU_FROM and codec.is_hwaccel
                return is_worth_it and next(container.decode(stream), None) is not None
        except (RelookError, av.FFmpegError, RuntimeError):
            return False

    def _stated_duration(self) -> float | None:
        stream = self._stream
        # Where a cut file still tells its whole length.
        if self._container.format.name == "avi" and stream.frames and stream.time_base:
            return float(stream.frames * stream.time_base)
        if tagged := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
            start = float((stream.start_time or 0) * (stream.time_base or 0))
            return 3600 * int(tagged[1]) + 60 * int(tagged[2]) + float(tagged[3]) - start
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        only_track = len(self._container.streams) == 1
        return self._container.duration / av.time_base if self._container.duration and only_track else None

    def __iter__(self) -> Iterator[Frame]:
        faults, gaps = list[float](), list[tuple[float, float]]()
        for decoded in _without_spikes(self._decode(faults)):
            frame = self._make_frame(decoded)
            if frame.time - self.decoded_duration > self._longest_step:
                gaps.append((self.decoded_duration, frame.time))
            self.decoded_duration, self.has_steady_clock = self._make_frame.end, self._make_frame.is_steady
            yield frame
        if not self._make_frame.count:
            raise RelookError(f"{self.path}: no frame of it can be decoded")
        self.damage += describe_losses(lost_spans(faults, gaps))
        stated, reached = self.stated_duration, self.decoded_duration
        if stated and stated - reached > self._longest_step:
            # An AVI's frames are only counted, so a hole in it looks like a cut.
            self.damage.append(
                f"{stated - reached:.1f} s of its {stated:.1f} s are missing, at its end or within it"
                if self._container.format.name == "avi"
                else f"nothing could be read from {reached:.1f} s to its end at {stated:.1f} s"
            )

    @property
    def _longest_step(self) -> float:
        return max(MISSING_TAIL, 3 / self.rate)

    def frames_around(self, time: float) -> Iterator[Frame]:
        if not self._make_frame.count:
            next(iter(self))  # the first frame sets the clock
        offset, tick = self._make_frame.offset, self._stream.time_base
        for start in (time - run_up for run_up in RUN_UPS if self.has_steady_clock and time > run_up):
            try:
                self._container.seek(int(((offset or 0) + start) / (tick or 1)), stream=self._stream)
            except av.FFmpegError:
                break
            self._make_frame.jump()
            frames = map(self._make_frame, dropwhile(lambda decoded: not decoded.key_frame, self._decode([])))
            if (first := next(frames, None)) and first.time <= time and self._make_frame.is_steady:
                return chain([first], frames)
        self.close()
        self._open()
        return map(self._make_frame, self._decode([]))

    def _decode(self, faults: list[float]) -> Iterator[av.VideoFrame]:
        before = None
        for packet in self._packets(faults):
            is_damaged = packet.is_corrupt or (before is not None and self._skips_content(before, packet))
            before = packet if packet.pos is not None else before
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                frames, is_damaged = [], True
            if is_damaged or any(frame.is_corrupt for frame in frames):
                faults.append(self.decoded_duration)
            yield from frames

    def _packets(self, faults: list[float]) -> Iterator[Any]:
        """In a damaged transport stream, FFmpeg looks only so far for the next packet at each call."""
        for _ in range(self._size // RESYNC_BYTES + 2):
            try:
                yield from self._container.demux(self._stream)
                return
            except av.FFmpegError as error:
                faults.append(self.decoded_duration)
                if not isinstance(error, av.BlockingIOError):
                    return

    def _skips_content(self, before: Any, packet: Any) -> bool:
        """A WMV's reader passes over ruined bytes without a word. A pause holds few bytes."""
        if None in (packet.pos, packet.dts, before.dts) or not self.stated_duration:
            return False
        gap = (packet.dts - before.dts) * packet.time_base
        seconds_held = (packet.pos - before.pos - before.size) / self._size * self.stated_duration
        return gap > self._longest_step and seconds_held > max(self._longest_step, AUDIO_SHARE * gap)

    def close(self) -> None:
        self._container.close()
