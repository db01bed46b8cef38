"""How well the embedding tells a polyp that is seen again from another polyp."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from relook.arrays import Floats, Image
from relook.files import read_text
from relook.inference import Runtime
from relook.perception.field import FieldOfView
from relook.perception.scene import polyp_crop, unit_embedding
from relook_train.scene.painting import largest_outline, tinted

APART = 2.0  # seconds between two views of a pair, at least
FALSE_MATCHES = (0.01, 0.05)
COMMON_COLOUR = np.array([170, 110, 90])
COLOURINGS = ("own colours", "matched colours")


@dataclass(frozen=True)
class Sighting:
    """The largest polyp of one masked frame."""

    clip: str
    time: float
    embeddings: Floats  # one for each of `COLOURINGS`


def sight_polyp(runtime: Runtime, screen: Image, field: FieldOfView, mask: Image) -> Floats:
    """The embeddings of the mask's largest polyp: as filmed, and in a mean colour that all crops share."""
    left, top, width, height = cv2.boundingRect(largest_outline(mask).astype(np.int32))
    crop = polyp_crop(screen, field, (left, top, left + width, top + height), runtime.model.size)
    own_colour = np.array(cv2.mean(crop, crop.max(2))[:3]) + 1
    crops = crop, tinted(crop, COMMON_COLOUR / own_colour)
    return np.array([unit_embedding(runtime.infer_checked(one)) for one in crops])


def match_rates(sightings: list[Sighting], truth: Path) -> dict[str, list[float]]:
    """Whether each view is matched at a threshold that matches few views of other clips' polyps.

    "Pairs" compares two frames. "Earlier views" compares a frame with the best of all earlier ones, as a
    finding holds them. Clips that the table `truth` gives several polyps are left out.
    """
    rows = csv.DictReader(read_text(truth).splitlines()) if truth.is_file() else []
    several = {Path(row["clip"]).name for row in rows if int(row["polyps"]) > 1}
    sightings = [one for one in sightings if one.clip not in several]
    clips, times = np.array([one.clip for one in sightings]), np.array([one.time for one in sightings])
    same_clip = clips[:, None] == clips
    earlier = same_clip & (times[:, None] - times >= APART)
    rates: dict[str, list[float]] = {}
    if same_clip.all():
        return rates
    for index, colouring in enumerate(COLOURINGS):
        embeddings = np.array([one.embeddings[index] for one in sightings])
        similarity = embeddings @ embeddings.T
        best_own = np.where(earlier, similarity, -1).max(1)[earlier.any(1)]
        best_other = [similarity[clips != clip][:, clips == clip].max(1) for clip in set(clips)]
        for kind, true, false in (
            ("pairs", similarity[earlier], similarity[~same_clip]),
            ("earlier views", best_own, np.concatenate(best_other)),
        ):
            for share in FALSE_MATCHES:
                name = f"re-identification: {kind}, {colouring}, at {share:.0%} false"
                rates[name] = (true > np.quantile(false, 1 - share)).tolist()
    return rates
