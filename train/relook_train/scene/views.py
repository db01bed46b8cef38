"""Augmented views of the whole field, each with what it teaches the scene network's heads."""

import math
from dataclasses import dataclass, field, replace
from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from relook.arrays import Floats, Image
from relook.perception.scene import VIEWS
from relook_train.data.labelled_image import LabelledImage
from relook_train.data.optics import add_glints, degrade, recolour
from relook_train.data.screens import add_rim
from relook_train.scene import effects
from relook_train.scene.painting import tinted, unlabelled
from relook_train.scene.procedural import draw_colon, draw_outside, through_scope
from relook_train.scene.sources import Sources
from relook_train.scene.tools import draw_tool

# How often a view starts from each pool of real pictures, or from a picture that no scope took.
STARTS = {
    "any": 0.32,
    "unusable": 0.07,
    "tool": 0.08,
    "lumen": 0.14,
    "caecum": 0.08,
    "adequate": 0.025,
    "inadequate": 0.04,
    "photograph": 0.16,
    "drawn outside": 0.03,
    "drawn colon": 0.055,
}
DRAWN_COLONS = 400
CLEAR, INSIDE = frozenset({"clear"}), frozenset(VIEWS) - {"outside"}
UNUSABLE = frozenset(VIEWS) - CLEAR
UNKNOWN = (0.0, 0.0)
WIDE, WHOLE = 0.7, 0.92  # windows, in shares of the picture, that keep its landmarks, and its tool too
PRESUMED = 0.15  # the weight of a label that is only true of most such pictures
FEATURELESS = 0.8  # grey levels of detail, under which a warm surface cannot be told from a red-out


@dataclass
class Targets:
    """What one view teaches. A pair is a yes-or-no label and its weight, which is 0 where it is unknown."""

    views: frozenset[str]  # any of these is right
    tool: tuple[float, float] = UNKNOWN
    caecum: tuple[float, float] = UNKNOWN
    preparation: tuple[float, float] = UNKNOWN
    tool_mask: Floats | None = None  # the opacity of a drawn tool
    lumen: Floats = field(default_factory=lambda: np.full(2, np.nan))  # from the centre; NaN if unknown
    lumen_unknowable: bool = False


def field_view(sources: Sources, side: int, rng: Generator) -> tuple[Image, Targets]:
    """One random training view of `side` pixels, and its targets."""
    start = str(rng.choice(list(STARTS), p=list(STARTS.values())))
    if start in ("photograph", "drawn outside"):
        view, targets = _outside(sources, start, side, rng)
    elif start == "drawn colon":
        image, lumen = _drawn_colon(int(rng.integers(DRAWN_COLONS)), round(1.4 * side))
        view, lumen = _framed(image, lumen, _window(rng, close_share=0.4), side, rng)
        views = CLEAR if _detail(view.picture, view.inside) > FEATURELESS / 2 else INSIDE
        targets = Targets(views, tool=(0, 1), caecum=(0, PRESUMED), preparation=(1, PRESUMED), lumen=lumen)
    else:
        view, targets = _real(sources, start, side, rng)
    picture = _changed(view, targets, sources, rng)
    view = effects.add_screen(replace(view, picture=picture), rng, share=0.35)
    if targets.tool_mask is not None:
        targets.tool_mask = targets.tool_mask * (view.inside > 0)
    return cv2.bitwise_and(view.picture, view.picture, mask=view.inside), targets


def _real(sources: Sources, pool: str, side: int, rng: Generator) -> tuple[LabelledImage, Targets]:
    sample = sources.draw(pool, rng)
    image, known = sources.images.of(sample), sources.annotations[sample]
    window = _window(rng, close_share={"lumen": 0.55, "any": 0.3}.get(pool, 0.05))
    has_landmark = known.caecum is not None
    # Corners are hidden in every set alike, and a landmark counts only where they are.
    hidden = window >= WIDE and not known.tool and rng.random() < (0.85 if has_landmark else 0.45)
    if hidden:
        image = effects.hide_corner(image.halved, mirrored=rng.random() < 0.7)
    view, lumen = _framed(image, np.array(known.lumen or (np.nan, np.nan)), window, side, rng)

    shows_polyp = cv2.countNonZero(view.polyp) > 0.003 * side**2
    views = frozenset({known.view}) if known.view else CLEAR if shows_polyp or known.caecum else INSIDE
    if shows_polyp and known.view == "blurred":
        views |= CLEAR  # a polyp that could be outlined must be able to start a finding
    if window < (0.5 if views == CLEAR else WIDE) and not (shows_polyp and views == CLEAR):
        views = INSIDE  # a part of the wall may be plain, and a part of a bad view may be good
    targets = Targets(views=views, lumen=lumen, lumen_unknowable=known.lumen_unknowable)
    if known.tool is None:
        targets.tool = (0, 1) if has_landmark else UNKNOWN
    elif not known.tool or window >= WHOLE:
        targets.tool = (known.tool, 1)
    if hidden:
        # One hospital has all the caecums. Its own pictures are the negatives that count most, so that
        # knowing the scope earns little.
        weight = 1 if has_landmark else 0.7 if sources.is_beside_caecum(sample) else PRESUMED
        targets.caecum = (bool(known.caecum), weight)
        if known.adequate_preparation is not None:
            targets.preparation = (known.adequate_preparation, 1)
        elif views == CLEAR and (shows_polyp or known.caecum):
            targets.preparation = (1, PRESUMED)
    return view, targets


