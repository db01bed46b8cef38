import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import HEALTHY
from relook import RgbFrame
from relook.images import list_images, read_image
from relook.perception.field import find_field
from relook.perception.field_tracker import FieldTracker
from relook.perception.thumbnail import Thumbnail

SHAPES = {
    "octagon": lambda x, y: x + y < 1.6,
    "circle": lambda x, y: np.hypot(x, y) < 1,
    "cut circle": lambda x, y: np.hypot(x, y) < 1.2,
    "square": lambda x, y: x + y < 3,
}
BARS = np.array(
    [[(191, 191, 191), (191, 191, 0), (0, 191, 191), (0, 191, 0), (191, 0, 191), (191, 0, 0)]], np.uint8
)


@pytest.fixture(scope="module")
def tissue(demo_frames):
    screen = demo_frames[HEALTHY]
    return find_field(screen).crop(screen)[130:-130, 130:-130]


def processor_screen(tissue, left=560, side=680, shape="octagon", background=(0, 0, 0)):
    screen = np.full((720, 1280, 3), background, np.uint8)
    screen[450:, : left - 20] = (45, 180, 150)
    for row in range(6):
        cv2.putText(screen, "SURNAME, GIVEN 01/02", (15, 40 + 32 * row), 0, 0.9, (240, 240, 240), 2)
    across = np.abs(np.linspace(-1, 1, side))
    inside = SHAPES[shape](across, across[:, None])
    screen[20 : 20 + side, left : left + side][inside] = cv2.resize(tissue, (side, side))[inside]
    return screen


def followed(screens, rate=10):
    tracker = FieldTracker()
    return [tracker.update(RgbFrame.of(screen, index / rate)) for index, screen in enumerate(screens)]


@given(
    left=st.integers(400, 580),
    side=st.integers(400, 690),
    shape=st.sampled_from(list(SHAPES)),
    background=st.sampled_from([(0, 0, 0), (16, 16, 16), (34, 34, 34), (90, 90, 90), (20, 30, 90)]),
)
def test_the_field_leaves_out_text_insets_and_borders(tissue, left, side, shape, background):
    field = find_field(processor_screen(tissue, left, side, shape, background))
    assert field.box == pytest.approx((left, 20, left + side, 20 + side), abs=16)


@pytest.mark.parametrize("shape", ["octagon", "square"])
@pytest.mark.parametrize("colour", [(255, 255, 255), (240, 240, 240), (236, 220, 190), (130, 80, 50)])
@pytest.mark.parametrize(
    "part", [np.s_[:], np.s_[:, :560], np.s_[200:420, 200:560]], ids=["all", "side", "box"]
)
def test_a_panel_as_bright_as_glare_or_as_warm_as_tissue_is_left_out(tissue, shape, colour, part):
    screen = processor_screen(tissue, shape=shape)
    screen[:, :560] = 0
    screen[part][~screen[part].any(2)] = colour
    for row in range(3):
        cv2.putText(screen, "SURNAME, GIVEN 01/02", (215, 260 + 32 * row), 0, 0.9, (0, 0, 0), 2)
    noisy = (screen + np.random.default_rng(0).normal(0, 1, screen.shape)).clip(0, 255).astype(np.uint8)
    assert find_field(noisy).box == pytest.approx((560, 20, 1240, 700), abs=16)


def test_an_inset_over_the_picture_is_blanked(tissue):
    screen = processor_screen(tissue)
    screen[450:, :760] = (45, 180, 150)
    picture = find_field(screen).picture(screen, 288).astype(int)
    assert (picture[..., 1] > picture[..., 0] + 60).sum() == 0


@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 4000, 3), (300, 300, 3)])
def test_a_blank_picture_is_taken_whole(shape):
    assert find_field(np.zeros(shape, np.uint8)).box == (0, 0, shape[1], shape[0])


def test_the_field_holds_through_darkness_and_colour_bars(tissue):
    lit = processor_screen(tissue)
    partly_dark = lit.copy()
    partly_dark[:, 1130:] = 0
    bars = cv2.resize(BARS, (1280, 720), interpolation=cv2.INTER_NEAREST)
    fields = followed([lit] * 5 + [partly_dark] * 50 + [lit * 0] * 30 + [bars] * 30 + [lit] * 5)
    assert len(set(fields)) == 1


def test_the_field_follows_a_change_of_layout(tissue):
    fields = followed([cv2.resize(tissue, (1280, 720))] * 10 + [processor_screen(tissue)] * 30)
    assert fields[0].box == (0, 0, 1280, 720)
    assert fields[-1].box == pytest.approx((560, 20, 1240, 700), abs=8)


def test_a_field_that_moves_is_followed_at_once(tissue):
    fields = followed([processor_screen(tissue)] * 10 + [processor_screen(tissue, left=440)] * 4)
    assert fields[-1].box == pytest.approx((440, 20, 1120, 700), abs=8)


def test_a_shadow_that_changes_sides_does_not_keep_moving_the_field(tissue):
    left, right = processor_screen(tissue), processor_screen(tissue)
    left[:, 560:710] = right[:, 1090:] = 0
    assert len(set(followed(([left] * 5 + [right] * 5) * 4)[15:])) == 1


def test_a_portrait_leaves_out_the_text_even_while_the_field_lags(tissue):
    lagging = find_field(cv2.resize(tissue, (1280, 720)))
    jpeg = Thumbnail(lagging, 0, RgbFrame.of(processor_screen(tissue), 0).part).jpeg()
    portrait = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert portrait[:, :225].max() < 8 < portrait[:, 260:].mean()


def test_real_polyps_lie_within_the_field(shared_data):
    for image in list_images(shared_data / "val/BKAI/images")[::6]:
        field = find_field(read_image(image))
        polyp = read_image(shared_data / "val/BKAI/masks" / f"{image.stem}.png")[..., 0]
        assert field.blank_outside(field.crop(polyp)).sum() >= 0.98 * polyp.sum()
