"""The rules give the same result on saved features as on the video."""

from dataclasses import replace

import cv2
import pytest

from clips import write_clip
from relook import Analyser, RelookError, Settings
from relook.saved_features import SavedFeatures
from relook.storage.schema import frame_json
from relook.thresholds import AlertSettings, RuleSettings
from relook.video.sources import open_video


@pytest.fixture(scope="module")
def clip(demo_frames, tmp_path_factory):
    pictures = [cv2.resize(one, (640, 360), interpolation=cv2.INTER_AREA) for one in demo_frames]
    return write_clip(tmp_path_factory.mktemp("features") / "demo.mp4", pictures, 6)


@pytest.fixture(scope="module")
def path(clip, runtime):
    with open_video(clip) as video:
        SavedFeatures.extract(video, runtime).save(clip.with_suffix(".features"))
    return clip.with_suffix(".features")


def told(observations):
    return [(frame_json(seen), seen.findings, seen.alerts, dict(seen.directions)) for seen in observations]


@pytest.mark.parametrize("settings", [Settings(), Settings("high", 1, 0), Settings("low")], ids=str)
def test_a_replay_tells_exactly_what_the_analysis_does(clip, path, runtime, settings):
    with open_video(clip) as video:
        analysed = told(seen for _, seen in Analyser(runtime, settings).observe_all(video))
    with open_video(clip) as video:
        assert told(SavedFeatures.load(path).replay(settings, video=video)) == analysed
    assert analysed[-1][1]


def test_a_missing_answer_is_unknown_or_comes_from_the_video(clip, path):
    saved = SavedFeatures.load(path)
    whole, answers = told(saved.replay()), set(saved.answers)
    assert answers and not saved.unanswered
    saved.answers.clear()
    *_, unsure = saved.replay()
    assert saved.unanswered and len(unsure.open_alerts) >= sum(alert.is_open for alert in whole[-1][2])
    with open_video(clip) as video:
        assert told(saved.replay(video=video)) == whole and set(saved.answers) == answers


def test_other_thresholds_can_be_tried(path):
    rules = replace(RuleSettings(), alerts=AlertSettings(alert_after=2.0))
    *_, last = SavedFeatures.load(path).replay(rules=rules)
    assert last.alerts[0].raised_at - last.alerts[0].since == pytest.approx(2, abs=0.01)


def test_a_cut_file_is_refused(path, tmp_path):
    (tmp_path / "cut").write_bytes(path.read_bytes()[:5000])
    with pytest.raises(RelookError, match="damaged"):
        SavedFeatures.load(tmp_path / "cut")
