"""How fast frames go through Relook on this machine."""

import platform
import statistics
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from relook.cores import usable_cores
from relook.inference import Runtime
from relook.observation import Observation
from relook.perception.extractor import Preprocessed
from relook.perception.outlines import Outline
from relook.perception.view import View
from relook.pipeline import Analyser
from relook.settings import Settings
from relook.storage.schema import frame_json, frame_line
from relook.version import __version__
from relook.video.frame import Frame
from relook.video.synthetic import SyntheticVideo

MAX_FRAMES, WARM_UP_FRAMES = 1200, 20
ROUNDS = 3  # the passes take turns, so that a slow spell of the machine falls on all of them
STAGES = ("decode", "prepare", "infer", "outline", "findings")
EVERYTHING_ON = Settings(withdrawal_from=0)


class OutlinesOnly(Analyser):
    """Relook without view quality, motion, findings or alerts: what those are measured against."""

    def update(
        self,
        prepared: Preprocessed,
        detections: list[Outline],
        at_end: bool = False,
        next_time: float | None = None,
    ) -> Observation:
        """Pass the detections on as they are."""
        frame = prepared.frame
        return Observation(
            index=frame.index,
            time=frame.time,
            screen=(frame.width, frame.height),
            field=prepared.field,
            view=View.CLEAR,
            outlines=tuple(detections),
            directions={},
        )


def benchmark(runtime: Runtime, video: Path | None) -> dict[str, Any]:
    """On the first frames of a video, or on synthetic frames that need no decoding."""
    frames: Callable[[], Iterable[Frame]]
    frames = (
        partial(_decoded, video) if video else SyntheticVideo(runtime.model.self_check[0].picture).__iter__
    )
    warm_up = list(islice(frames(), WARM_UP_FRAMES))
    _analyse(Analyser(runtime), warm_up)

    passes: dict[str, Callable[[], int]] = {
        "decode": lambda: sum(1 for _ in frames()),
        "outlines": lambda: _analyse(OutlinesOnly(runtime), frames()),
        "everything": lambda: _analyse(Analyser(runtime, EVERYTHING_ON), frames()),
    }
    rounds = [{name: _rate(run) for name, run in passes.items()} for _ in range(ROUNDS)]
    rates = {name: statistics.median(one[name] for one in rounds) for name in passes}
    times = _stage_times(Analyser(runtime, EVERYTHING_ON), frames())
    percentiles = dict(
        zip(STAGES, np.percentile(times * 1000, (50, 99), axis=0).T.round(3).tolist(), strict=True)
    )
    if not video:
        del percentiles["decode"]
    return {
        "source": {
            "name": video.name if video else "synthetic",
            "width": warm_up[0].width,
            "height": warm_up[0].height,
            "frames": len(times),
        },
        "model": {"name": runtime.model.name, "runtime": runtime.name, "precision": runtime.precision},
        "machine": {
            "device": runtime.device,
            "cores": usable_cores(),
            "system": platform.system(),
            "python": platform.python_version(),
            "relook": __version__,
        },
        "fps": round(rates["everything"], 1),
        "outlines_only_fps": round(rates["outlines"], 1),
        "decode_fps": round(rates["decode"], 1) if video else None,
        "findings_overhead": round(rates["outlines"] / rates["everything"] - 1, 3),
        "stages": {stage: {"p50_ms": p50, "p99_ms": p99} for stage, (p50, p99) in percentiles.items()},
    }


def _decoded(path: Path) -> Generator[Frame, None, None]:
    from relook.video.sources import open_video

    with open_video(path) as video:
        yield from islice(video, MAX_FRAMES)


def _analyse(analyser: Analyser, frames: Iterable[Frame]) -> int:
    with closing(analyser.observe_all(frames)) as observed:
        return len([frame_line(frame_json(observation)) for _, observation in observed])


def _rate(run: Callable[[], int]) -> float:
    start = perf_counter()
    return run() / (perf_counter() - start)


def _stage_times(analyser: Analyser, frames: Iterable[Frame]) -> Any:
    """One stage after another, as a live frame meets them. `decode` is the wait for the decoder's threads."""
    rows, marks = [], [perf_counter()]
    for frame in frames:
        marks.append(perf_counter())
        prepared = analyser.extractor.preprocess(frame)
        marks.append(perf_counter())
        outputs = analyser.extractor.infer(prepared)
        marks.append(perf_counter())
        detections = analyser.extractor.detect(prepared, outputs)
        marks.append(perf_counter())
        analyser.update(prepared, detections)
        rows.append([*marks, perf_counter()])
        marks = [perf_counter()]
    return np.diff(rows)
