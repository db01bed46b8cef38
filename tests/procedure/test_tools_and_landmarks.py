import pytest

from flights import Leg, fly, frames, new_procedure
from relook import View
from relook.observation import Observation
from relook.procedure.records import ExaminedBy, Status
from relook.report.document import report_json
from relook.report.page import render_page
from relook.storage.record import Method, Record
from relook.storage.schema import frame_json
from relook_app.window.sounds import Chimes
from relook_assets import MISSED_SOUND

ASIDE = -0.4 - 0.4j
INSERTION = [Leg(2), Leg(5, caecum=0.99), Leg(4)]
METHOD = Method(
    model=dict.fromkeys(("name", "digest", "runtime", "precision"), "x"),
    settings={"sensitivity": "normal", "examined_after": 3},
)


def recorded(legs, polyps=(), withdrawal_from=None, estimates=True):
    procedure = new_procedure(withdrawal_from)
    procedure.estimates_withdrawal, record, seen = estimates, Record(procedure.state), []
    record.apply(METHOD)
    for frame in frames(legs, polyps):
        procedure.update(frame)
        seen.append(Observation.of(procedure))
        record.apply(seen[-1])
    return procedure, record, seen


@pytest.mark.parametrize(
    ("seconds", "tool", "examined"), [(1.4, 0, True), (0.7, 0, False), (1.4, ASIDE, False)]
)
def test_a_polyp_with_the_tool_at_it_for_a_second_is_examined(seconds, tool, examined):
    state = fly([Leg(0.5), Leg(seconds, tool=tool), Leg(0.3, 2), Leg(3, 2)], [0]).state
    assert [one.examined_by for one in state.findings] == [ExaminedBy.TOOL if examined else None]
    assert len(state.alerts) == (not examined)


@pytest.mark.parametrize("then", [[Leg(2, 2)], []])
def test_the_alert_for_another_polyp_waits_for_the_tool_and_is_never_dropped(then):
    legs = [Leg(1, tool=ASIDE), Leg(0.3, 2, tool=ASIDE), Leg(20, 2, tool=0), *then]
    state = fly(legs, [0, 2]).state
    assert [one.status for one in state.findings] == [Status.MISSED, Status.EXAMINED]
    assert [(one.finding, round(one.raised_at, 1)) for one in state.alerts] == [(1, 21.3)]


def test_with_a_tool_outlines_stay_nothing_sounds_and_the_timer_pauses():
    legs = [
        Leg(1, tool=ASIDE),
        Leg(0.3, 2, tool=ASIDE),
        Leg(4.7, 2, tool=ASIDE),
        Leg(3, 2),
        Leg(1, 2, View.FOULED),
    ]
    _, record, seen = recorded(legs, [0], withdrawal_from=0)
    heard = []
    chimes = Chimes(lambda sound: heard.append((one.tool, sound)), clock=lambda: one.time)
    for one in seen:
        chimes.follow(one, is_audible=True)
    assert heard == [(False, MISSED_SOUND)]
    assert seen[20].outlines and frame_json(seen[20])["tool"] is True and "tool" not in frame_json(seen[-1])
    report = report_json(record, "clip")
    assert report["tools"] == [[0, pytest.approx(6, abs=0.1)]]
    assert report["withdrawal"]["seconds"] == pytest.approx(4, abs=0.1)
    assert report["effective_withdrawal_seconds"] == pytest.approx(3, abs=0.1)


def test_a_recordings_withdrawal_is_estimated_until_the_user_says_otherwise():
    procedure, record, _ = recorded(INSERTION)
    report = report_json(record, "clip")
    assert report["withdrawal_from"] is None and 2 < report["withdrawal_estimated_from"] < 7
    assert report["unseen_stretches_checked"] and "is estimated" in render_page(record, report)
    procedure.start_withdrawal()
    report = report_json(record, "clip")
    assert report["withdrawal_from"] > 10 and report["withdrawal_estimated_from"] is None


def test_a_given_withdrawal_stays_and_live_the_caecum_is_only_offered():
    assert recorded(INSERTION, withdrawal_from=9)[0].state.withdrawal_from == 9
    procedure, _, seen = recorded(INSERTION, estimates=False)
    assert procedure.state.withdrawal_from is None and seen[-1].caecum and not seen[70].caecum


def test_glimpses_of_something_like_the_caecum_start_nothing():
    procedure, _, seen = recorded([Leg(0.6, caecum=0.99), Leg(1)] * 10)
    assert procedure.state.withdrawal_from is None and not any(one.caecum for one in seen)


def test_the_preparation_is_graded_along_the_timeline_without_flicker():
    _, record, _ = recorded([Leg(5), Leg(0.3, adequate=0), Leg(5), Leg(8, adequate=0.05)])
    report = report_json(record, "clip")
    assert [span["grade"] for span in report["preparation"]] == ["adequate", "inadequate"]
    assert 10.3 < report["preparation"][1]["from"] < 13
    assert "Preparation inadequate" in render_page(record, report)
