"""The optimiser and its schedule, as a recipe asks for them."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from relook_train.recipe import Optimiser, Recipe

POLYNOMIAL_DEGREE = 0.98  # PSNet's


def build_optimiser(
    trained: nn.Module, stages: list[nn.Module], settings: Optimiser, fused: bool = True
) -> torch.optim.Optimizer:
    """AdamW, in which the pretrained `stages` learn more slowly. With no weight decay, this is plain Adam.

    It must not be `fused` under FP16 loss scaling, or gradients would be clipped while still scaled.
    """
    rates = {
        parameter: settings.encoder_rate * settings.layer_decay**depth
        for depth, stage in enumerate(reversed(stages))
        for parameter in stage.parameters()
    }
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for parameter in trained.parameters():
        if parameter.requires_grad:
            decay = settings.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((rates.get(parameter, settings.decoder_rate), decay), []).append(parameter)
    return torch.optim.AdamW(
        [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()],
        fused=fused,
    )


def rate_schedule(recipe: Recipe, steps: float) -> Callable[[int], float]:
    """The share of the full rate at each step."""
    closing = recipe.closing
    if not closing.restart or not 0 < closing.epochs < recipe.epochs:
        return _one_run(recipe.optimiser, steps)
    turn = steps * (1 - closing.epochs / recipe.epochs)
    first, second = _one_run(recipe.optimiser, turn), _one_run(recipe.optimiser, steps - turn)
    return lambda step: first(step) if step < turn else closing.restart * second(round(step - turn))


def _one_run(settings: Optimiser, steps: float) -> Callable[[int], float]:
    warm_steps = max(settings.warm_up * steps, 1)

    def share(step: int) -> float:
        rising = settings.warm_up_from + (1 - settings.warm_up_from) * min((step + 1) / warm_steps, 1)
        if settings.schedule == "cosine":
            return rising * (1 + math.cos(math.pi * step / steps)) / 2
        if settings.schedule == "polynomial":
            return rising * min(max(steps - step, 0) / max(steps - warm_steps, 1), 1) ** POLYNOMIAL_DEGREE
        return rising

    return share
