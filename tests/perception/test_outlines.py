import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relook.perception.field import FieldOfView
from relook.perception.outlines import fill_outlines, find_outlines

FIELD = FieldOfView((400, 0, 1840, 1080), np.full((8, 8), 255, np.uint8))
CELL = np.array([20, 15])
Y, X = np.mgrid[:72, :72] + 0.5


def cone(x, y, radius):
    return (radius - np.hypot(X - x, Y - y)).astype(np.float32)


@given(x=st.floats(22, 50), y=st.floats(22, 50), radius=st.floats(3, 20))
def test_an_outline_runs_between_the_cells_in_the_frames_pixels(x, y, radius):
    (outline,) = find_outlines(cone(x, y, radius)[None], FIELD, 0.5)
    distances = np.hypot(*((outline.points - (400, 0)) / CELL - (x, y)).T)
    assert distances == pytest.approx(radius, abs=0.3)
    area = fill_outlines([outline], 1920, 1080).sum() / 255
    assert area == pytest.approx(np.pi * radius**2 * CELL.prod(), rel=0.05)


def test_each_blob_is_judged_by_its_own_confidence():
    shape = np.maximum(cone(20, 20, 8), cone(50, 50, 8))
    logits = np.stack([shape, np.where(X < 36, 1, 4).astype(np.float32)])
    assert [round(outline.score, 2) for outline in find_outlines(logits, FIELD, 0.5)] == [0.98, 0.73]
    assert [round(outline.centre.real, -1) for outline in find_outlines(logits, FIELD, 0.9)] == [1400]


@pytest.mark.parametrize("neck", [np.s_[29, 29], np.s_[29, 29:31]], ids=["corner", "thin"])
def test_a_polyp_that_barely_touches_a_larger_fold_keeps_its_outline(neck):
    shape, confidence = np.full((2, 72, 72), -9, np.float32)
    shape[19:29, 19:30] = confidence[19:29, 19:29] = 6
    shape[30:66, 30:66], shape[neck] = 0.5, 0.01
    (outline,) = find_outlines(np.stack([shape, confidence]), FIELD, 0.5)
    assert fill_outlines([outline], 1920, 1080)[24 * CELL[1], 400 + 24 * CELL[0]]


def test_a_map_that_stays_low_is_not_stretched_into_an_outline():
    assert find_outlines(cone(36, 36, 8)[None] - 9, FIELD, 0.1) == []


def test_a_blob_cut_by_the_rim_scores_lower_than_a_whole_one():
    sure = np.full((72, 72), 4, np.float32)
    whole, touching, halved = (
        find_outlines(np.stack([cone(x, 36, 10), sure]), FIELD, 0.5)[0] for x in (36, 11, 0)
    )
    assert whole.score == touching.score > 0.98 > 0.85 > halved.score
