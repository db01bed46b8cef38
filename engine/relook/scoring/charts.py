"""The page's curves, as coordinates for its SVG. A plotting library would be a large install for three."""

import math
from typing import NamedTuple

import numpy as np

from relook.scoring.comparison import ModelScores

Points = list[tuple[float, float]]
TICKS = 5
STEPS = 60  # points on a curve at most


class Chart(NamedTuple):
    """One curve for each model. The y axis runs from 0 to 1."""

    title: str
    x_title: str
    y_title: str
    explanation: str
    curves: list[Points]
    is_stepped: bool = False

    @property
    def ticks(self) -> list[float]:
        """Round values along the x axis, from 0 to beyond the last point."""
        widest = max((x for curve in self.curves for x, _ in curve), default=0) or 1
        unit = 10 ** math.floor(math.log10(widest / TICKS))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * TICKS >= widest)
        return [step * number for number in range(math.ceil(widest / step - 1e-9) + 1)]


def charts(models: list[ModelScores]) -> list[Chart]:
    """Those for which something was labelled."""
    all_ = (
        Chart(
            title="Polyps against false findings",
            x_title="False findings a minute",
            y_title="Polyps found",
            explanation="From the right: findings of any length, then of at least 0.5, 1 and 2 s.",
            curves=[_froc(model) for model in models],
        ),
        Chart(
            title="Frames, by outline score",
            x_title="Other frames outlined, %",
            y_title="Polyp frames hit",
            explanation="From the right: every outline shown, then only those of ever higher scores.",
            curves=[_roc(model) for model in models],
        ),
        Chart(
            title="Time to first outline",
            x_title="Seconds from the first label",
            y_title="Labelled polyps outlined",
            explanation="A curve that ends below 100% has polyps that were never outlined.",
            curves=_delays(models),
            is_stepped=True,
        ),
    )
    return [chart for chart in all_ if any(chart.curves)]


def _froc(model: ModelScores) -> Points:
    rows = model.figures["total"]["least_durations"]
    points = [(row["false_findings_per_minute"], row["polyp_sensitivity"]) for row in rows]
    return [point for point in points if None not in point]


def _roc(model: ModelScores) -> Points:
    hits = np.concatenate([score.hit_up_to for score in model.scores])
    others = np.concatenate([score.other_peaks for score in model.scores])
    if not len(hits) or not len(others):
        return []
    scores = np.concatenate([hits[hits > 0], others[others > 0], [1.01]])
    thresholds = np.unique(np.quantile(scores, np.linspace(0, 1, STEPS), method="nearest"))
    return [(100 * float(np.mean(others >= least)), float(np.mean(hits >= least))) for least in thresholds]


def _delays(models: list[ModelScores]) -> list[Points]:
    labelled = [
        [polyp for score in model.scores for polyp in score.polyps if polyp.frames] for model in models
    ]
    delays = [sorted(polyp.delay for polyp in polyps if polyp.delay is not None) for polyps in labelled]
    end = 1.1 * max([0.5, *(delay for own in delays for delay in own)])
    return [
        [
            (0, 0),
            *((delay, rank / len(polyps)) for rank, delay in enumerate(own, 1)),
            (end, len(own) / len(polyps)),
        ]
        if polyps
        else []
        for polyps, own in zip(labelled, delays, strict=True)
    ]
