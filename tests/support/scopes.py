"""A live room, driven without a source or a window."""

import json

import cv2
import numpy as np

from clips import EXAMINING, HEALTHY
from relook import RgbFrame


class Scope:
    """Shows a room five frames a second, as fast as it takes them."""

    def __init__(self, room, demo_frames):
        self.room, self.time = room, 0.0
        small = [
            cv2.resize(demo_frames[i], (640, 360), interpolation=cv2.INTER_AREA) for i in (HEALTHY, EXAMINING)
        ]
        self.pictures = dict(zip(("wall", "polyp", "outside"), [*small, small[0] * 0], strict=True))

    def show(self, what, seconds, still=False):
        for step in range(round(seconds * 5)):
            self.time += 0.2
            frame = RgbFrame.of(np.roll(self.pictures[what], 0 if still else 4 * (step % 2), 0), self.time)
            if self.room.case:
                self.room.case.record_frame(frame)
            self.room.analyse(frame)

    def pause(self, seconds):
        self.time += seconds
        self.room.pass_time(self.time)


def reports(scope):
    scope.room.close()
    return [json.loads(p.read_text()) for p in sorted(scope.room.config.archive.glob("*/report.json"))]
