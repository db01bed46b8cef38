"""Setting a segmenter's thresholds on polyp-free frames, and checking that they hold for a new recording."""

from collections.abc import Mapping

from relook.scoring.overlap import FrameScore
from relook_train.metrics import quiet_threshold

# Each sensitivity allows this multiple of the recipe's share of false outlines.
SENSITIVITIES = {"low": 0.4, "normal": 1.0, "high": 2.5}
LOWEST_THRESHOLDS = {"low": 0.7, "normal": 0.5, "high": 0.3}  # however quiet the validation frames are


def choose_thresholds(polyp_free: list[FrameScore], false_outlines: float) -> dict[str, float]:
    """A threshold for each sensitivity. `normal` outlines at most `false_outlines` of these frames."""
    return {
        name: max(quiet_threshold(polyp_free, min(times * false_outlines, 1)), LOWEST_THRESHOLDS[name])
        for name, times in SENSITIVITIES.items()
    }


def cross_validated_false_outlines(
    recordings: Mapping[str, list[FrameScore]], false_outlines: float
) -> float:
    """The share of polyp-free frames outlined when each recording's threshold is set on the others alone."""
    outlined = 0
    for name, frames in recordings.items():
        if max(frame.peak for frame in frames) >= LOWEST_THRESHOLDS["normal"]:
            others = [frame for other, theirs in recordings.items() if other != name for frame in theirs]
            threshold = choose_thresholds(others, false_outlines)["normal"]
            outlined += sum(frame.peak >= threshold for frame in frames)
    return outlined / sum(map(len, recordings.values()))
