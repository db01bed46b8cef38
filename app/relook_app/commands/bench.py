"""`relook bench`: print what `relook.benchmark` measures."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from relook.benchmark import benchmark
from relook.inference.failover import RuntimeSpec
from relook_app.commands.batch import announce
from relook_app.commands.window import require_window
from relook_app.window.overrides import Overrides

WINDOW_FIGURES = """{runtime}, in a window of {window[0]}x{window[1]}
Of {frames} frames, {analysed_share:.1%} were analysed and {shown_share:.1%} shown.
From decoded to painted outline: p50 {decoded_to_painted[p50_ms]} ms, p99 {decoded_to_painted[p99_ms]} ms.
A frame lasts {frame_ms} ms, and {outlined_share:.0%} of them had an outline."""


def run_benchmark(video: Path | None, choice: RuntimeSpec, as_json: bool) -> None:
    """Measure the analysis of a video, or of synthetic frames, and print the figures."""
    with closing(choice.open()) as runtime:
        result = benchmark(runtime, video)
        announce(str(runtime))
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        _print_tables(result)


def run_window_benchmark(video: Path, overrides: Overrides, seconds: float, as_json: bool) -> None:
    """Measure a video as a live source, up to the screen, and print the figures."""
    from relook.video.file import VideoFile

    VideoFile(video).close()
    require_window(overrides)
    from relook_app.window.meter import measure_window

    result = measure_window(video, overrides, seconds)
    print(json.dumps(result, indent=2) if as_json else WINDOW_FIGURES.format(**result))


def _print_tables(result: dict[str, Any]) -> None:
    source, machine = result["source"], result["machine"]
    console = Console(markup=False, highlight=False)
    console.print("{name}: {frames} frames of {width}x{height}".format(**source))
    console.print("{device}, {cores} cores, {system}, Relook {relook}".format(**machine))

    rates = Table("", Column("frames a second", justify="right"), box=box.SIMPLE_HEAD)
    for label, key in (
        ("End to end", "fps"),
        ("Outlines only", "outlines_only_fps"),
        ("Decoding alone", "decode_fps"),
    ):
        if result[key]:
            rates.add_row(label, f"{result[key]:.1f}")
    stages = Table(
        "Stage, run alone", *(Column(f"{p} ms", justify="right") for p in ("p50", "p99")), box=box.SIMPLE_HEAD
    )
    for stage, times in result["stages"].items():
        stages.add_row(stage, f"{times['p50_ms']:.2f}", f"{times['p99_ms']:.2f}")
    console.print(rates, stages)
    console.print(
        f"View quality, motion, findings and alerts add {result['findings_overhead']:.0%} to a frame."
    )
    if result["decode_fps"]:
        console.print(f"End to end runs at {result['fps'] / result['decode_fps']:.2f} of decoding alone.")
