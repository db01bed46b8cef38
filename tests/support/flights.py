"""A made-up scope over a flat wall, which gives the rules exact detections and motion."""

from dataclasses import dataclass

import numpy as np

from relook import Outline, Settings, View
from relook.perception.features import FrameFeatures
from relook.perception.field import FieldOfView
from relook.perception.motion import Motion
from relook.perception.requests import WallMatch
from relook.perception.scene import SceneEstimate
from relook.perception.thumbnail import Thumbnail
from relook.procedure.procedure import Procedure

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
    tool: complex | None = None  # where its tip is, in spans from the middle of the view
    caecum: float = 0.0
    adequate: float = 1.0


@dataclass(frozen=True, eq=False, kw_only=True)
class FlownFrame(FrameFeatures):
    """With the truth that requests are answered from."""

    at: complex
    covered: bool


class FlatWall:
    """Stands in for the pictures."""

    def answer(self, request):
        if isinstance(request, WallMatch):
            shift = request.earlier.at - request.later.at
            return Motion(shift=shift * SPAN) if abs(shift) < 0.8 and not request.later.covered else None
        first, second = request.first, request.second
        apart = first.frame.at - second.frame.at + (first.centre - second.centre) / SPAN
        return float(abs(apart) < 0.1 and first.frame.covered == second.frame.covered)

    def thumbnail(self):
        return Thumbnail.blank(0.0)


def scene_of(leg):
    tool_map = np.zeros((10, 10), np.float32)
    if leg.tool is not None:
        tool_map[int(10 * leg.tool.imag + 5), int(10 * leg.tool.real + 5)] = 1
    return SceneEstimate({}, tool_map, leg.caecum, leg.adequate, lumen=(0.5, 0.5), lumen_uncertainty=1)


def frames(legs, polyps=(), rate=30, keep=lambda index: True, start=0j):
    times = np.cumsum([0, *(leg.seconds for leg in legs)])
    path = [start, *(leg.to for leg in legs)]
    before, frozen_for = None, 0
    for index in filter(keep, range(round(times[-1] * rate))):
        time = index / rate
        leg, at = legs[np.searchsorted(times, time + 1e-9) - 1], complex(np.interp(time, times, path))
        blind = leg.view in (View.WALL_CONTACT, View.NO_PICTURE)
        motion = None if blind or before is None or before[2] else Motion(shift=(before[1] - at) * SPAN)
        offsets = [polyp - at for polyp in polyps if leg.score and not leg.covered]
        curves = [FIELD.centre + o * SPAN + CIRCLE for o in offsets if max(abs(o.real), abs(o.imag)) < 0.5]
        outlines = [Outline(np.column_stack([curve.real, curve.imag]), leg.score) for curve in curves]
        gap = time - before[0] if before else 0
        frozen_for = frozen_for + gap if leg.view is View.FROZEN else 0
        yield FlownFrame(
            time=time,
            gap=gap,
            index=index,
            screen=(SPAN, SPAN),
            field=FIELD,
            view=leg.view,
            sharpness=1,
            motion=motion,
            detections=outlines,
            frozen_for=frozen_for,
            scene=scene_of(leg),
            tool=leg.tool is not None,
            at=at,
            covered=leg.covered or blind,
        )
        before = time, at, blind


def new_procedure(withdrawal_from=0):
    return Procedure(THRESHOLD, Settings(withdrawal_from=withdrawal_from), FlatWall())


def fly(legs, polyps=(), withdrawal_from=0, **options):
    procedure = new_procedure(withdrawal_from)
    *most, last = frames(legs, polyps, **options)
    for frame in most:
        procedure.update(frame)
    procedure.update(last, at_end=True)
    return procedure


def glimpse(polyp, seconds=0.6, **how):
    """From the origin, bring a polyp 0.8 spans away just inside the rim, and go back."""
    return [Leg(0.3, polyp / 2, **how), Leg(seconds, polyp / 2, **how), Leg(0.3, 0, **how), Leg(2.5)]


def examine(polyp, seconds=4):
    return [Leg(0.5, polyp), Leg(seconds, polyp), Leg(0.5, 0), Leg(2.5)]
