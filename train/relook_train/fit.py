"""Run a recipe, or go on with a run that was stopped."""

import hashlib
import pickle
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import lightning
import torch
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint, TQDMProgressBar
from lightning.pytorch.callbacks.progress.tqdm_progress import Tqdm
from lightning.pytorch.plugins import TorchSyncBatchNorm
from timm.layers.norm_act import convert_sync_batchnorm

from relook.console import stderr
from relook.errors import RelookError
from relook.files import not_ours
from relook_train.architecture import Scene
from relook_train.curves import Curves
from relook_train.data.clips import clip_samples
from relook_train.data.sets import Labels, Sample
from relook_train.data.splits import fingerprint, split
from relook_train.module import MONITORED, Training
from relook_train.recipe import Recipe
from relook_train.scene.annotations import find_photographs
from relook_train.scene.module import SceneTraining
from relook_train.teaching import label_with_teacher
from relook_train.thresholds import LOWEST_THRESHOLDS
from relook_train.trained import Trained, build_network, load_trained, read_checkpoint

CHECKPOINT, BEST = "last.ckpt", "best.ckpt"


class ProgressOnStderr(TQDMProgressBar):
    """Lightning's own bar writes to stdout, which is for results."""

    def init_train_tqdm(self) -> Tqdm:
        """One bar for each epoch."""
        return Tqdm(file=sys.stderr, dynamic_ncols=True, disable=self.is_disabled, mininterval=1)

    def init_validation_tqdm(self) -> Tqdm:
        """Validation is too short to need one."""
        return Tqdm(disable=True)


class SharedBatchNorm(TorchSyncBatchNorm):
    """Several GPUs normalise a batch as one would. Torch's own conversion drops timm's fused activations."""

    def apply(self, model: torch.nn.Module) -> torch.nn.Module:
        """The model with synchronised batch norms."""
        return convert_sync_batchnorm(model)


def fit(
    recipe: Recipe,
    data: Path,
    out: Path,
    init: str | None = None,
    teacher: str | None = None,
    devices: int | None = None,
    machines: int = 1,
) -> Path | None:
    """Train, and give the checkpoint to keep; of several processes, only the first gives it.

    A checkpoint already in `out` is resumed. Without `devices`, every GPU is used, or else the CPU.
    """
    lightning.seed_everything(recipe.seed, verbose=False)
    checkpoint = out / CHECKPOINT
    resuming = checkpoint.exists()
    for name in () if resuming else ("curves.csv", "curves.png", BEST):
        if (out / name).exists():
            raise not_ours(out / name)
    if resuming and Recipe.model_validate(read_checkpoint(checkpoint)["relook"]["recipe"]) != recipe:
        raise RelookError(f"{out}: holds a run of another recipe; choose another --out")
    if devices and torch.cuda.is_available() and devices > torch.cuda.device_count():
        raise RelookError(f"--devices {devices}: this machine has {torch.cuda.device_count()} GPUs")

    start = load_trained(str(checkpoint)) if resuming else _starting_point(recipe, init)
    samples, origin = _prepare_data(recipe, data, out, teacher)
    taught_by = (
        load_trained(teacher).network if teacher and (recipe.imitation or recipe.distillation) else None
    )
    if resuming:
        # A run that 0.3.0 began has only its counts to compare.
        if any(start.origin.get(key, origin[key]) != origin[key] for key in ("data", "data_digest")):
            raise RelookError(f"{out}: holds a run on other data; choose another --out")
        stderr.print(f"Resuming {checkpoint} after epoch {start.origin['epochs_run']} of {recipe.epochs}.")
    origin = start.origin if resuming else origin | ({"init": start.origin} if init else {})
    on_gpu = torch.cuda.is_available()
    trainer = lightning.Trainer(
        default_root_dir=out,
        max_epochs=recipe.epochs,
        accelerator="cuda" if on_gpu else "cpu",
        devices=devices or "auto",
        num_nodes=machines,
        plugins=[SharedBatchNorm()] if on_gpu else None,
        precision=_precision(),
        reload_dataloaders_every_n_epochs=1,
        num_sanity_val_steps=0,
        benchmark=on_gpu,
        logger=False,
        enable_model_summary=False,
        callbacks=_callbacks(recipe, out),
    )
    network = start.network.train()
    module = (
        SceneTraining(network, recipe, samples, find_photographs(data, "train"), origin, teacher=taught_by)
        if isinstance(recipe.architecture, Scene)
        else Training(network, recipe, samples, start.thresholds, origin, teacher=taught_by)
    )
    trainer.fit(module, ckpt_path=checkpoint if resuming else None, weights_only=True)
    return out / (BEST if recipe.keep == "best" else CHECKPOINT) if trainer.is_global_zero else None


