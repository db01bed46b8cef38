"""The limits that the definitions of the figures rest on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScoringSettings:
    """Changing one makes figures that cannot be compared with others', so no option does."""

    hit_dice: float = 0.2
    """With less overlap than this, an outline is on something other than the polyp."""
    least_durations: tuple[float, ...] = (0.0, 0.5, 1.0, 2.0)
    """Seconds. Papers count only findings that last this long, and differ in which they choose."""
    slow_rate: float = 3.0
    """Frames a second. Slower video is also given apart, as nothing can be tracked in it."""
    label_reach: float = 0.5
    """Seconds before and after a labelled frame that count as labelled time."""
    track_gap: float = 1.0
    """Seconds within which overlapping labels with no identity are one track."""
    same_polyp_gap: float = 10.0
    """Seconds within which such tracks are one polyp, where no count says how many there are."""
    examined_margin: float = 1.0
    """Seconds beyond `examined_after` that the labels must show a polyp well for it to count as examined."""
    rim_margin: float = 0.12
    """Spans of the field of view that a polyp's centre must lie inside the rim to be shown well."""
    canvas_side: int = 640
    """Pixels. Overlap is measured at this size at most."""
    resamples: int = 2000
    """Of the videos, for a confidence interval."""


SCORING = ScoringSettings()
