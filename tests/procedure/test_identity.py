"""Which outlines are one finding: pieces, close-ups, slow sources and merging."""

from dataclasses import replace

import numpy as np
import pytest

from flights import THRESHOLD, FlatWall, Leg, frames, new_procedure
from relook import Outline, Settings, Status, View
from relook.perception.requests import WallMatch
from relook.procedure.events import StatusMark
from relook.procedure.procedure import Procedure

BLIND = View.WALL_CONTACT
AWAY = [Leg(0.3, 2), Leg(2, 2)]


class ChangedWall(FlatWall):
    """Nothing is recognised before `until`. Until then, all spots are as alike as `likeness`."""

    def __init__(self, until, likeness=0.0):
        self.until, self.likeness = until, likeness

    def answer(self, request):
        if isinstance(request, WallMatch):
            return super().answer(request) if request.later.time >= self.until else None
        is_known = max(request.first.frame.time, request.second.frame.time) >= self.until
        return super().answer(request) if is_known else self.likeness


def run(features, wall=None):
    procedure = Procedure(THRESHOLD, Settings(), wall) if wall else new_procedure()
    for frame in features:
        procedure.update(frame)
    return procedure


def outcome(procedure):
    return [one.status for one in procedure.state.findings], [one.finding for one in procedure.state.alerts]


def resized(frame, factor):
    outlines = [
        Outline((one.points - one.points.mean(0)) * factor + one.points.mean(0), one.score)
        for one in frame.detections
    ]
    return replace(frame, detections=outlines)


@pytest.mark.parametrize(
    ("beside", "expected"),
    [(0.16j, (["examined"], [])), (0.2j, (["examined", "missed"], [2]))],
    ids=["its stalk", "another polyp"],
)
def test_what_touches_an_examined_polyp_is_a_part_of_it_and_what_lies_beside_it_is_not(beside, expected):
    legs = [Leg(5), *AWAY]
    pairs = zip(frames(legs, [0]), frames(legs, [0, beside]), strict=True)
    assert outcome(run(both if both.time > 4 else alone for alone, both in pairs)) == expected


def test_a_small_polyp_near_a_large_examined_one_has_its_own_alert():
    def with_both(frame, small):
        points = resized(frame, 4).detections[0].points
        flat = Outline((points - points.mean(0)) * (1.4, 0.3) + points.mean(0), 0.998)
        return replace(frame, detections=[flat, *(small.detections if frame.time > 4 else [])])

    near = map(with_both, frames([Leg(5)], [0]), frames([Leg(5)], [0.23j]))
    gone = (frame for frame in frames([Leg(5), Leg(2, view=BLIND, score=0)]) if frame.time >= 5)
    assert outcome(run([*near, *gone])) == (["examined", "missed"], [2])


def test_the_wound_of_an_examined_polyp_is_that_finding():
    legs = [Leg(4), Leg(2, score=0), Leg(1), *AWAY]
    features = (resized(frame, 0.3 if frame.time > 5 else 1) for frame in frames(legs, [0]))
    assert outcome(run(features, ChangedWall(until=99))) == (["examined"], [])


@pytest.mark.parametrize(
    ("between", "size", "is_same"),
    [
        (Leg(1.5, score=0), 6, True),
        (Leg(1.5, score=0), 1, False),
        (Leg(4, score=0), 6, False),
        (Leg(1.5, view=BLIND, score=0), 6, False),
    ],
    ids=["the zoom goes on", "a small polyp", "much later", "after a red-out"],
)
def test_a_zoom_into_an_examined_polyp_is_that_finding_though_the_motion_is_lost(between, size, is_same):
    features = [
        replace(
            resized(frame, 6 if frame.time < 4 else size), motion=None if frame.index == 130 else frame.motion
        )
        for frame in frames([Leg(4), between, Leg(1), *AWAY], [0])
    ]
    expected = (["examined"], []) if is_same else (["examined", "missed"], [2])
    assert outcome(run(features, ChangedWall(until=99))) == expected


@pytest.mark.parametrize(("likeness", "findings"), [(0.45, 1), (0.2, 2)])
def test_a_polyp_may_jump_between_the_frames_of_a_slow_source(likeness, findings):
    legs = [Leg(4), Leg(0.01, 0.4), Leg(2, 0.4)]
    features = (replace(frame, interval=0.5, motion=None) for frame in frames(legs, [0], rate=2))
    assert len(run(features, ChangedWall(until=99, likeness=likeness)).state.findings) == findings


