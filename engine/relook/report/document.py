"""report.json. docs/reports.md describes every field."""

import msgspec

from relook.errors import RelookError
from relook.perception.view import View
from relook.procedure.landmarks import Preparation
from relook.report.wording import NOTICE
from relook.storage.record import Record
from relook.storage.schema import Json, item_json, rounded
from relook.version import __version__

FORMAT = 1


def report_json(record: Record, name: str) -> Json:
    """The report of a record. `name` stands for it unless it names its own source."""
    state, timeline, source = record.state, record.timeline, record.source
    if not record.frame_count or record.method is None:
        raise RelookError(f"{name}: nothing has been analysed, so there is no report")
    withdrawal, checked_from = timeline.withdrawal(state.withdrawal_from), _stretches_checked_from(record)
    # Stretches outside the withdrawal are left out, and leave no gap in the numbers.
    numbers = {alert.id: number for number, alert in enumerate(state.alerts, 1)}
    marks = msgspec.to_builtins(list(state.marks.values()))
    parts = [{"name": part, "from": rounded(at)} for part, at in (record.end.parts if record.end else ())]
    views = {view: rounded(timeline.seconds(view)) for view in View}
    if not views[View.FOULED]:  # records from before it was told apart must not claim that there was none
        del views[View.FOULED]
    graded = sorted((span, grade) for grade in Preparation for span in timeline.graded(grade))
    start = rounded(state.withdrawal_from)
    cut_short = [f"the analysis stopped at {timeline.end:.0f} s"] if source and not record.end else []
    return {
        "format": FORMAT,
        "version": __version__,
        "notice": NOTICE,
        "source": {
            "name": source.name if source else name,
            "width": record.screen[0],
            "height": record.screen[1],
            "frames": record.frame_count,
            "duration": rounded(timeline.end),
            "damage": record.faults + cut_short,
            **({"parts": parts} if parts else {}),
        },
        "model": record.method.model,
        "models": [method.model | {"from": rounded(method.start)} for method in record.methods],
        "settings": record.method.settings,
        "withdrawal_from": None if state.is_withdrawal_estimated else start,
        "withdrawal_estimated_from": start if state.is_withdrawal_estimated else None,
        "withdrawal": withdrawal
        and {"seconds": rounded(withdrawal[0]), "clear_share": round(withdrawal[1], 3)},
        "effective_withdrawal_seconds": withdrawal and rounded(withdrawal[0] * withdrawal[1]),
        "unseen_stretches_checked": checked_from is not None,
        "unseen_stretches_from": rounded(checked_from),
        "limits": timeline.limits(),
        "treatments": [[rounded(start), rounded(end)] for start, end in timeline.treatments()],
        "tools": [[rounded(start), rounded(end)] for start, end in timeline.spans(lambda run: run.tool)],
        "preparation": [
            {"from": rounded(begin), "to": rounded(end), "grade": grade} for (begin, end), grade in graded
        ],
        "view_seconds": views,
        "findings": [item_json(finding) for finding in state.findings],
        "merged_findings": [item_json(finding) for finding in state.merged_findings],
        "alerts": [item_json(alert) | {"id": numbers[alert.id]} for alert in state.alerts],
        "marks": [
            mark | {"time": rounded(mark["time"]), "alert": numbers.get(mark.get("alert"))} for mark in marks
        ],
        **(source.extra if source else {}),
    }


def _stretches_checked_from(record: Record) -> float | None:
    """None if they were not checked: no withdrawal, one marked only afterwards, or mostly a slow rate."""
    state, timeline = record.state, record.timeline
    if state.withdrawal_from is None or state.stretches_from is None:
        return None
    start = max(state.withdrawal_from, state.stretches_from)
    withdrawal, slow = timeline.withdrawal(start), sum(gap for at, gap in timeline.slow_gaps if at >= start)
    return start if withdrawal and slow <= withdrawal[0] / 2 else None
