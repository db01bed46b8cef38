"""Measure a scene model on DATA/val, DATA/clips/val and DATA/photographs/val. Nothing here needs torch."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.progress import track
from rich.table import Table

from relook.arrays import Image
from relook.console import stderr
from relook.images import list_images, read_image
from relook.inference import Runtime, open_runtime
from relook.inference.model import Model
from relook.labels.masks import read_mask
from relook.perception.field import find_field
from relook.perception.scene import SceneEstimate, SceneSettings
from relook.procedure.landmarks import LandmarkSettings
from relook_train.data.sets import find_samples
from relook_train.scene.annotations import Annotation, annotation_of, find_photographs, frame_annotation
from relook_train.scene.effects import hide_corner
from relook_train.scene.painting import unlabelled
from relook_train.scene.procedural import through_scope
from relook_train.scene.reidentification import Sighting, match_rates, sight_polyp

LANDMARKS = LandmarkSettings()
PHOTOGRAPH_CROPS = 200
Figures = dict[str, list[float]]  # each figure is the mean of its list


@dataclass(frozen=True)
class Picture:
    """A validation still, or a frame of a validation clip."""

    screen: Image
    known: Annotation
    mask: Image | None
    clip: str | None = None
    time: float = 0.0


def evaluate_scene(model: Model, runtime_name: str, data: Path) -> dict[str, dict[str, Any]]:
    """Each figure by name, with its `value` and the `count` of pictures or pairs behind it."""
    figures: Figures = {}
    sightings: list[Sighting] = []
    with closing(open_runtime(model, runtime_name)) as runtime:
        stderr.print(f"Running {runtime}")
        pictures = chain(_stills(data / "val"), _frames(data / "clips" / "val"))
        for picture in track(pictures, "Evaluating", console=stderr, transient=True):
            field = find_field(picture.screen)
            for name, value in _judge(runtime, field.picture(picture.screen, model.size), picture):
                figures.setdefault(name, []).append(value)
            if picture.clip and picture.mask is not None and picture.mask.any():
                seen = sight_polyp(runtime, picture.screen, field, picture.mask)
                sightings.append(Sighting(clip=picture.clip, time=picture.time, embeddings=seen))
        figures |= _photographs(runtime, find_photographs(data, "val"))
    figures = dict(sorted((figures | match_rates(sightings, data / "clips" / "truth.csv")).items()))
    return {name: {"value": float(np.mean(one)), "count": len(one)} for name, one in figures.items() if one}


def print_scene_evaluation(figures: dict[str, dict[str, Any]]) -> None:
    """Print what `evaluate_scene` gave as a table."""
    table = Table("Figure", "Value", "Count", box=box.SIMPLE)
    for name, figure in figures.items():
        table.add_row(name, f"{figure['value']:.3f}", str(figure["count"]))
    Console(markup=False).print(table)


def _stills(folder: Path) -> Iterator[Picture]:
    for sample in find_samples(folder):
        screen, mask = sample.read()
        yield Picture(screen=screen, known=annotation_of(sample), mask=mask)


def _frames(folder: Path) -> Iterator[Picture]:
    from relook.video.sources import open_video

    for clip in sorted(folder.glob("*.mp4")):
        masks = list_images(folder / clip.stem) if (folder / clip.stem).is_dir() else []
        by_index = {int(mask.stem): mask for mask in masks}
        with open_video(clip) as frames:
            for frame in frames:
                yield Picture(
                    screen=frame.rgb(),
                    known=frame_annotation(clip.stem, frame.index),
                    mask=read_mask(by_index[frame.index]) if frame.index in by_index else None,
                    clip=clip.stem,
                    time=frame.time,
                )


def _estimate(runtime: Runtime, square: Image) -> SceneEstimate:
    return SceneEstimate.from_outputs(runtime.infer_checked(np.ascontiguousarray(square)))


def _judge(runtime: Runtime, square: Image, picture: Picture) -> Iterable[tuple[str, float]]:
    """This picture's part in each figure that its labels bear on."""
    known, settings, scene = picture.known, SceneSettings(), _estimate(runtime, square)
    is_clear = scene.view(settings) == "clear"
    yield "view: tissue judged outside", scene.view(settings) == "outside"
    yield "view: tissue stored black", scene.views["outside"] >= settings.private
    if known.view:
        yield (
            ("view: clear judged clear", is_clear)
            if known.view == "clear"
            else ("view: unusable noticed", not is_clear)
        )
    if not picture.clip and picture.mask is not None and picture.mask.any():
        yield "view: polyp stills that can start a finding", scene.may_be_clear(settings)
    if known.tool is not None:
        yield "tool: noticed" if known.tool else "tool: false", scene.tool >= settings.tool
    if known.caecum is None:
        yield "caecum: claimed in other sets", scene.caecum >= LANDMARKS.caecum
    else:
        covered = _estimate(runtime, hide_corner(unlabelled(square), mirrored=False).picture)
        yield (
            "caecum: noticed" if known.caecum else "caecum: left colon told apart",
            (covered.caecum >= LANDMARKS.caecum) == known.caecum,
        )
        if (adequate := known.adequate_preparation) is not None:
            name = "preparation: adequate right" if adequate else "preparation: inadequate right"
            yield name, (covered.adequate_preparation >= LANDMARKS.adequate_preparation) == adequate
    if known.lumen:
        place = np.subtract(scene.lumen, 0.5)
        turned = np.subtract(_estimate(runtime, square.transpose(1, 0, 2)).lumen, 0.5)
        yield "lumen: error, in fields", float(np.hypot(*(place - known.lumen)))
        yield "lumen: error of always the centre", float(np.hypot(*known.lumen))
        yield "lumen: change when transposed", float(np.hypot(*(place - turned[::-1])))
        yield "lumen: uncertainty", scene.lumen_uncertainty
    elif known.lumen_unknowable:
        yield "lumen: uncertainty where unknowable", scene.lumen_uncertainty


def _photographs(runtime: Runtime, folders: list[list[Path]]) -> Figures:
    paths, rng, scenes = list(chain(*folders)), np.random.default_rng(0), []
    for index in range(PHOTOGRAPH_CROPS if paths else 0):
        crop = through_scope(read_image(paths[index % len(paths)]), runtime.model.size, rng, warm=True)
        scenes.append(_estimate(runtime, crop.picture & crop.inside[..., None]))
    settings = SceneSettings()
    return {
        "photographs: judged clear": [scene.view(settings) == "clear" for scene in scenes],
        "photographs: judged outside": [scene.view(settings) == "outside" for scene in scenes],
        "photographs: stored as tissue": [scene.views["outside"] < settings.private for scene in scenes],
    }
