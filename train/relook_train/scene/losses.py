"""The scene network's losses. Each leaves out what a view's labels do not say."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from relook_train.scene.dataset import FIELD_VIEWS, SceneItem

TEMPERATURE = 0.1  # of the contrastive loss
LABEL_NOISE = 0.03  # in shares of the field: no lumen label is more exact than this
SMOOTHING = 0.02  # keeps wrong labels from driving logits without bound


def scene_losses(outputs: dict[str, Tensor], batch: SceneItem) -> dict[str, Tensor]:
    """Each head's weighted loss, for the outputs of a batch's flattened pictures."""
    _, identity, *of_field = (torch.as_tensor(part) for part in batch)
    views, flags, tool_map, lumen, unknowable = (part.flatten(0, 1) for part in of_field)
    by_item = {name: output.unflatten(0, (len(identity), -1)) for name, output in outputs.items()}
    field = {name: output[:, :FIELD_VIEWS].flatten(0, 1) for name, output in by_item.items()}
    # A tool is in view if it is in any cell, so real tools, which have no mask, train the map too.
    tool = field["tool"].amax((1, 2))
    cells = functional.binary_cross_entropy_with_logits(
        field["tool"], tool_map.nan_to_num(), reduction="none"
    )
    return {
        "view": 2 * _partial_cross_entropy(field["view_class"], views),
        "tool": _flag_loss(tool, flags[:, 0]) + 4 * _weighted_mean(cells, tool_map.isfinite()),
        "caecum": 0.7 * _flag_loss(field["caecum"][:, 0], flags[:, 1]),
        "preparation": 0.4 * _flag_loss(field["preparation"][:, 0], flags[:, 2]),
        "lumen": 0.25 * _lumen_loss(field["lumen"], lumen, unknowable),
        "embedding": 0.4 * _contrastive_loss(by_item["embedding"][:, FIELD_VIEWS:], identity),
    }


def _weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / weights.sum().clamp(min=1)


def _partial_cross_entropy(logits: Tensor, right: Tensor) -> Tensor:
    """Minus the log of the probability of all the right answers together."""
    log_chances = logits.log_softmax(1)
    loss = -log_chances.masked_fill(~right, -math.inf).logsumexp(1)
    return (loss - SMOOTHING / 2 * log_chances.mean(1)).mean()


def _flag_loss(logits: Tensor, flags: Tensor) -> Tensor:
    labels = flags[:, 0] * (1 - SMOOTHING) + SMOOTHING / 2
    losses = functional.binary_cross_entropy_with_logits(logits, labels, reduction="none")
    return _weighted_mean(losses, flags[:, 1])


def _lumen_loss(predicted: Tensor, truth: Tensor, unknowable: Tensor) -> Tensor:
    """A Laplace likelihood, whose scale becomes the expected error; it tends to 1 where nothing shows."""
    known, log_scale = truth[:, 0].isfinite(), predicted[:, 2].clamp(-4, 2)
    error = ((predicted[:, :2] - truth.nan_to_num()).square().sum(1) + LABEL_NOISE**2).sqrt()
    likelihood = torch.where(known, error, 1) / log_scale.exp() + log_scale - math.log(LABEL_NOISE)
    # The likelihood alone would give up on the hard views.
    return _weighted_mean(likelihood, known + 0.3 * unknowable) + 4 * _weighted_mean(error, known)


def _contrastive_loss(pairs: Tensor, identity: Tensor) -> Tensor:
    """Khosla et al., "Supervised Contrastive Learning", NeurIPS 2020."""
    embeddings, identity = functional.normalize(pairs.flatten(0, 1)), identity.repeat_interleave(2)
    itself = torch.eye(len(identity), dtype=torch.bool, device=identity.device)
    log_chances = (embeddings @ embeddings.T / TEMPERATURE).masked_fill(itself, -1e4).log_softmax(1)
    same = (identity[:, None] == identity) & ~itself
    return -((log_chances * same).sum(1) / same.sum(1)).mean()
