"""Outlines on single pictures."""

from relook.arrays import Floats, Image
from relook.inference import Runtime
from relook.perception.field import FieldOfView, find_field
from relook.perception.outlines import Outline, find_outlines


def infer_still(runtime: Runtime, screen: Image) -> tuple[Floats, FieldOfView]:
    """The segmenter's logits for one picture, and the field of view that they cover."""
    field = find_field(screen)
    return runtime.infer_checked(field.picture(screen, runtime.model.size))["logits"], field


def outline_still(runtime: Runtime, screen: Image, sensitivity: str = "normal") -> list[Outline]:
    """What would start a finding, were this RGB picture a frame of video."""
    return find_outlines(*infer_still(runtime, screen), runtime.model.thresholds[sensitivity])
