"""What every kind of recording offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from relook.video.frame import Frame


class Video(ABC):
    """Iterate once for its frames. Afterwards, `damage` says what could not be read."""

    rate: float
    stated_duration: float | None

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: list[str] = []
        self.decoded_duration = 0.0
        self.has_steady_clock = True  # so far; without one, only counting from the start tells a frame's time

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    @abstractmethod
    def frames_around(self, time: float) -> Iterator[Frame]:
        """From a frame at or before this time, timed as when iterating. It ends any other reading."""

    def close(self) -> None:  # noqa: B027
        """Free what the garbage collector would free late."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