def test_a_slow_source_raises_no_alert_for_one_strong_frame_after_a_weak_one():
    legs = [Leg(1, score=0), Leg(0.5, score=0.6), Leg(0.5), Leg(3, view=BLIND, score=0)]
    assert outcome(run(replace(frame, interval=0.5) for frame in frames(legs, [0], rate=2))) == (
        ["missed"],
        [],
    )


# Examined, lost, glimpsed at 7.5 s without being recognised, lost again, and in view from 10.5 s.
TWICE = [Leg(4), Leg(3, view=BLIND, score=0), Leg(1), Leg(2.5, view=BLIND, score=0), Leg(2)]


def seen_again():
    """The second finding has its alert, and is then in view again when the first is recognised."""

    class Wall(ChangedWall):
        def answer(self, request):
            is_recent = not isinstance(request, WallMatch) and request.second.frame.time > 6
            return 1.0 if is_recent else super().answer(request)

    return run(frames(TWICE, [0]), Wall(until=11.2))


def test_later_evidence_merges_two_findings_and_withdraws_the_alert():
    state = seen_again().state
    assert [(one.id, one.status) for one in state.findings] == [(1, "examined")]
    assert [(one.id, one.merged_into) for one in state.merged_findings] == [(2, 1)]
    assert [(one.finding, one.is_open, one.withdrawn) for one in state.alerts] == [(2, False, True)]
    assert state.findings[0].last_seen > 12


def with_looks(features, angle_at):
    """Each detection's embedding is a unit vector at the angle for its time."""
    for frame in features:
        angle = angle_at(frame.time)
        is_due = frame.detections and frame.index % 10 == 0
        yield replace(frame, embeddings=(np.array([np.cos(angle), np.sin(angle)]),) if is_due else ())


@pytest.mark.parametrize(("cosine", "is_same"), [(0.82, True), (0.7, False)])
def test_a_polyp_is_known_again_by_its_embedding_where_the_wall_is_not(cosine, is_same):
    features = frames([Leg(4), Leg(3, view=BLIND, score=0), Leg(1.5), *AWAY], [0])
    procedure = run(with_looks(features, lambda time: np.arccos(cosine) * (time > 4)), ChangedWall(until=99))
    assert outcome(procedure) == ((["examined"], []) if is_same else (["examined", "missed"], [2]))


def test_appearance_alone_withdraws_no_alert():
    def angle_at(time):
        return 0 if time < 4 else 1 if time < 11.2 else 0.1

    class Wall(FlatWall):
        def answer(self, request):
            return None if isinstance(request, WallMatch) else float(request.second.frame.time > 6)

    state = run(with_looks(frames(TWICE, [0]), angle_at), Wall()).state
    assert len(state.findings) == 2 and state.findings[1].last_seen > 12 and state.alerts[0].is_open


@pytest.mark.parametrize(("angle", "is_same"), [(0.5, True), (1.4, False)])
def test_another_polyp_at_the_same_spot_after_a_jerk_does_not_inherit_the_examination(angle, is_same):
    features = (replace(f, motion=None) if f.index == 123 else f for f in frames([Leg(5.5), *AWAY], [0]))
    procedure = run(with_looks(features, lambda time: angle * (time > 4.1)), ChangedWall(until=99))
    assert outcome(procedure) == ((["examined"], []) if is_same else (["examined", "missed"], [2]))


def test_reopening_a_merged_finding_undoes_the_merge_and_can_itself_be_undone():
    procedure = seen_again()
    state = procedure.state
    procedure.mark(StatusMark.on(state.merged_findings[0], Status.MISSED))
    assert outcome(procedure) == (["examined", "missed"], [2])
    assert state.alerts[0].is_open and not state.alerts[0].withdrawn and not state.merged_findings
    procedure.undo()
    assert len(state.findings) == 1 and state.alerts[0].withdrawn


def test_polyps_seen_apart_in_one_frame_never_merge():
    class AllAlike(FlatWall):
        def answer(self, request):
            return None if isinstance(request, WallMatch) else 1.0

    legs = [Leg(1), Leg(0.3, -0.4), Leg(4, -0.4)]
    features = (replace(f, motion=None) if f.time > 2 else f for f in frames(legs, [-0.2, 0.3]))
    state = run(with_looks(features, lambda time: 0), AllAlike()).state
    assert len(state.findings) == 2 and not state.merged_findings
