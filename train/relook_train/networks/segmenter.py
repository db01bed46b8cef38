"""An encoder and a decoder behind the input that every runtime gives: uint8 RGB."""

import torch
from torch import Tensor, nn

from relook_train.architecture import Architecture, Light, PrapNet, PsNet
from relook_train.networks import prapnet, psnet
from relook_train.networks.crf import MeanFieldCrf
from relook_train.networks.decoder import Decoder
from relook_train.networks.depthwise import fit_depthwise_for_cpu
from relook_train.networks.encoders import Encoder, build_encoder


class PictureNetwork(nn.Module):
    """An encoder that takes a batch of uint8 RGB squares."""

    pixel_mean: Tensor
    pixel_scale: Tensor

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder
        mean, spread = 255 * torch.tensor(encoder.pixel_statistics).view(2, 1, 3, 1, 1)
        self.register_buffer("pixel_mean", mean.clone(), persistent=False)
        self.register_buffer("pixel_scale", 1 / spread, persistent=False)

    def encode(self, pictures: Tensor) -> list[Tensor]:
        """The encoder's feature maps, from fine to coarse."""
        return self.encoder((self._planes(pictures) - self.pixel_mean) * self.pixel_scale)

    def _planes(self, pictures: Tensor) -> Tensor:
        # TensorRT parses a uint8 input only if it is cast before it is transposed.
        return pictures.to(self.pixel_mean.dtype).permute(0, 3, 1, 2)


class Segmenter(PictureNetwork):
    """A network that outlines polyps."""

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        encoder, decoder = _parts(architecture, pretrained)
        super().__init__(encoder)
        self.architecture, self.decoder = architecture, decoder
        fit_depthwise_for_cpu(self)
        self.crf = MeanFieldCrf() if architecture.crf else None

    def forward(self, pictures: Tensor) -> Tensor:
        """Batch x size x size x RGB in; batch x maps of float32 logits out."""
        logits = self.decoder(self.encode(pictures))
        return (self.crf(logits, self._planes(pictures)) if self.crf else logits).float()


def _parts(architecture: Architecture, pretrained: bool) -> tuple[Encoder, nn.Module]:
    if isinstance(architecture, PsNet):
        dual = psnet.DualEncoder(architecture, pretrained)
        return dual, psnet.DualDecoder(architecture, dual)
    if isinstance(architecture, PrapNet):
        residual = prapnet.DilatedResNet(architecture, pretrained)
        return residual, prapnet.PrapDecoder(architecture, residual.channels)
    assert isinstance(architecture, Light)
    encoder = build_encoder(architecture, pretrained)
    return encoder, Decoder(encoder.channels, architecture.widths)
