"""Feature distillation, after Romero et al., "FitNets: Hints for Thin Deep Nets", ICLR 2015.

A mask says only "not polyp" of folds, stool and glare; a teacher's features tell them apart. Asking the
teacher about every view would triple the cost of training, so it sees each picture once, and its
answer is turned and cut along with the picture.
"""

import dataclasses
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from torch import Tensor, nn
from torch.nn import functional

from relook.console import stderr
from relook.errors import RelookError
from relook.files import written_whole
from relook.inference.model import load_model
from relook.perception.field import find_field
from relook_train.architecture import Light
from relook_train.data.sets import Sample
from relook_train.networks import Segmenter
from relook_train.networks.layers import conv_block, resized_like
from relook_train.trained import load_trained

COMPONENTS = 64
PICTURES_FOR_BASIS = 100


class Imitation(nn.Module):
    """A head that exists only in training; gives its distance from the lessons."""

    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        self.head = nn.Sequential(conv_block(sum(channels[2:]), 256, 1), nn.Conv2d(256, COMPONENTS, 1))

    def forward(self, features: list[Tensor], lessons: Tensor) -> Tensor:
        lessons = lessons.permute(0, 3, 1, 2)
        answer = resized_like(self.head(_coarse(features)), lessons).float()
        given = lessons.abs().amax(1) > 0
        return ((1 - functional.cosine_similarity(answer, lessons)) * given).sum() / given.sum().clamp(min=1)


def add_lessons(samples: list[Sample], teacher: str, out: Path) -> list[Sample]:
    """The samples with the teacher's features, which are kept in `out`."""
    folder = out / load_model(teacher).digest
    paths = [folder / sample.set_name / f"{sample.image.name}.npy" for sample in samples]
    if missing := [pair for pair in zip(samples, paths, strict=True) if not pair[1].exists()]:
        network = load_trained(teacher).network.eval().to("cuda" if torch.cuda.is_available() else "cpu")
        if not isinstance(network.architecture, Light):
            raise RelookError(f"{teacher}: imitation needs a teacher of the light architecture")
        spread = samples[:: max(len(samples) // PICTURES_FOR_BASIS, 1)]
        mean, basis = _main_directions(torch.cat([_seen(network, one).flatten(0, 1) for one in spread]))
        for sample, path in track(missing, "Preparing lessons", console=stderr):
            with written_whole(path) as partial, partial.open("wb") as file:
                np.save(file, ((_seen(network, sample) - mean) @ basis).numpy())
    return [dataclasses.replace(sample, lesson=path) for sample, path in zip(samples, paths, strict=True)]


def _coarse(features: list[Tensor]) -> Tensor:
    return torch.cat([features[2], resized_like(features[3], features[2])], 1)


@torch.no_grad()
def _seen(network: Segmenter, sample: Sample) -> Tensor:
    """Averaged with the picture upside down, which cancels most of what only says where a cell lies."""
    screen, device = sample.read()[0], network.pixel_mean.device
    picture = torch.from_numpy(find_field(screen).picture(screen, network.architecture.size)).to(device)
    with torch.autocast(device.type, torch.bfloat16):
        upright, turned = _coarse(network.encode(torch.stack([picture, picture.flip(0, 1)]))).float()
    return (upright + turned.flip(1, 2)).permute(1, 2, 0).cpu()


def _main_directions(vectors: Tensor) -> tuple[Tensor, Tensor]:
    """Half whitened, so that the few strongest do not drown the rest."""
    variances, directions = torch.linalg.eigh(vectors.T.cov())
    return vectors.mean(0), directions[:, -COMPONENTS:] / variances[-COMPONENTS:].clamp(min=1e-6) ** 0.25
