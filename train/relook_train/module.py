"""A network with its loss, optimiser and validation, as Lightning runs them."""

import math
from collections import ChainMap
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import lightning
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader

from relook.cores import usable_cores
from relook.errors import RelookError
from relook.perception.field import find_field
from relook.perception.outlines import find_outlines
from relook.scaling import rescale
from relook.scoring.overlap import FrameScore
from relook_train.data.datasets import ImageCache, TrainingEpoch, TrainingView, nearest_polyp
from relook_train.data.sets import Sample
from relook_train.distillation import Distillation, mix_up
from relook_train.losses import LOSSES
from relook_train.metrics import MIN_SCORE, found_share, mean_dice, outlined_share
from relook_train.networks import Segmenter
from relook_train.optimising import build_optimiser, rate_schedule
from relook_train.recipe import Recipe
from relook_train.thresholds import choose_thresholds

MONITORED = "validation_loss"


class RecipeModule(lightning.LightningModule):
    """What every network's training shares: the recipe's optimiser, the loader and the checkpoint."""

    def __init__(
        self, network: Any, recipe: Recipe, thresholds: dict[str, float], origin: dict[str, Any]
    ) -> None:
        super().__init__()
        self.network = network.to(memory_format=torch.channels_last)
        self.recipe, self.thresholds, self.origin = recipe, thresholds, origin
        for stage in network.encoder.stages()[: recipe.optimiser.frozen_stages]:
            stage.requires_grad_(False)

    def loader_of(self, views: Any) -> DataLoader[Any]:
        """Batches of an epoch's data set, in its own order."""
        on_gpu = self.device.type == "cuda"
        return DataLoader(
            views,
            max(min(self.recipe.batch_size, len(views)) // self.trainer.world_size, 2),
            drop_last=True,
            # On a CPU, loader processes would only take cores from the network.
            num_workers=max(usable_cores() // self.trainer.num_devices - 1, 1) if on_gpu else 0,
            pin_memory=on_gpu,
        )

    def checked_loss(self, loss: float) -> float:
        """Pass the validation loss through this: it stops before the last sound checkpoint is overwritten."""
        if not math.isfinite(loss):
            raise RelookError(
                f"training diverged in epoch {self.current_epoch + 1}; lower the recipe's rates"
            )
        return loss

    def configure_optimizers(self) -> Any:
        """The recipe's optimiser, with a schedule that moves at every step."""
        settings = self.recipe.optimiser
        optimiser = build_optimiser(
            self, self.network.encoder.stages(), settings, fused=self.trainer.precision != "16-mixed"
        )
        shares = rate_schedule(self.recipe, self.trainer.estimated_stepping_batches)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, shares)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def configure_gradient_clipping(self, *_: Any, **__: Any) -> None:
        """Lightning's own refuses a fused optimiser."""
        torch.nn.utils.clip_grad_norm_(self.parameters(), self.recipe.optimiser.max_gradient)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Refuse to resume with another kind of teacher."""
        if checkpoint["state_dict"].keys() != self.state_dict().keys():
            raise RelookError(
                "this run began with another --teacher, or with none; give the same command again"
            )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Store all that an export needs beside the weights."""
        checkpoint["relook"] = {
            "recipe": self.recipe.model_dump(mode="json"),
            "thresholds": self.thresholds,
            "origin": self.origin,
        }


class Training(RecipeModule):
    """Trains a segmenter on the first of `samples`, and sets its thresholds on the second."""

    def __init__(
        self,
        network: Segmenter,
        recipe: Recipe,
        samples: tuple[list[Sample], list[Sample]],
        thresholds: dict[str, float],
        origin: dict[str, Any],
        teacher: Segmenter | None = None,
    ) -> None:
        super().__init__(network, recipe, thresholds, origin)
        self.images, self.validation_samples = ImageCache(samples[0], recipe.architecture.size), samples[1]
        self._scored: dict[int, tuple[FrameScore, float]] = {}  # with its loss
        self.distillation = teacher and Distillation(network, teacher, recipe)

    def train_dataloader(self) -> DataLoader[TrainingView]:
        """This epoch's augmented views."""
        views = TrainingEpoch(self.images, self.recipe, self.current_epoch)
        if self.device.type == "cuda":
            self.images.read_ahead()
        return self.loader_of(views)

    def val_dataloader(self) -> DataLoader[Any]:
        """The indices of the validation samples."""
        return DataLoader(range(len(self.validation_samples)), self.recipe.batch_size)  # type: ignore[arg-type]

    def training_step(self, batch: list[Tensor]) -> Tensor:
        """The loss against the masks, and against the teacher where there is one."""
        pictures, polyp, nearest, trust = batch
        if self.distillation:
            pictures, trust = mix_up(pictures, trust, share=self.recipe.views_in(self.current_epoch).mixup)
        features = self.network.encode(pictures)
        logits = self.network.decoder(features)
        loss = self._loss(logits, polyp, nearest, trust)
        if self.distillation:
            loss = loss + self.distillation(pictures, features, logits)
        self.log("loss", loss, on_step=False, on_epoch=True, prog_bar=True, sync_dist=True)
        return loss

    def _loss(self, logits: Tensor, *truth: Tensor) -> Tensor:
        with torch.autocast(self.device.type, enabled=False):
            return LOSSES[self.recipe.loss](logits.float(), *truth)

    def validation_step(self, indices: Tensor) -> None:
        """A picture at a time: its figures then do not depend on how the set was shared out."""
        side = self.recipe.architecture.size
        with ThreadPoolExecutor() as readers:
            read = list(readers.map(Sample.read, (self.validation_samples[i] for i in indices.tolist())))
        for index, (screen, truth) in zip(indices.tolist(), read, strict=True):
            field = find_field(screen)
            polyp = rescale(field.crop(truth), side, side)
            arrays = field.picture(screen, side), polyp, nearest_polyp(polyp), np.array(1.0)
            picture, *view = (torch.from_numpy(array)[None].to(self.device) for array in arrays)
            logits = self.network(picture)
            frame = FrameScore.of(find_outlines(logits[0].cpu().numpy(), field, MIN_SCORE), truth)
            self._scored[index] = frame, self._loss(logits, *view).item()

    def on_validation_epoch_end(self) -> None:
        """Set the thresholds on all polyp-free validation frames together, and log the figures."""
        shares: list[Any] = [self._scored] * self.trainer.world_size
        if len(shares) > 1:
            torch.distributed.all_gather_object(shares, self._scored)
        # By index, since Lightning repeats pictures to give every process as many.
        gathered, self._scored = dict(sorted(ChainMap(*shares).items())), {}
        polyps = [frame for frame, _ in gathered.values() if frame.true]
        polyp_free = [frame for frame, _ in gathered.values() if not frame.true]
        figures = {MONITORED: self.checked_loss(float(np.mean([loss for _, loss in gathered.values()])))}
        if polyp_free:
            self.thresholds = choose_thresholds(polyp_free, self.recipe.false_outlines)
            figures["false_outlines_at_half"] = outlined_share(polyp_free, 0.5)
        figures["threshold"] = threshold = self.thresholds["normal"]
        if polyps:
            figures["dice"] = mean_dice(polyps, threshold)
            figures["dice_at_half"] = mean_dice(polyps, 0.5)
            figures["found"] = found_share(polyps, threshold)
        self.log_dict(figures, prog_bar=True, sync_dist=True)
