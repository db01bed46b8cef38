import cmath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flights import Leg, examine, fly, frames, glimpse, new_procedure
from relook import ExaminedBy, RelookError, View
from relook.procedure.procedure import Procedure

RIGHT = 0.8 + 0j
BLIND = View.WALL_CONTACT


def statuses(procedure):
    return [finding.status for finding in procedure.state.findings]


@pytest.mark.parametrize("clock", range(1, 13))
def test_a_glimpse_raises_one_alert_that_points_at_the_polyp(clock):
    polyp = -0.8j * cmath.exp(1j * cmath.tau * clock / 12)
    procedure = fly(glimpse(polyp), [polyp])
    (finding,), (alert,) = procedure.state.findings, procedure.state.alerts
    assert (finding.status, alert.finding, alert.clock, alert.is_open) == ("missed", 1, clock, True)
    assert 0.1 <= round(finding.confirmed_at - finding.first_seen + 1 / 30, 3) <= 0.2
    assert 1 < alert.raised_at - finding.last_seen < 2


def test_an_examined_polyp_raises_nothing():
    procedure = fly(examine(RIGHT), [RIGHT])
    assert [finding.examined_by for finding in procedure.state.findings] == [ExaminedBy.TIME_IN_VIEW]
    assert not procedure.state.alerts


def test_time_at_the_rim_or_in_a_blur_is_no_examination():
    at_rim = fly([Leg(0.3, 0.36), Leg(5, 0.36), Leg(0.3, 0), Leg(2)], [RIGHT])
    blurred = fly([Leg(0.5, RIGHT), Leg(0.5, RIGHT), Leg(5, RIGHT, View.BLURRED), Leg(0.3), Leg(2)], [RIGHT])
    assert statuses(at_rim) == statuses(blurred) == ["missed"]


def test_going_back_resolves_the_alert_and_a_second_glimpse_raises_no_other():
    procedure = fly(glimpse(RIGHT) * 2 + examine(RIGHT), [RIGHT])
    assert statuses(procedure) == ["examined"]
    assert [alert.is_open for alert in procedure.state.alerts] == [False]


def test_a_polyp_is_recognised_after_a_blind_moment_and_another_is_not_taken_for_it():
    def come_out_at(polyp):
        legs = [*glimpse(RIGHT), Leg(0.4, polyp, BLIND, score=0), Leg(4, polyp)]
        return statuses(fly(legs, [RIGHT, 9 + 0j]))

    assert come_out_at(RIGHT) == ["examined"]
    assert come_out_at(9) == ["missed", "examined"]


def test_two_polyps_in_view_at_once_are_two_findings():
    assert statuses(fly([Leg(4)], [0.2, -0.2j])) == ["examined", "examined"]


@pytest.mark.parametrize(("then", "examined_by"), [(View.CLEAR, ExaminedBy.FREEZE), (View.NO_PICTURE, None)])
def test_a_freeze_counts_only_when_the_picture_moves_on(then, examined_by):
    procedure = fly([Leg(0.8), Leg(1, view=View.FROZEN), Leg(0.3, 2, then), Leg(2, 2, then)], [0])
    assert [finding.examined_by for finding in procedure.state.findings] == [examined_by]


@pytest.mark.parametrize("view", [view for view in View if view is not View.CLEAR])
def test_an_unusable_view_starts_no_finding(view):
    assert not fly([Leg(2, view=view)], [0]).state.findings


def test_a_track_starts_on_a_high_score_and_lives_on_a_low_one():
    assert not fly([Leg(4, score=0.6)], [0]).state.findings
    assert not fly([Leg(0.05), Leg(4, score=0.6)], [0]).state.findings
    assert statuses(fly([Leg(0.3), Leg(4, score=0.6)], [0])) == ["examined"]


def test_a_doubtful_outline_must_last_longer_and_one_frame_is_never_enough():
    assert not fly([Leg(0.3, score=0.91), Leg(1, score=0)], [0]).state.findings
    assert fly([Leg(0.7, score=0.91)], [0]).state.findings
    assert not fly([Leg(1, score=0), Leg(0.2, score=0.9999), Leg(1, score=0)], [0], rate=5).state.findings


def test_a_polyp_outlined_in_half_its_frames_is_one_steady_finding():
    procedure, drawn = new_procedure(), []
    for frame in frames([Leg(0.1), Leg(0.1, score=0)] * 20, [0]):
        procedure.update(frame)
        drawn.append(len(procedure.outlines))
    assert statuses(procedure) == ["examined"]
    assert set(drawn[drawn.index(1) :]) == {1}


def test_a_lost_outline_moves_with_the_picture():
    procedure = new_procedure()
    for frame in frames([Leg(0.5), Leg(0.2, 0.12, score=0)], [0]):
        procedure.update(frame)
    assert procedure.outlines[0].centre == pytest.approx(400 + 500j)


@pytest.mark.parametrize(
    ("legs", "alerts"),
    [
        ([Leg(1), Leg(3, score=0)], 0),
        ([Leg(1), Leg(3, covered=True)], 1),
        ([Leg(1), Leg(3, view=BLIND, score=0)], 1),
        ([Leg(0.25), Leg(3, covered=True)], 0),
        ([Leg(1), Leg(0.6, view=BLIND, score=0), Leg(3)], 0),
        ([Leg(1)], 1),
    ],
    ids=["faded", "behind a fold", "red-out", "a flash", "a splash", "the recording ends"],
)
def test_how_a_polyp_goes_decides_the_alert(legs, alerts):
    assert len(fly(legs, [0.2]).state.alerts) == alerts


