from functools import partial
from pathlib import Path

import numpy as np
import pytest

import label_files as files
from relook import RelookError
from relook.images import write_image
from relook.labels.masks import read_mask
from relook_train.data.sets import Labels, find_samples
from relook_train.data.splits import split
from relook_train.evaluation import evaluate_maps

PICTURE = np.full((40, 50, 3), 120, np.uint8)
POLYP = np.pad(np.ones((16, 16), np.uint8), ((8, 16), (16, 18)))


def lay_out(folder, *names):
    for name in names:
        write_image(folder / name, PICTURE)


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("images/a.jpg", "masks/a.jpg"),
        ("Original/1.tif", "Ground Truth/1.tif"),
        ("images_C1/x.jpg", "masks_C1/x_mask.jpg"),
        ("train/train/a.jpeg", "train_gt/train_gt/a.jpeg"),
        ("ETIS-LaribPolypDB/1.tif", "Ground Truth/p1.tif"),
    ],
)
def test_publishers_layouts_are_read(tmp_path, image, mask):
    lay_out(tmp_path / "set", image, mask)
    for folder in (tmp_path, tmp_path / "set"):
        (sample,) = find_samples(folder)
        assert (sample.set_name, sample.image, sample.mask) == (
            "set",
            tmp_path / "set" / image,
            tmp_path / "set" / mask,
        )


@pytest.mark.parametrize(
    ("name", "colour"),
    [("m.png", (1, 1, 1)), ("m.png", (255, 0, 0)), ("m.png", (0, 255, 0)), ("m.jpg", (255,) * 3)],
)
def test_masks_of_any_kind_mean_the_same(tmp_path, name, colour):
    write_image(tmp_path / name, POLYP[..., None] * np.uint8(colour))
    assert np.array_equal(read_mask(tmp_path / name), POLYP * 255)


def test_sets_without_masks_must_say_what_they_are(tmp_path):
    lay_out(tmp_path, "A-clear/images/a.png", "B-polyp/images/a.png", "polyp_free/a.png")
    kinds = [Labels.POLYP_FREE, Labels.POLYP_SOMEWHERE, Labels.POLYP_FREE]
    assert [sample.labels for sample in find_samples(tmp_path)] == kinds
    lay_out(tmp_path, "polyps_no_masks/images/a.png")
    with pytest.raises(RelookError, match="polyps_no_masks: has no masks/"):
        find_samples(tmp_path)


def test_a_missing_or_misfit_mask_is_named(tmp_path):
    lay_out(tmp_path, "images/a.png", "images/b.png", "masks/a.png")
    with pytest.raises(RelookError, match=r"b\.png: has no mask"):
        find_samples(tmp_path)
    write_image(tmp_path / "masks/b.png", PICTURE[:20])
    with pytest.raises(RelookError, match=r"b\.png: the mask is 50x20 but its picture is 50x40"):
        find_samples(tmp_path)[1].read()


@pytest.mark.parametrize("training", ["train/", "", "A/train/"])
def test_a_split_keeps_recordings_whole_and_never_takes_from_test(tmp_path, training):
    frames = [f"seq{recording}_{frame}.png" for recording in range(5) for frame in range(3)]
    lay_out(
        tmp_path, *(f"{part}S-clear/{frame}" for part in (training, "test/", "A/test/") for frame in frames)
    )
    parts = split(tmp_path, "all", 0.2, seed=0)
    kept, held = parts.training, parts.validation
    assert (len(kept), len(held), len({sample.image.stem[:4] for sample in held})) == (12, 3, 1)
    assert all("test" not in sample.image.relative_to(tmp_path).parts for sample in kept + held)


def test_a_folder_for_each_patient_is_read_and_a_short_path_can_be_split(tmp_path, monkeypatch):
    names = ["0.png", "1.png", "p2/0.png", "p2/1.png"]
    lay_out(tmp_path / "mine", *(f"{kind}/{name}" for kind in ("images", "masks") for name in names))
    monkeypatch.chdir(tmp_path)
    parts = split(Path("mine"), "all", 0.5, 0)
    assert [sample.set_name for sample in parts.validation] == ["mine", "mine/p2"]
    assert all(one.mask.parts[2:] == one.image.parts[2:] for one in parts.training + parts.validation)


TRUTH, NAMES = [files.disc(20, 20, 9, (50, 40)), files.disc(-9, -9, 1, (50, 40))], ["a", "b"]
STILLS = {
    "COCO": ("train2017", "annotations/instances_train2017.json", files.write_coco, True),
    "Roboflow": (
        "valid",
        "valid/_annotations.coco.json",
        partial(files.write_coco, shape="compressed"),
        True,
    ),
    "CVAT": ("images", "annotations.xml", files.write_cvat_images, True),
    "YOLO polygons": ("images/val", "labels/val", partial(files.write_yolo, shape="polygon"), True),
    "Darknet": ("obj_train_data", "obj_train_data", files.write_yolo, False),
    "VOC": ("JPEGImages", "Annotations", files.write_voc, False),
    "LDPolypVideo": ("TrainValid/Images/1", "TrainValid/Annotations/1", files.write_ldpolyp, False),
    "REAL-Colon": ("001-001_frames", "001-001_annotations", files.write_voc, False),
    "SUN": ("part1/case1", "part1/annotation_txt/case1.txt", files.write_sun, False),
}


@pytest.mark.parametrize("name", STILLS)
def test_stills_in_each_format_give_the_same_masks_and_figures(tmp_path, name):
    pictures, place, writer, is_outlined = STILLS[name]
    lay_out(tmp_path / "set" / pictures, "a.png", "b.png")
    writer(tmp_path / "set" / place, TRUTH, NAMES)
    polyp, clear = find_samples(tmp_path / "set")
    assert (polyp.is_outlined, clear.labels) == (is_outlined, Labels.POLYP_FREE)
    assert np.array_equal(polyp.read()[1], TRUTH[0] * is_outlined)
    assert files.box_of(polyp.draw(PICTURE)) == files.box_of(TRUTH[0])
    for shift, found in ((0, 1), (20, 0)):
        files.write_masks(tmp_path / "maps", [np.roll(TRUTH[0], shift, 1), TRUTH[0]], NAMES)
        (figures,) = evaluate_maps(tmp_path / "maps", tmp_path / "set")["sets"].values()
        assert (figures["found"], figures["false_outlines"]) == (found, 1)


def test_a_picture_with_no_label_file_is_polyp_free_only_in_yolos_format(tmp_path, caplog):
    for name, writer in (("yolo", files.write_yolo), ("voc", files.write_voc)):
        lay_out(tmp_path / name / "images", "a.png", "c.png")
        writer(tmp_path / name / "labels", TRUTH, NAMES)
    found = [(sample.set_name, sample.image.stem, sample.labels.name) for sample in find_samples(tmp_path)]
    assert found == [
        ("voc", "a", "POLYP_SOMEWHERE"),
        ("yolo", "a", "POLYP_SOMEWHERE"),
        ("yolo", "c", "POLYP_FREE"),
    ]
    assert "have no picture and are left out, such as b.xml" in caplog.text


def test_polypgens_whole_download_is_read_with_no_picture_twice(tmp_path):
    pictures = ["data_C1/images_C1/a.jpg", "sequenceData/negativeOnly/seq1_neg/a.jpg"]
    lay_out(
        tmp_path,
        *pictures,
        "data_C1/masks_C1/a_mask.jpg",
        "data_C1/bbox_image_C1/a.jpg",
        "imagesAll_positive/a.jpg",
    )
    assert [sample.image for sample in find_samples(tmp_path)] == [tmp_path / name for name in pictures]
