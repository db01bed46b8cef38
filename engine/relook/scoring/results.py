"""What scoring makes of one video: plain data, which workers send back."""

import enum
import math
from dataclasses import dataclass, field

from relook.arrays import Floats
from relook.perception.field import FieldOfView
from relook.perception.outlines import Outline
from relook.scoring.settings import SCORING


class Verdict(enum.StrEnum):
    """What the labels make of a finding or an alert."""

    RIGHT = "right"
    REPEAT = "repeat"  # a second one on the same polyp
    EXAMINED = "examined"  # an alert on a polyp that was examined
    NO_POLYP = "no_polyp"
    TOO_MANY = "too_many"  # on no labelled frame, and beyond the video's count
    UNKNOWN = "unknown"  # on no labelled frame, and no count tells


@dataclass(frozen=True)
class Shot:
    """A frame that shows a polyp or a finding, with what was outlined in it."""

    index: int
    time: float
    field: FieldOfView
    outlines: tuple[Outline, ...]


@dataclass(frozen=True)
class Picture:
    """A shot as the page shows it. Curves are SVG paths, in hundredths of the picture."""

    jpeg: bytes
    index: int
    time: float
    truth: str
    outlines: str


@dataclass
class PolypResult:
    """One true polyp. One that is only counted, and never labelled, has no times."""

    number: int
    first_seen: float | None = None
    last_seen: float | None = None
    frames: int = 0
    frames_hit: int = 0
    first_outlined: float | None = None
    examined_at: float = math.inf  # by the labels or by one of its findings, whichever is earlier
    findings: list[int] = field(default_factory=list)
    shot: Shot | None = None  # its largest view among those that were missed
    picture: Picture | None = None

    @property
    def delay(self) -> float | None:
        """Seconds from its first label to its first outline."""
        if self.first_outlined is None or self.first_seen is None:
            return None
        return self.first_outlined - self.first_seen


@dataclass
class FindingResult:
    """One of the model's findings."""

    id: int
    first_seen: float
    last_seen: float
    duration: float  # seconds outlined
    shot: Shot | None  # where it scored highest, in a labelled frame if it has one
    verdict: Verdict = Verdict.UNKNOWN
    polyp: int | None = None
    picture: Picture | None = None


@dataclass(frozen=True)
class AlertResult:
    """One missed-polyp alert."""

    finding: int
    raised_at: float
    duration: float  # its finding's
    verdict: Verdict

    @property
    def is_false(self) -> bool:
        """Whether it is known to be wrong."""
        return self.verdict not in (Verdict.RIGHT, Verdict.UNKNOWN)


@dataclass
class VideoScore:
    """Everything that the figures of one video are counted from."""

    seconds: float
    frame_count: int
    labelled_seconds: float
    is_counted: bool  # whether truth.csv gives its number of polyps
    dice: Floats  # of each frame that is labelled with a polyp
    hit_up_to: Floats  # of those frames, as in `FrameMatch`
    other_peaks: Floats  # the best score in each frame that is labelled with none
    polyps: list[PolypResult]
    findings: list[FindingResult]
    alerts: list[AlertResult]
    labelled: list[tuple[float, float]]  # spans of time with a labelled polyp
    outlined: list[tuple[float, float]]  # spans of time with any outline

    @property
    def is_slow(self) -> bool:
        """Whether it has too few frames a second for tracking."""
        return self.frame_count < SCORING.slow_rate * self.seconds
