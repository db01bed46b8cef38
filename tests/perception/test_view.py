import cv2
import numpy as np
import pytest

from clips import EXAMINING, HEALTHY
from relook import View
from relook.images import read_image
from relook.perception import scene_tracker
from relook.perception.detail import Detail
from relook.perception.field import FieldOfView, find_field
from relook.perception.view import FreezeDetector, sharpness

WHOLE = FieldOfView.whole(640, 480)


def detail_of(screen, field=None):
    field = field or find_field(screen)
    return Detail.of(field.picture(screen, 288), field)


def view_of(screen, field=None):
    return scene_tracker.view_of((field or find_field(screen)).picture(screen, 288))


def card(colour, text=""):
    return cv2.putText(np.full((480, 640, 3), colour, np.uint8), text, (180, 250), 0, 1.5, (255, 255, 255), 3)


def test_clear_blurred_and_wall_contact(demo_frames):
    screen = demo_frames[EXAMINING]
    field = find_field(screen)
    red_out = cv2.circle(card((220, 70, 30)), (300, 200), 12, (255, 255, 255), -1)
    assert view_of(screen) is View.CLEAR
    assert view_of(cv2.GaussianBlur(screen, (0, 0), 24), field) is View.BLURRED
    assert view_of(cv2.filter2D(screen[200:680, 520:1160], -1, np.eye(61) / 61), WHOLE) is View.BLURRED
    assert view_of(red_out) is View.WALL_CONTACT


def test_a_softer_frame_ranks_lower(demo_frames):
    screen = demo_frames[EXAMINING]
    ranks = [sharpness(detail_of(cv2.GaussianBlur(screen, (0, 0), blur))) for blur in (0.5, 2, 4)]
    assert ranks == sorted(ranks, reverse=True)


def test_narrow_band_light_is_a_clear_view(demo_frames):
    assert view_of(np.ascontiguousarray(demo_frames[EXAMINING][..., [1, 2, 2]])) is View.CLEAR


@pytest.mark.parametrize("colour", [(0, 0, 0), (0, 0, 255), (128, 128, 128), (20, 40, 120), (0, 135, 0)])
@pytest.mark.parametrize("text", ["", "NO SIGNAL"])
def test_a_no_signal_card_is_no_picture(colour, text):
    assert view_of(card(colour, text), WHOLE) is View.NO_PICTURE


def test_colour_bars_and_a_room_are_no_picture():
    colours = [(1, 1, 1), (1, 1, 0), (0, 1, 1), (0, 1, 0), (1, 0, 1), (1, 0, 0), (0, 0, 1)]
    bars = cv2.resize(191 * np.uint8([colours]), (640, 480), interpolation=cv2.INTER_NEAREST)
    room, rng = card((190, 185, 175)), np.random.default_rng(0)
    for x, y, w, h in rng.integers(20, 300, (14, 4)).tolist():
        cv2.rectangle(
            room, (2 * x, y, w // 2, h), (rng.integers(30, 220) + rng.integers(0, 35, 3)).tolist(), -1
        )
    room = (room + rng.normal(0, 2, room.shape)).clip(0, 255).astype(np.uint8)
    assert view_of(bars, WHOLE) is view_of(room, WHOLE) is View.NO_PICTURE


def test_frozen_takes_half_a_second_and_allows_for_noise(demo_frames):
    screen, rng, detector = demo_frames[HEALTHY], np.random.default_rng(0), FreezeDetector()
    field = find_field(screen)
    noisy = ((screen + rng.normal(0, 3, screen.shape)).clip(0, 255).astype(np.uint8) for _ in range(8))
    frozen = [detector.update(detail_of(picture, field), index / 10) for index, picture in enumerate(noisy)]
    assert frozen == [False] * 5 + [True] * 3


def test_slow_drift_in_repeated_frames_is_not_frozen(demo_frames):
    screen, detector = demo_frames[HEALTHY], FreezeDetector()
    field = find_field(screen)
    for index in range(90):
        drifted = np.roll(screen, index * 25 // 60 // 2, axis=0)
        assert not detector.update(detail_of(drifted, field), index / 60)


@pytest.mark.parametrize(
    ("pattern", "least", "most"),
    [
        ("train/PolypGen-clear/images/seq17*", 0, 0.15),
        ("val/BKAI/images/0*", 1, 1),
        ("train/CVC-ClinicDB/images/*0.jpg", 0.98, 1),
        ("train/PolypGen/images/*0.webp", 0.96, 1),
    ],
)
def test_the_share_of_real_frames_that_is_clear(shared_data, pattern, least, most):
    assert (
        least
        <= np.mean([view_of(read_image(path)) is View.CLEAR for path in shared_data.glob(pattern)])
        <= most
    )
