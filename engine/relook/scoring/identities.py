"""Tell which labelled regions are the same polyp. Masks and most boxes do not say."""

import math
from collections import defaultdict
from itertools import groupby

from relook.scoring.matching import Sighting
from relook.scoring.settings import SCORING

NEIGHBOURS = 8  # earlier tracks that a track may be joined to; it keeps the work linear


def group_into_polyps(sightings: list[Sighting], count: int | None) -> list[list[Sighting]]:
    """Each polyp's sightings, in order of time, from all of a video's in order of time.

    Tracks are joined, nearest in time and size first, until no more than `count` are left. Without a
    count, the labels' own tracks stand, and tracks made here are joined across short gaps.
    """
    tracks = sorted(_link_tracks(sightings), key=lambda track: track[0].time)
    by_end = sorted(range(len(tracks)), key=lambda number: tracks[number][-1].time)
    pairs = {
        (min(order[at], other), max(order[at], other))
        for order in (list(range(len(tracks))), by_end)
        for at in range(len(order))
        for other in order[max(at - NEIGHBOURS, 0) : at]
    }
    links = sorted(pairs, key=lambda pair: (_distance(tracks[pair[0]], tracks[pair[1]]), pair))
    if count is None:
        links = [(first, second) for first, second in links if _may_be_one(tracks[first], tracks[second])]

    group_of = list(range(len(tracks)))
    members = {number: [number] for number in group_of}
    frames = {number: {sighting.index for sighting in track} for number, track in enumerate(tracks)}
    # Regions in one frame are different polyps, unless the count leaves no other way.
    for must_be_apart in (True,) if count is None else (True, False):
        for pair in links:
            small, large = sorted((group_of[number] for number in pair), key=lambda group: len(frames[group]))
            if small == large or len(members) <= (count or 1):
                continue
            if not must_be_apart or frames[small].isdisjoint(frames[large]):
                for number in members[small]:
                    group_of[number] = large
                members[large] += members.pop(small)
                frames[large] |= frames.pop(small)
    polyps = [
        sorted((sighting for number in numbers for sighting in tracks[number]), key=lambda one: one.time)
        for numbers in members.values()
    ]
    return sorted(polyps, key=lambda polyp: polyp[0].time)


def _link_tracks(sightings: list[Sighting]) -> list[list[Sighting]]:
    """The labels' own tracks, and for the rest, chains of boxes that overlap."""
    named, made = defaultdict(list), []
    alive: list[list[Sighting]] = []
    for time, group in groupby(sightings, key=lambda sighting: sighting.time):
        alive = [track for track in alive if time - track[-1].time <= SCORING.track_gap]
        for sighting in sorted(group, key=lambda one: -one.area):
            if sighting.track is not None:
                named[sighting.track].append(sighting)
                continue
            free = [track for track in alive if track[-1].time < time]
            best = max(free, key=lambda track: _box_dice(track[-1], sighting), default=None)
            if best and _box_dice(best[-1], sighting) >= SCORING.hit_dice:
                best.append(sighting)
            else:
                made.append([sighting])
                alive.append(made[-1])
    return [*named.values(), *made]


def _box_dice(first: Sighting, second: Sighting) -> float:
    a, b = first.box, second.box
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return 2 * shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]))


def _distance(earlier: list[Sighting], later: list[Sighting]) -> float:
    """Seconds between two tracks, where a change of area by a factor of e counts as one more."""
    return abs(later[0].time - earlier[-1].time) + abs(math.log(later[0].area / earlier[-1].area))


def _may_be_one(earlier: list[Sighting], later: list[Sighting]) -> bool:
    is_unnamed = earlier[0].track is None and later[0].track is None
    return is_unnamed and later[0].time - earlier[-1].time <= SCORING.same_polyp_gap
