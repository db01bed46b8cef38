import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clips import EXAMINING, HEALTHY
from relook import segment
from relook.images import read_image, write_image
from relook.perception.outlines import fill_outlines
from relook.scoring.overlap import FrameScore, Overlap
from relook_train.error_sheet import ErrorSheet
from relook_train.evaluation import evaluate_maps
from relook_train.metrics import boundary_error, outlined_share, paper_overlap, quiet_threshold
from relook_train.thresholds import choose_thresholds, cross_validated_false_outlines


def test_overlap_from_pixel_counts():
    assert Overlap.of(predicted=20, both=10, true=40) == pytest.approx((1 / 3, 0.2, 0.5, 0.25))
    assert (Overlap.of(0, 0, 40), Overlap.of(0, 0, 0)) == ((0,) * 4, (1,) * 4)


def test_the_papers_protocol_stretches_each_map():
    truth = np.eye(10, dtype=np.uint8) * 255
    assert paper_overlap(truth / 255_000, truth).dice == pytest.approx((255 + 20 / 110) / 256)


@given(
    st.lists(st.floats(0, 0.99), min_size=1, max_size=60, unique_by=lambda p: round(p, 6)), st.floats(0, 0.9)
)
def test_a_quiet_threshold_keeps_to_its_share(peaks, share):
    frames = [FrameScore(0, (peak,), ((0, 0), (1, 0))) for peak in peaks]
    assert outlined_share(frames, quiet_threshold(frames, share)) <= share


def test_pranets_maps_score_as_published(relook_train, shared_data):
    done = relook_train(
        "evaluate", "--maps", shared_data / "pranet-maps", "--data", shared_data / "test", "--json"
    )
    scores = {
        name: (s["paper"]["dice"], s["paper"]["iou"]) for name, s in json.loads(done.stdout)["sets"].items()
    }
    published = {"CVC-300": (0.871, 0.797), "CVC-ClinicDB": (0.899, 0.849)}
    assert scores == {name: pytest.approx(figures, abs=0.002) for name, figures in published.items()}


def test_the_shipped_model_is_accurate_and_quiet(relook_train, shared_data):
    sets = json.loads(
        relook_train("evaluate", "--model", "fast", "--data", shared_data / "val", "--json").stdout
    )["sets"]
    assert sets["BKAI"]["operating"]["dice"] > 0.8 and sets["BKAI"]["found"] > 0.9
    assert sets["PolypGen-clear"]["false_outlines"] < 0.08


def test_evaluate_plots_the_sensitivity_curve(relook_train, tmp_path, demo_frames):
    polyp = demo_frames[EXAMINING]
    write_image(tmp_path / "a/images/1.png", polyp)
    write_image(tmp_path / "a/masks/1.png", fill_outlines(segment(polyp), 1280, 720))
    write_image(tmp_path / "a-clear/1.png", demo_frames[HEALTHY])
    done = relook_train(
        "evaluate", "--model", "fast", "--data", tmp_path, "--json", "--plot", tmp_path / "curve.svg"
    )
    result = json.loads(done.stdout)
    assert (
        result["sensitivities"]["normal"]["dice"],
        result["sensitivities"]["normal"]["false_outlines"],
    ) == (1, 0)
    assert (result["curve"][0]["found"], result["curve"][-1]["found"]) == (1, 0)
    assert "Polyp found" in (tmp_path / "curve.svg").read_text()


def test_evaluate_scores_what_segment_writes(relook, relook_train, shared_data, tmp_path):
    data = shared_data / "test/CVC-300"
    relook("segment", data / "images", "--out", tmp_path)
    pairs = [
        [cv2.imread(str(f / mask.name), 0) > 127 for f in (tmp_path, data / "masks")]
        for mask in tmp_path.iterdir()
    ]
    dice = np.mean([2 * (ours & truth).sum() / (ours.sum() + truth.sum()) for ours, truth in pairs])
    assert (
        f"{dice:.3f}" in relook_train("evaluate", "--model", "fast", "--data", data).stdout.split("papers")[0]
    )


def test_the_sheet_shows_the_worst_case_first_and_its_errors_in_colour(tmp_path):
    truth = cv2.rectangle(np.zeros((100, 100), np.uint8), (20, 20), (59, 59), 255, -1)
    for name, shift in (("right", 0), ("wrong", 20)):
        write_image(tmp_path / f"set/images/{name}.png", np.full((100, 100, 3), 99, np.uint8))
        write_image(tmp_path / f"set/masks/{name}.png", truth)
        write_image(tmp_path / f"maps/{name}.png", np.roll(truth, shift, 1))
    sheet = ErrorSheet(tmp_path / "sheet.png")
    evaluate_maps(tmp_path / "maps", tmp_path / "set", sheet)
    sheet.write()
    first, second = np.split(read_image(tmp_path / "sheet.png")[130], 2)
    errors = first[-207:-7]
    assert errors[[10, 60, 100, 140]].tolist() == [[0, 0, 0], [255, 0, 0], [255, 255, 255], [0, 0, 255]]
    assert (second.min(1) == second.max(1)).all()


@given(gap=st.integers(0, 9))
def test_the_boundary_error_is_the_gap_between_two_rings(gap):
    inner, outer = (cv2.circle(np.zeros((200, 200), np.uint8), (99, 99), r, 255, -1) for r in (60, 60 + gap))
    assert boundary_error(inner, outer) == pytest.approx(gap, abs=0.6)


def test_maps_of_0_and_1_count_and_no_input_is_overwritten(relook_train, tmp_path):
    mask = np.pad(np.ones((16, 16), np.uint8), 12)
    for name in ("set/images", "set/masks", "maps"):
        write_image(tmp_path / name / "a.png", mask)
    command = "evaluate", "--maps", tmp_path / "maps", "--data", tmp_path / "set"
    assert json.loads(relook_train(*command, "--json").stdout)["mean"]["operating"]["dice"] == 1
    truth = tmp_path / "set/masks/a.png"
    before = truth.read_bytes()
    assert "would be overwritten" in relook_train(*command, "--sheet", truth, status=1).stderr
    assert truth.read_bytes() == before


def test_a_noisy_recording_cannot_excuse_itself_by_raising_the_threshold():
    def frames(*peaks):
        return [FrameScore(0, (peak,), ((0, 0), (9, 0))) for peak in peaks]

    recordings = {"quiet": frames(*[0.1] * 90), "noisy": frames(*np.linspace(0.6, 0.9, 10))}
    together = [*recordings["quiet"], *recordings["noisy"]]
    assert sum(frame.peak >= choose_thresholds(together, 0.02)["normal"] for frame in together) == 2
    assert cross_validated_false_outlines(recordings, 0.02) == 0.1
