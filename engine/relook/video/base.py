"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

from relook.video.frame import Frame


class Part(NamedTuple):
    """One file of a recording that was split, and the seconds into the whole at which it starts."""

    name: str
    start: float


class Video(ABC):
    """A recording. Iterate over it once for its frames, from one thread at a time.

    Attributes:
        path: The file or folder that it is read from.
        rate: Its nominal frames a second. Only the frames' own times are exact.
        stated_duration: The seconds that it claims to last, if it says.
        decoded_duration: The seconds up to the end of the latest frame.
        damage: What could not be read, in words. It is complete once iteration has ended.
        parts: Its files, if it has several. This too is complete only then.
        has_steady_clock: False once it is known that only counting from the start tells a frame's
            time. Seeking then decodes from the start.
    """

    rate: float
    stated_duration: float | None

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: list[str] = []
        self.parts: list[Part] = []
        self.decoded_duration = 0.0
        self.has_steady_clock = True

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]:
        """Yield every frame in order, timed in seconds from the first."""

    @abstractmethod
    def frames_around(self, time: float) -> Iterator[Frame]:
        """Seek: yield from a frame at or before this time, timed as when iterating.

        It ends any other reading. The frames' indices mean nothing after a seek.
        """

    def close(self) -> None:  # noqa: B027
        """Free what the garbage collector would free late."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
