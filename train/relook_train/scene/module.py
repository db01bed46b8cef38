"""The scene network's training, as Lightning runs it."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from relook_train.architecture import Light
from relook_train.data.sets import Sample
from relook_train.distillation import encode_as_teacher
from relook_train.module import MONITORED, RecipeModule
from relook_train.networks import Segmenter
from relook_train.networks.layers import resized_like
from relook_train.recipe import Recipe
from relook_train.scene.dataset import FIELD_VIEWS, SceneEpoch, SceneItem
from relook_train.scene.losses import scene_losses
from relook_train.scene.network import WIDE, SceneNetwork, centre_mean
from relook_train.scene.sources import Sources

DEFAULT_TEACHER = Light(encoder="vit_small_patch14_dinov2.lvd142m", size=196)  # only its encoder is used


class FeatureImitation(nn.Module):
    """The loss against a teacher's features, which keep a small network general on few recordings.

    Its heads exist only in training.
    """

    def __init__(self, student: SceneNetwork, teacher: Segmenter) -> None:
        super().__init__()
        self._unsaved = [teacher.eval().requires_grad_(False)]  # a list keeps it out of checkpoints
        width = teacher.encoder.channels[-1]
        self.cells = nn.ModuleList(
            nn.Conv2d(given, width, 1) for given in (student.encoder.channels[2], WIDE)
        )
        self.whole = nn.Linear(WIDE, width)
        self.polyp = nn.Linear(student.architecture.embedding, width)

    def forward(self, pictures: Tensor, features: list[Tensor], embeddings: Tensor) -> Tensor:
        """For each cell, for the whole picture, and for a crop's embedding."""
        middle, wide = features
        wanted = resized_like(encode_as_teacher(self._unsaved[0], pictures)[-1], middle).float()
        cells = self.cells[0](middle) + resized_like(self.cells[1](wide), middle)
        in_crops = [
            one.unflatten(0, (-1, FIELD_VIEWS + 2))[:, FIELD_VIEWS:].flatten(0, 1)
            for one in (self.polyp(embeddings), centre_mean(wanted))
        ]
        pairs = (cells, wanted), (self.whole(wide.mean((2, 3))), wanted.mean((2, 3))), in_crops
        # Without their mean, features no longer agree merely because all of it is colon.
        agreement = [
            functional.cosine_similarity(ours.float(), its - its.mean(0)).mean() for ours, its in pairs
        ]
        return 1 - torch.stack(agreement).mean()


class SceneTraining(RecipeModule):
    """Trains the scene network on the first of `samples`, and gives its loss on the second."""

    def __init__(
        self,
        network: SceneNetwork,
        recipe: Recipe,
        samples: tuple[list[Sample], list[Sample]],
        photographs: list[list[Path]],
        origin: dict[str, Any],
        teacher: Segmenter | None = None,
    ) -> None:
        super().__init__(network, recipe, thresholds={}, origin=origin)
        self.sources = Sources(samples[0], photographs, recipe)
        self.validation_sources = Sources(samples[1], [], recipe)
        self.imitation = None
        if recipe.imitation:
            self.imitation = FeatureImitation(
                network, teacher or Segmenter(DEFAULT_TEACHER, recipe.pretrained)
            )

    def train_dataloader(self) -> DataLoader[SceneItem]:
        """This epoch's items: `views.repeats` for each training picture."""
        recipe = self.recipe
        length = recipe.views.repeats * len(self.sources.annotations)
        seed = [recipe.seed, self.current_epoch]
        return self.loader_of(SceneEpoch(self.sources, recipe.architecture.size, seed, length))

    def val_dataloader(self) -> DataLoader[SceneItem]:
        """One batch, the same in every epoch: enough to see trouble. `evaluate` gives the real figures."""
        recipe = self.recipe
        items = SceneEpoch(
            self.validation_sources, recipe.architecture.size, [recipe.seed], recipe.batch_size
        )
        return DataLoader(items, recipe.batch_size)

    def training_step(self, batch: SceneItem) -> Tensor:
        """The sum of the heads' losses, and of the teacher's."""
        pictures = torch.as_tensor(batch.pictures).flatten(0, 1)
        outputs, features = self.network.outputs_and_features(pictures)
        loss = torch.stack(list(self._losses(outputs, batch).values())).sum()
        if self.imitation:
            loss = loss + self.recipe.imitation * self.imitation(pictures, features, outputs["embedding"])
        self.log("loss", loss, on_step=False, on_epoch=True, prog_bar=True, sync_dist=True, batch_size=1)
        return loss

    def validation_step(self, batch: SceneItem) -> None:
        """Log each head's loss."""
        losses = self._losses(self.network(torch.as_tensor(batch.pictures).flatten(0, 1)), batch)
        total = self.checked_loss(sum(loss.item() for loss in losses.values()))
        self.log_dict({MONITORED: total, **losses}, prog_bar=True, sync_dist=True, batch_size=1)

    def _losses(self, outputs: dict[str, Tensor], batch: SceneItem) -> dict[str, Tensor]:
        with torch.autocast(self.device.type, enabled=False):
            return scene_losses(outputs, batch)
