"""The scores of several models on the same videos, as JSON and CSV."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from relook.archive.tables import write_csv
from relook.files import written_whole
from relook.scoring.figures import Figures, differences, summarise
from relook.scoring.jobs import Scored
from relook.scoring.results import VideoScore
from relook.settings import Settings
from relook.version import __version__

FORMAT = 1
TABLES = ("score.json", "score.csv", "score-polyps.csv", "score-findings.csv")


@dataclass(frozen=True)
class ModelScores:
    """One model's results, by the videos' names."""

    name: str
    videos: dict[str, Scored]

    @property
    def scores(self) -> list[VideoScore]:
        """Each video's, in order."""
        return [scored.score for scored in self.videos.values()]

    @cached_property
    def figures(self) -> Figures:
        """Its part of score.json. A group with no video is None."""
        first = next(iter(self.videos.values()))
        slow = [score for score in self.scores if score.is_slow]
        others = [score for score in self.scores if not score.is_slow]
        return {
            "model": {"name": self.name, "digest": first.model_digest, "runtime": first.runtime},
            "total": summarise(self.scores),
            "normal_rate": summarise(others) if others else None,
            "slow": summarise(slow) if slow else None,
            "videos": [
                {"name": name, "is_slow": one.score.is_slow, "notes": one.notes, **summarise([one.score])}
                for name, one in self.videos.items()
            ],
        }


@dataclass(frozen=True)
class Comparison:
    """All that one run of `relook score` found. Every model has the same videos, and at least one."""

    models: list[ModelScores]
    settings: Settings
    not_scored: dict[str, str]  # a video's name, and why

    @cached_property
    def differences(self) -> list[Figures]:
        """Of each model but the first, from the first."""
        return [differences(model.scores, self.models[0].scores) for model in self.models[1:]]

    def to_json(self) -> dict[str, Any]:
        """score.json: one model's figures stand at the top level, and those of several under "models"."""
        settings = {"sensitivity": self.settings.sensitivity, "examined_after": self.settings.examined_after}
        common = {
            "format": FORMAT,
            "relook": __version__,
            "settings": settings,
            "not_scored": self.not_scored,
        }
        first, *others = (model.figures for model in self.models)
        if not others:
            return first | common
        others = [one | {"against_first": apart} for one, apart in zip(others, self.differences, strict=True)]
        return {"models": [first, *others]} | common

    def write_tables(self, out: Path) -> None:
        """Write score.json and the three CSV files."""
        with written_whole(out / TABLES[0]) as partial:
            partial.write_text(json.dumps(self.to_json(), indent=1))
        tables = self._figure_rows(), self._polyp_rows(), self._finding_rows()
        for name, rows in zip(TABLES[1:], map(list, tables), strict=True):
            columns = dict.fromkeys(column for row in rows for column in row)
            write_csv(out / name, list(columns) or ["model", "video"], rows)

    def _figure_rows(self) -> Iterator[dict[str, Any]]:
        for model in self.models:
            groups = [(group, "", model.figures[group]) for group in ("total", "normal_rate", "slow")]
            for scope, video, figures in [
                *groups,
                *(("video", one["name"], one) for one in model.figures["videos"]),
            ]:
                if figures:
                    yield {"model": model.name, "scope": scope, "video": video} | _flat(figures)

    def _polyp_rows(self) -> Iterator[dict[str, Any]]:
        for model in self.models:
            for name, scored in model.videos.items():
                for polyp in scored.score.polyps:
                    yield {
                        "model": model.name,
                        "video": name,
                        "polyp": polyp.number,
                        "found": bool(polyp.findings),
                        "findings": len(polyp.findings),
                        "first_seen": _rounded(polyp.first_seen),
                        "last_seen": _rounded(polyp.last_seen),
                        "delay": _rounded(polyp.delay),
                        "frames": polyp.frames,
                        "frames_hit": polyp.frames_hit,
                    }

    def _finding_rows(self) -> Iterator[dict[str, Any]]:
        for model in self.models:
            for name, scored in model.videos.items():
                alerts = {alert.finding: alert for alert in scored.score.alerts}
                for finding in scored.score.findings:
                    alert = alerts.get(finding.id)
                    yield {
                        "model": model.name,
                        "video": name,
                        "finding": finding.id,
                        "verdict": finding.verdict,
                        "polyp": finding.polyp,
                        "first_seen": _rounded(finding.first_seen),
                        "last_seen": _rounded(finding.last_seen),
                        "seconds_outlined": finding.duration,
                        "alert_raised_at": alert and _rounded(alert.raised_at),
                        "alert_verdict": alert and alert.verdict,
                    }


def _flat(figures: Figures, suffix: str = "") -> dict[str, Any]:
    """An interval becomes two columns, and a least duration a suffix."""
    row = {}
    for name, value in figures.items():
        if name not in ("name", "seconds", "notes", "intervals", "least_durations"):
            row[name + suffix] = value
        if interval := figures["intervals"].get(name):
            row[f"{name}{suffix}_low"], row[f"{name}{suffix}_high"] = interval
    for longer in figures.get("least_durations", [])[1:]:
        row |= _flat(longer, f"_{longer['seconds']:g}s")
    return row


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 3)
