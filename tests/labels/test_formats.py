import json
import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import label_files as files
from label_files import box_of, cvat_file, disc, write
from relook import RelookError
from relook.labels.counts import Counts, read_counts
from relook.labels.reader import read_labels
from relook.labels.videos import find_video_labels
from relook.scoring.figures import summarise
from relook.scoring.inputs import name_videos, open_labelled
from relook.scoring.overlap import Overlap
from scripted import judge

SIZE, EMPTY = (160, 120), disc(-9, -9, 1)
TRUTH = [EMPTY] * 3 + [disc(40 + 6 * step, 50 + 2 * step, 20) for step in range(10)] + [EMPTY] * 7
# Late, then on the polyp, then beside it; and a false finding afterwards.
OUTLINED = (
    [{}] * 5
    + [{1: mask} for mask in TRUTH[5:11]]
    + [{1: disc(20, 100, 9)}] * 2
    + [{2: disc(130, 30, 12)}] * 3
    + [{}] * 4
)
NAMES = [f"frame_{index:06}" for index in range(len(TRUTH))]
EXPECTED = {
    "frame_sensitivity": 0.6,
    "frame_specificity": 0.7,
    "polyps": 1,
    "polyps_found": 1,
    "false_findings": 1,
    "median_delay": 0.2,
}

BESIDE_A_VIDEO = {
    "masks": ("v", files.write_masks, False),
    "COCO polygons": ("v.json", files.write_coco, False),
    "COCO RLE": ("v.json", partial(files.write_coco, shape="rle"), False),
    "COCO compressed RLE": (
        "v/annotations/instances_default.json",
        partial(files.write_coco, shape="compressed"),
        False,
    ),
    "COCO boxes": ("v.json", partial(files.write_coco, shape="box"), True),
    "COCO rectangles": ("v.json", partial(files.write_coco, shape="rectangle"), True),
    "YOLO boxes": ("v/obj_train_data", files.write_yolo, True),
    "YOLO polygons": ("v/labels/train", partial(files.write_yolo, shape="polygon"), False),
    "VOC": ("v/Annotations", files.write_voc, True),
    "CVAT images": ("v.xml", files.write_cvat_images, False),
    "CVAT masks": ("v/annotations.xml", partial(files.write_cvat_images, shape="mask"), False),
    "CVAT box track": ("v.xml", files.write_cvat_video, True),
    "CVAT polygon track": ("v.xml", partial(files.write_cvat_video, shape="polygon"), False),
}
PUBLISHED = {
    "REAL-Colon": (
        "001-001_frames",
        "001-001_{}",
        "001-001_annotations",
        partial(files.write_voc, extra="<unique_id>001-001_1</unique_id>"),
    ),
    "SUN": (
        "sundatabase_positive_part2/case70",
        "case_M_2018_1_005_001-1_a{piece}_ayy_image{within:04}",
        "sundatabase_positive_part1/annotation_txt/case70.txt",
        files.write_sun,
    ),
    "SUN-SEG": (
        "Frame/case1_1",
        "case_M_2018_1_005_001-1_a{piece}_ayy_image{within:04}",
        "GT/case1_1",
        files.write_masks,
    ),
    "LDPolypVideo": ("Test/Images/101", "{after:04}", "Test/Annotations/101", files.write_ldpolyp),
    "PolypGen": (
        "sequenceData/positive/seq2/images_seq2",
        "2_endocv2021_positive_{later}",
        "sequenceData/positive/seq2/masks_seq2",
        lambda folder, truth, names: files.write_masks(folder, truth, [f"{name}_mask" for name in names]),
    ),
    "CVAT with frames": ("task/images", "frame_{:06}", "task/annotations.xml", files.write_cvat_video),
}


def figures_of(labels):
    figures = summarise([judge(labels, OUTLINED)])
    return {name: figures[name] for name in EXPECTED}


@pytest.mark.parametrize("name", BESIDE_A_VIDEO)
def test_the_same_labels_in_each_format_give_the_same_shapes_and_figures(tmp_path, name):
    place, writer, is_box = BESIDE_A_VIDEO[name]
    writer(tmp_path / place, TRUTH, NAMES)
    labels = find_video_labels(tmp_path / "v.mp4")
    assert figures_of(labels) == EXPECTED
    for index, truth in enumerate(TRUTH):
        mask = labels.frames[index].mask(SIZE)
        assert box_of(mask) == box_of(truth)
        assert labels.frames[index].has_boxes == (is_box and truth.any())
        assert is_box or Overlap.between(mask, truth).dice > 0.99


