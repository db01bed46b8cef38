"""A trained network with what is known about it, from a checkpoint or a model file."""

import pickle
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import onnx
import torch

from relook.arrays import Floats
from relook.errors import RelookError
from relook.inference.model import read_model
from relook_train.architecture import Scene, read_architecture
from relook_train.networks import Segmenter
from relook_train.scene.network import SceneNetwork


@dataclass(frozen=True)
class Trained:
    """A network with its weights, and the facts that its model file records."""

    name: str
    network: Any  # a `Segmenter`, or another module that `build_network` makes
    thresholds: dict[str, float]
    origin: dict[str, Any]
    int8_ranges: Floats | None = None

    def with_settings(self, **settings: Any) -> "Trained":
        """The same weights, under settings of the architecture that have none of their own."""
        architecture = self.network.architecture.model_dump() | settings
        network = _with_weights(architecture, self.network.state_dict(), self.name)
        return replace(self, network=network, int8_ranges=None if settings else self.int8_ranges)


def load_trained(source: str) -> Trained:
    """From a checkpoint, a model file, or a shipped model's name. Nothing in the file is run."""
    if zipfile.is_zipfile(source) and not source.endswith(".pt2"):
        checkpoint = read_checkpoint(Path(source))
        facts = checkpoint["relook"]
        weights = {name.removeprefix("network."): value for name, value in checkpoint["state_dict"].items()}
        network = _with_weights(facts["recipe"]["architecture"], weights, source)
        origin = facts["origin"] | {"epochs_run": checkpoint["epoch"] + 1}
        return Trained(facts["recipe"]["name"], network, facts["thresholds"], origin)

    model = read_model(source)
    if model.is_program:
        raise RelookError(f"{source}: a .pt2 program cannot be loaded back; name its ONNX model")
    weights = {
        tensor.name: torch.from_numpy(onnx.numpy_helper.to_array(tensor).copy())
        for tensor in onnx.load_from_string(model.content).graph.initializer
    }
    network = _with_weights(model.architecture, weights, source)
    return Trained(model.name, network, model.thresholds, model.origin, model.int8_ranges)


def read_checkpoint(path: Path) -> dict[str, Any]:
    """Read a checkpoint that `fit` wrote, without running any code from it."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError) as error:
        raise RelookError(f"{path}: not a Relook checkpoint, or a damaged one") from error
    if not isinstance(checkpoint, dict) or "relook" not in checkpoint:
        raise RelookError(f"{path}: not a Relook checkpoint")
    return checkpoint


def build_network(architecture: dict[str, Any], pretrained: bool = False) -> torch.nn.Module:
    """The untrained network that a checkpoint's or model file's `architecture` describes."""
    chosen = read_architecture(architecture)
    return SceneNetwork(chosen, pretrained) if isinstance(chosen, Scene) else Segmenter(chosen, pretrained)


def _with_weights(architecture: dict[str, Any], weights: dict[str, torch.Tensor], source: str) -> Any:
    network = build_network(architecture)
    missing = network.load_state_dict(weights, strict=False).missing_keys
    if lost := [name for name in missing if not name.endswith("num_batches_tracked")]:
        raise RelookError(f"{source}: lacks {len(lost)} of its network's weights, such as {lost[0]}")
    return network.eval()
