import cmath

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import EXAMINING, HEALTHY
from relook.perception.detail import Detail
from relook.perception.field import find_field
from relook.perception.matching import Descriptors
from relook.perception.motion import Motion, MotionEstimator


@pytest.fixture(scope="module")
def field(demo_frames):
    return find_field(demo_frames[EXAMINING])


def moved(screen, field, shift, roll, zoom):
    turn = cmath.rect(zoom, np.radians(roll))
    motion = Motion(zoom, np.radians(roll), field.centre * (1 - turn) + shift * field.span)
    warp = np.array([[turn.real, -turn.imag, motion.shift.real], [turn.imag, turn.real, motion.shift.imag]])
    return cv2.warpAffine(screen, warp, screen.shape[1::-1]), motion


def estimate(field, *screens):
    estimator = MotionEstimator()
    return [estimator.update(Detail.of(field.picture(screen, 288), field), field) for screen in screens][-1]


def described(screen, field):
    return Descriptors(field.picture(screen, 288), field)


def assert_close(found, true, field):
    for point in (field.centre, field.centre + 0.3 * field.span):
        assert abs(found(point) - true(point)) < 0.012 * field.span


@given(shift=st.complex_numbers(max_magnitude=0.05), roll=st.floats(-4, 4), zoom=st.floats(1, 1.05))
def test_motion_between_frames_is_measured(demo_frames, field, shift, roll, zoom):
    after, true = moved(demo_frames[EXAMINING], field, shift, roll, zoom)
    assert_close(estimate(field, demo_frames[EXAMINING], after), true, field)


def test_motion_survives_a_switch_of_light_and_is_lost_at_a_cut(demo_frames, field):
    screen = demo_frames[EXAMINING]
    assert_close(estimate(field, screen, np.ascontiguousarray(screen[..., [1, 2, 2]])), Motion(), field)
    assert estimate(field, screen, demo_frames[HEALTHY]) is None


@pytest.mark.parametrize(("shift", "roll", "zoom"), [(0.2, 0, 1), (0.1j, 100, 1.3), (0, -170, 1.6)])
def test_a_place_is_found_again_rolled_and_nearer(demo_frames, field, shift, roll, zoom):
    later, true = moved(demo_frames[EXAMINING], field, shift, roll, zoom)
    assert_close(described(demo_frames[EXAMINING], field).find_in(described(later, field)), true, field)


def test_other_wall_and_blank_pictures_are_not_that_place(demo_frames, field):
    here = described(demo_frames[EXAMINING], field)
    for other in (demo_frames[HEALTHY], demo_frames[HEALTHY] * 0):
        assert here.find_in(described(other, field)) is described(other, field).find_in(here) is None


def test_similarity_tells_a_spot_from_another(demo_frames, field):
    later, motion = moved(demo_frames[EXAMINING], field, 0.05, 20, 1.2)
    spot = described(demo_frames[EXAMINING], field).patch(field.centre, 60)
    assert spot.similarity(described(later, field).patch(motion(field.centre), 65)) > 0.75
    assert spot.similarity(described(demo_frames[HEALTHY], field).patch(field.centre, 60)) < 0.5


def test_lettering_over_the_picture_does_not_make_two_places_one(demo_frames, field):
    def lettered(screen):
        screen = screen.copy()
        for row, text in enumerate(("12/04/2021 10:15", "CVP:1 D.F:8 Gr:N", "Comment: WXYZ")):
            cv2.putText(screen, text, (480, 260 + 60 * row), 0, 1.2, (255, 255, 255), 3)
        return described(screen, field)

    assert lettered(demo_frames[EXAMINING]).find_in(lettered(demo_frames[HEALTHY])) is None
    assert_close(lettered(demo_frames[HEALTHY]).find_in(lettered(demo_frames[HEALTHY])), Motion(), field)
