"""What moves a segmenter's answer on the validation stills.

    python -m scripts.measure.robustness DATA MODEL...

The first changes are possible shortcuts, and should move nothing: they put what a screen shows around the
tissue onto frames of both kinds, and swap the scopes' colours. The others imitate harder recordings.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer
from numpy.random import Generator

from relook import load_model, open_runtime
from relook.perception.field import FieldOfView
from relook.perception.outlines import find_outlines
from relook.scoring.overlap import FrameScore
from relook_train.data.labelled_image import LabelledImage
from relook_train.data.screens import add_rim, add_text
from relook_train.data.sets import find_samples
from relook_train.metrics import found_share, mean_dice, outlined_share

SIDE = 448

Change = Callable[[LabelledImage, Generator], LabelledImage]


def kvasir_box(view: LabelledImage, _: Generator) -> LabelledImage:
    """The black box at the lower left, which nearly all of Kvasir's polyp-free frames have."""
    opening = np.full_like(view.inside, 255)
    opening[round(0.68 * SIDE) :, : round(0.32 * SIDE)] = 0
    return view.behind(opening)


def colours_of(others: list[LabelledImage]) -> Change:
    """Give a view the mean colour of one of these."""

    def change(view: LabelledImage, rng: Generator) -> LabelledImage:
        own, wanted = (
            cv2.mean(one.picture, one.inside)[:3] for one in (view, others[rng.integers(len(others))])
        )
        return replace(view, picture=cv2.transform(view.picture, np.diag(np.divide(wanted, own))))

    return change


def filling(view: LabelledImage, _: Generator, aside: float = 0.0) -> LabelledImage:
    """Go so near that the polyp fills about a third of the view, and turn `aside` by that share of it."""
    rows, columns = np.nonzero(view.polyp > 127) if view.polyp.any() else ([SIDE / 2], [SIDE / 2])
    zoom = np.clip(SIDE / np.sqrt(3 * len(rows)), 1, 3)
    left, top = zoom * np.array([np.mean(columns), np.mean(rows)]) - SIDE * np.array([0.5 + aside, 0.5])
    return view.warped(np.array([[zoom, 0, -left], [0, zoom, -top], [0, 0, 1]]), SIDE)


def old_scope(view: LabelledImage, _: Generator) -> LabelledImage:
    """Soft and overexposed, as standard-definition video is."""
    return replace(view, picture=cv2.convertScaleAbs(cv2.GaussianBlur(view.picture, (0, 0), 2.5), alpha=1.4))


def main(data: Path, models: list[str]) -> None:
    """Print a row for each change and model."""
    views = [
        LabelledImage.cut_from(*sample.read()).scaled(SIDE, SIDE) for sample in find_samples(data / "val")
    ]
    polyps, clear = (
        [view for view in views if view.polyp.any()],
        [view for view in views if not view.polyp.any()],
    )
    changes: dict[str, Change] = {
        "unchanged": lambda view, _: view,
        "black box": kvasir_box,
        "text": add_text,
        "another rim": add_rim,
        "the other kind's colours": lambda view, rng: colours_of(clear if view.polyp.any() else polyps)(
            view, rng
        ),
        "near": filling,
        "near, and cut by the rim": lambda view, rng: filling(view, rng, aside=0.4),
        "soft and bright": old_scope,
        "near, soft and bright": lambda view, rng: old_scope(filling(view, rng), rng),
    }
    print(f"{'':26}{'model':12}Dice   found  false outlines")
    for name in models:
        runtime = open_runtime(load_model(name))
        for title, change in changes.items():
            rng, scores, threshold = np.random.default_rng(0), [], runtime.model.threshold
            for view in (change(view, rng) for view in views):
                field = FieldOfView((0, 0, SIDE, SIDE), view.inside)
                logits = runtime.infer(field.picture(view.picture, runtime.model.size))["logits"]
                truth = ((view.polyp & view.inside) > 127) * np.uint8(255)
                scores.append(FrameScore.of(find_outlines(logits, field, threshold), truth))
            hits, quiet = [one for one in scores if one.true], [one for one in scores if not one.true]
            figures = f"{mean_dice(hits, threshold):.3f}  {found_share(hits, threshold):.1%}"
            print(f"{title:26}{runtime.model.name:12}{figures}  {outlined_share(quiet, threshold):.1%}")
        runtime.close()


if __name__ == "__main__":
    typer.run(main)