def _prepare_data(
    recipe: Recipe, data: Path, out: Path, teacher: str | None
) -> tuple[tuple[list[Sample], list[Sample]], dict[str, Any]]:
    """Training and validation samples, and what a model trained on them must say of its origin."""
    parts = split(data, recipe.protocol, recipe.hold_out, recipe.seed, recipe.sets)
    training = parts.training
    if recipe.protocol == "all" and not recipe.sets:
        training = training + clip_samples(data / "clips" / "train", unpack_to=out / "clips")
    origin: dict[str, Any] = {"recipe": recipe.model_dump(mode="json"), "commit": _commit()}
    if parts.test:
        origin["resplit"] = {"protocol": recipe.protocol, "test": [fingerprint(one) for one in parts.test]}
    if teacher:
        origin["teacher"] = load_trained(teacher).origin
    if teacher and any(sample.labels is Labels.POLYP_SOMEWHERE for sample in training):
        training = label_with_teacher(training, teacher, out / "model-labelled")
    usable = [sample for sample in training if sample.is_outlined or sample.labels is Labels.POLYP_FREE]
    if left_out := len(training) - len(usable):
        reason = "the teacher was unsure of them" if teacher else "--teacher would outline them"
        stderr.print(f"{left_out} polyp frames have no mask and are left out; {reason}.")
    if not any(sample.is_outlined for sample in usable):
        raise RelookError(f"{data}: no training picture has a mask")
    validation = [sample for sample in parts.validation if sample.labels is not Labels.POLYP_SOMEWHERE]
    if not validation:
        raise RelookError(f"{data}: no validation picture has a mask or is polyp-free")
    origin["data"] = {"train": _count(usable), "val": _count(validation)}
    origin["data_digest"] = _digest(usable + validation)
    return (usable, validation), origin


def _callbacks(recipe: Recipe, out: Path) -> list[lightning.Callback]:
    saving = partial(ModelCheckpoint, out, enable_version_counter=False, save_on_train_epoch_end=True)
    callbacks = [Curves(out), ProgressOnStderr()]
    if recipe.patience:
        callbacks.append(EarlyStopping(MONITORED, patience=recipe.patience))
    if recipe.keep == "best":
        callbacks.append(saving(Path(BEST).stem, MONITORED))
    return [*callbacks, saving(Path(CHECKPOINT).stem)]


def _starting_point(recipe: Recipe, init: str | None) -> Trained:
    if init is None:
        network = build_network(recipe.architecture.model_dump(), recipe.pretrained)
        return Trained(recipe.name, network, LOWEST_THRESHOLDS, {})
    start = load_trained(init)
    if start.network.architecture != recipe.architecture:
        raise RelookError(
            f"{init}: is {start.network.architecture}, but the recipe has {recipe.architecture}"
        )
    return start


def _precision() -> Any:
    old_gpu = torch.cuda.is_available() and not torch.cuda.is_bf16_supported(including_emulation=False)
    return "16-mixed" if old_gpu else "bf16-mixed"


def _count(samples: list[Sample]) -> dict[str, int]:
    return dict(Counter(sample.set_name for sample in samples))


def _digest(samples: list[Sample]) -> str:
    """Changes with any picture or mask, and with their order, but not with the folder that they lie in."""
    digest = hashlib.sha256()
    for sample in samples:
        for path in filter(None, (sample.image, sample.mask)):
            digest.update(path.read_bytes())
        digest.update(pickle.dumps(sample.annotation.regions) if sample.annotation else b"")
    return digest.hexdigest()[:16]


def _commit() -> str | None:
    checkout = Path(__file__).parents[2]
    if not (checkout / ".git").exists():
        return None
    command = ["git", "-C", str(checkout), "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or None
