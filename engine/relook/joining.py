"""Which files are parts of one procedure.

Two patients must never be joined. So a file continues another only if its name comes next, and if the same
moving, endoscopic picture shows on both sides of the cut. In any doubt the files stay apart.
"""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

from relook.arrays import Image
from relook.errors import RelookError
from relook.perception.detail import SIDE, Detail
from relook.perception.field import FieldOfView, find_field
from relook.perception.scene_tracker import view_of
from relook.perception.view import View
from relook.video.frame import Frame
from relook.video.frame_names import time_of_day
from relook.video.joined import last_frames
from relook.video.sources import open_video

MATCH_SIDE, MATCH_SHIFT = 72, 12  # pixels of the compared pictures, and how far the wall may move in them
FIRST_PART = re.compile(r"[\W_]*(?:part)?[\W_]*0*[012]\)?", re.IGNORECASE)  # after a name with no number


@dataclass(frozen=True)
class JoinSettings:
    """What it takes to join two files.

    Attributes:
        window: Seconds that are looked at on each side of the cut.
        min_change: Grey levels by which a pixel must vary in that time to count. Text, insets, a frozen
            picture and a scope that lies still can be the same for two patients.
        max_persistence: A pixel's mean detail over its standard deviation, above which it does not count.
        min_moving_share: Of the picture, that must count.
        min_correlation: Of the wall's detail across the cut. Frames of different procedures reached 0.33.
        steady_difference: For a steady scope, in which too little moves for that: the grey levels by
            which the picture may differ across the cut, and must drift on each side of it.
        clock_slack: Seconds by which a time in a name may differ from the end of the file before.
    """

    window: float = 1.0
    min_change: int = 8
    max_persistence: float = 1.5
    min_moving_share: float = 0.15
    min_correlation: float = 0.4
    steady_difference: float = 4.0
    clock_slack: float = 3.0


SETTINGS = JoinSettings()


def group_parts(paths: Iterable[Path]) -> list[tuple[Path, ...]]:
    """Group recordings into procedures, each with its files in order."""
    places = {path: place for place, path in enumerate(paths)}
    groups: list[tuple[Path, ...]] = []
    for path in sorted(places, key=_name_order):
        if groups and continues(groups[-1][-1], path):
            groups[-1] += (path,)
        else:
            groups.append((path,))
    return sorted(groups, key=lambda group: places[group[0]])


def parts_from(path: Path) -> tuple[Path, ...]:
    """A file, with those beside it that continue it."""
    parts = [path]
    # Unlike iterdir, glob raises nothing for a missing folder, so that opening the file names the fault.
    beside = (other for other in path.parent.glob("*") if _name_order(other) > _name_order(path))
    for other in sorted(beside, key=_name_order):
        if not continues(parts[-1], other):
            break
        parts.append(other)
    return tuple(parts)


def continues(earlier: Path, later: Path) -> bool:
    """Whether `later` goes on where `earlier` ends. A file that cannot be read continues nothing."""
    if _name_order(earlier)[:2] != _name_order(later)[:2] or not (earlier.is_file() and later.is_file()):
        return False
    try:
        return _is_next_name(earlier, later) and _picture_continues(earlier, later)
    except (RelookError, OSError):
        return False


def _name_order(path: Path) -> tuple[Path, str, list[str]]:
    """By folder, ending and name, with `part9` before `part10`."""
    pieces = re.split(r"(\d+)", path.stem.casefold())
    return path.parent, path.suffix.lower(), [p.zfill(24) if p.isdecimal() else p for p in pieces]


def _is_next_name(earlier: Path, later: Path) -> bool:
    """One number is one higher, a part's number is added, or a time has gone on by the file's length."""
    if later.stem.startswith(earlier.stem) and FIRST_PART.fullmatch(later.stem, len(earlier.stem)):
        return not later.stem[len(earlier.stem)].isdecimal() or not earlier.stem[-1].isdecimal()
    before, after = (re.split(r"(\d+)", path.stem) for path in (earlier, later))
    if before[::2] != after[::2]:
        return False
    if [step for a, b in zip(before[1::2], after[1::2], strict=True) if (step := int(b) - int(a))] == [1]:
        return True
    start, next_start = time_of_day(earlier.stem), time_of_day(later.stem)
    if start is None or next_start is None:
        return False
    with open_video(earlier) as video:
        length = video.stated_duration
    return length is not None and abs((next_start - start) % 86_400 - length) <= SETTINGS.clock_slack


def _picture_continues(earlier: Path, later: Path) -> bool:
    with open_video(later) as video:
        frames = takewhile(lambda frame: frame.time <= SETTINGS.window, video)
        if (first := next(frames, None)) is None:
            return False
        field = find_field(first.rgb())
        head = [_detail(frame, field) for frame in (first, *frames)]
    if not _shows_wall(head[0], field):  # as most procedures begin, so the other file is spared
        return False
    with open_video(earlier) as video:
        ending = deque(last_frames(video, SETTINGS.window), maxlen=round(SETTINGS.window * video.rate) + 1)
    if not ending or (ending[-1].width, ending[-1].height) != (first.width, first.height):
        return False
    tail = [_detail(frame, field) for frame in ending]
    return _shows_wall(tail[-1], field) and (
        _holds_steady(tail, head) or _correlation(tail, head) >= SETTINGS.min_correlation
    )


def _detail(frame: Frame, field: FieldOfView) -> Detail:
    return Detail.of(frame.part(field.box, SIDE, SIDE), field)


def _shows_wall(detail: Detail, field: FieldOfView) -> bool:
    return view_of(field.blank_outside(detail.colour)) in (View.CLEAR, View.BLURRED, View.FOULED)


def _holds_steady(tail: list[Detail], head: list[Detail]) -> bool:
    """Whether a steadily held scope drifts on both sides of the cut, and its picture hardly changes at it."""

    def difference(before: Detail, after: Detail) -> float:
        return float((after.grey.astype(np.float32) - before.grey)[after.inside > 0].std())

    drift = min(difference(tail[0], tail[-1]), difference(head[0], head[-1]))
    jump = difference(tail[-1], head[0])
    return jump <= SETTINGS.steady_difference <= drift and jump <= drift / 2


def _correlation(tail: list[Detail], head: list[Detail]) -> float:
    """The best match of the wall's detail in the two frames at the cut, over small shifts."""
    details = np.array([detail.levelled for detail in tail + head], np.float32) - 128
    # Overlays leave their edges in the detail of every frame, even where the wall shows through them.
    is_fixed = np.abs(details.mean(axis=0)) > SETTINGS.max_persistence * details.std(axis=0)
    is_still = _is_still(tail) | (
        _is_still(head) if len(head) > 1 else False
    )  # a last file can be that short
    counts = _grown(is_fixed, 5) + _grown(is_still, 3) == 0
    if counts.mean() < SETTINGS.min_moving_share:
        return 0.0
    before, after = (
        cv2.resize(details[index] * counts, (MATCH_SIDE, MATCH_SIDE), interpolation=cv2.INTER_AREA)
        for index in (len(tail) - 1, len(tail))
    )
    middle = after[MATCH_SHIFT:-MATCH_SHIFT, MATCH_SHIFT:-MATCH_SHIFT]
    return float(cv2.matchTemplate(before, middle, cv2.TM_CCORR_NORMED).max())


def _is_still(details: list[Detail]) -> Image:
    return np.ptp([detail.grey for detail in details], axis=0) < SETTINGS.min_change


def _grown(mask: Image, side: int) -> Image:
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8))
