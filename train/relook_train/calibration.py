"""Measure the ranges from which OpenVINO derives an INT8 graph, and keep them if they cost nothing."""

import dataclasses
from contextlib import closing

import numpy as np
from rich.progress import track

from relook.arrays import Floats
from relook.console import stderr
from relook.inference.int8 import in_fp32, linear_layers
from relook.inference.model import Model
from relook.inference.openvino import OpenVinoRuntime, import_openvino
from relook.perception.field import find_field
from relook.scoring.overlap import FrameScore
from relook.stills import outline_still
from relook_train.data.sets import Labels, Sample
from relook_train.data.splits import Split
from relook_train.metrics import mean_dice, outlined_share

PICTURES = 96
DICE_ALLOWANCE = 0.003


def int8_ranges(model: Model, data: Split) -> Floats | None:
    """A segmenter's ranges on training pictures; None if they cost validation Dice or add false outlines."""
    ranges = _measure(model, data.training[:: max(len(data.training) // PICTURES, 1)])
    if ranges is None:
        stderr.print(f"{model.name} has no linear layers, so INT8 would gain nothing.")
        return None
    (dice, false), (int8_dice, int8_false) = (
        _validate(dataclasses.replace(model, int8_ranges=given), data.validation) for given in (None, ranges)
    )
    is_kept = int8_dice >= dice - DICE_ALLOWANCE and int8_false <= false
    stderr.print(
        f"INT8 is {'kept' if is_kept else 'left out'}: it takes validation Dice from {dice:.4f} to "
        f"{int8_dice:.4f}, and false outlines from {false:.1%} to {int8_false:.1%}."
    )
    return ranges if is_kept else None


def _measure(model: Model, samples: list[Sample]) -> Floats | None:
    """The lowest, mean and highest input of each channel of each linear layer."""
    folded, core = in_fp32(model), import_openvino().Core()
    if not (inputs := [layer.input[0] for layer in linear_layers(folded)]):
        return None
    graph = core.read_model(folded.serialise())
    graph.add_outputs(inputs)
    compiled, seen = core.compile_model(graph, "CPU"), []
    for sample in track(samples, "Calibrating", console=stderr, transient=True):
        screen = sample.read()[0]
        results = compiled(find_field(screen).picture(screen, model.size)[None])
        tokens = [results[name].reshape(-1, results[name].shape[-1]) for name in inputs]
        seen.append([np.concatenate([of(one, 0) for one in tokens]) for of in (np.min, np.mean, np.max)])
    low, mean, high = np.array(seen).swapaxes(0, 1)
    return np.array([low.min(0), mean.mean(0), high.max(0)], np.float16).astype(np.float32)


def _validate(model: Model, samples: list[Sample]) -> tuple[float, float]:
    """Mean Dice on polyps, and the share of polyp-free pictures that get an outline."""
    with closing(OpenVinoRuntime(model)) as runtime:
        known = (sample.read() for sample in samples if sample.labels is not Labels.POLYP_SOMEWHERE)
        frames = [FrameScore.of(outline_still(runtime, screen), truth) for screen, truth in known]
    polyps, clear = [f for f in frames if f.true], [f for f in frames if not f.true]
    return mean_dice(polyps, 0) if polyps else 0, outlined_share(clear, model.threshold) if clear else 0
