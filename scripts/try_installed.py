"""See that an installed Relook finds polyps. `check_install` runs this with the new environment's Python.

The argument is the folder of the public data. Where that is absent, the demo stands in for the real clips.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Container
from importlib.util import find_spec
from pathlib import Path

import cv2

from relook.inference.model import load_model
from relook.inference.openvino import OpenVinoRuntime
from relook.live.loopback import LoopbackStream
from relook_app import cli
from relook_app.window.video_view import Scene, VideoView
from relook_assets import DEMO_CLIP

RELOOK = shutil.which("relook", path=sysconfig.get_path("scripts")) or "relook"
LOST_AND_FOUND_FRAMES = 181
LOST_AND_FOUND_POLYP = {*range(27, 42), *range(69, 97), *range(124, 167)}  # model-labelled frames


def require_tuned(model: str, precision: str) -> None:
    """A failed self-check falls back on FP32 without a word, which would hide a broken INT8 or bf16 path."""
    if precision != (tuned := OpenVinoRuntime(load_model(model)).precision):
        sys.exit(f"{model} ran in {precision}, and not in {tuned}")


def try_analyze(clip: Path, model: str) -> None:
    """An outline must lie on the polyp, by the masks beside the clip. The demo has none, so any will do."""
    command = [RELOOK, "analyze", str(clip), "--out", model, "--model", model, "--runtime", "openvino"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    report = Path(model, clip.stem)
    precision = json.loads((report / "report.json").read_bytes())["model"]["precision"]
    require_tuned(model, precision)
    masks = {int(path.stem): path for path in clip.with_suffix("").glob("*.png")}
    for frame in map(json.loads, (report / "frames.jsonl").read_bytes().splitlines()):
        for left, top, right, bottom in (outline["box"] for outline in frame["outlines"]):
            mask = cv2.imread(str(masks[frame["index"]])) if masks else None
            if not masks or (mask is not None and mask[int(top + bottom) // 2, int(left + right) // 2].any()):
                print(f"  analyze: {model} outlined the polyp of {clip.name} in {precision}", flush=True)
                return
    sys.exit(f"{model} did not outline the polyp of {clip.name}")


def try_live_window(clip: Path, polyp_frames: Container[int] | None) -> None:
    """Run `relook live` on a stream of the clip. The process ends when the window outlines its polyp."""
    stream, present, infer = LoopbackStream(clip), VideoView.present, OpenVinoRuntime.infer
    used: list[OpenVinoRuntime] = []

    def note_runtime(runtime: OpenVinoRuntime, picture: cv2.typing.MatLike) -> object:
        used[:] = [runtime]
        return infer(runtime, picture)

    def stop_at_the_polyp(view: VideoView, scene: Scene) -> None:
        present(view, scene)
        seen = scene.observation
        if (
            seen
            and seen.outlines
            and (not polyp_frames or seen.index % LOST_AND_FOUND_FRAMES in polyp_frames)
        ):
            precision = used[0].precision
            require_tuned("fast", precision)
            print(f"  live: the window outlined the polyp of {clip.name} in {precision}", flush=True)
            os._exit(0)

    VideoView.present, OpenVinoRuntime.infer = stop_at_the_polyp, note_runtime  # type: ignore[method-assign,assignment]
    sys.argv = ["relook", "live", stream.address, "--model", "fast", "--runtime", "openvino"]
    try:
        cli.main()
    finally:
        sys.exit("the window closed before it showed the polyp")


def main(data: Path) -> None:
    """Run `doctor`, `analyze` with both models, and `live`."""
    if find_spec("torch"):
        sys.exit("a plain install must have no torch")
    subprocess.run([RELOOK, "doctor"], check=True)
    if (slow_clip := data / "clips/val/polypgen-seq17.mp4").exists():
        try_analyze(slow_clip, "fast")
        try_analyze(slow_clip, "accurate")
        try_live_window(data / "video/lost-and-found.mp4", LOST_AND_FOUND_POLYP)
    else:
        try_analyze(DEMO_CLIP, "fast")
        try_live_window(DEMO_CLIP, None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
