"""A trained network as a teacher, and its outlines for the polyp frames that came without masks."""

import dataclasses
import hashlib
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor

from relook.arrays import Floats, Image
from relook.console import stderr
from relook.images import write_image
from relook.vision.field import find_field
from relook.vision.outlines import fill_outlines, find_outlines
from relook_train.data.sets import Labels, Sample
from relook_train.metrics import Overlap
from relook_train.networks.layers import resized
from relook_train.trained import load_trained

AGREEMENT = 0.7  # the Dice that each turned view must reach against their mean


class Teacher:
    """No torch module, so that a pupil's checkpoint does not hold it."""

    def __init__(self, source: str) -> None:
        self.trained = load_trained(source)
        self.size = self.trained.network.architecture.size
        self._placed: torch.device | None = None
        weights = hashlib.sha256()
        for weight in self.trained.network.parameters():
            weights.update(weight.numpy(force=True).tobytes())
        self.digest = weights.hexdigest()[:16]

    @torch.no_grad()
    def look(self, pictures: Tensor) -> tuple[list[Tensor], Tensor]:
        """Its features and maps, for pictures of any size, on their device."""
        network, precision = self.trained.network, torch.bfloat16 if pictures.is_cpu else torch.float16
        if self._placed != pictures.device:
            self._placed = pictures.device
            network.to(pictures.device, precision).to(memory_format=torch.channels_last)
        with torch.autocast(pictures.device.type, enabled=False):
            planes = resized(pictures.permute(0, 3, 1, 2).to(precision), self.size)
            features = network.encode(planes.permute(0, 2, 3, 1))
            return features, network.decoder(features)


def label_with_teacher(samples: list[Sample], teacher: Teacher, out: Path) -> list[Sample]:
    """The samples with model-labelled masks, which are kept in `out`."""
    labelled = list(samples)
    unmasked = [index for index, sample in enumerate(samples) if sample.labels is Labels.POLYP_SOMEWHERE]
    for index in track(unmasked, "Labelling", console=stderr):
        sample = samples[index]
        path = out / teacher.digest / sample.set_name / f"{sample.image.stem}.png"
        if not path.exists():
            screen = sample.read()[0]
            field = find_field(screen)
            logits = _agreed_logits(teacher, field.picture(screen, teacher.size))
            outlines = [] if logits is None else find_outlines(logits, field, 0.5)
            if not outlines:
                continue
            write_image(path, fill_outlines(outlines, *screen.shape[1::-1]))
        labelled[index] = dataclasses.replace(sample, mask=path)
    return labelled


def _agreed_logits(teacher: Teacher, picture: Image) -> Floats | None:
    """The mean over four turns of the picture; None where they disagree, as a guess does."""
    turns = torch.from_numpy(np.array([np.rot90(picture, k) for k in range(4)]))
    answers = teacher.look(turns.cuda() if torch.cuda.is_available() else turns)[1].float().cpu().numpy()
    turned = np.array([np.rot90(answer, -k, (1, 2)) for k, answer in enumerate(answers)])
    each, mean = turned[:, 0] > 0, turned[:, 0].mean(0) > 0
    worst = min(Overlap.between(one, mean).dice for one in each)
    return turned.mean(0) if worst >= AGREEMENT else None
