"""Recordings that are a sequence of still pictures."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import cv2

from relook.arrays import Image
from relook.errors import RelookError
from relook.images import list_images, read_image
from relook.video.base import Video
from relook.video.damage import describe_losses, longest_step
from relook.video.frame import Frame, RgbFrame, require_size
from relook.video.frame_names import LONGEST_PLAIN_STEP, clock_times, frame_numbers, usual_step

FOLDER_RATE = 25.0  # numbered frames do not say


class PictureVideo(Video):
    """Pictures that can each be read alone.

    Args:
        path: Their folder or file.
        times: Each one's time, in seconds from the first.
        rate: Their nominal frames a second.
        read: Gives the picture of an index as RGB, or raises `RelookError`.
        pixel_aspect: A pixel's width over its height.
    """

    def __init__(
        self,
        path: Path,
        times: list[float],
        rate: float,
        read: Callable[[int], Image],
        pixel_aspect: float = 1.0,
    ) -> None:
        super().__init__(path)
        self.rate, self.stated_duration = rate, times[-1] + 1 / rate
        self._times, self._read, self._pixel_aspect = times, read, pixel_aspect
        self._size: tuple[int, int] | None = None

    def __iter__(self) -> Iterator[Frame]:
        """Read every picture, and note those that cannot be read."""
        yield from self.frames_around(0)
        if self._size is None:
            raise RelookError(f"{self.path}: no frame of it can be decoded")

    def frames_around(self, time: float) -> Iterator[Frame]:
        """Read from the picture that is on show at this time."""
        first, unread = max(bisect_right(self._times, time) - 1, 0), []
        for index, at in enumerate(self._times[first:], first):
            try:
                pixels = self._read(index)
            except RelookError:
                unread.append(at)
                continue
            require_size(pixels.shape[1], pixels.shape[0], self.path)
            self._size = self._size or (round(pixels.shape[1] * self._pixel_aspect), pixels.shape[0])
            if pixels.shape[1::-1] != self._size:
                pixels = cv2.resize(pixels, self._size)
            self.decoded_duration = at + 1 / self.rate
            yield RgbFrame(index=index, time=at, width=self._size[0], height=self._size[1], pixels=pixels)
        if unread:
            self.damage.append(
                f"{len(unread)} unreadable frames from {unread[0]:.1f} s to {unread[-1]:.1f} s"
            )


def numbered_frames(folder: Path) -> dict[float, Path]:
    """The frames in a folder, in order, by their clock time or their number; none if it holds no sequence."""
    paths = list_images(folder)
    return clock_times(paths) or frame_numbers(paths)


def needs_frame_rate(folder: Path) -> bool:
    """Whether a folder holds frames whose names give their order but not their times."""
    paths = list_images(folder)
    return bool(frame_numbers(paths)) and not clock_times(paths)


def open_frames(folder: Path, given_rate: float | None) -> PictureVideo:
    """Open a folder of frames.

    Args:
        folder: It holds pictures that are numbered, or named by clock time.
        given_rate: How many numbers make a second, so numbers that go up in fives are every fifth
            frame of a video at this rate. Clock times need none.
    """
    frames = numbered_frames(folder)
    if not frames:
        raise RelookError(f"{folder}: holds no recording, nor pictures that are named by a number or a time")
    is_numbered, step = needs_frame_rate(folder), usual_step(list(frames))
    if is_numbered and not given_rate and step > LONGEST_PLAIN_STEP:
        raise RelookError(
            f"{folder}: its frames' numbers go up by {step:g}; say how many make a second with "
            "--frame-rate, which is 1000 for milliseconds"
        )
    per_second = (given_rate or FOLDER_RATE) if is_numbered else 1
    paths, first, rate = list(frames.values()), min(frames), per_second / step
    times = [(number - first) / per_second for number in frames]
    video = PictureVideo(folder, times=times, rate=rate, read=lambda index: read_image(paths[index]))
    # A count shows every lost frame. Times waver, so only a clear gap in them is a loss.
    is_count = is_numbered and step <= LONGEST_PLAIN_STEP
    longest = 1.99 / rate if is_count else longest_step(rate)
    holes = [(earlier + 1 / rate, later) for earlier, later in pairwise(times) if later - earlier > longest]
    video.damage += describe_losses(holes, "missing")
    return video
