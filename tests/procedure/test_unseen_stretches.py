import pytest

from flights import Leg, fly
from relook import View

BLIND = View.WALL_CONTACT


def slip(to, seconds=2.0, view=BLIND):
    return [Leg(seconds, to, view), Leg(4, to)]


@pytest.mark.parametrize("view", [BLIND, View.BLURRED])
def test_coming_out_elsewhere_raises_one_alert_soon(view):
    (alert,) = fly([Leg(2), *slip(5, view=view)]).state.alerts
    assert (alert.kind, alert.finding, alert.clock, alert.is_open) == ("unseen_stretch", None, None, True)
    assert alert.since == pytest.approx(2, abs=0.05)
    assert 4 < alert.raised_at < 5.2


@pytest.mark.parametrize(
    "legs",
    [
        slip(0.2),
        slip(5, seconds=0.7),
        slip(5, view=View.FROZEN),
        [Leg(2, 5, BLIND), *slip(5, view=View.NO_PICTURE)],
        [Leg(5, 5, BLIND)],
    ],
    ids=["a wash", "a short splash", "a freeze", "leaving the body", "never coming out"],
)
def test_these_raise_nothing(legs):
    assert not fly([Leg(2), *legs]).state.alerts


@pytest.mark.parametrize("withdrawal_from", [None, 5])
def test_only_the_withdrawal_is_checked(withdrawal_from):
    assert not fly([Leg(2), *slip(5)], withdrawal_from=withdrawal_from).state.alerts


@pytest.mark.parametrize(("clear_between", "alerts"), [(0.3, 1), (1.5, 1), (5, 4)])
def test_a_bad_stretch_that_comes_and_goes_is_one_alert(clear_between, alerts):
    legs = [leg for step in range(1, 5) for leg in (Leg(1.5, 5 * step, BLIND), Leg(clear_between, 5 * step))]
    assert len(fly([Leg(2), *legs, Leg(2, 20)]).state.alerts) == alerts


def test_going_back_or_dismissing_resolves_it():
    (alert,) = fly([Leg(2), *slip(5), Leg(5), Leg(1)]).state.alerts
    assert 12 < alert.resolved_at < 13
    procedure = fly([Leg(2), *slip(5)])
    procedure.dismiss_alert(1)
    assert (procedure.state.alerts[0].is_open, procedure.state.alerts[0].dismissed) == (False, True)


def test_stray_bad_frames_neither_make_a_stretch_nor_hide_one():
    def withdrawing(start):
        steps = [start + 0.3 * step for step in range(1, 40)]
        return [leg for to in steps for leg in (Leg(0.76, to), Leg(0.04, to, View.BLURRED))]

    assert not fly(withdrawing(0), rate=25).state.alerts
    assert len(fly([Leg(2), Leg(2, 20, BLIND), *withdrawing(20), *slip(50)], rate=25).state.alerts) == 2


@pytest.mark.parametrize(
    "legs",
    [
        [Leg(3, 5, BLIND), Leg(0.6, 5), Leg(2, 5, View.FROZEN)],
        [Leg(2, 2, BLIND), Leg(0.4, 3, View.NO_PICTURE), *slip(5)],
    ],
    ids=["a freeze straight after", "a dark moment within"],
)
def test_these_do_not_excuse_a_stretch(legs):
    assert len(fly([Leg(2), *legs]).state.alerts) == 1
