"""Lines of text in a single picture, such as the patient's name written over the tissue.

Glints are as bright and as thin as letters, so a small network tells them apart. It was trained by
`relook_train.lettering`, and runs in OpenVINO, whichever runtime the segmenter uses.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from relook.arrays import Box, Image
from relook.inference.openvino import import_openvino
from relook.scaling import rescale
from relook_assets import TEXT_DETECTOR

SEARCHED_SIDE = 640  # pixels of the longer side; the network knows letters from 6 to 40 pixels high
STRIDE = 8  # pixels for each cell of the network's output


@dataclass(frozen=True)
class LetteringSettings:
    """How the network's logits become lines. Lower values cover shorter words, and more glints."""

    extent: float = -0.5
    """A line reaches as far as the logits stay above this."""
    sure: float = 2.0
    """Only what lies above this logit counts as evidence."""
    min_evidence: float = 1.5
    """The evidence that makes a line, summed over its cells."""
    in_column: float = 1.0
    """The peak logit that is enough at the margin of a line with such evidence, as in a patient panel."""


SETTINGS = LetteringSettings()


def find_lettering(picture: Image) -> list[Box]:
    """Find the lines of text in an RGB picture, as boxes with a margin. Any thread may call this."""
    size = np.array(picture.shape[1::-1])
    cells = np.maximum(np.rint(size * (SEARCHED_SIDE / STRIDE / size.max())), 1).astype(int)
    searched = rescale(picture, *(cells * STRIDE).tolist())
    logits = _network().create_infer_request().infer(cv2.dnn.blobFromImage(searched))[0][0, 0]
    _, labels, stats, _ = cv2.connectedComponentsWithStats((logits > SETTINGS.extent).view(np.uint8))
    is_sure = np.bincount(labels.ravel(), (logits - SETTINGS.sure).clip(0).ravel()) >= SETTINGS.min_evidence
    is_likely = np.bincount(labels.ravel(), (logits >= SETTINGS.in_column).ravel()) > 0
    margins = stats[:, cv2.CC_STAT_LEFT]
    is_in_column = (np.abs(margins[:, None] - margins[is_sure]) <= 1).any(1)
    lines = []
    for left, top, width, height, _ in stats[is_likely & is_in_column]:
        reach = 0.5 + min(height, 4) / 2  # the first and last letters are the least certain
        corners = np.array([[left - reach, top - 0.5], [left + width + reach, top + height + 0.5]])
        lines.append(tuple(np.rint(corners.clip(0, cells) * size / cells).astype(int).ravel().tolist()))
    return lines


@cache
def _network() -> Any:
    settings = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    return import_openvino().Core().compile_model(TEXT_DETECTOR, "CPU", settings)
