"""Judge one video: which polyps were found, and which findings and alerts were false."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from relook.arrays import Floats
from relook.errors import RelookError
from relook.labels.annotations import Annotation, Size
from relook.labels.videos import VideoLabels
from relook.observation import Observation
from relook.scoring.identities import group_into_polyps
from relook.scoring.matching import FrameMatch, Sighting, match_frame
from relook.scoring.results import AlertResult, FindingResult, PolypResult, Shot, Verdict, VideoScore
from relook.scoring.settings import SCORING


class VideoScorer:
    """Takes a video's observations in order, and then judges them.

    Example:
        scorer = VideoScorer(find_video_labels(path))
        for observation in relook.analyze(path):
            scorer.update(observation)
        score = scorer.finish()
    """

    def __init__(self, labels: VideoLabels, examined_after: float = 3.0) -> None:
        """`examined_after` is the setting that the analysis ran with."""
        self._labels, self._examined_after = labels, examined_after
        self._times: dict[int, float] = {}
        self._matches: dict[int, FrameMatch] = {}
        self._shots: dict[int, Shot] = {}  # of the frames with a label or an outline
        self._examined_at: dict[int, float] = {}
        self._last: Observation | None = None
        self._merged_into: dict[int, int] = {}

    def update(self, observation: Observation, stored: Size | None = None) -> None:
        """`stored` is the frame's size in its file, where that differs from the displayed one."""
        index = observation.index
        self._times[index] = observation.time
        annotation = self._labels.frames.get(index)
        if annotation is None and self._labels.counts.polyps == 0:
            annotation = Annotation()
        if annotation is not None:
            self._matches[index] = match_frame(observation, annotation, stored)
        if observation.outlines or (annotation and self._matches[index].sightings):
            self._shots[index] = Shot(index, observation.time, observation.field, observation.outlines)
        if self._last is None or observation.findings is not self._last.findings:
            for finding in observation.findings:
                if finding.status == "examined":
                    self._examined_at.setdefault(finding.id, observation.time)
        self._last = observation

    def finish(self) -> VideoScore:
        """Judge all that `update` was given."""
        if self._last is None:
            raise RelookError("it has no frame")
        if beyond := [index for index in self._labels.frames if index > self._last.index]:
            raise RelookError(
                f"its last frame is number {self._last.index}, counting from 0, but frame {max(beyond)} "
                "is labelled; the labels are numbered from 1, or belong to another video"
            )
        times, count = np.array(list(self._times.values())), self._labels.counts.polyps
        steps = np.diff(times)
        steps = np.append(steps, np.median(steps) if len(steps) else 0.04)
        durations = dict(zip(self._times, steps.tolist(), strict=True))

        self._merged_into = {one.id: one.merged_into for one in self._last.merged_findings if one.merged_into}
        with_polyp = [match for match in self._matches.values() if match.sightings]
        sightings = [sighting for match in with_polyp for sighting in match.sightings]
        if sightings and count == 0:
            raise RelookError(
                f"truth.csv gives it no polyp, but frame {sightings[0].index} is labelled with one"
            )
        groups = group_into_polyps(sightings, count)
        polyps = [self._polyp(number, group) for number, group in enumerate(groups, 1)]
        polyps += [PolypResult(number) for number in range(len(polyps) + 1, (count or 0) + 1)]
        findings = self._findings(self._last, durations)
        self._judge_findings(findings, polyps, groups)
        return VideoScore(
            seconds=float(steps.sum()),
            frame_count=len(times),
            labelled_seconds=float(steps[self._near_a_label(times)].sum()),
            is_counted=count is not None,
            dice=np.array([match.dice for match in with_polyp]),
            hit_up_to=np.array([match.hit_up_to for match in with_polyp]),
            other_peaks=np.array([match.peak for match in self._matches.values() if not match.sightings]),
            labelled=self._spans((sighting.index for sighting in sightings), durations),
            polyps=polyps,
            findings=list(findings.values()),
            alerts=self._judge_alerts(self._last, findings, polyps),
            outlined=self._spans((shot.index for shot in self._shots.values() if shot.outlines), durations),
        )

    def _final_id(self, finding: int) -> int:
        """A finding that was merged counts as a part of the one that it went into."""
        while finding in self._merged_into:
            finding = self._merged_into[finding]
        return finding

    def _spans(self, indices: Iterable[int], durations: dict[int, float]) -> list[tuple[float, float]]:
        """The spans of time that these frames, in order, fill."""
        spans: list[tuple[float, float]] = []
        for index in indices:
            time = self._times[index]
            start = spans.pop()[0] if spans and time <= spans[-1][1] + 1e-6 else time
            spans.append((start, time + durations[index]))
        return spans

    def _near_a_label(self, times: Floats) -> Floats:
        """Which frames lie so near a labelled one that a finding in them could be judged."""
        labelled = np.array([self._times[index] for index in self._matches])
        reach = SCORING.label_reach
        return labelled.searchsorted(times + reach, "right") > labelled.searchsorted(times - reach)

    def _polyp(self, number: int, sightings: list[Sighting]) -> PolypResult:
        hit = [sighting for sighting in sightings if sighting.hits]
        missed = [sighting for sighting in sightings if not sighting.hits]
        polyp = PolypResult(
            number=number,
            first_seen=sightings[0].time,
            last_seen=sightings[-1].time,
            frames=len({sighting.index for sighting in sightings}),
            frames_hit=len({sighting.index for sighting in hit}),
            first_outlined=hit[0].time if hit else None,
        )
        if missed:
            polyp.shot = self._shots[max(missed, key=lambda one: (one.is_shown_well, one.area)).index]
        if self._labels.counts.most_alerts is None:  # where it is given, a person has judged this
            shown = 0.0
            for before, sighting in pairwise(one for one in sightings if one.is_shown_well):
                shown += gap if (gap := sighting.time - before.time) <= SCORING.track_gap else 0
                if shown >= self._examined_after + SCORING.examined_margin:
                    polyp.examined_at = sighting.time
                    break
        return polyp

    def _findings(self, last: Observation, durations: dict[int, float]) -> dict[int, FindingResult]:
        shots: dict[int, dict[int, float]] = defaultdict(dict)  # each finding's frames, and its scores
        for shot in self._shots.values():
            for outline in shot.outlines:
                shots[self._final_id(outline.finding or 0)][shot.index] = outline.score
        findings: dict[int, FindingResult] = {}
        for finding in last.findings:
            scores = shots[finding.id]
            best = max(scores, key=lambda index: (index in self._matches, scores[index]), default=None)
            findings[finding.id] = FindingResult(
                id=finding.id,
                first_seen=finding.first_seen,
                last_seen=finding.last_seen,
                duration=round(sum(durations[index] for index in scores), 3),
                shot=None if best is None else self._shot_of(finding.id, self._shots[best]),
            )
        return findings

    def _shot_of(self, finding: int, shot: Shot) -> Shot:
        own = (one for one in shot.outlines if self._final_id(one.finding or 0) == finding)
        return replace(shot, outlines=tuple(own))

    def _judge_findings(
        self, findings: dict[int, FindingResult], polyps: list[PolypResult], groups: list[list[Sighting]]
    ) -> None:
        """A finding belongs to the polyp that it overlaps most, so one finding never finds two."""
        overlaps: dict[int, Counter[int]] = defaultdict(Counter)
        for number, group in enumerate(groups):
            for sighting in group:
                for finding_id, dice in sighting.hits.items():
                    overlaps[self._final_id(finding_id)].update({number: dice})
        examined_at: dict[int, float] = {}
        for finding_id, time in self._examined_at.items():  # earliest first
            examined_at.setdefault(self._final_id(finding_id), time)
        unlabelled = iter(polyps[len(groups) :])
        for finding in findings.values():
            polyp = None
            if finding.id in overlaps:
                polyp = polyps[overlaps[finding.id].most_common(1)[0][0]]
            elif (not polyps and self._labels.counts.polyps == 0) or (
                finding.shot and finding.shot.index in self._matches
            ):
                finding.verdict = Verdict.NO_POLYP
            elif self._labels.counts.polyps is not None:
                polyp, finding.verdict = next(unlabelled, None), Verdict.TOO_MANY
            if polyp:
                finding.polyp, finding.verdict = (
                    polyp.number,
                    Verdict.REPEAT if polyp.findings else Verdict.RIGHT,
                )
                polyp.findings.append(finding.id)
                polyp.examined_at = min(polyp.examined_at, examined_at.get(finding.id, math.inf))

    def _judge_alerts(
        self, last: Observation, findings: dict[int, FindingResult], polyps: list[PolypResult]
    ) -> list[AlertResult]:
        most, alerted = self._labels.counts.most_alerts, set[int]()
        alerts: list[AlertResult] = []
        for alert in sorted(last.alerts, key=lambda alert: alert.raised_at):
            # One that was withdrawn later still counts, as it has interrupted the user.
            if alert.kind != "missed_polyp" or alert.finding is None:
                continue
            finding = findings[self._final_id(alert.finding)]
            candidates = [polyps[finding.polyp - 1]] if finding.polyp else polyps
            waiting = [polyp for polyp in candidates if polyp.examined_at > alert.raised_at]
            fresh = [polyp for polyp in waiting if polyp.number not in alerted]
            if finding.verdict in (Verdict.NO_POLYP, Verdict.UNKNOWN):
                verdict: Verdict = finding.verdict
            elif not fresh:
                verdict = Verdict.REPEAT if waiting else Verdict.EXAMINED
            elif most is not None and len(alerted) >= most:
                verdict = Verdict.EXAMINED
            else:
                verdict = Verdict.RIGHT
                alerted.add(fresh[0].number)
            alerts.append(AlertResult(finding.id, alert.raised_at, finding.duration, verdict))
        return alerts
