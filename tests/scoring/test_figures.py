import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from label_files import box_of, disc, polygon_of
from relook import RelookError
from relook.labels.annotations import Annotation, Region
from relook.labels.counts import Counts
from relook.labels.masks import read_mask
from relook.labels.videos import VideoLabels, find_video_labels
from relook.scoring.figures import differences, summarise
from scripted import judge

A, B, WALL = disc(50, 60, 20), disc(115, 45, 12), disc(120, 100, 10)


def labelled(frames, polyps=None, most_alerts=None):
    """From a list of masks for each frame, or None where it has no label."""
    annotations = {
        index: Annotation(tuple(Region.of_polygons([polygon_of(mask)]) for mask in masks))
        for index, masks in enumerate(frames)
        if masks is not None
    }
    return VideoLabels(annotations, Counts(polyps, most_alerts))


def figures(names, *videos):
    found = summarise(list(videos))
    return tuple(found[name] for name in names.split())


GLIMPSE = [[]] * 10 + [[A]] * 20 + [[]] * 30
PERFECT = [{1: masks[0]} if masks else {} for masks in GLIMPSE]
SILENT = [{}] * 60
BASICS = "polyps polyps_found frame_sensitivity frame_specificity findings false_findings false_alerts"
BASICS += " median_delay minutes"


def test_a_perfect_and_a_silent_detector():
    assert figures(BASICS, judge(labelled(GLIMPSE), PERFECT, alerts=[(1, 43)])) == (
        1,
        1,
        1,
        1,
        1,
        0,
        0,
        0,
        0.1,
    )
    assert figures(BASICS, judge(labelled(GLIMPSE), SILENT)) == (1, 0, 0, 1, 0, 0, 0, None, 0.1)


def test_the_real_clips_own_masks_score_perfectly(shared_data):
    labels = find_video_labels(shared_data / "clips/val/polypgen-seq21.mp4")
    outlined = []
    for annotation in labels.frames.values():
        count, parts = cv2.connectedComponents(read_mask(annotation.mask_file))
        masks = sorted(
            ((parts == n).astype("uint8") * 255 for n in range(1, count)), key=lambda one: -box_of(one)[3]
        )
        outlined.append(dict(enumerate(masks, 1)))  # where both show, the second polyp is the upper one
    score = judge(labels, outlined, rate=2, size=parts.shape[::-1])
    assert figures("polyps polyps_found frame_sensitivity findings_too_many", score) == (2, 2, 1, 0)
    assert [polyp.frames for polyp in score.polyps] == [25, 15]
    assert score.is_slow


@pytest.mark.parametrize(("radius", "is_hit"), [(6, False), (7, True), (58, True), (66, False)])
def test_a_hit_needs_a_dice_of_a_fifth(radius, is_hit):
    score = judge(labelled([[disc(80, 60, 20)]]), [{1: disc(80, 60, radius)}])
    assert figures("frame_sensitivity false_findings", score) == (is_hit, not is_hit)


def test_a_box_is_compared_with_the_outlines_box():
    sliver = cv2.line(disc(-9, -9, 1), (30, 30), (90, 90), 255, 3)
    labels = VideoLabels({0: Annotation((Region((30, 30, 90, 90)),))})
    assert figures("frame_sensitivity", judge(labels, [{1: sliver}])) == (1,)


def test_least_durations_drop_short_findings_with_their_alerts():
    outlined = [{}] * 10 + [{1: A}] * 7 + [{}] * 13 + [{2: WALL}] * 3 + [{3: WALL}] * 10 + [{}] * 17
    rows = summarise([judge(labelled(GLIMPSE), outlined, alerts=[(2, 50)])])["least_durations"]
    columns = "seconds", "polyps_found", "false_findings_per_minute", "false_alerts"
    assert [tuple(row[name] for name in columns) for row in rows] == [
        (0, 1, 20, 1),
        (0.5, 1, 10, 0),
        (1, 0, 10, 0),
        (2, 0, 0, 0),
    ]


TWICE = [{}] * 10 + [{1: A}] * 10 + [{2: A}] * 10 + [{3: WALL}] * 5 + [{}] * 25


@pytest.mark.parametrize(
    ("alerts", "examined", "most", "verdicts"),
    [
        ([(1, 33), (2, 43), (3, 48)], [], None, ["right", "repeat", "no_polyp"]),
        ([(2, 43)], [(1, 19)], None, ["examined"]),
        ([(1, 21)], [(2, 29)], None, ["right"]),  # the alert brought the user back to it
        ([(1, 33)], [], 0, ["examined"]),
    ],
)
def test_which_alerts_are_false(alerts, examined, most, verdicts):
    score = judge(labelled(GLIMPSE, most_alerts=most), TWICE, alerts, examined)
    assert [alert.verdict for alert in score.alerts] == verdicts
    assert figures("findings findings_per_polyp findings_too_many false_findings", score) == (3, 2, 2, 1)


