"""One recording that its recorder split into several files."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from relook.video.base import Part, Video
from relook.video.frame import Frame


def last_frames(video: Video, seconds: float) -> Iterator[Frame]:
    """Yield a video's frames from at least this long before its end. It seeks where it can."""
    return video.frames_around((video.stated_duration or 0) - seconds)


class JoinedVideo(Video):
    """Files that play one after another, on one clock. Only the one being read is kept open.

    Args:
        paths: The files, in order. Their frames must be of one size.
        open_part: Opens one of them.
    """

    def __init__(self, paths: Sequence[Path], open_part: Callable[[Path], Video]) -> None:
        super().__init__(paths[0])
        self._paths, self._open_part = paths, open_part
        self._starts = [0.0]  # of the parts so far: only decoding a part's end tells its exact length
        durations, self._current = [], open_part(paths[0])
        self.rate = self._current.rate
        for path in paths:
            with open_part(path) as part:
                durations.append(part.stated_duration or 0)
        self.stated_duration = sum(durations) if all(durations) else None

    def __iter__(self) -> Iterator[Frame]:
        """Decode every part, and gather what is lost of each."""
        count = 0
        for number, path in enumerate(self._paths):
            part, start = self._switch_to(number), self._starts[number]
            self.parts.append(Part(name=path.name, start=start))
            for frame in part:
                self.decoded_duration = start + part.decoded_duration
                yield replace(frame, index=count, time=start + frame.time)
                count += 1
            self._starts[number + 1 : number + 2] = [self.decoded_duration]
            self.damage += [f"in part {number + 1}, by its own clock: {loss}" for loss in part.damage]

    def frames_around(self, time: float) -> Iterator[Frame]:
        """Seek within the part that holds this time, and go on through the later ones."""
        for number in range(len(self._paths)):
            if number + 1 == len(self._paths) or time < self._start_of(number + 1):
                start = self._start_of(number)
                for frame in self._switch_to(number).frames_around(max(time - start, 0)):
                    yield replace(frame, time=start + frame.time)

    def close(self) -> None:
        """Close the part that is being read."""
        self._current.close()

    def _switch_to(self, number: int) -> Video:
        self._current.close()
        self._current = self._open_part(self._paths[number])
        return self._current

    def _start_of(self, number: int) -> float:
        while len(self._starts) <= number:
            with self._open_part(self._paths[len(self._starts) - 1]) as part:
                (last,) = deque(last_frames(part, seconds=1), maxlen=1)
                self._starts.append(self._starts[-1] + last.time + 1 / part.rate)
        return self._starts[number]
