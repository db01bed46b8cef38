"""Let a trained model outline the polyp frames that came without masks."""

import dataclasses
from pathlib import Path

import numpy as np
from rich.progress import track

from relook.arrays import Floats, Image
from relook.console import stderr
from relook.images import write_image
from relook.inference import Runtime, open_runtime
from relook.inference.model import load_model
from relook.perception.field import find_field
from relook.perception.outlines import fill_outlines, find_outlines
from relook.scoring.overlap import Overlap
from relook_train.data.sets import Labels, Sample

AGREEMENT = 0.7  # the Dice that each turned view must reach against their mean


def label_with_teacher(samples: list[Sample], teacher: str, out: Path) -> list[Sample]:
    """The samples with model-labelled masks, which are kept in `out`."""
    model = load_model(teacher)
    runtime = open_runtime(model)
    labelled = list(samples)
    unmasked = [index for index, sample in enumerate(samples) if sample.labels is Labels.POLYP_SOMEWHERE]
    for index in track(unmasked, "Labelling", console=stderr):
        sample = samples[index]
        path = out / model.digest / sample.set_name / f"{sample.image.stem}.png"
        if not path.exists():
            screen = sample.read()[0]
            field = find_field(screen)
            logits = _agreed_logits(runtime, field.picture(screen, model.size))
            outlines = [] if logits is None else find_outlines(logits, field, 0.5)
            if not outlines:
                continue
            write_image(path, fill_outlines(outlines, *screen.shape[1::-1]))
        labelled[index] = dataclasses.replace(sample, mask=path)
    runtime.close()
    return labelled


def _agreed_logits(runtime: Runtime, picture: Image) -> Floats | None:
    """The mean over four turns of the picture; None where they disagree, as a guess does."""
    turned = np.array([np.rot90(runtime.infer(np.rot90(picture, k))["logits"], -k, (1, 2)) for k in range(4)])
    each, mean = turned[:, 0] > 0, turned[:, 0].mean(0) > 0
    worst = min(Overlap.between(one, mean).dice for one in each)
    return turned.mean(0) if worst >= AGREEMENT else None
