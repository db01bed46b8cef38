"""Training losses. Each takes a batch of logits, then the fields of its `TrainingView`s."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from relook_train.data.datasets import MOST_POLYPS
from relook_train.networks.layers import resized

PEAK_WEIGHT = 0.5
MIN_VISIBLE = 0.001  # of the picture; a smaller sliver at the rim need not be recognised
LEEWAY = 9  # map cells; a peak this near a polyp is not a false one
SMOOTHING = 0.01  # keeps peaks out of saturation, where they no longer rank anything


def peaks_loss(logits: Tensor, polyp: Tensor, nearest: Tensor, trust: Tensor) -> Tensor:
    """Good outlines from the first map, and a trustworthy peak from the last, for each polyp of any size."""
    truth = functional.avg_pool2d(polyp[:, None].float() / 255, 2)
    outline = resized(logits[:, :1], truth.shape[-1])
    around = _around_each_polyp(nearest, truth)
    visible = ((truth * around).mean((2, 3)) >= MIN_VISIBLE).float()
    per_polyp = visible / visible.sum(1, keepdim=True).clamp(min=1).sqrt()
    overlaps = overlap_loss(outline.sigmoid() * around, truth * around)
    shape = cross_entropy(outline, truth)[:, 0] + (overlaps * per_polyp).sum(1)

    confidence = resized(logits[:, -1:], min(logits.shape[-1], math.ceil(polyp.shape[-1] / 4)))
    coarse = functional.adaptive_avg_pool2d(truth, confidence.shape[-1])
    wall = functional.max_pool2d(coarse, LEEWAY, 1, LEEWAY // 2) == 0
    true_peaks = _peak_loss(confidence, (coarse > 0.5) & _around_each_polyp(nearest, coarse), 1 - SMOOTHING)
    silence = (cross_entropy(confidence, coarse) + PEAK_WEIGHT * _peak_loss(confidence, wall, SMOOTHING))[
        :, 0
    ]
    # Even a model-labelled mask is sure that its polyp is there. Only a view with no label at all is not.
    found = PEAK_WEIGHT * (true_peaks * per_polyp).sum(1) * (trust > 0)
    return (trust.float() * (shape + silence) + found).mean()


def iou_loss(logits: Tensor, polyp: Tensor, _nearest: Tensor, trust: Tensor) -> Tensor:
    """PSNet's. Its equation 2 prints the IoU itself."""
    logits, truth = _at_full_size(logits, polyp)
    return (trust * overlap_loss(logits.sigmoid(), truth).mean(1)).float().mean()


def cross_entropy_dice_loss(logits: Tensor, polyp: Tensor, _nearest: Tensor, trust: Tensor) -> Tensor:
    """PRAPNet's."""
    logits, truth = _at_full_size(logits, polyp)
    chance = logits.sigmoid()
    dice = (2 * (chance * truth).sum((2, 3)) + 1) / ((chance + truth).sum((2, 3)) + 1)
    return (trust * (cross_entropy(logits, truth) + 1 - dice).mean(1)).float().mean()


LOSSES: dict[str, Callable[..., Tensor]] = {
    "peaks": peaks_loss,
    "iou": iou_loss,
    "cross_entropy_dice": cross_entropy_dice_loss,
}


def _at_full_size(logits: Tensor, polyp: Tensor) -> tuple[Tensor, Tensor]:
    logits = resized(logits, polyp.shape[-1])
    return logits, (polyp[:, None].float() / 255).expand_as(logits)


def cross_entropy(logits: Tensor, truth: Tensor) -> Tensor:
    """For each picture and map."""
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").flatten(2).mean(2)


def overlap_loss(chance: Tensor, truth: Tensor) -> Tensor:
    """One minus the soft IoU, for each picture and map."""
    both = (chance * truth).sum((2, 3))
    return 1 - (both + 1) / ((chance + truth).sum((2, 3)) - both + 1)


def _around_each_polyp(nearest: Tensor, like: Tensor) -> Tensor:
    """A map for each polyp, true where no other is nearer."""
    numbers = functional.interpolate(nearest[:, None], like.shape[2:], mode="nearest-exact")
    return numbers == torch.arange(MOST_POLYPS, device=numbers.device).view(1, -1, 1, 1)


def _peak_loss(confidence: Tensor, regions: Tensor, target: float) -> Tensor:
    """Judge a region by its peak, as the engine does; a soft peak, so that runners-up learn too."""
    confidence, regions = confidence.flatten(2), regions.flatten(2)
    weights = torch.where(regions, 2 * confidence.detach(), -1e4).softmax(2)
    peaks = (weights * confidence).sum(2, keepdim=True)
    return cross_entropy(peaks, torch.full_like(peaks, target)) * regions.any(2)
