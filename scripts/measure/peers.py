"""Relook beside what a user would build instead: python -m scripts.measure.peers VIDEO

A peer is an OpenCV loop around a network with random weights, and no tracking or alerts. Only its loop
is timed. Relook's time is that of the whole command, from start-up to the written reports.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import cv2
import numpy as np
import timm
import torch
import typer

from relook.arrays import Floats
from relook.cores import usable_cores
from relook.inference import open_runtime
from relook.inference.model import load_model
from relook.inference.openvino import import_openvino
from relook.video.sources import open_video
from scripts.measure.timing import median_ms

SIDE = 352
PEER_SECONDS, WARM_UP = 6.0, 10  # of a peer's loop, and frames before it
YOLO, PVT = "YOLO11n-seg", "PVTv2-B2 encoder"
PEER_OF = {"fast": YOLO, "accurate": PVT}

Network = Callable[[Floats], object]


def peer_networks() -> dict[str, Any]:
    """The networks to compare with, by name, with random weights."""
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_VERBOSE": "false", "YOLO_CONFIG_DIR": tempfile.gettempdir()}
    from ultralytics.nn.tasks import SegmentationModel

    yolo = SegmentationModel("yolo11n-seg.yaml", nc=1, verbose=False).eval().fuse(verbose=False)
    yolo.model[-1].export = True
    return {YOLO: yolo, PVT: timm.create_model("pvt_v2_b2", features_only=True).eval()}


def under_openvino(network: Any) -> Network:
    """Compile a PyTorch network with OpenVINO's default settings."""
    openvino, example = import_openvino(), torch.zeros(1, 3, SIDE, SIDE)
    with warnings.catch_warnings(action="ignore"):
        network(example)  # YOLO makes its anchors on the first call, which tracing must not see
        graph = openvino.convert_model(network, example_input=example, input=list(example.shape))
    held_back = {"INFERENCE_PRECISION_HINT": "f32"} if os.environ.get("ONEDNN_MAX_CPU_ISA") else {}
    return openvino.Core().compile_model(graph, "CPU", held_back).create_infer_request().infer


def under_torch(network: Any) -> Network:
    """Run a PyTorch network eagerly on NumPy input."""
    return torch.inference_mode()(lambda planes: network(torch.from_numpy(planes)))


def peer_rate(video: Path, network: Network) -> float:
    """The frames a second of a plain loop that decodes, preprocesses and infers."""
    capture, frames, start = cv2.VideoCapture(str(video)), -WARM_UP, perf_counter()
    while perf_counter() - start < PEER_SECONDS and (picture := capture.read()[1]) is not None:
        network(cv2.dnn.blobFromImage(picture, 1 / 255, (SIDE, SIDE), swapRB=True))
        frames += 1
        start = start if frames else perf_counter()
    return frames / (perf_counter() - start)


def decoding_rate(video: Path) -> float:
    """The frames a second of decoding alone."""
    with open_video(video) as frames:
        start = perf_counter()
        return sum(1 for _ in islice(frames, 1500)) / (perf_counter() - start)


def relook_rate(video: Path, model: str) -> float:
    """The frames a second of a whole `relook analyze` command."""
    with tempfile.TemporaryDirectory() as out:
        options = ["--out", out, "--model", model, "--runtime", "openvino", "--withdrawal-from", "0"]
        start = perf_counter()
        subprocess.run(
            [sys.executable, "-m", "relook_app", "analyze", video, *options], check=True, capture_output=True
        )
        seconds = perf_counter() - start
        return json.loads(next(Path(out).glob("*/report.json")).read_bytes())["source"]["frames"] / seconds


def main(video: Path, rounds: Annotated[int, typer.Option(min=1)] = 3) -> None:
    """Print the median frame rate of each model and peer over `rounds` passes."""
    networks = peer_networks()
    compiled = {name: under_openvino(network) for name, network in networks.items()}
    alone = {PVT: median_ms(partial(compiled[PVT], np.zeros((1, 3, SIDE, SIDE), np.float32)))}
    for name in PEER_OF:  # which also fills Relook's cache
        runtime = open_runtime(load_model(name), "openvino")
        alone[name] = median_ms(partial(runtime.infer, runtime.model.self_check[0].picture))
        print(f"{runtime}: {alone[name]:.2f} ms, {alone[name] / alone[PVT]:.3f} of PVT's {alone[PVT]:.1f}")

    passes = {"Decoding alone": partial(decoding_rate, video)}
    for model, peer in PEER_OF.items():
        passes[f"{peer}, PyTorch"] = partial(peer_rate, video, under_torch(networks[peer]))
        passes[f"{peer}, OpenVINO"] = partial(peer_rate, video, compiled[peer])
        passes[model] = partial(relook_rate, video, model)
    measured = [{name: run() for name, run in passes.items()} for _ in range(rounds)]
    rates = {name: statistics.median(one[name] for one in measured) for name in passes}
    print(f"\nFrames a second on {usable_cores()} cores, the median of {rounds} rounds")
    for name, rate in rates.items():
        baseline = f"{PEER_OF.get(name)}, OpenVINO"
        print(
            f"{name:28}{rate:7.1f}",
            f"  {rate / rates[baseline]:.2f} times {baseline}" if name in PEER_OF else "",
        )


if __name__ == "__main__":
    typer.run(main)
