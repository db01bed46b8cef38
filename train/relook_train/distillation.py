"""Knowledge distillation from a teacher that sees every augmented view.

A mask says only "not polyp" of folds, stool and glare; a teacher's features tell them apart (Romero et
al., "FitNets", ICLR 2015). Showing it the student's very views, blended ones too, follows Beyer et al.,
"Knowledge distillation: A good teacher is patient and consistent", CVPR 2022.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relook.errors import RelookError
from relook_train.architecture import Light
from relook_train.networks import Segmenter
from relook_train.networks.layers import conv_block, resized, resized_like
from relook_train.recipe import Recipe

TEMPERATURE = 2.0  # softens the teacher's maps, so that its doubts about the wall are taught too
HEAD_WIDTH = 384
NEAR_POLYP = 8.0  # the extra weight of a cell that either network takes for a polyp; most cells are wall


class Distillation(nn.Module):
    """The loss against a teacher's maps and features. Its projection head exists only in training."""

    def __init__(self, student: Segmenter, teacher: Segmenter, recipe: Recipe) -> None:
        super().__init__()
        if not isinstance(teacher.architecture, Light):
            raise RelookError("imitation and distillation need a teacher of the light architecture")
        self._recipe = recipe
        self._unsaved = [teacher.eval().requires_grad_(False)]  # a list keeps it out of checkpoints
        given, wanted = sum(student.encoder.channels[2:]), sum(teacher.encoder.channels[2:])
        self.head = nn.Sequential(conv_block(given, HEAD_WIDTH, 1), nn.Conv2d(HEAD_WIDTH, wanted, 1))

    def forward(self, pictures: Tensor, features: list[Tensor], logits: Tensor) -> Tensor:
        """The weighted loss, from a batch of uint8 `pictures` and what the student made of them."""
        teacher_features, teacher_logits = self._ask_teacher(pictures)
        predicted = self.head(_coarse_features(features))
        with torch.autocast(pictures.device.type, enabled=False):
            teacher_features = resized_like(teacher_features, predicted).float()
            # Without their mean, features no longer agree merely because all of it is colon.
            teacher_features = teacher_features - teacher_features.mean((0, 2, 3), keepdim=True)
            feature_loss = 1 - functional.cosine_similarity(predicted.float(), teacher_features).mean()
            map_loss = _map_loss(logits.float(), resized_like(teacher_logits.float(), logits))
        return self._recipe.imitation * feature_loss + self._recipe.distillation * map_loss

    @torch.no_grad()
    def _ask_teacher(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        features = encode_as_teacher(self._unsaved[0], pictures)
        with torch.autocast(pictures.device.type, enabled=False):
            return _coarse_features(features), self._unsaved[0].decoder(features)


@torch.no_grad()
def encode_as_teacher(teacher: Segmenter, pictures: Tensor) -> list[Tensor]:
    """A teacher's feature maps of a student's pictures. It is moved to their device and to 16 bits."""
    device = pictures.device
    precision = torch.get_autocast_dtype(device.type)
    if (teacher.pixel_mean.device, teacher.pixel_mean.dtype) != (device, precision):
        teacher.to(device, precision).to(memory_format=torch.channels_last)
    with torch.autocast(device.type, enabled=False):  # 16 bits throughout is a third quicker
        scaled = resized(pictures.permute(0, 3, 1, 2).float(), teacher.architecture.size)
        return teacher.encode(scaled.permute(0, 2, 3, 1))


def mix_up(pictures: Tensor, trust: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """Blend the first `share` of a batch with its last pictures. Their masks then count for nothing."""
    count = round(share * len(pictures))
    if not count:
        return pictures, trust
    weights = torch.linspace(0.1, 0.5, count, device=pictures.device).view(-1, 1, 1, 1)
    blended = torch.lerp(pictures[:count].float(), pictures[-count:].float(), weights).to(pictures.dtype)
    return torch.cat([blended, pictures[count:]]), torch.cat([0 * trust[:count], trust[count:]])


def _coarse_features(features: list[Tensor]) -> Tensor:
    return torch.cat([features[2], resized_like(features[3], features[2])], 1)


def _map_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """The Kullback-Leibler divergence of the softened maps."""
    student, teacher = logits / TEMPERATURE, teacher_logits / TEMPERATURE
    cross_entropy, entropy = (
        functional.binary_cross_entropy_with_logits(maps, teacher.sigmoid(), reduction="none")
        for maps in (student, teacher)
    )
    weights = 1 + NEAR_POLYP * torch.maximum(logits.detach(), teacher_logits).sigmoid()
    return TEMPERATURE**2 * (weights * (cross_entropy - entropy)).mean()
