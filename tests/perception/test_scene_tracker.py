import cv2
import numpy as np
import pytest

from clips import EXAMINING, HEALTHY
from relook import Analyser, RgbFrame, View
from relook.perception.field import find_field
from relook.perception.redaction import Redactor


def features_of(runtime, screens, rate):
    analyser = Analyser(runtime)
    for index, screen in enumerate(screens):
        analyser.observe(RgbFrame.of(screen, index / rate))
        yield analyser.procedure.frame


@pytest.fixture(scope="module")
def small(demo_frames):
    return [
        cv2.resize(demo_frames[at], (640, 360), interpolation=cv2.INTER_AREA) for at in (HEALTHY, EXAMINING)
    ]


@pytest.fixture(scope="module")
def warm_room(small):
    """Furniture in warm light, set in the scope's field."""
    rng, field, screen = np.random.default_rng(1), find_field(small[0]), np.zeros_like(small[0])
    room = np.full_like(field.crop(screen), (200, 140, 100))
    for x, y, width, height in rng.integers(10, 260, (16, 4)).tolist():
        cv2.rectangle(
            room,
            (x, y, width // 2, height // 2),
            (rng.uniform(0.2, 1) * np.array([250, 170, 120])).tolist(),
            -1,
        )
    field.crop(screen)[:] = field.blank_outside(room)
    return screen


@pytest.mark.parametrize("rate", [25, 60])
def test_the_network_is_scheduled_by_video_time(runtime, small, rate):
    frames = list(features_of(runtime, [small[1]] * rate, rate))
    assert 4 <= sum(frame.scene_age == 0 for frame in frames) <= 8
    assert max(frame.scene_age for frame in frames) < 0.25
    embedded = [frame.embedding_of(frame.detections[0]) for frame in frames if frame.embeddings]
    assert frames[0].embeddings and 2 <= len(embedded) <= 5
    assert embedded[0] @ embedded[-1] == pytest.approx(1, abs=0.02)


def test_a_cut_to_the_room_is_noticed_in_its_first_frame(runtime, small, warm_room):
    views = [frame.view for frame in features_of(runtime, [small[0], small[0], warm_room], 60)]
    assert views == [View.CLEAR, View.CLEAR, View.NO_PICTURE]


def test_a_warm_room_is_stored_black_whatever_the_analysis_said(small, warm_room):
    assert Redactor().tissue_only(small[0]).any() and not Redactor().tissue_only(warm_room).any()
