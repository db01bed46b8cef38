"""A made-up scope over a flat wall, which gives `findings/` exact detections and motion."""

from dataclasses import dataclass, replace

import numpy as np

from relook import Outline, Settings, View
from relook.findings.moment import Moment
from relook.findings.procedure import Procedure
from relook.perception.field import FieldOfView
from relook.perception.motion import Motion

SPAN, RADIUS, THRESHOLD = 1000, 70, 0.9
FIELD = FieldOfView.whole(SPAN, SPAN)
CIRCLE = RADIUS * np.exp(2j * np.pi * np.arange(12) / 12)


@dataclass(frozen=True)
class Leg:
    """The scope moves evenly to `to`, in spans, and sees what the rest says."""

    seconds: float
    to: complex = 0
    view: View = View.CLEAR
    score: float = 0.998
    covered: bool = False  # by a fold


@dataclass(frozen=True)
class Wall:
    """Stands in for a picture, its appearance and its surround."""

    at: complex
    covered: bool
    field = FIELD
    time = 0.0

    def find_in(self, later):
        shift = self.at - later.at
        return Motion(1, shift * SPAN) if abs(shift) < 0.8 and not later.covered else None

    def around(self, centre, radius):
        return replace(self, at=self.at + (centre - FIELD.centre) / SPAN)

    def likeness(self, other):
        return float(abs(self.at - other.at) < 0.1 and self.covered == other.covered)

    def jpeg(self):
        return b""


def moments(legs, polyps=(), rate=30, keep=lambda index: True, start=0j):
    times = np.cumsum([0, *(leg.seconds for leg in legs)])
    path = [start, *(leg.to for leg in legs)]
    before = None
    for index in filter(keep, range(round(times[-1] * rate))):
        time = index / rate
        leg, at = legs[np.searchsorted(times, time + 1e-9) - 1], complex(np.interp(time, times, path))
        blind = leg.view in (View.WALL_CONTACT, View.NO_PICTURE)
        motion = None if blind or before is None or before[2] else Motion(1, (before[1] - at) * SPAN)
        offsets = [polyp - at for polyp in polyps if leg.score and not leg.covered]
        curves = [FIELD.centre + o * SPAN + CIRCLE for o in offsets if max(abs(o.real), abs(o.imag)) < 0.5]
        outlines = [Outline(np.column_stack([curve.real, curve.imag]), leg.score) for curve in curves]
        wall = Wall(at, leg.covered or blind)
        yield Moment(
            time, time - before[0] if before else 0, FIELD, leg.view, 1, motion, outlines, wall, wall
        )
        before = time, at, blind


def new_procedure(withdrawal_from=0):
    return Procedure(THRESHOLD, Settings(withdrawal_from=withdrawal_from))


def fly(legs, polyps=(), withdrawal_from=0, **options):
    procedure = new_procedure(withdrawal_from)
    *most, last = moments(legs, polyps, **options)
    for moment in most:
        procedure.update(moment)
    procedure.update(last, at_end=True)
    return procedure


def glimpse(polyp, seconds=0.6, **how):
    """From the origin, bring a polyp 0.8 spans away just inside the rim, and go back."""
    return [Leg(0.3, polyp / 2, **how), Leg(seconds, polyp / 2, **how), Leg(0.3, 0, **how), Leg(2.5)]


def examine(polyp, seconds=4):
    return [Leg(0.5, polyp), Leg(seconds, polyp), Leg(0.5, 0), Leg(2.5)]
