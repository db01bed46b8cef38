"""Recordings that are a row of still pictures."""

import re
import statistics
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import cv2

from relook.arrays import Image
from relook.errors import RelookError
from relook.images import list_images, read_image
from relook.video.base import Video
from relook.video.frame import Frame, RgbFrame, require_size

FOLDER_RATE = 25.0  # a folder does not say
LONGEST_PLAIN_STEP = 15  # between frames' numbers; with more, they may as well be times


class PictureVideo(Video):
    def __init__(self, path: Path, times: list[float], rate: float, read: Callable[[int], Image]) -> None:
        super().__init__(path)
        self.rate, self.stated_duration = rate, times[-1] + 1 / rate
        self._times, self._read = times, read
        self._size: tuple[int, int] | None = None

    def __iter__(self) -> Iterator[Frame]:
        yield from self.frames_around(0)
        if self._size is None:
            raise RelookError(f"{self.path}: no frame of it can be decoded")

    def frames_around(self, time: float) -> Iterator[Frame]:
        first, unread = max(bisect_right(self._times, time) - 1, 0), []
        for index, at in enumerate(self._times[first:], first):
            try:
                pixels = self._read(index)
            except RelookError:
                unread.append(at)
                continue
            require_size(pixels.shape[1], pixels.shape[0], self.path)
            self._size = self._size or (pixels.shape[1], pixels.shape[0])
            if pixels.shape[1::-1] != self._size:
                pixels = cv2.resize(pixels, self._size)
            self.decoded_duration = at + 1 / self.rate
            yield RgbFrame(index, at, *self._size, pixels)
        if unread:
            self.damage.append(
                f"{len(unread)} unreadable frames from {unread[0]:.1f} s to {unread[-1]:.1f} s"
            )


def numbered_frames(folder: Path) -> dict[int, Path]:
    """Pictures whose names differ only in one number, by that number; none if two rows are mixed."""
    named = [(parts, path) for path in list_images(folder) if len(parts := re.split(r"(\d+)", path.stem)) > 1]
    if len({tuple(parts[::2]) for parts, _ in named}) != 1:
        return {}
    numbers = list(zip(*(map(int, parts[1::2]) for parts, _ in named), strict=True))
    varying = [column for column in numbers if len(set(column)) > 1] or numbers[-1:]
    if len(varying) > 1 or len(set(varying[0])) < len(named):
        return {}
    return dict(sorted(zip(varying[0], (path for _, path in named), strict=True)))


def open_frames(folder: Path, given_rate: float | None) -> PictureVideo:
    """Numbers that go up in fives are every fifth frame of a video at this rate."""
    frames, rate = numbered_frames(folder), given_rate or FOLDER_RATE
    if not frames:
        raise RelookError(f"{folder}: holds no recording, nor pictures whose names differ in just one number")
    step = statistics.median([later - earlier for earlier, later in pairwise(frames)] or [1])
    if not given_rate and step > LONGEST_PLAIN_STEP:
        raise RelookError(
            f"{folder}: its frames' numbers go up by {step:g}; say how many make a second with "
            "--frame-rate, which is 1000 for milliseconds"
        )
    paths, first = list(frames.values()), min(frames)
    times = [(number - first) / rate for number in frames]
    return PictureVideo(folder, times, rate, lambda index: read_image(paths[index]))
