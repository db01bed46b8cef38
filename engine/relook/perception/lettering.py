"""Lines of text in a single picture, such as the patient's name written over the tissue.

Glints are as bright and as thin as letters, so a small network tells them apart. It was trained by
`relook_train.lettering`, and runs in OpenVINO, whichever runtime the segmenter uses.
"""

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
LINE_LOGIT = -0.5  # a line reaches as far as this
MIN_EVIDENCE = 12.0  # logits, summed over a line's cells; lower covers shorter words, and more glints


def find_lettering(picture: Image) -> list[Box]:
    """Find the lines of text in an RGB picture, as boxes with a margin. Any thread may call this."""
    size = np.array(picture.shape[1::-1])
    cells = np.maximum(np.rint(size * (SEARCHED_SIDE / STRIDE / size.max())), 1).astype(int)
    searched = rescale(picture, *(cells * STRIDE).tolist())
    logits = _network().create_infer_request().infer(cv2.dnn.blobFromImage(searched))[0][0, 0]
    count, labels, stats, _ = cv2.connectedComponentsWithStats((logits > LINE_LOGIT).view(np.uint8))
    evidence = np.bincount(labels.ravel(), logits.clip(0).ravel(), count)
    lines = []
    for left, top, width, height, _ in stats[1:][evidence[1:] >= MIN_EVIDENCE]:
        reach = 0.5 + min(height, 4) / 2  # the first and last letters are the least certain
        corners = np.array([[left - reach, top - 0.5], [left + width + reach, top + height + 0.5]])
        lines.append(tuple(np.rint(corners.clip(0, cells) * size / cells).astype(int).ravel().tolist()))
    return lines


@cache
def _network() -> Any:
    settings = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    return import_openvino().Core().compile_model(TEXT_DETECTOR, "CPU", settings)
