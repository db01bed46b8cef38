"""Score a detector whose every outline, finding and alert is written down beforehand."""

from types import SimpleNamespace

from label_files import polygon_of
from relook.perception.field import FieldOfView
from relook.perception.outlines import Outline
from relook.scoring.verdicts import VideoScorer


def judge(labels, outlined, alerts=(), examined=(), rate=10, size=(160, 120), merged=None):
    """`outlined` has {finding: mask} for each frame; alerts and examinations are (finding, frame)."""
    merged = merged or {}
    scorer, field, seen = VideoScorer(labels), FieldOfView.whole(*size), {}
    for index, masks in enumerate(outlined):
        time = index / rate
        seen |= {finding: (seen.get(finding, [time])[0], time) for finding in masks}
        done = {finding for finding, at in examined if at <= index}
        findings = [
            SimpleNamespace(
                id=id_, first_seen=first, last_seen=last, status="examined" if id_ in done else "missed"
            )
            for id_, (first, last) in seen.items()
        ]
        scorer.update(
            SimpleNamespace(
                index=index,
                time=time,
                screen=size,
                field=field,
                view="clear",
                outlines=tuple(Outline(polygon_of(mask), 0.9, finding) for finding, mask in masks.items()),
                findings=[one for one in findings if one.id not in merged],
                merged_findings=[SimpleNamespace(id=old, merged_into=new) for old, new in merged.items()],
                alerts=[
                    SimpleNamespace(kind="missed_polyp", finding=finding, raised_at=at / rate)
                    for finding, at in alerts
                    if at <= index
                ],
            )
        )
    return scorer.finish()
