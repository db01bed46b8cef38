from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import HEALTHY
from relook.images import list_images, read_image
from relook.perception.field import FieldOfView, find_field
from relook.perception.lettering import find_lettering
from relook.perception.redaction import BAR, Redactor

NAME = "SURNAME, Given 0123"


@pytest.fixture(scope="module")
def tissue(demo_frames):
    return find_field(demo_frames[HEALTHY]).crop(demo_frames[HEALTHY])


def lettered(picture, at=(120, 300), size=0.8, colour=(255, 255, 255)):
    """The picture with a name on it, and where its ink is."""
    ink = cv2.putText(np.zeros(picture.shape[:2], np.uint8), NAME, at, 0, size, 255, 2) > 127
    return np.where(ink[..., None], np.uint8(colour), picture), ink


@given(
    at=st.tuples(st.integers(90, 200), st.integers(160, 520)),
    size=st.floats(0.55, 1.2),
    colour=st.sampled_from([(255, 255, 255), (0, 192, 0), (255, 255, 0), (0, 255, 255), (64, 96, 255)]),
)
def test_a_name_over_the_tissue_is_covered_and_little_else(tissue, at, size, colour):
    picture, ink = lettered(tissue, at, size, colour)
    is_bar = (Redactor().tissue_only(picture) == BAR).all(2)
    assert is_bar[ink].mean() > 0.97 and is_bar.mean() < 0.1


def test_dark_text_on_a_patterned_panel_is_covered(tissue):
    panel = tissue.copy()
    panel[240:340, :480] = np.random.default_rng(0).normal((230, 210, 190), 6, (100, 480, 3))
    picture = lettered(panel, colour=(0, 0, 0))[0]
    assert len(np.unique(Redactor().tissue_only(picture)[270:310, 125:380])) <= 2


def test_a_line_stays_covered_while_glare_passes_behind_it_but_not_for_ever(tissue):
    redactor, (plain, ink) = Redactor(), lettered(tissue)
    glare = cv2.ellipse(tissue.copy(), (290, 292), (230, 60), 0, 0, 360, (255, 254, 254), -1)
    faint = lettered(glare)[0]
    assert not find_lettering(faint)
    for time in range(3):
        redactor.tissue_only(plain, time)
    assert (redactor.tissue_only(faint, 5)[ink] == BAR).all()
    assert (redactor.tissue_only(tissue, 20) == Redactor().tissue_only(tissue)).all()


def test_what_a_video_has_learnt_is_covered_too(tissue):
    field = replace(FieldOfView.whole(*tissue.shape[1::-1]), text=((200, 300, 400, 330),))
    assert (Redactor().tissue_only(tissue[::2, ::2], field=field)[150:165, 100:200] == BAR).all()


@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 4000, 3), (4000, 5, 3), (40, 40, 3)])
def test_any_size_is_taken(shape):
    noise = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert Redactor().tissue_only(noise).shape == shape


def test_real_glints_are_not_taken_for_text(shared_data):
    images = list_images(shared_data / "val/BKAI/images")[::2]
    pictures = (find_field(screen).picture(screen, 720) for screen in map(read_image, images))
    assert sum(bool(find_lettering(picture)) for picture in pictures) <= 2
