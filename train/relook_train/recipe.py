"""Recipes: small TOML files that say how a model is trained."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from relook.errors import RelookError
from relook.files import read_text
from relook_train.architecture import Architecture, Light, Scene, Section
from relook_train.data.splits import Protocol

BUILT_IN = Path(__file__).parent / "recipes"

Share = Annotated[float, Field(ge=0, le=1)]


class Optimiser(Section):
    """AdamW's settings, and the schedule of its learning rate."""

    encoder_rate: PositiveFloat
    decoder_rate: PositiveFloat
    layer_decay: Share = 1.0  # each encoder stage learns this much slower than the next
    frozen_stages: NonNegativeInt = 0  # the first stages cost the most to train, and change least
    weight_decay: NonNegativeFloat = 0.02
    warm_up: Share = 0.04
    warm_up_from: Share = 0.0  # of the full rate
    schedule: Literal["cosine", "polynomial", "constant"] = "cosine"
    max_gradient: PositiveFloat = 2.0


class Augmentation(Section):
    """The chance of each augmentation. docs/training.md describes them."""

    style: Literal["video", "classic", "unchanged"] = "video"  # "video" alone has the shares, but for glints
    repeats: PositiveInt = 1  # views of each picture in an epoch
    mosaic: Share = 0.0
    close_up: Share = 0.3
    polyp_free_close_up: Share = 0.45
    wall_close_up: Share = 0.5
    filling_polyp: Share = 0.0
    pasted_polyp: Share = 0.1
    erased_polyp: Share = 0.3
    degraded: Share = 0.4
    glints: Share = 0.0
    screen: Share = 0.4  # each of another rim, a black box and text
    instrument: Share = 0.05
    mixup: Share = 0.0  # only a teacher can label these, so it needs `distillation` or `imitation`


class Closing(Section):
    """The last epochs, with views of their own. Mosaics teach much, but make glints look like far polyps."""

    epochs: NonNegativeInt = 0
    views: Augmentation = Augmentation()
    restart: Share = 0.0  # if not 0, the schedule ends before them, and runs again from this share


class Recipe(Section):
    """All that decides a training run, apart from its data, teacher and starting weights."""

    name: str
    architecture: Architecture
    optimiser: Optimiser
    views: Augmentation = Augmentation()
    closing: Closing = Closing()
    loss: Literal["peaks", "iou", "cross_entropy_dice"] = "peaks"
    protocol: Protocol = "all"
    sets: tuple[str, ...] = ()  # only these, where any are named
    epochs: PositiveInt
    keep: Literal["last", "best"] = "last"  # best is by the validation loss
    patience: PositiveInt | None = None  # epochs without a better validation loss, after which it stops
    batch_size: Annotated[int, Field(ge=2)] = 16
    seed: NonNegativeInt = 0
    pretrained: bool = True
    teacher_trust: Share = 1.0  # what a model-labelled edge counts for, beside a drawn one
    imitation: NonNegativeFloat = 0.0  # the weight of matching a teacher's features, where one is given
    distillation: NonNegativeFloat = 0.0  # the weight of matching its two maps
    frames_per_clip: PositiveInt = 40  # a longer clip counts for no more stills than this
    int8: bool = False  # try it when the model is exported
    hold_out: Share = 0.1  # of the training recordings; used only where the data has no val/
    false_outlines: Share = 0.04  # the threshold outlines this share of polyp-free validation frames

    def views_in(self, epoch: int) -> Augmentation:
        """The augmentation of this epoch, counted from 0."""
        return self.closing.views if epoch >= self.epochs - self.closing.epochs else self.views

    @pydantic.model_validator(mode="after")
    def _fits_together(self) -> "Recipe":
        if (self.imitation or self.distillation) and not isinstance(self.architecture, Light | Scene):
            raise ValueError("imitation and distillation need the light architecture")
        if self.closing.views.repeats not in (1, self.views.repeats):
            raise ValueError("closing.views.repeats: every epoch has the length that views.repeats gives")
        return self


def read_recipe(name_or_path: str) -> Recipe:
    """Read a built-in recipe by its name, or a TOML file."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(name_or_path, Path(name_or_path))
    if not path.exists():
        raise RelookError(f"{path}: no such recipe file; the built-in recipes are {', '.join(built_in)}")
    try:
        return Recipe.model_validate({"name": path.stem} | tomllib.loads(read_text(path)))
    except pydantic.ValidationError as error:
        faults = (f"{_key(fault['loc'])}: {fault['msg']}" for fault in error.errors())
        raise RelookError(f"{path}: {'; '.join(faults)}") from error
    except tomllib.TOMLDecodeError as error:
        raise RelookError(f"{path}: not valid TOML: {error}") from error


def _key(location: tuple[int | str, ...]) -> str:
    """As the user wrote it: without the architecture's kind, which pydantic sets in."""
    parts = location[:1] + location[2:] if location[:1] == ("architecture",) else location
    return ".".join(map(str, parts)) or "recipe"
