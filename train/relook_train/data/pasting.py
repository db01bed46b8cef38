"""Copy-paste augmentation: small polyps are rare, so larger ones are shrunk and set into other walls."""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from relook_train.data.labelled_image import LabelledImage

SURROUND = 0.35  # of the polyp's size; this much wall comes along, so that no seam marks its edge


def paste_polyp(donor: LabelledImage, view: LabelledImage, rng: Generator) -> LabelledImage:
    """The view with the donor's polyp in it, or unchanged when there is no fit place."""
    x, y, w, h = cv2.boundingRect(donor.polyp)
    margin = round(SURROUND * max(w, h))
    cut = np.s_[max(y - margin, 0) : y + h + margin, max(x - margin, 0) : x + w + margin]
    if not w or (donor.inside[cut] > 0).mean() < 0.9 or min(x, y) < margin / 3:
        return view
    side = len(view.picture)
    zoom = side * np.exp(rng.uniform(np.log(0.06), np.log(0.28))) / max(w, h)
    height, width = (max(round(length * zoom), 4) for length in donor.polyp[cut].shape)
    patch = LabelledImage(donor.picture[cut], donor.polyp[cut], donor.inside[cut]).scaled(width, height)

    distance = cv2.distanceTransform((patch.polyp < 128).astype(np.uint8), cv2.DIST_L2, 3)
    to_edge = cv2.distanceTransform(np.pad(patch.inside, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
    reach = max(margin * zoom, 2)
    opacity = (1.2 - 1.2 * distance / reach).clip(0, 1) * (3 * to_edge / reach).clip(0, 1)
    ring = ((distance > 0) & (opacity > 0)).astype(np.uint8)

    for _ in range(6):
        top, left = rng.integers(side - height), rng.integers(side - width)
        place = np.s_[top : top + height, left : left + width]
        wall = np.array(cv2.mean(view.picture[place], ring)[:3])
        if view.inside[place].all() and not view.polyp[place].any() and 60 < wall[0] < 245:
            recoloured = patch.picture * (wall / (np.array(cv2.mean(patch.picture, ring)[:3]) + 1))
            picture, polyp = view.picture.copy(), view.polyp.copy()
            blend = picture[place] + (recoloured - picture[place]) * opacity[..., None]
            picture[place], polyp[place] = blend.clip(0, 255), patch.polyp
            return replace(view, picture=picture, polyp=polyp)
    return view
