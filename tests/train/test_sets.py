from pathlib import Path

import numpy as np
import pytest

from relook import RelookError
from relook.images import write_image
from relook_train.data.sets import Labels, find_samples, read_mask
from relook_train.data.splits import split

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
