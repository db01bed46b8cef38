"""The scene network: one small encoder, with a head for each thing that it says about a picture."""

import torch
from torch import Tensor, nn

from relook.perception.scene import VIEWS
from relook_train.architecture import Scene
from relook_train.networks.depthwise import fit_depthwise_for_cpu
from relook_train.networks.encoders import MobileEncoder
from relook_train.networks.layers import conv_block, resized_like
from relook_train.networks.segmenter import PictureNetwork

CELL = 16  # pixels for each cell of the tool map
WIDE, HIDDEN, SPATIAL = 640, 256, 96  # channels


class SceneNetwork(PictureNetwork):
    """Gives the named outputs that `relook.perception.scene` reads."""

    cell_centres: Tensor

    def __init__(self, architecture: Scene, pretrained: bool = False) -> None:
        encoder = MobileEncoder(architecture.encoder, pretrained)
        last_stage = encoder.stages()[-1]
        assert isinstance(last_stage, nn.Sequential)
        del last_stage[2:]  # a quarter of the weights, and the model file has to stay small
        super().__init__(encoder)
        self.architecture = architecture
        _, fine, middle, coarse = encoder.channels
        self.widen = conv_block(coarse, WIDE, 1)
        self.narrow = conv_block(WIDE, SPATIAL, 1)
        self.spatial = nn.Sequential(
            conv_block(middle + SPATIAL, SPATIAL, 1),
            conv_block(SPATIAL, SPATIAL, groups=SPATIAL),
            conv_block(SPATIAL, SPATIAL, 1),
        )
        self.maps = nn.Conv2d(SPATIAL, 4, 1)  # a tool; a vote's weight; the vote, as a step to the lumen
        self.summarise = nn.Sequential(
            nn.Linear(WIDE + middle + fine + SPATIAL, HIDDEN), nn.Hardswish(), nn.Dropout(0.1)
        )
        self.classify = nn.Linear(HIDDEN, len(VIEWS) + 3)
        self.embed = nn.Sequential(
            nn.Linear(2 * WIDE + middle, architecture.embedding, bias=False),
            nn.BatchNorm1d(architecture.embedding, affine=False),
        )
        fit_depthwise_for_cpu(self)
        cells = architecture.size // CELL
        steps = (torch.arange(cells) + 0.5) / cells - 0.5
        centres = torch.stack(torch.meshgrid(steps, steps, indexing="xy")).flatten(1)
        self.register_buffer("cell_centres", centres, persistent=False)

    def forward(self, pictures: Tensor) -> dict[str, Tensor]:
        """Batch x size x size x RGB in; float32 outputs by name out."""
        return self.outputs_and_features(pictures)[0]

    def outputs_and_features(self, pictures: Tensor) -> tuple[dict[str, Tensor], list[Tensor]]:
        """The outputs, and the middle and coarse feature maps, which a teacher guides in training."""
        _, fine, middle, coarse = self.encode(pictures)
        wide = self.widen(coarse)
        spatial = self.spatial(torch.cat([middle, resized_like(self.narrow(wide), middle)], 1))
        maps = self.maps(spatial)
        pooled = [features.mean((2, 3)) for features in (wide, middle, fine, spatial)]
        logits = self.classify(self.summarise(torch.cat(pooled, 1)))
        # Every cell votes for the lumen's place, so the answer moves with the picture and can lie outside it.
        votes = maps[:, 2:].flatten(2) + self.cell_centres
        lumen = (votes * maps[:, 1:2].flatten(2).softmax(2)).sum(2)
        outputs = {
            "view_class": logits[:, :-3],
            "tool": maps[:, 0],
            "caecum": logits[:, -3:-2],
            "preparation": logits[:, -2:-1],
            "lumen": torch.cat([lumen, logits[:, -1:].to(lumen.dtype)], 1),
            "embedding": self.embed(torch.cat([pooled[0], centre_mean(wide), centre_mean(middle)], 1)),
        }
        return {name: output.float() for name, output in outputs.items()}, [middle, wide]


def centre_mean(features: Tensor) -> Tensor:
    """The mean over the middle of a map, where a crop has its polyp."""
    side = features.shape[2]
    margin = side // 5
    return features[:, :, margin : side - margin, margin : side - margin].mean((2, 3))
