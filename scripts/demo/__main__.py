"""Render the synthetic demo clip. Run it from the checkout: python -m scripts.demo"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import cv2

from .camera import Camera
from .encoding import FPS, write_clip
from .flight import DURATION, Flight
from .maths import Image
from .scene import Scene
from .screen import FIELD_HEIGHT, FIELD_WIDTH, Screen

SEED = 7  # the flight is fitted to this seed's folds, one of which hides the first polyp
CLIP = Path(__file__).parents[2] / "assets" / "relook_assets" / "synthetic-demo.mp4"


def render_frames() -> Iterator[Image]:
    """Render the clip's frames in order, as RGB."""
    scene, camera, screen = Scene(SEED), Camera(FIELD_WIDTH, FIELD_HEIGHT, SEED), Screen()
    flight = Flight(scene.examined.centre, SEED)
    count = round(DURATION * FPS)
    for index in range(count):
        if index % FPS == 0:
            print(f"Frame {index} of {count}", end="\r", flush=True)
        yield screen.show(camera.render(scene, flight.pose(index / FPS)))


def main() -> None:
    """Render the clip and write it to `--out`."""
    parser = argparse.ArgumentParser(prog="python -m scripts.demo", description="Render the demo clip.")
    parser.add_argument("--out", type=Path, default=CLIP, help="the MP4 to write (default: the shipped clip)")
    out: Path = parser.parse_args().out
    if not out.parent.is_dir():
        parser.error(f"there is no folder {out.parent}")
    cv2.setNumThreads(1)  # the arrays are too small to gain from more
    write_clip(out, render_frames())
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB)")


if __name__ == "__main__":
    main()