@pytest.mark.parametrize("name", PUBLISHED)
def test_publishers_layouts_are_found_as_one_video_with_the_same_figures(tmp_path, name):
    frames, pattern, place, writer = PUBLISHED[name]
    names = [
        pattern.format(n, after=n + 1, later=95 + 4 * n, piece=8 + n // 5, within=n % 5 + 1)
        for n in range(len(TRUTH))
    ]
    files.write_masks(tmp_path / frames, [np.full((120, 160, 3), 99, np.uint8)] * len(names), names)
    writer(tmp_path / place, TRUTH, names)
    write(tmp_path / "video_info.csv", "unique_video_name,age,fps\n001-001,60,29.97\n")
    (video,) = name_videos([tmp_path])
    assert video.name == frames
    assert figures_of(find_video_labels(video.path)) == EXPECTED
    rates = {"REAL-Colon": 29.97, "SUN": 30, "SUN-SEG": 30, "PolypGen": 25 / 4}
    assert open_labelled(video.path, None).rate == rates.get(name, 25)


def test_only_a_publishers_negative_sequence_is_polyp_free_without_labels(tmp_path):
    for folder in ("negativeOnly/seq1_neg", "sundatabase_negative_part1/case1", "mine/seq1_neg"):
        files.write_masks(tmp_path / folder, TRUTH[:2], "12")
    files.write_sun(tmp_path / "sundatabase_positive_part1/annotation_txt/case1.txt", TRUTH[3:5], "12")
    assert [find_video_labels(video.path).counts for video in name_videos([tmp_path])] == [Counts(0)] * 2
    with pytest.raises(RelookError, match="has no labels"):
        find_video_labels(tmp_path / "mine/seq1_neg")


def track(*shapes, attributes='id="0"'):
    boxes = (
        f'<box frame="{at}" outside="{out}" xtl="{x}" ytl="10" xbr="{x + 20}" ybr="30"/>'
        for at, x, out in shapes
    )
    return f'<track {attributes} label="polyp">{"".join(boxes)}</track>'


def test_a_cvat_track_is_interpolated_hidden_while_outside_and_held_to_the_end(tmp_path):
    write(tmp_path / "v.xml", cvat_file(track((1, 0, 0), (3, 20, 0), (5, 60, 1), (7, 5, 0)), frames=10))
    frames = find_video_labels(tmp_path / "v.mp4").frames
    lefts = [[region.box[0] for region in frames[index].regions] for index in range(10)]
    assert lefts == [[], [0], [10], [20], [40], [], [], [5], [5], [5]]


def test_a_cvat_task_labels_only_the_frames_that_it_covers(tmp_path):
    meta = "<start_frame>10</start_frame><stop_frame>25</stop_frame><frame_filter>step=5</frame_filter>"
    write(tmp_path / "v.xml", cvat_file(track((15, 0, 0), (25, 20, 0)), frames=4, meta=meta))
    frames = find_video_labels(tmp_path / "v.mp4").frames
    assert {index: [one.box[0] for one in frame.regions] for index, frame in frames.items()} == {
        10: [],
        15: [0],
        20: [10],
        25: [20],
    }


def test_cvat_ellipses_and_turned_boxes(tmp_path):
    shapes = '<ellipse label="polyp" cx="50" cy="60" rx="30" ry="10" rotation="90"/>'
    shapes += '<box label="polyp" xtl="100" ytl="50" xbr="140" ybr="70" rotation="90"/>'
    path = write(
        tmp_path / "v.xml", cvat_file(f'<image name="a.png" width="160" height="120">{shapes}</image>')
    )
    boxes = [region.box for region in read_labels(path)["a.png"].regions]
    assert np.allclose(boxes, [(40, 30, 60, 90), (110, 40, 130, 80)], atol=0.01)


@given(st.integers(0, 2**32), st.sampled_from(["rle", "compressed", "mask"]))
def test_any_mask_survives_run_length_encoding(tmp_path_factory, seed, shape):
    mask = (np.random.default_rng(seed).random((9, 13)) < 0.4).astype(np.uint8) * 255
    name, writer = ("a.xml", files.write_cvat_images) if shape == "mask" else ("a.json", files.write_coco)
    path = writer(tmp_path_factory.mktemp("rle") / name, [mask], ["a"], shape)
    assert np.array_equal(read_labels(path)["a.png"].mask((13, 9)), mask)


def test_other_classes_are_dropped_and_an_unknown_one_never_passes_for_polyp_free(tmp_path, caplog):
    write(tmp_path / "data.yaml", "names:\n  0: snare\n  1: Adenoma\n  2: bump\n  3: non-polyp\n")
    for name in "0123":
        write(tmp_path / f"labels/{name}.txt", f"{name} 0.5 0.5 0.2 0.2\n")
    counts = {name: len(one.regions) for name, one in read_labels(tmp_path / "labels").items()}
    assert counts == {"0.txt": 0, "1.txt": 1, "3.txt": 0}
    assert "'bump'" in caplog.text
    assert "'non-polyp', 'snare'" in caplog.text
    with pytest.raises(RelookError, match="no class of polyp, only 'thing'"):
        read_labels(files.write_coco(tmp_path / "a.json", TRUTH, NAMES, label="thing"))


def test_labels_of_a_scaled_copy_fit_and_those_of_a_crop_are_refused(tmp_path):
    annotation = read_labels(files.write_coco(tmp_path / "a.json", TRUTH, NAMES, "box"))[f"{NAMES[3]}.png"]
    assert box_of(annotation.mask((320, 240))) == tuple(2 * edge for edge in box_of(TRUTH[3]))
    assert annotation.instances((213, 120), stored=SIZE)
    with pytest.raises(RelookError, match="160x120 but its picture is 213x120"):
        annotation.mask((213, 120))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.json", "[1, 2]", r"v\.json: cannot be read"),
        ("v.json", '{"images": [], "annotations": []}', "'categories' is missing"),
        ("v.json", '{"images": [], "categories": [], "annotations": [{"image_id": 4}]}', "image 4"),
        ("v.json", '{"images": [], "categories": [], "annotations": []}', "none of its frames"),
        ("v.xml", "<annotations><track", r"v\.xml: cannot be read"),
        ("v.xml", "<recorder/>", "starts with <recorder>"),
        ("v.xml", cvat_file("", frames=10**9), "more than 5,000,000"),
        ("v.xml", cvat_file(track((12, 0, 0)), frames=10), "frame 12"),
        ("v/1.txt", "0 50 50 20 20", "from 0 to 1"),
        ("v/1.txt", "2\n1 1 9 9", "announces 2 boxes"),
        ("v/1.txt", "1\n1 1 nan 9", "is no region"),
        ("v/first.txt", "0", "frame number"),
        ("truth.csv", "clip,polyps\nv,two", "line 2: 'two'"),
        ("truth.csv", "clip,polyps\nv,1\nv,2", "twice"),
        ("truth.csv", "clip,polyps\nv,\nother,0", "has no labels"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(tmp_path, name, content, message):
    write(tmp_path / name, content)
    with pytest.raises(RelookError, match=message):
        find_video_labels(tmp_path / "v.mp4")


def test_counts_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "truth.csv"
    path.write_text("Study 4;;\r\n\r\nPolyps;Video;Most alerts\r\n2,0;val\\é.mp4;\r\n0; b ;0\r\n", "utf-16")
    assert read_counts(path) == {"val/é.mp4": Counts(2, None), "b": Counts(0, 0)}
    assert find_video_labels(tmp_path / "val/é.mp4").counts == Counts(2, None)


def test_many_labelled_frames_take_little_memory_as_nothing_is_drawn(tmp_path):
    count = 5000
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 1920, "height": 1080} for n in range(count)]
    entries = [
        {"image_id": n, "category_id": 1, "segmentation": [[0, 0, 900, 5, 400, 700]]} for n in range(count)
    ]
    write(
        tmp_path / "v.json",
        json.dumps({"images": images, "annotations": entries, "categories": [{"id": 1, "name": "polyp"}]}),
    )
    tracemalloc.start()
    frames = find_video_labels(tmp_path / "v.mp4").frames
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(frames) == count
    assert kept < 2000 * count


def test_a_videos_own_frames_are_never_taken_for_masks(tmp_path):
    photograph = np.random.default_rng(0).integers(40, 200, (120, 160, 1), np.uint8)
    files.write_masks(tmp_path / "v", [photograph] * len(NAMES), NAMES)
    with pytest.raises(RelookError, match="is a photograph"):
        figures_of(find_video_labels(tmp_path / "v.mp4"))
    files.write_yolo(tmp_path / "v", TRUTH, NAMES)
    assert figures_of(find_video_labels(tmp_path / "v.mp4")) == EXPECTED


def test_a_shape_with_no_area_costs_only_its_picture(tmp_path, caplog):
    write(tmp_path / "1.txt", "1\n5 5 5 9")
    write(tmp_path / "2.txt", "1\n5 5 9 9")
    assert list(read_labels(tmp_path)) == ["2.txt"]
    assert "no area" in caplog.text