def test_the_live_direction_follows_the_scope_and_the_alerts_own_does_not():
    procedure, directions = new_procedure(), []
    legs = [*glimpse(RIGHT), Leg(1, 0.8j), Leg(1, 0.8 + 0.8j), Leg(0.3, 9, BLIND), Leg(1, 9)]
    for frame in frames(legs, [RIGHT]):
        procedure.update(frame)
        directions.append(procedure.directions.get(1))
    assert list(dict.fromkeys(filter(None, directions))) == [3, 2, 1, 12]
    assert directions[-1] is None
    assert procedure.state.alerts[0].clock == 3


def test_the_user_can_settle_a_finding():
    confirmed, dismissed = (fly(glimpse(RIGHT), [RIGHT]) for _ in range(2))
    confirmed.mark_examined(1)
    dismissed.dismiss_alert(1)
    assert (confirmed.state.findings[0].examined_by, confirmed.state.alerts[0].is_open) == ("user", False)
    assert (statuses(dismissed), dismissed.state.alerts[0].dismissed) == (["dismissed"], True)
    with pytest.raises(RelookError, match="no finding 0"):
        confirmed.mark_examined(0)


def test_another_polyp_at_the_same_spot_after_a_splash_is_not_silenced():
    legs = [Leg(4), Leg(0.4, 3, BLIND, score=0), Leg(0.8, 3), Leg(0.3, 4), Leg(2, 4)]
    procedure = fly(legs, [0, 3.05])
    assert (statuses(procedure), len(procedure.state.alerts)) == (["examined", "missed"], 1)


def test_one_bad_frame_does_not_turn_fading_into_leaving():
    assert not fly(
        [Leg(0.7), Leg(0.2, score=0), Leg(0.04, view=BLIND, score=0), Leg(3, score=0)], [0]
    ).state.alerts


def fly_with(marks, legs, polyps):
    """`marks` maps a time to what the user does then."""
    procedure, states = new_procedure(), {}
    for frame in frames(legs, polyps):
        procedure.update(frame)
        if mark := marks.get(round(frame.time, 3)):
            mark(procedure)
        states[round(frame.time, 3)] = procedure.state.is_treating, len(procedure.outlines)
    return procedure, states


def test_treating_silences_everything_until_the_scope_has_left_the_place():
    legs = [Leg(6), Leg(3, view=View.WALL_CONTACT), Leg(12), Leg(1, 3), Leg(12, 3)]
    procedure, states = fly_with({1: Procedure.toggle_treating}, legs, [0, 3])
    assert {states[time] for time in (2, 8, 20, 28)} == {(True, 0)} and states[32] == (False, 1)
    assert (
        procedure.state.findings[0].examined_by is ExaminedBy.USER
        and procedure.state.findings[1].first_seen > 29
    )
    assert not procedure.state.alerts


@given(st.lists(st.sampled_from(["dismiss", "examine", "treat", "caecum"]), max_size=6))
def test_undo_takes_back_any_marks(names):
    procedure = fly(glimpse(0.8), [0.8], withdrawal_from=None)
    before = procedure.state.findings, procedure.state.alerts, procedure.state.withdrawal_from, False
    for name in names:
        {
            "dismiss": lambda: procedure.dismiss_alert(1),
            "examine": lambda: procedure.mark_examined(1),
            "treat": procedure.toggle_treating,
            "caecum": procedure.start_withdrawal,
        }[name]()
    while procedure.undo():
        pass
    assert (
        procedure.state.findings,
        procedure.state.alerts,
        procedure.state.withdrawal_from,
        procedure.state.is_treating,
    ) == before


def test_a_polyp_that_the_snare_has_just_hidden_is_the_one_treated():
    legs = [Leg(1), Leg(3, covered=True), Leg(1, 3), Leg(12, 3)]
    procedure, _ = fly_with({1.6: Procedure.toggle_treating}, legs, [0])
    assert procedure.state.findings[0].examined_by is ExaminedBy.USER and not procedure.state.alerts


@pytest.mark.parametrize(("stays", "alerts"), [(0.1, 1), (0.8, 1), (2.5, 0)])
def test_a_polyp_that_weakens_as_it_slides_to_the_rim_raises_its_alert(stays, alerts):
    legs = [Leg(1, -0.2), Leg(0.3, -0.25, score=0.6), Leg(stays, -0.25, score=0), Leg(0.6, -0.42, score=0)]
    assert len(fly([*legs, Leg(3, -0.42, score=0)], [0]).state.alerts) == alerts


@pytest.mark.parametrize("blind_first", [False, True])
def test_a_polyp_that_has_left_is_not_the_one_treated_though_the_motion_was_lost(blind_first):
    away = [Leg(0.4, 3, BLIND, score=0)] if blind_first else [Leg(0.2, 0.7), Leg(0.2, 3, BLIND, score=0)]
    procedure, _ = fly_with({3: Procedure.toggle_treating}, [Leg(1), *away, Leg(3, 3)], [0])
    assert (statuses(procedure), len(procedure.state.alerts)) == (["missed"], 1)


def test_a_recording_that_ends_while_treating_raises_the_alert_that_was_waiting():
    procedure = new_procedure()
    *most, last = frames([Leg(1), Leg(0.3, 1), Leg(3, 1)], [0])
    for frame in most:
        procedure.update(frame)
        if frame.index == 45:
            procedure.toggle_treating()
    assert not procedure.state.alerts
    procedure.update(last, at_end=True)
    assert [alert.finding for alert in procedure.state.alerts] == [1]
