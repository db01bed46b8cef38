"""What a rule may ask about pixels. The rules see only the answers, which can be saved with the features."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from relook.perception.features import FrameFeatures
from relook.perception.matching import Descriptors
from relook.perception.motion import Motion
from relook.perception.thumbnail import Thumbnail

Answer = TypeVar("Answer")
Lookup = Callable[[FrameFeatures], Descriptors]


class Request(ABC, Generic[Answer]):
    """A question about frames whose features the rule has kept. Its `repr` names its saved answer."""

    answer_type: ClassVar[Any]  # what a saved answer is read as
    unknown: ClassVar[Any]  # stands in when there is no answer; it must never silence an alert

    @abstractmethod
    def compute(self, lookup: Lookup) -> Answer:
        """Work out the answer. `lookup` gives a frame's picture and its descriptors."""


class Pictures(Protocol):
    """The rules' only way to pixels."""

    def answer(self, request: Request[Answer]) -> Answer:
        """Answer a request that is due in the present frame."""

    def thumbnail(self) -> Thumbnail:
        """The present frame's picture for people. It costs nothing until it is shown or stored."""


@dataclass(frozen=True)
class WallMatch(Request[Motion | None]):
    """The motion that brings one view onto a later one, or None unless they surely share some wall."""

    earlier: FrameFeatures
    later: FrameFeatures
    answer_type, unknown = Motion | None, None

    def compute(self, lookup: Lookup) -> Motion | None:
        """Match their SIFT keypoints."""
        return lookup(self.earlier).find_in(lookup(self.later))


@dataclass(frozen=True)
class Spot:
    """A circle in one frame, in its pixels."""

    frame: FrameFeatures
    centre: complex
    radius: float


@dataclass(frozen=True)
class Similarity(Request[float]):
    """How alike two spots are, with the wall around them: up to 1, and near 0 for unrelated ones."""

    first: Spot
    second: Spot
    answer_type, unknown = float, 0.0

    @classmethod
    def of_views(cls, earlier: FrameFeatures, later: FrameFeatures) -> "Similarity":
        """For two whole frames. It is coarser than `WallMatch`, and survives a wall that has moved."""
        first, second = (Spot(one, one.field.centre, one.field.span / 10) for one in (earlier, later))
        return cls(first, second)

    def compute(self, lookup: Lookup) -> float:
        """Correlate their log-polar patches."""
        first, second = (lookup(s.frame).patch(s.centre, s.radius) for s in (self.first, self.second))
        return first.similarity(second)
