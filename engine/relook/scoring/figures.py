"""The figures of one video or of many, each with a confidence interval over the videos."""

import math
import statistics
from typing import Any, NamedTuple

import numpy as np

from relook.arrays import Floats
from relook.scoring.results import Verdict, VideoScore
from relook.scoring.settings import SCORING

Figures = dict[str, Any]


class Ratio(NamedTuple):
    """A figure that is one count over another, both summed over the videos."""

    part: str
    whole: str
    is_share: bool


RATIOS = {
    "polyp_sensitivity": Ratio("polyps_found", "polyps", True),
    "frame_sensitivity": Ratio("polyp_frames_hit", "polyp_frames", True),
    "frame_specificity": Ratio("other_frames_silent", "other_frames", True),
    "other_frames_outlined_share": Ratio("other_frames_outlined", "other_frames", True),
    "mean_dice": Ratio("dice_sum", "polyp_frames", True),
    "findings_per_polyp": Ratio("findings_on_polyps", "polyps_found", False),
    "false_findings_per_minute": Ratio("false_findings", "labelled_minutes", False),
    "false_alerts_per_minute": Ratio("false_alerts", "alert_minutes", False),
}
BY_DURATION = (
    "polyps_found",
    "polyp_sensitivity",
    "false_findings",
    "false_findings_per_minute",
    "false_alerts",
    "false_alerts_per_minute",
)


def count(video: VideoScore, least_duration: float = 0.0) -> dict[str, float]:
    """What adds up over videos. Findings shorter than `least_duration` are left out, with their alerts."""
    findings = [one for one in video.findings if one.duration >= least_duration]
    alerts = [alert for alert in video.alerts if alert.duration >= least_duration]
    found = len({finding.polyp for finding in findings if finding.polyp})
    unknown = sum(finding.verdict is Verdict.UNKNOWN for finding in findings)
    outlined = int(np.count_nonzero(video.other_peaks))
    return {
        "videos": 1,
        "minutes": video.seconds / 60,
        "labelled_minutes": video.labelled_seconds / 60,
        "alert_minutes": (video.seconds if video.is_counted else video.labelled_seconds) / 60,
        "frames": video.frame_count,
        "polyp_frames": len(video.dice),
        "polyp_frames_hit": int(np.count_nonzero(video.hit_up_to)),
        "dice_sum": video.dice.sum(),
        "other_frames": len(video.other_peaks),
        "other_frames_outlined": outlined,
        "other_frames_silent": len(video.other_peaks) - outlined,
        "polyps": len(video.polyps),
        "polyps_found": found,
        "findings": len(findings),
        "findings_on_polyps": sum(finding.polyp is not None for finding in findings),
        "findings_too_many": len(findings) - unknown - found,
        "false_findings": sum(finding.verdict is Verdict.NO_POLYP for finding in findings),
        "repeated_findings": sum(finding.polyp is not None for finding in findings) - found,
        "unjudged_findings": unknown,
        "alerts": len(alerts),
        "false_alerts": sum(alert.is_false for alert in alerts),
        "unjudged_alerts": sum(alert.verdict is Verdict.UNKNOWN for alert in alerts),
    }


def summarise(videos: list[VideoScore]) -> Figures:
    """All figures of one or more videos. One that nothing was labelled for is None."""
    figures = _figures(videos, 0.0)
    delays = [[polyp.delay for polyp in video.polyps if polyp.delay is not None] for video in videos]
    figures["median_delay"] = _plain(_median(delays))
    if len(videos) > 1:
        draws = [_median([delays[number] for number in drawn]) for drawn in _resamples(len(videos))]
        figures["intervals"]["median_delay"] = _percentiles(np.array(draws))
    figures["least_durations"] = []
    for seconds in SCORING.least_durations:
        all_ = _figures(videos, seconds)
        intervals = {name: all_["intervals"][name] for name in BY_DURATION if name in all_["intervals"]}
        row = {"seconds": seconds, **{name: all_[name] for name in BY_DURATION}, "intervals": intervals}
        figures["least_durations"].append(row)
    return figures


def differences(videos: list[VideoScore], baseline: list[VideoScore]) -> Figures:
    """Each ratio less the baseline's, with an interval from resampling the same videos for both."""
    tables = _table(videos, 0.0), _table(baseline, 0.0)
    everything, figures = np.arange(len(videos)), {}
    for name, ratio in RATIOS.items():
        value, base = (_ratio(table, ratio, everything) for table in tables)
        draws, base_draws = (_ratio(table, ratio, _resamples(len(videos))) for table in tables)
        interval = _percentiles(draws - base_draws)
        figures[name] = {"difference": _plain(value - base), "interval": interval}
    return figures


def _figures(videos: list[VideoScore], least_duration: float) -> Figures:
    table = _table(videos, least_duration)
    figures: Figures = {name: round(column.sum().item(), 4) for name, column in table.items()}
    del figures["dice_sum"]
    figures |= {name: _plain(_ratio(table, ratio, np.arange(len(videos)))) for name, ratio in RATIOS.items()}
    figures["intervals"] = {name: _interval(table, ratio) for name, ratio in RATIOS.items() if videos[1:]}
    return figures


def _table(videos: list[VideoScore], least_duration: float) -> dict[str, Floats]:
    rows = [count(video, least_duration) for video in videos]
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _ratio(table: dict[str, Floats], ratio: Ratio, chosen: Floats) -> Floats:
    """Over the videos numbered along the last axis of `chosen`; NaN where there is nothing to count."""
    part, whole = table[ratio.part][chosen].sum(-1), table[ratio.whole][chosen].sum(-1)
    return part / np.where(whole > 0, whole, np.nan)


def _interval(table: dict[str, Floats], ratio: Ratio) -> list[float] | None:
    """95%, by resampling whole videos: the frames of one video are far from independent."""
    whole = table[ratio.whole]
    if (videos := np.count_nonzero(whole)) < 2:
        return None
    draws = _ratio(table, ratio, _resamples(len(whole)))
    # With no error at all, the resamples tell nothing, but exact bounds are known.
    least_share = round(0.025 ** (1 / videos), 4)
    if not table[ratio.part].any():
        return [0.0, round(1 - least_share if ratio.is_share else -math.log(0.025) / whole.sum().item(), 4)]
    is_flawless = ratio.is_share and np.array_equal(table[ratio.part], whole)
    return [least_share, 1.0] if is_flawless else _percentiles(draws)


def _resamples(videos: int) -> Floats:
    return np.random.default_rng(0).integers(videos, size=(SCORING.resamples, videos))


def _percentiles(draws: Floats) -> list[float] | None:
    """None where the resamples agree, since an interval of no width would claim certainty."""
    known = draws[~np.isnan(draws)]
    low, high = np.percentile(known, (2.5, 97.5)).round(4).tolist() if len(known) else (0, 0)
    return [low, high] if low < high else None


def _median(delays: list[list[float]]) -> float:
    pooled = [delay for video in delays for delay in video]
    return statistics.median(pooled) if pooled else math.nan


def _plain(value: float | Floats) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)
