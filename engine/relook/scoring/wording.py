"""The rows of the table of figures, the same in the terminal and on the page."""

from typing import NamedTuple

from relook.scoring.figures import Figures

UNKNOWN = "n/a"


class Row(NamedTuple):
    """One figure, as people read it."""

    title: str
    key: str  # in the figures
    style: str  # a format specification
    counts: str = ""  # a template over the figures, for what the figure is made from

    def value(self, figures: Figures) -> str:
        """The figure itself."""
        return UNKNOWN if figures[self.key] is None else format(figures[self.key], self.style)

    def interval(self, figures: Figures) -> str:
        """Its confidence interval, or nothing."""
        ends = figures["intervals"].get(self.key)
        return " to ".join(format(end, self.style) for end in ends) if ends else ""

    def basis(self, figures: Figures) -> str:
        """The counts behind it in brackets, or nothing."""
        return f"({self.counts.format_map(figures)})" if self.counts and figures[self.key] is not None else ""

    def difference(self, differences: Figures) -> tuple[str, str]:
        """How far it lies from another model's, and the interval of that."""
        found = differences.get(self.key) or {"difference": None}
        if found["difference"] is None:
            return "", ""
        ends = (format(end, f"+{self.style}") for end in found["interval"] or ())
        return format(found["difference"], f"+{self.style}"), " to ".join(ends)


POLYPS_FOUND = Row("Polyps found", "polyp_sensitivity", ".0%", "{polyps_found} of {polyps}")
FALSE_FINDINGS = Row("False findings a minute", "false_findings_per_minute", ".2f", "{false_findings} in all")
FALSE_ALERTS = Row("False alerts a minute", "false_alerts_per_minute", ".2f", "{false_alerts} in all")
ROWS = (
    POLYPS_FOUND,
    Row("Frame sensitivity", "frame_sensitivity", ".1%", "{polyp_frames_hit:,} of {polyp_frames:,}"),
    Row(
        "Frame specificity",
        "frame_specificity",
        ".1%",
        "{other_frames_silent:,} of {other_frames:,}",
    ),
    Row("Mean Dice on polyp frames", "mean_dice", ".3f"),
    Row("Median delay, seconds", "median_delay", ".2f"),
    Row("Findings for each polyp found", "findings_per_polyp", ".2f"),
    Row("Findings too many", "findings_too_many", "d", "of {findings}"),
    FALSE_FINDINGS,
    FALSE_ALERTS._replace(counts="{false_alerts} of {alerts}"),
)


def scope(figures: Figures) -> str:
    """What the figures were counted on."""
    videos, polyps = (
        f"{figures[noun + 's']} {noun}{'s' * (figures[noun + 's'] != 1)}" for noun in ("video", "polyp")
    )
    return f"{videos}, {figures['minutes']:.1f} minutes, {polyps}"
