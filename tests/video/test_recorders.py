import cv2
import numpy as np
import pytest

from clips import read_clip
from recorders import RECORDERS, encoded
from relook import Analyser
from relook.review.cursor import Cursor
from relook.video.sources import open_video
from relook_assets import DEMO_CLIP


@pytest.fixture(scope="module")
def pictures():
    """A polyp goes by, and its alert is raised."""
    return [cv2.resize(one, (640, 360), interpolation=cv2.INTER_AREA) for one in read_clip(DEMO_CLIP)[45:155]]


def analysed(path, runtime):
    with open_video(path) as video:
        return [seen for _, seen in Analyser(runtime).observe_all(video)], video.damage


@pytest.fixture(scope="module")
def clean(tmp_path_factory, pictures, runtime):
    return analysed(encoded("clean.mp4")(tmp_path_factory.mktemp("clean"), pictures), runtime)[0]


@pytest.mark.parametrize("kind", RECORDERS)
def test_any_recorder_gives_the_same_findings_and_can_be_sought_exactly(
    kind, tmp_path, pictures, runtime, clean
):
    path = RECORDERS[kind](tmp_path, pictures)
    observations, damage = analysed(path, runtime)
    last, (expected,), (expected_alert,) = observations[-1], clean[-1].findings, clean[-1].alerts
    (finding,), (alert,) = last.findings, last.alerts
    assert not damage and last.screen[0] / last.screen[1] == pytest.approx(16 / 9, abs=0.01)
    assert (finding.last_seen, alert.raised_at) == pytest.approx(
        (expected.last_seen, expected_alert.raised_at), abs=0.25
    )
    assert alert.clock == expected_alert.clock

    middle = next(
        seen for seen in observations if seen.time >= (expected.first_seen + expected.last_seen) / 2
    )
    place = np.divide(middle.outlines[0].box, middle.screen * 2)
    assert place == pytest.approx(
        np.divide(clean[round(middle.time * 25)].outlines[0].box, (640, 360) * 2), abs=0.015
    )

    with open_video(path) as video:
        wanted = {f.time: f.sampled(64, 36) for f in video if f.index in (3, 47, 80, len(observations) - 1)}
    with open_video(path) as video:
        cursor = Cursor(video)
        for time in sorted(wanted, key=lambda time: -time):
            cursor.go_to(time + 0.01)
            assert cursor.frame.time == pytest.approx(time, abs=1e-3)
            assert np.array_equal(cursor.frame.sampled(64, 36), wanted[time])
