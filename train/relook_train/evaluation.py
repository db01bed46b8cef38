"""Score a model, or saved maps, on data sets. Nothing here needs torch."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rich.progress import track

from relook.arrays import Floats, Image
from relook.console import stderr
from relook.errors import RelookError
from relook.images import list_images, read_image
from relook.inference import open_runtime
from relook.inference.model import Model, load_model
from relook.perception.field import FieldOfView
from relook.perception.outlines import fill_outlines, find_outlines, to_probability
from relook.scoring.overlap import FrameScore, Overlap
from relook.scoring.settings import SCORING
from relook.stills import infer_still
from relook_train.data.sets import Labels, Sample, find_samples
from relook_train.data.splits import fingerprint, recording_of
from relook_train.error_sheet import ErrorSheet
from relook_train.metrics import (
    MIN_SCORE,
    boundary_error,
    box_dice,
    found_share,
    mean_dice,
    outlined_share,
    paper_overlap,
)
from relook_train.thresholds import cross_validated_false_outlines

MAP_THRESHOLD = 0.5  # saved maps bring no operating threshold
SIZES = {"small": (0, 0.02), "medium": (0.02, 0.1), "large": (0.1, 1)}  # the mask's share of the picture


@dataclass(frozen=True)
class Scored:
    """One picture's metrics."""

    sample: Sample
    frame: FrameScore
    pixels: int
    paper: Overlap | None  # only where there is a polyp to overlap
    boundary_error: float | None  # only where it was found
    box_dice: float | None  # only where the polyp has just a box

    @classmethod
    def of(cls, sample: Sample, frame: FrameScore, chances: Floats, drawn: Image, truth: Image) -> "Scored":
        """Measure the probability map `chances` and the predicted mask `drawn` against the truth."""
        paper = paper_overlap(chances, truth) if frame.true else None
        found = frame.true and Overlap.between(drawn, truth).dice >= SCORING.hit_dice
        has_boxes = sample.annotation and sample.annotation.has_boxes
        return cls(
            sample=sample,
            frame=frame,
            pixels=truth.size,
            paper=paper,
            boundary_error=boundary_error(drawn, truth) if found else None,
            box_dice=box_dice(drawn, sample.draw(truth)) if has_boxes else None,
        )


def evaluate_model(
    name: str, runtime_name: str, data: Path, sheet: ErrorSheet | None = None
) -> dict[str, Any]:
    """Run a model on every set in `data`. Returns what `evaluate --json` prints."""
    model = load_model(name)
    samples = _unseen_by(model, data)
    runtime = open_runtime(model, runtime_name)
    stderr.print(f"Running {runtime}")
    scored = []
    for sample in track(samples, "Evaluating", console=stderr, transient=True):
        screen, truth = sample.read()
        logits, field = infer_still(runtime, screen)
        outlines = find_outlines(logits, field, MIN_SCORE)
        drawn = fill_outlines([one for one in outlines if one.score >= model.threshold], *truth.shape[::-1])
        frame = FrameScore.of(outlines, truth)
        scored.append(Scored.of(sample, frame, _chances(logits[0], field, truth), drawn, truth))
        _add_to(sheet, sample, screen, truth, drawn)
    runtime.close()
    described = {"name": model.name, "runtime": runtime.name, "precision": runtime.precision}
    summary = _summarise(scored, model.threshold) | _trade_off(scored, model.thresholds)
    return {"model": described} | summary | _cross_validate(scored, model)


def evaluate_maps(maps: Path, data: Path, sheet: ErrorSheet | None = None) -> dict[str, Any]:
    """Sets that have no folder of maps are left out; a set with only some of its maps is an error."""
    if not maps.is_dir():
        raise RelookError(f"{maps}: no such folder")
    samples = find_samples(data)
    names = list(dict.fromkeys(sample.set_name for sample in samples))
    found = {}
    for name in names:
        places = [maps / name, maps / Path(name).name] + [maps] * (len(names) == 1)
        if folder := next((place for place in places if place.is_dir()), None):
            found[name] = folder, {path.stem: path for path in list_images(folder)}
    if not found:
        raise RelookError(f"{maps}: has no folder named after a set ({', '.join(names)})")

    is_0_or_1 = all(read_image(path).max() <= 1 for _, paths in found.values() for path in paths.values())
    scored, full = [], 1 if is_0_or_1 else 255
    for sample in (sample for sample in samples if sample.set_name in found):
        folder, paths = found[sample.set_name]
        if sample.image.stem not in paths:
            raise RelookError(f"{sample.image}: has no map in {folder}")
        screen, truth = sample.read()
        chances = cv2.resize(read_image(paths[sample.image.stem])[..., 0], truth.shape[::-1]) / full
        drawn = (chances >= MAP_THRESHOLD) * np.uint8(255)
        scored.append(Scored.of(sample, FrameScore.of_mask(drawn > 0, truth), chances, drawn, truth))
        _add_to(sheet, sample, screen, truth, drawn)
    return _summarise(scored, MAP_THRESHOLD)