def test_merged_findings_are_one_but_their_alerts_were_heard():
    score = judge(labelled(GLIMPSE), TWICE, alerts=[(1, 33), (2, 43)], merged={2: 1})
    assert figures("findings repeated_findings false_alerts", score) == (2, 0, 1)
    assert score.findings[0].duration == 2


def test_a_polyp_that_the_labels_show_for_long_was_examined_whatever_the_model_saw():
    score = judge(labelled([[A]] * 60), [{}] * 40 + [{1: A}] * 5 + [{}] * 15, alerts=[(1, 58)])
    assert figures("false_alerts median_delay", score) == (1, 4)


def test_one_finding_over_two_polyps_finds_one():
    outlined = [{1: A}] * 10 + [{1: B}] * 5
    assert figures("polyps polyps_found", judge(labelled([[A, B]] * 15), outlined)) == (2, 1)


def test_a_count_settles_whether_a_polyp_came_back():
    frames = [[A]] * 5 + [[]] * 150 + [[A]] * 5
    assert [len(judge(labelled(frames, count), [{}] * 160).polyps) for count in (None, 1, 3)] == [2, 1, 3]
    assert len(judge(labelled([[A]] * 5 + [[]] * 30 + [[B]] * 5), [{}] * 40).polyps) == 1


def test_unlabelled_frames_are_not_polyp_free():
    score = judge(labelled([*GLIMPSE[:25], *[None] * 35]), TWICE, alerts=[(3, 48)])
    names = "polyp_frames other_frames false_findings unjudged_findings false_alerts"
    names += " unjudged_alerts labelled_minutes"
    assert figures(names, score) == (15, 10, 0, 1, 0, 1, 0.05)


@pytest.mark.parametrize(("count", "expected"), [(0, (0, 3, 3, 2)), (1, (1, 0, 2, 1)), (4, (3, 0, 0, 0))])
def test_a_video_with_only_a_count(count, expected):
    score = judge(labelled([], count), TWICE, alerts=[(1, 33), (2, 43)])
    assert figures("polyps_found false_findings findings_too_many false_alerts", score) == expected
    assert figures("frame_sensitivity", score) == (None,)


def test_labels_that_contradict_the_video_or_its_count_are_refused():
    with pytest.raises(RelookError, match="numbered from 1"):
        judge(labelled([None, *GLIMPSE]), SILENT)
    with pytest.raises(RelookError, match="no polyp, but frame 10"):
        judge(labelled(GLIMPSE, 0), SILENT)


def test_intervals_are_over_videos_and_never_claim_certainty():
    perfect, silent = (judge(labelled(GLIMPSE), outlined) for outlined in (PERFECT, SILENT))
    few, many = (summarise([perfect, silent] * pairs)["intervals"]["frame_sensitivity"] for pairs in (4, 50))
    assert few == pytest.approx([0.125, 0.875], abs=0.13)
    assert many == pytest.approx([0.4, 0.6], abs=0.02)
    flawless = summarise([perfect] * 10)["intervals"]
    assert flawless["polyp_sensitivity"] == pytest.approx([0.6915, 1])  # Clopper and Pearson's, for 10 of 10
    assert flawless["false_alerts_per_minute"] == pytest.approx(
        [0, 3.6889]
    )  # Poisson's, for none in a minute
    assert summarise([perfect])["intervals"] == {}
    gain = differences([perfect] * 10, [perfect, silent] * 5)["polyp_sensitivity"]
    assert gain["difference"] == 0.5
    assert 0 < gain["interval"][0] < 0.5 < gain["interval"][1] < 1


@given(
    st.lists(
        st.tuples(st.sampled_from([None, "", "A", "B", "AB"]), st.sets(st.integers(0, 5), max_size=2)),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([None, 1, 2, 3]),
)
def test_every_finding_and_alert_is_counted_once(frames, count):
    labels = labelled(
        [shown and [{"A": A, "B": B}[name] for name in shown] if shown != "" else [] for shown, _ in frames],
        count,
    )
    outlined = [{finding: (A, B, WALL)[finding % 3] for finding in findings} for _, findings in frames]
    ids = {finding for masks in outlined for finding in masks}
    found = summarise([judge(labels, outlined, alerts=[(finding, len(frames) - 1) for finding in ids])])
    assert found["polyps_found"] + found["findings_too_many"] + found["unjudged_findings"] == len(ids)
    assert found["false_findings"] + found["repeated_findings"] <= found["findings_too_many"]
    assert found["alerts"] - found["false_alerts"] - found["unjudged_alerts"] <= found["polyps"]
    assert count in (None, found["polyps"])