def _outside(sources: Sources, start: str, side: int, rng: Generator) -> tuple[LabelledImage, Targets]:
    folders = sources.photographs
    if start == "photograph" and folders:
        chances = np.sqrt([len(folder) for folder in folders])
        folder = folders[rng.choice(len(folders), p=chances / chances.sum())]
        image = through_scope(folder[rng.integers(len(folder))], side, rng, warm=rng.random() < 0.6)
    else:
        image = unlabelled(draw_outside(side, rng))
    view = _framed(image, np.zeros(2), _window(rng, close_share=0.1), side, rng)[0]
    red, green, blue = cv2.mean(view.picture, view.inside)[:3]
    plain = _detail(view.picture, view.inside) < FEATURELESS and red > max(green, blue)
    views = UNUSABLE if plain else frozenset({"outside"})
    return view, Targets(views=views, tool=(0, PRESUMED), caecum=(0, PRESUMED), lumen_unknowable=True)


@lru_cache(DRAWN_COLONS)
def _drawn_colon(seed: int, side: int) -> tuple[LabelledImage, Floats]:
    rng = np.random.default_rng(seed)
    picture, lumen = draw_colon(side, rng)
    return add_rim(unlabelled(picture), rng), lumen


def _window(rng: Generator, close_share: float) -> float:
    """The share of a picture's side that a view takes in."""
    if rng.random() < close_share:
        return rng.uniform(0.38, WIDE)
    return 1.0 if rng.random() < 0.45 else rng.uniform(WIDE, 1.08)


def _framed(
    image: LabelledImage, point: Floats, window: float, side: int, rng: Generator
) -> tuple[LabelledImage, Floats]:
    """A turned, mirrored and shifted window of the picture, and where `point` lies in it."""
    angle = rng.integers(4) * math.pi / 2 if window == 1 else rng.uniform(0, math.tau)
    linear = cv2.getRotationMatrix2D((0, 0), math.degrees(angle), 1 / window)[:, :2] * (
        rng.choice((-1, 1)),
        1,
    )
    centre = rng.uniform(-0.5, 0.5, 2) * max(1 - window, 0)
    to_pixels = side * linear / image.size
    shift = (side - 1) / 2 - to_pixels @ ((centre + 0.5) * image.size - 0.5)
    homography = np.vstack([np.column_stack([to_pixels, shift]), (0, 0, 1)])
    return image.warped(homography, side), linear @ (point - centre)


def _changed(view: LabelledImage, targets: Targets, sources: Sources, rng: Generator) -> Image:
    """The picture under other light, and with synthetic events. It updates `targets` to match."""
    picture, is_inside = view.picture, "outside" not in targets.views
    is_plain_wall = targets.views == CLEAR and not targets.tool[0]
    if is_plain_wall and sources.has("inadequate") and rng.random() < 0.07:
        picture = _soiled(view, targets, sources, rng)
    elif is_inside and rng.random() < 0.09:
        picture = effects.dye(picture, rng, centre=rng.uniform(-0.3, 0.3, 2))
    # Stool is told partly by its colour, and a room need not have tissue's.
    keeps_colour = not is_inside or targets.preparation == (0, 1)
    if rng.random() < (0.4 if keeps_colour else 0.75):
        picture = recolour(picture, view.inside, rng)
    else:
        picture = tinted(picture, rng.uniform(0.9, 1.1, 3) * rng.uniform(0.7, 1.2))
    if rng.random() < (0.08 if is_inside else 0.15):
        picture = add_glints(picture, rng)

    fault = str(rng.choice(VIEWS[:4], p=(0.83, 0.07, 0.06, 0.04))) if is_plain_wall else "clear"
    if fault != "clear":
        targets.views, targets.preparation, targets.caecum = frozenset({fault}), UNKNOWN, (0, PRESUMED)
    if fault in ("wall_contact", "fouled"):
        picture = (effects.foul if fault == "fouled" else effects.touch_wall)(picture, rng)
        targets.lumen, targets.lumen_unknowable = np.full(2, np.nan), fault == "wall_contact"
    if is_inside and targets.tool == (0, 1) and rng.random() < 0.17:
        picture, targets.tool_mask = draw_tool(picture, rng)
    if fault == "blurred" or (not is_inside and rng.random() < 0.08):
        picture = effects.blur(picture, rng)
        targets.views |= frozenset() if is_inside else UNUSABLE
    if rng.random() < 0.45:
        sharp, picture = picture, degrade(picture, rng)
        if targets.views == CLEAR and _softness(picture, view.inside) > 1.5 * _softness(sharp, view.inside):
            targets.views = CLEAR | {"blurred"}
    return picture


def _soiled(view: LabelledImage, targets: Targets, sources: Sources, rng: Generator) -> Image:
    """Real stool on any scope's picture, since one scope filmed all the poor preparations."""
    donor = sources.images.of(sources.draw("inadequate", rng))
    stool = _framed(donor, np.zeros(2), rng.uniform(0.5, 0.9), len(view.picture), rng)[0]
    picture, share = effects.soil(view.picture, stool.picture, rng)
    if share > 0.08:
        targets.caecum, targets.lumen = UNKNOWN, np.full(2, np.nan)
        targets.preparation = (0, 1) if share > 0.25 else UNKNOWN
    return picture


def _detail(picture: Image, inside: Image, reach: int = 9) -> float:
    """The mean distance, in grey levels, from a copy that is blurred over `reach` pixels."""
    green = cv2.extractChannel(picture, 1)
    clear_of_rim = cv2.erode(inside, np.ones((13, 13), np.uint8))
    return cv2.mean(cv2.absdiff(green, cv2.blur(green, (reach, reach))), clear_of_rim)[0]


def _softness(picture: Image, inside: Image) -> float:
    return _detail(picture, inside) / (_detail(picture, inside, reach=3) + 0.05)
