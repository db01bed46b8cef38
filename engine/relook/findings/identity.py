"""Whether a new track is a polyp that was seen before.

In doubt it is not: a finding too many costs a glance, and a wrong match silences a real polyp.
"""

import enum
from collections.abc import Iterable

from relook.findings.moment import Moment
from relook.findings.place import Place
from relook.findings.polyp import Polyp, Sighting
from relook.findings.records import Status

SURE_PLACE = 0.06  # spans of doubt, up to which place alone decides
MAX_RESIZE = 2.0  # and only while it has about the size that it had, and that its place has now
SLACK = 0.03  # spans
# The likeness needed when the place agrees, when the scope seems not to have gone far, and otherwise.
# Of pairs of different polyps, about one in ten reaches the first and one in a hundred the second.
AT_ITS_PLACE, SOON_AND_NEAR, ANYWHERE = 0.4, 0.55, 0.72
NEARLY = 0.12  # short of that by no more than this, a better frame may settle it
SOON, NEAR = 10.0, 0.35  # seconds, and spans on the screen
LIKENESS_LASTS = 30.0  # seconds; over a whole colon, some polyps do look alike
JUST_EXAMINED, BESIDE = 60.0, 0.08  # seconds, and spans between the edges


class Verdict(enum.Enum):
    NEW = enum.auto()
    DOUBTFUL = enum.auto()


def recognise(here: Place, polyps: list[Polyp], in_view: set[int], moment: Moment) -> Polyp | Verdict:
    """`polyps` come latest first; those `in_view` already have an outline in this frame."""
    span = moment.field.span
    for polyp in sorted(polyps, key=lambda polyp: _distance(polyp.place, here)):
        place = polyp.place
        if place and polyp.id in in_view and _distance(place, here) <= place.radius + here.radius:
            return polyp  # one polyp, outlined in two pieces
        if place and place.doubt <= SURE_PLACE and polyp.id not in in_view and _coincide(place, here, span):
            radii = place.radius, polyp.latest.place.radius, here.radius
            if max(radii) <= MAX_RESIZE * min(radii):
                return polyp

    unplaced = []
    for polyp in (polyp for polyp in polyps if polyp.id not in in_view):
        if polyp.locate_by_wall(moment) is None:
            unplaced.append(polyp)
        elif any(_coincide(place, here, span) for place in polyp.places_by_wall(moment)):
            return polyp

    now = Sighting(moment.appearance, here, moment.time)
    margins = {
        polyp: max(now.surround.likeness(then.surround) for then in polyp.sightings)
        - _likeness_needed(polyp, here, moment)
        for polyp in unplaced
        if not moment.is_after(polyp.last_seen, LIKENESS_LASTS)
    }
    likeliest = max(margins, key=margins.__getitem__, default=None)
    if likeliest is None or margins[likeliest] < -NEARLY:
        return Verdict.NEW
    return likeliest if margins[likeliest] >= 0 else Verdict.DOUBTFUL


def is_at_examined_place(here: Place, polyps: Iterable[Polyp], moment: Moment) -> bool:
    """What turns up there is most likely the wound or the snare."""
    return any(
        polyp.status is Status.EXAMINED
        and polyp.place is not None
        and not moment.is_after(polyp.last_seen, JUST_EXAMINED)
        and _distance(polyp.place, here) <= polyp.place.radius + here.radius + BESIDE * moment.field.span
        for polyp in polyps
    )


def _likeness_needed(polyp: Polyp, here: Place, moment: Moment) -> float:
    span = moment.field.span
    if polyp.place:
        return AT_ITS_PLACE if _coincide(polyp.place, here, span) else ANYWHERE
    near = any(_distance(then.place, here) <= NEAR * span for then in polyp.sightings)
    return SOON_AND_NEAR if near and not moment.is_after(polyp.last_seen, SOON) else ANYWHERE


def _coincide(place: Place, here: Place, span: float) -> bool:
    return _distance(place, here) <= max(place.radius, here.radius) + (place.doubt + SLACK) * span


def _distance(place: Place | None, here: Place) -> float:
    return abs(place.centre - here.centre) if place else float("inf")
