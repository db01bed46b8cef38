"""Distillation: the network learns what a teacher makes of the very same views.

A mask says only "not polyp" of folds, stool and glare; a teacher's features tell them apart, and its maps
say how nearly each passed for a polyp. Romero et al., "FitNets: Hints for Thin Deep Nets", ICLR 2015;
Beyer et al., "Knowledge Distillation: A Good Teacher Is Patient and Consistent", CVPR 2022.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relook_train.losses import cross_entropy
from relook_train.networks.layers import conv_block, resized_like
from relook_train.teaching import Teacher

HIDDEN = 512
TEMPERATURE = 2.0  # softens the maps, so that near misses count


class Imitation(nn.Module):
    """A head that exists only in training; gives the network's distance from its teacher."""

    def __init__(self, channels: list[int], teacher: Teacher) -> None:
        super().__init__()
        self.teacher = teacher
        wanted = sum(teacher.trained.network.encoder.channels[2:])
        self.head = nn.Sequential(conv_block(sum(channels[2:]), HIDDEN, 1), nn.Conv2d(HIDDEN, wanted, 1))

    def forward(self, pictures: Tensor, features: list[Tensor], logits: Tensor) -> Tensor:
        their_features, their_logits = self.teacher.look(pictures)
        answer = self.head(_coarse(features))
        with torch.autocast(pictures.device.type, enabled=False):
            # Each channel is standardised, so that the few strongest do not drown the rest.
            wanted = resized_like(_coarse(their_features), answer)
            wanted = functional.batch_norm(wanted, None, None, training=True)
            likeness = functional.cosine_similarity(answer.float(), wanted.float()).mean()
            chances = (resized_like(their_logits, logits).float() / TEMPERATURE).sigmoid()
            maps = cross_entropy(logits.float() / TEMPERATURE, chances).mean()
        return 1 - likeness + TEMPERATURE**2 * maps


def _coarse(features: list[Tensor]) -> Tensor:
    return torch.cat([features[2], resized_like(features[3], features[2])], 1)
