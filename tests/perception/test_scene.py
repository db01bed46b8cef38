import cv2
import numpy as np
import pytest

from relook.perception.field import FieldOfView
from relook.perception.scene import CROP_CONTEXT, VIEWS, SceneEstimate, SceneSettings, polyp_crop


def estimate(tool=None, **views):
    return SceneEstimate.from_outputs(
        {
            "view_class": np.log([views.get(view, 1e-9) for view in VIEWS]),
            "tool": np.full((10, 10), -9.0) if tool is None else tool,
            "caecum": np.zeros(1),
            "preparation": np.zeros(1),
            "lumen": np.array([0.7, -0.25, np.log(0.2)]),
        }
    )


@pytest.mark.parametrize(
    ("views", "judged", "starts_a_finding"),
    [
        ({"clear": 0.9, "blurred": 0.1}, "clear", True),
        ({"clear": 0.3, "blurred": 0.7}, "blurred", True),
        ({"clear": 0.01, "blurred": 0.3, "wall_contact": 0.49, "fouled": 0.2}, "wall_contact", False),
        ({"clear": 0.2, "outside": 0.8}, "outside", False),
    ],
)
def test_doubt_hides_no_polyp(views, judged, starts_a_finding):
    assert estimate(**views).view(SceneSettings()) == judged
    assert estimate(**views).may_be_clear(SceneSettings()) == starts_a_finding


def test_an_outlined_polyp_decides_a_borderline_view():
    scene = estimate(clear=0.6, wall_contact=0.4)
    assert [scene.view(SceneSettings(), has_polyp) for has_polyp in (False, True)] == [
        "wall_contact",
        "clear",
    ]


def test_the_lumen_may_lie_outside_the_picture():
    scene = estimate(clear=1)
    assert (*scene.lumen, scene.lumen_uncertainty) == pytest.approx((1.2, 0.25, 0.2))


def test_a_tool_is_only_at_the_boxes_that_touch_it():
    logits = np.full((10, 10), -9.0)
    logits[9, 2] = 9
    scene = estimate(tool=logits, clear=1)
    assert scene.tool > 0.99
    assert scene.tool_within(0.1, 0.8, 0.25, 1.0) > 0.99
    assert scene.tool_within(0.8, 0.1, 1.2, 0.25) < 0.01


@pytest.mark.parametrize("zoom", [1, 3])
def test_a_crop_centres_the_polyp_and_shows_nothing_beyond_the_field(zoom):
    screen = np.full((300, 500, 3), (0, 255, 0), np.uint8)
    screen[:, 200:] = (100, 0, 0)
    screen[100:180, 210:290] = (255, 0, 0)
    screen = cv2.resize(screen, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST)
    field = FieldOfView((200 * zoom, 0, 500 * zoom, 300 * zoom), np.full((64, 64), 255, np.uint8))
    crop = polyp_crop(screen, field, tuple(zoom * side for side in (210, 100, 290, 180)), 160)
    polyp = np.argwhere(crop[..., 0] > 180)
    assert polyp.mean(0) == pytest.approx(79.5, abs=0.6)
    assert np.ptp(polyp, axis=0) + 1 == pytest.approx(160 / CROP_CONTEXT, abs=1.5)
    assert not crop[:, :19].any()
    assert crop[:, 23:].max(2).all()
