"""score.html: one page that needs no other file."""

import base64
from collections.abc import Iterator
from typing import NamedTuple

import jinja2

from relook.report.wording import NOTICE, timestamp
from relook.scoring import wording
from relook.scoring.charts import charts
from relook.scoring.comparison import Comparison, ModelScores
from relook.scoring.results import Picture, Verdict
from relook.scoring.settings import SCORING
from relook.version import __version__

PAGE = "score.html"
FINDING_GROUPS = {
    Verdict.NO_POLYP: "False findings",
    Verdict.REPEAT: "Further findings on one polyp",
    Verdict.TOO_MANY: "Findings beyond the video's count",
    Verdict.RIGHT: "Right findings with a false alert",
    Verdict.UNKNOWN: "Findings that no label covers",
}
MISSED, PARTLY = (
    "Missed polyps",
    "Polyps found, in a frame where they were missed",
)
FALSE_ALERTS = {
    Verdict.NO_POLYP: "on no polyp",
    Verdict.REPEAT: "the second on this polyp",
    Verdict.EXAMINED: "the polyp was examined",
}


class Card(NamedTuple):
    """One error in the gallery."""

    group: str
    video: str
    text: str
    picture: Picture | None
    alert: str = ""


def render_page(comparison: Comparison) -> str:
    """The whole page. Names from users are escaped, and it loads nothing."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("relook.scoring", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"at": timestamp, "base64": lambda content: base64.b64encode(content).decode()}
    return templates.get_template("page.html").render(
        comparison=comparison,
        models=comparison.models,
        charts=charts(comparison.models),
        galleries=[_gallery(model) for model in comparison.models],
        wording=wording,
        limits=SCORING,
        notice=NOTICE,
        version=__version__,
    )


def _gallery(model: ModelScores) -> dict[str, list[Card]]:
    groups: dict[str, list[Card]] = {name: [] for name in (MISSED, *FINDING_GROUPS.values(), PARTLY)}
    for card in _cards(model):
        groups[card.group].append(card)
    return {name: cards for name, cards in groups.items() if cards}


def _cards(model: ModelScores) -> Iterator[Card]:
    for name, scored in model.videos.items():
        for polyp in scored.score.polyps:
            if polyp.picture or not polyp.findings:
                hits = (
                    f"hit in {polyp.frames_hit} of {polyp.frames} frames"
                    if polyp.frames
                    else "counted, not labelled"
                )
                yield Card(
                    PARTLY if polyp.findings else MISSED, name, f"Polyp {polyp.number}: {hits}", polyp.picture
                )
        alerts = {
            alert.finding: f"False alert at {timestamp(alert.raised_at)}: {FALSE_ALERTS[alert.verdict]}"
            for alert in scored.score.alerts
            if alert.is_false
        }
        for finding in scored.score.findings:
            if finding.picture:
                on = f", on polyp {finding.polyp}" if finding.polyp else ""
                yield Card(
                    group=FINDING_GROUPS[finding.verdict],
                    video=name,
                    text=f"Finding {finding.id}: {finding.duration:.1f} s{on}",
                    picture=finding.picture,
                    alert=alerts.get(finding.id, ""),
                )
