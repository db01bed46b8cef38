import random
import sys
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flights import Leg, examine, fly, frames, glimpse, new_procedure
from relook import View

POLYPS = (0.8 + 0j, -0.8 + 0j, 0.8j, -0.8j)

any_legs = st.lists(
    st.builds(
        Leg,
        seconds=st.floats(0.1, 2.5),
        to=st.sampled_from([0, 0.4, 0.4j, *POLYPS, 3]),
        view=st.sampled_from([View.CLEAR] * 6 + list(View)),
        score=st.sampled_from([0.99, 0.99, 0.6, 0]),
        covered=st.sampled_from([False] * 5 + [True]),
    ),
    min_size=3,
    max_size=14,
)


@st.composite
def procedures(draw):
    """Acts whose lengths keep clear of the limits, where a frame more or less would rightly decide."""
    legs = [Leg(1)]
    for polyp in draw(st.lists(st.sampled_from(POLYPS), min_size=1, max_size=4)):
        wash = [Leg(draw(st.floats(0.2, 2)), 0, View.WALL_CONTACT), Leg(4)]
        slip = [
            Leg(draw(st.floats(1.3, 2)), 7, View.WALL_CONTACT),
            Leg(4, 7),
            Leg(0.5, 0, View.WALL_CONTACT),
            Leg(4),
        ]
        acts = glimpse(polyp, draw(st.floats(0.55, 0.6))), examine(polyp, draw(st.floats(3.6, 5))), wash, slip
        legs += draw(st.sampled_from(acts))
    return legs


def assert_same_events(first, second, within):
    def events(procedure):
        findings = [(finding.status, finding.examined_by) for finding in procedure.state.findings]
        return findings, [(a.kind, a.finding, a.clock, a.is_open) for a in procedure.state.alerts]

    def times(procedure):
        return [f.confirmed_at for f in procedure.state.findings] + [
            a.raised_at for a in procedure.state.alerts
        ]

    assert events(first) == events(second)
    assert times(first) == pytest.approx(times(second), abs=within)


@given(any_legs)
def test_whatever_happens_the_records_hold_together(legs):
    procedure, clocks = new_procedure(), {}
    for frame in frames(legs, POLYPS):
        procedure.update(frame)
        assert {outline.finding for outline in procedure.outlines} <= {f.id for f in procedure.state.findings}
        assert all(
            clocks.setdefault(alert.id, alert.clock) == alert.clock for alert in procedure.state.alerts
        )
    alerts = [alert for alert in procedure.state.alerts if alert.finding]
    assert set(Counter(alert.finding for alert in alerts).values()) <= {1}
    assert all(
        alert.is_open == (procedure.state.findings[alert.finding - 1].status == "missed") for alert in alerts
    )
    for finding in procedure.state.findings:
        assert finding.first_seen < finding.confirmed_at <= finding.last_seen
        assert 0 < finding.time_in_view <= finding.last_seen - finding.first_seen + 0.041  # and its own frame


@given(procedures())
def test_events_are_the_same_at_25_and_60_frames_a_second(legs):
    assert_same_events(fly(legs, POLYPS, rate=25), fly(legs, POLYPS, rate=60), within=0.1)


@given(procedures(), st.integers(0, 1000))
def test_events_are_the_same_with_a_third_of_the_frames_dropped(legs, seed):
    dice = random.Random(seed)
    dropped = fly(legs, POLYPS, keep=lambda index: index % 3 == 0 or dice.random() < 0.5)
    assert_same_events(fly(legs, POLYPS), dropped, within=0.25)


def test_work_for_a_frame_does_not_grow_with_the_procedure():
    procedure, calls, lap = new_procedure(), Counter(), 0
    legs = [Leg(0.3, view=View.WALL_CONTACT), *glimpse(0.8)]

    def count(*_):
        calls[lap] += 1

    for lap in range(120):
        for frame in frames(
            [replace(leg, to=leg.to + 9 * lap) for leg in legs], [0.8 + 9 * lap], 10, start=9 * lap
        ):
            sys.setprofile(count if lap in (40, 115) else None)
            procedure.update(replace(frame, time=frame.time + 4 * lap, gap=0.1))
            sys.setprofile(None)
    assert len(procedure.state.findings) == len(procedure.state.alerts) == 120
    assert 0 < calls[115] <= 1.02 * calls[40]
