"""Everything needed to build a network again. A recipe holds it, and so does a model file."""

from typing import Annotated, Any, Literal

import pydantic
from pydantic import Discriminator, Field, NonNegativeInt, PositiveInt, Tag

Ablation = Literal["transformer", "dual_decoder", "merge_modules", "ps_encoder", "ccm"]


class Section(pydantic.BaseModel):
    """A table of a recipe. A misspelt key is an error."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True)


class AnyNetwork(Section):
    """What every kind of segmenter has."""

    encoder: str  # a timm name
    size: Annotated[int, Field(ge=32, le=1024)]
    crf: bool = False  # refines the outline, outside training


class Light(AnyNetwork):
    """The shipped models: any encoder, and a light decoder."""

    kind: Literal["light"] = "light"
    widths: tuple[PositiveInt, PositiveInt, PositiveInt] = (96, 48, 24)  # decoder, coarse to fine
    token_detail: NonNegativeInt = 0  # channels that a transformer's tokens unfold into, at twice their grid
    depth: PositiveInt | None = None  # keep only this many of a transformer's blocks


class PsNet(AnyNetwork):
    """PSNet, with its paper's ablations. docs/papers.md describes the keys."""

    kind: Literal["psnet"] = "psnet"
    size: Annotated[int, Field(ge=32, le=1024, multiple_of=16)]
    width: Annotated[int, Field(ge=8, multiple_of=2)] = 64  # the first PS stage's; each doubles it
    merge_width: PositiveInt = 64
    mu: PositiveInt = 64
    without: tuple[Ablation, ...] = ()
    only_map: str | None = None  # in place of the mean, outside training

    @pydantic.model_validator(mode="after")
    def _has_an_encoder(self) -> "PsNet":
        if {"transformer", "ps_encoder"} <= set(self.without):
            raise ValueError("one of the two encoders must stay")
        return self


class PrapNet(AnyNetwork):
    """PRAPNet. docs/papers.md describes the keys."""

    kind: Literal["prapnet"] = "prapnet"
    output_stride: Literal[8, 16, 32] = 8
    atrous_rates: Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=6)] = (2, 3, 4, 5)
    widths: tuple[PositiveInt, PositiveInt, PositiveInt] = (256, 64, 32)  # decoder, coarse to fine


class Scene(AnyNetwork):
    """The scene network, which is no segmenter. Its encoder is a MobileNetV3 or an EfficientNet."""

    kind: Literal["scene"] = "scene"
    size: Annotated[int, Field(ge=64, le=1024, multiple_of=32)]
    crf: Literal[False] = False
    embedding: PositiveInt = 128  # the length of a polyp's appearance vector


def _kind(given: Any) -> str:
    return given.get("kind", "light") if isinstance(given, dict) else getattr(given, "kind", "light")


Architecture = Annotated[
    Annotated[Light, Tag("light")]
    | Annotated[PsNet, Tag("psnet")]
    | Annotated[PrapNet, Tag("prapnet")]
    | Annotated[Scene, Tag("scene")],
    Discriminator(
        _kind, custom_error_type="kind", custom_error_message="kind is light, psnet, prapnet or scene"
    ),
]
read_architecture = pydantic.TypeAdapter[Architecture](Architecture).validate_python
