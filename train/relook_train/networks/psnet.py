"""PSNet: "Dual encoder-decoder-based deep polyp segmentation network for colonoscopy images",
Scientific Reports 2023.

docs/papers.md lists what the text leaves open, and what was chosen.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from relook.errors import RelookError
from relook_train.architecture import PsNet
from relook_train.networks.encoders import Encoder, Transformer
from relook_train.networks.layers import resized
from relook_train.networks.psnet_modules import (
    DilatedTransformerDecoder,
    LocalFeatureExtraction,
    MergeModule,
    PartialDecoder,
    PsDecoder,
)

STRIDES = (2, 4, 8, 16)
STARTING_SPREAD = 0.02


class DualEncoder(Encoder):
    """Gives the PS encoder's four maps, then the transformer's tokens; an ablation leaves either out."""

    pixel_statistics = ((0.5,) * 3, (0.5,) * 3)

    def __init__(self, architecture: PsNet, pretrained: bool) -> None:
        super().__init__()
        without = architecture.without
        self.channels = [] if "ps_encoder" in without else [architecture.width * s // 2 for s in STRIDES]
        self.local = nn.ModuleList(
            LocalFeatureExtraction(inputs, outputs, "ccm" not in without)
            for inputs, outputs in zip([3, *self.channels], self.channels, strict=False)
        )
        _prepare(self.local)
        self.transformer = (
            None
            if "transformer" in without
            else Transformer(architecture.encoder, architecture.size, pretrained)
        )
        if self.transformer:
            expected = self.transformer.transformer.pretrained_cfg
            self.pixel_statistics = expected["mean"], expected["std"]

    def stages(self) -> list[nn.Module]:
        """The transformer's parts, from the input onwards."""
        return self.transformer.stages() if self.transformer else []

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """The PS encoder's feature maps, finest first, and then the tokens."""
        features = [pictures]
        for stage in self.local:
            features.append(stage(functional.max_pool2d(features[-1], 2)))
        return features[1:] + (self.transformer.taps(pictures, [-1], "NLC") if self.transformer else [])


class DualDecoder(nn.Module):
    """The PS decoder, the transformer's decoder and the merge modules. Each gives a candidate map."""

    def __init__(self, architecture: PsNet, encoder: DualEncoder) -> None:
        super().__init__()
        self.size, self.only_map = architecture.size, architecture.only_map
        without, local, width = architecture.without, encoder.channels, architecture.merge_width
        mu = architecture.mu if encoder.transformer else 0
        self.partial = PartialDecoder(encoder.transformer.width, mu) if encoder.transformer else None
        joined = {stride: mu + own for stride, own in zip(STRIDES, local or [0] * 4, strict=True)}

        self.heads = nn.ModuleDict()  # each gives a candidate map
        self.strides = {}  # for the heads that take both encoders' maps, joined at one scale
        if "dual_decoder" in without:
            self.heads["encoder"], self.strides["encoder"] = nn.Conv2d(joined[16], 1, 1), 16
        else:
            if mu:
                self.heads["transformer"] = DilatedTransformerDecoder(mu, width, self.size)
            if local:
                self.heads["ps"] = PsDecoder(local, self.size, "ccm" not in without)
            for stride in () if "merge_modules" in without else STRIDES:
                name = f"merge{stride}"
                self.heads[name], self.strides[name] = MergeModule(joined[stride], width), stride
        if self.only_map not in (None, *self.heads):
            raise RelookError(f"{self.only_map}: no such map; this PSNet has {', '.join(self.heads)}")
        _prepare(self)

    def forward(self, features: list[Tensor]) -> Tensor:
        """Equation 3: the mean of the candidates' logits."""
        maps = self.candidates(features)
        if self.only_map and not self.training:
            return maps[self.only_map]
        first, *others = maps.values()
        return sum(others, first) * (1 / len(maps))

    def candidates(self, features: list[Tensor]) -> dict[str, Tensor]:
        """Each head's logits by its name, at the input's size."""
        local, partial = (features[:-1], [self.partial(features[-1])]) if self.partial else (features, [])
        maps = {}
        for name, head in self.heads.items():
            if stride := self.strides.get(name):
                level = STRIDES.index(stride)
                both = [*local[level : level + 1], *(resized(one, self.size // stride) for one in partial)]
                logits = head(torch.cat(both, 1))
            else:
                logits = head(local if name == "ps" else partial[0])
            maps[name] = resized(logits, self.size)
        return maps


def _prepare(untrained: nn.Module) -> None:
    for layer in untrained.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.normal_(layer.weight, std=STARTING_SPREAD)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
