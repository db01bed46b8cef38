"""The few things that a user may choose about an analysis."""

import math
import re
from dataclasses import dataclass

from relook.errors import RelookError

SENSITIVITIES = ("low", "normal", "high")


@dataclass(frozen=True)
class Settings:
    """The user's choices. A value out of range raises `RelookError`."""

    sensitivity: str = "normal"  # picks one of the model's thresholds
    examined_after: float = 3.0  # seconds in clear view, away from the rim
    withdrawal_from: float | None = None  # seconds; without it, unseen stretches are not checked

    def __post_init__(self) -> None:
        if self.sensitivity not in SENSITIVITIES:
            raise RelookError(f"sensitivity must be {', '.join(SENSITIVITIES)}, not {self.sensitivity}")
        if not 0 < self.examined_after < math.inf:
            raise RelookError(f"the time to count as examined must be over 0 s, not {self.examined_after}")
        if self.withdrawal_from is not None and not 0 <= self.withdrawal_from < math.inf:
            raise RelookError(f"the withdrawal must start at 0 s or later, not {self.withdrawal_from}")


def read_clock(written: str) -> float | None:
    """Seconds, from a time written as seconds, m:ss or h:mm:ss; None if it is none of these."""
    if not re.fullmatch(r"\d{1,9}((:[0-5]?\d)?:[0-5]\d)?([.,]\d+)? ?s?", written):
        return None
    parts = written.rstrip(" s").replace(",", ".").split(":")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))
