import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clips import EXAMINING, HEALTHY
from relook import RgbFrame
from relook.perception.field import find_field
from relook.perception.field_tracker import FieldTracker
from relook.video.sources import open_video

WIDTH, HEIGHT, RATE = 560, 480, 25
NAME = "SURNAME, Given 0123"


@pytest.fixture(scope="module")
def wall(demo_frames):
    """Two seconds of a scope that sweeps along the wall."""
    screen = demo_frames[HEALTHY]
    tissue = cv2.resize(find_field(screen).crop(screen)[130:-130, 130:-130], (2 * WIDTH, 2 * HEIGHT))
    return [tissue[8 * step :, 11 * step :][:HEIGHT, :WIDTH] for step in range(2 * RATE)]


@pytest.fixture(scope="module")
def polyp(demo_frames):
    screen = demo_frames[EXAMINING]
    return cv2.resize(find_field(screen).crop(screen), (WIDTH, HEIGHT))


def followed(screens, rate=RATE):
    tracker = FieldTracker()
    return [tracker.update(RgbFrame.of(screen, index / rate)) for index, screen in enumerate(screens)]


def with_inset(screen, inset, box):
    left, top, right, bottom = box
    screen = screen.copy()
    screen[top:bottom, left:right] = cv2.resize(inset, (right - left, bottom - top))
    return screen


def with_name(screen, colour):
    return cv2.putText(screen.copy(), NAME, (120, 300), 0, 0.7, colour, 2)


def blanked(field, screen):
    """Where on the screen the networks are given nothing."""
    kept = np.zeros(screen.shape[:2], np.uint8)
    field.crop(kept)[:] = field.mask_at(*field.crop(kept).shape)
    return kept == 0


@settings(max_examples=25)
@given(
    left=st.integers(0, 370),
    top=st.integers(0, 320),
    width=st.integers(130, 190),
    colour=st.sampled_from([None, None, (45, 180, 150), (0, 0, 160), (255, 255, 255)]),
)
def test_an_inset_is_blanked_in_a_single_still_and_little_else(wall, polyp, left, top, width, colour):
    right, bottom = left + width, top + width * 5 // 6
    inset = polyp if colour is None else np.full_like(polyp, colour)
    screen = with_inset(wall[0], inset, (left, top, right, bottom))
    gone = blanked(find_field(screen), screen)
    assert gone[top:bottom, left:right].all()
    assert gone.sum() < 1.35 * (right - left) * (bottom - top)


@pytest.mark.parametrize("first", [11, 12])
def test_a_thumbnail_is_blanked_by_its_second_frame_and_the_wall_returns_when_it_goes(wall, polyp, first):
    screens = list(wall)
    screens[first:35] = [with_inset(screen, polyp, (10, 300, 200, 462)) for screen in wall[first:35]]
    fields = followed(screens)
    gone = [blanked(field, wall[0])[300:462, 10:200].mean() for field in fields]
    assert max(gone[:first] + gone[37:]) == 0 and min(gone[first + 1 : 35]) == 1
    assert {field.box for field in fields} == {(0, 0, WIDTH, HEIGHT)}


def test_a_live_copy_that_touches_the_field_is_no_part_of_it(wall):
    screens = [
        with_inset(np.pad(one, ((0, 0), (200, 0), (0, 0))), one[::-1], (10, 160, 210, 332)) for one in wall
    ]
    field = followed(screens)[-1]
    assert field.box == pytest.approx((200, 0, 760, 480), abs=6)
    assert blanked(field, screens[0])[160:332, 10:210].all()


def test_an_inset_too_small_for_one_frame_is_learnt_while_the_scope_moves(wall):
    screens = [with_inset(one, np.full_like(one, (0, 90, 200)), (0, 0, 52, 52)) for one in wall]
    fields = followed(screens)
    assert not fields[0].insets
    assert fields[-1].insets == (pytest.approx((0, 0, 52, 52), abs=4),)


@pytest.mark.parametrize("colour", [(255, 255, 255), (0, 255, 0), (0, 255, 255), (0, 0, 0)])
def test_text_is_learnt_and_smoothed_away_and_forgotten_when_it_goes(wall, colour):
    lettered = [with_name(one, colour) for one in wall]
    fields = followed(lettered + wall[::-1][:20], rate=8)
    field = fields[len(wall) - 1]
    before, after = (
        cv2.absdiff(one.picture(lettered[-1], 288), one.picture(wall[-1], 288)).sum()
        for one in (fields[0], field)
    )
    assert after < before / 2
    assert field.mask.all()  # the tissue behind it is still searched for polyps
    assert not fields[-1].overlays


def test_a_polyp_held_still_for_30_seconds_is_no_overlay(polyp):
    noise = np.random.default_rng(0).integers(4, size=(7, *polyp.shape), dtype=np.uint8)
    fields = followed((cv2.add(polyp, noise[index % 7]) for index in range(150)), rate=5)
    assert len(set(fields)) == 1 and not fields[0].overlays


def test_a_polyp_and_a_cap_that_stay_put_while_the_wall_moves_are_no_overlays(wall, polyp):
    held = cv2.circle(np.zeros((HEIGHT, WIDTH), np.uint8), (280, 240), 100, 1, cv2.FILLED)
    screens = [np.where(held[..., None], polyp, one) for one in wall]
    for screen in screens:
        cv2.circle(screen, (280, 240), 220, (235, 220, 215), 5, cv2.LINE_AA)
    assert not any(field.overlays for field in followed(screens, rate=2))


def test_pink_wall_passing_behind_a_known_inset_does_not_uncover_it(wall):
    plain = np.full_like(wall[0], (200, 120, 110))
    screens = [with_inset(one, plain, (20, 20, 200, 180)) for one in [*wall[:6], *[plain + 5] * 20]]
    assert all(field.insets for field in followed(screens))


def test_the_blocks_of_a_coarse_video_are_no_insets(wall):
    def coarse(screen):
        return cv2.imdecode(cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, 20])[1], cv2.IMREAD_COLOR)

    assert not any(field.insets for field in followed(map(coarse, wall)))


@pytest.mark.parametrize(("clip", "has_text"), [("polypgen-seq02", False), ("polypgen-seq11", True)])
def test_on_real_video_only_the_processors_text_is_found(shared_data, clip, has_text):
    tracker = FieldTracker()
    with open_video(shared_data / f"clips/val/{clip}.mp4") as video:
        fields = {tracker.update(frame) for frame in video}
    assert not any(field.insets for field in fields)
    text = [box for field in fields for box in field.text]
    assert bool(text) == has_text and all(right < 200 or left > 540 for left, _, right, _ in text)