def _unseen_by(model: Model, data: Path) -> list[Sample]:
    """A re-split trains on most of the usual test sets, so only what it held back can test it."""
    samples = find_samples(data)
    if resplits := list(_resplits(model.origin)):
        held = set.intersection(*resplits)
        samples = [
            replace(sample, set_name=Path(sample.set_name).name)
            for sample in samples
            if fingerprint(sample) in held
        ]
        if not samples:
            raise RelookError(f"{data}: has none of the pictures that {model.name}'s re-split held back")
        stderr.print(
            f"{model.name} was trained on a re-split: scoring {len(samples)} pictures that it held back."
        )
    return samples


def _resplits(origin: dict[str, Any]) -> Iterator[set[str]]:
    """What each held back: its own, and those of the models that it started from or was taught by."""
    if "resplit" in origin:
        yield set(origin["resplit"]["test"])
    for parent in ("init", "teacher"):
        yield from _resplits(origin[parent]) if parent in origin else ()


def _add_to(sheet: ErrorSheet | None, sample: Sample, screen: Image, truth: Image, drawn: Image) -> None:
    if sheet and sample.labels is not Labels.POLYP_SOMEWHERE:
        sheet.add(f"{sample.set_name}/{sample.image.name}", screen, truth, drawn)


def _chances(logits: Floats, field: FieldOfView, like: Image) -> Floats:
    chances = np.zeros(like.shape, np.float32)
    inside = field.crop(chances)
    inside[:] = 0.5 + np.tanh(cv2.resize(logits, inside.shape[::-1]) / 2) / 2
    inside[field.mask_at(*inside.shape) == 0] = 0
    return chances


def _summarise(scored: list[Scored], threshold: float) -> dict[str, Any]:
    by_set = defaultdict(list)
    for one in scored:
        by_set[one.sample.set_name].append(one)
    sets = {name: _summarise_set(members, threshold) for name, members in by_set.items()}
    masked = [figures for figures in sets.values() if "operating" in figures]
    mean = {
        protocol: Overlap.mean([Overlap(**figures[protocol]) for figures in masked])._asdict()
        for protocol in (("operating", "paper") if masked else ())
    }
    sizes = {
        name: {"images": len(frames), **_polyp_figures(frames, threshold)}
        for name, (least, most) in SIZES.items()
        if (frames := [one.frame for one in scored if least < one.frame.true / one.pixels <= most])
    }
    return {"threshold": threshold, "sets": sets, "mean": mean, "sizes": sizes}


def _trade_off(scored: list[Scored], thresholds: dict[str, float]) -> dict[str, Any]:
    known = [one.frame for one in scored if one.sample.labels is not Labels.POLYP_SOMEWHERE]
    polyps, polyp_free = [f for f in known if f.true], [f for f in known if not f.true]
    if not polyps or not polyp_free:
        return {}

    def point(threshold: float) -> dict[str, float]:
        quiet = {"threshold": threshold, "false_outlines": outlined_share(polyp_free, threshold)}
        return quiet | _polyp_figures(polyps, threshold)

    return {
        "sensitivities": {name: point(threshold) for name, threshold in thresholds.items()},
        "curve": [point(to_probability(logit)) for logit in np.arange(-3, 8, 0.25).tolist()],
    }


def _cross_validate(scored: list[Scored], model: Model) -> dict[str, float]:
    """A threshold flatters the frames that it was set on, so this sets it again without each recording."""
    recordings = defaultdict(list)
    for one in scored:
        if not one.frame.true and one.sample.labels is not Labels.POLYP_SOMEWHERE:
            recordings[recording_of(one.sample)].append(one.frame)
    allowed = model.origin.get("recipe", {}).get("false_outlines")
    if len(recordings) < 2 or allowed is None:
        return {}
    return {"cross_validated_false_outlines": cross_validated_false_outlines(recordings, allowed)}


def _polyp_figures(frames: list[FrameScore], threshold: float) -> dict[str, float]:
    return {"dice": mean_dice(frames, threshold), "found": found_share(frames, threshold)}


def _summarise_set(members: list[Scored], threshold: float) -> dict[str, Any]:
    figures: dict[str, Any] = {"images": len(members)}
    if unoutlined := [one.frame for one in members if one.sample.labels is Labels.POLYP_SOMEWHERE]:
        figures["any_outline"] = outlined_share(unoutlined, threshold)
    hits = [one.box_dice >= SCORING.hit_dice for one in members if one.box_dice is not None]
    members = [one for one in members if one.sample.labels is not Labels.POLYP_SOMEWHERE]
    if polyps := [one.frame for one in members if one.frame.true]:
        figures["operating"] = Overlap.mean([frame.overlap(threshold) for frame in polyps])._asdict()
        figures["paper"] = Overlap.mean([one.paper for one in members if one.paper])._asdict()
        hits += [frame.overlap(threshold).dice >= SCORING.hit_dice for frame in polyps]
    if hits:
        figures["found"] = float(np.mean(hits))
    if errors := [one.boundary_error for one in members if one.boundary_error is not None]:
        figures["boundary_error"] = float(np.mean(errors))
    if polyp_free := [one.frame for one in members if not one.frame.true]:
        figures["false_outlines"] = outlined_share(polyp_free, threshold)
    return figures
