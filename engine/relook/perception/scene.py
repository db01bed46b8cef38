"""What the scene network says about a frame, and the crop from which it re-identifies a polyp."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from relook.arrays import Box, Floats, Image
from relook.perception.field import FieldOfView
from relook.scaling import rescale

VIEWS = ("clear", "blurred", "wall_contact", "fouled", "outside")  # the order of the "view_class" output
CROP_CONTEXT = 1.7  # a crop's side, in longer sides of the polyp's box
CROP_SPANS = (0.25, 1.0)  # a crop's smallest and largest side, in spans of the field


@dataclass(frozen=True)
class SceneSettings:
    """The probabilities at which the scene network's outputs count, and how often it runs."""

    unusable: float = 0.2
    """Of all views but the clear one, together. Lower notices more bad frames, and loses clear ones."""
    unusable_with_polyp: float = 0.6
    """Of the same, where the segmenter sees a polyp. A flat one, seen face on, is much like wall contact."""
    surely_unusable: float = 0.95
    """Of the same, from which a frame starts no finding. Lower may hide a polyp."""
    outside: float = 0.5
    """Of being outside the body. Nothing is outlined there, so lower may hide a polyp."""
    private: float = 0.05
    """Of the same, from which a picture is stored black. Lower also blacks out more tissue."""
    tool: float = 0.6
    """Of a tool. Lower notices more tools, and holds alerts back more often without cause."""
    tool_stays: float = 0.15
    """Of a tool that was in view already, so that a thin wire does not flicker."""
    tool_over: float = 0.8
    """Seconds over which a tool's probability is averaged."""
    estimate_every: float = 0.2
    """Seconds of video between runs. It is shorter than the time for which a bad view hides a polyp."""
    cut: float = 25.0
    """The mean change in colour, of 255, at which the network runs at once."""
    embed_every: float = 0.4
    """Seconds between the embeddings of detections."""
    most_embeddings: int = 2
    """In one frame, each of which costs a run."""


@dataclass(frozen=True, eq=False)
class SceneEstimate:
    """The scene network's outputs for one frame, as plain data.

    Places are in shares of the field's box, from (0, 0) at its top left to (1, 1).

    Example:
        >>> scene = SceneEstimate.from_outputs(runtime.infer(field.picture(screen, runtime.model.size)))
        >>> scene.view(SceneSettings())
        'clear'
    """

    views: dict[str, float]  # the probability of each of `VIEWS`
    tool_map: Floats  # the probability of a tool in each cell of a coarse grid over the field's box
    caecum: float  # the probability that this is the caecum
    adequate_preparation: float  # the probability of a Boston score of 2 or 3
    lumen: tuple[float, float]  # x and y, which may lie outside the picture
    lumen_uncertainty: float  # the expected distance from the true place; near 1 where nothing shows it

    @classmethod
    def from_outputs(cls, outputs: Mapping[str, Floats]) -> Self:
        """Read the named outputs that the network gave for a picture of the whole field."""
        odds = np.exp(outputs["view_class"] - outputs["view_class"].max())
        right, down, log_uncertainty = outputs["lumen"].tolist()
        return cls(
            views=dict(zip(VIEWS, (odds / odds.sum()).tolist(), strict=True)),
            tool_map=_sigmoid(outputs["tool"]),
            caecum=_sigmoid(outputs["caecum"]).item(),
            adequate_preparation=_sigmoid(outputs["preparation"]).item(),
            lumen=(0.5 + right, 0.5 + down),
            lumen_uncertainty=math.exp(log_uncertainty),
        )

    def view(self, settings: SceneSettings, has_polyp: bool = False) -> str:
        """One of `VIEWS`. `has_polyp` says that the segmenter sees one."""
        if self.views["outside"] >= settings.outside:
            return "outside"
        if 1 - self.views["clear"] < (settings.unusable_with_polyp if has_polyp else settings.unusable):
            return "clear"
        return max(VIEWS[1:-1], key=self.views.__getitem__)

    def may_be_clear(self, settings: SceneSettings) -> bool:
        """Whether a polyp here can start a finding. In doubt it can, so that none is hidden."""
        return self.view(settings) != "outside" and 1 - self.views["clear"] < settings.surely_unusable

    @property
    def tool(self) -> float:
        """The probability that a tool is anywhere in view."""
        return float(self.tool_map.max())

    def tool_within(self, left: float, top: float, right: float, bottom: float) -> float:
        """The probability that a tool is in a cell that this box touches."""
        cells = len(self.tool_map)
        x0, y0, x1, y1 = (min(max(int(share * cells), 0), cells - 1) for share in (left, top, right, bottom))
        return float(self.tool_map[y0 : y1 + 1, x0 : x1 + 1].max())


def crop_side(polyp_side: float, span: float) -> float:
    """The side of the re-identification crop, from the polyp box's longer side and the field's span."""
    return min(max(CROP_CONTEXT * polyp_side, CROP_SPANS[0] * span), CROP_SPANS[1] * span)


def polyp_crop(screen: Image, field: FieldOfView, box: Box, size: int) -> Image:
    """The network's input for re-identification: a square around a polyp, black beyond the field.

    Args:
        screen: The displayed RGB frame.
        field: The frame's field of view.
        box: The polyp's box, in the screen's pixels.
        size: The side of the network's input.
    """
    left, top, right, bottom = box
    side = crop_side(max(right - left, bottom - top), field.span)
    corner = np.array([left + right - side, top + bottom - side]) / 2
    # Sampling at twice the size and then halving keeps a large crop free of aliasing.
    fine = 2 * size
    picture = _resampled(screen, corner, np.full(2, side / fine), fine)
    cell = field.size / field.mask.shape[::-1]
    inside = _resampled(field.mask, (corner - field.origin) / cell, side / fine / cell, fine)
    return rescale(cv2.bitwise_and(picture, picture, mask=(inside > 127).view(np.uint8)), size, size)


def unit_embedding(outputs: Mapping[str, Floats]) -> Floats:
    """The appearance of the polyp in a `polyp_crop`. The dot product of two is their cosine similarity."""
    return outputs["embedding"] / max(float(np.linalg.norm(outputs["embedding"])), 1e-6)


def _resampled(image: Image, corner: Floats, step: Floats, size: int) -> Image:
    to_source = np.column_stack([np.diag(step), corner + (step - 1) / 2])
    return cv2.warpAffine(image, to_source, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _sigmoid(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)
