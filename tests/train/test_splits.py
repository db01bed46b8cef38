import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relook.images import write_image
from relook_train.data.splits import split


def lay_out(folder, name, stems, pictures, suffix=".png", masks=True):
    for stem, picture in zip(stems, pictures, strict=True):
        write_image(folder / name / "images" / f"{stem}{suffix}", picture)
        if masks:
            write_image(folder / name / "masks" / f"{stem}.png", np.full((64, 64), 255, np.uint8))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Set A has recordings of five frames, some of them under test/. Set C is set B, saved again."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    pictures = [cv2.resize(rng.integers(256, size=(4, 4, 3), dtype=np.uint8), (64, 64)) for _ in range(76)]
    frames = [frame for frame in range(50) if frame % 5]
    lay_out(folder, "train/A", frames, pictures[:40])
    lay_out(folder, "test/A", range(0, 50, 5), pictures[40:50])
    rows = "".join(f"{n},{5 * n},{5 * n + 4}\n" for n in range(10))
    (folder / "train/A/sequences.csv").write_text(f"sequence,first_frame,last_frame\n{rows}")
    lay_out(folder, "test/B", range(20), pictures[50:70])
    lay_out(folder, "test/C", range(20), pictures[50:70], ".jpg")
    lay_out(folder, "train/D-clear", "abc", pictures[70:73], masks=False)
    lay_out(folder, "val/E", "abc", pictures[73:])
    return folder


@given(seed=st.integers(0, 1000))
def test_a_resplit_keeps_recordings_and_copies_on_one_side(data, seed):
    parts = split(data, "merged", 0.1, seed)
    sides = [
        {("A", int(s.image.stem) // 5) if s.set_name == "A" else ("B", s.image.stem) for s in part}
        for part in (parts.training, parts.validation, parts.test)
    ]
    assert sum(map(len, sides)) == len(set.union(*sides)) == 30
    assert (len(parts.training), len(parts.validation), len(parts.test)) == (72, 9, 9)


def test_each_protocol_takes_only_its_own_pictures(data):
    def folders(samples):
        return {sample.image.parents[1].relative_to(data).as_posix() for sample in samples}

    everything, standard = (split(data, protocol, 0.1, 0) for protocol in ("all", "standard"))
    assert (folders(everything.training), folders(everything.validation)) == (
        {"train/A", "train/D-clear"},
        {"val/E"},
    )
    assert folders(standard.training + standard.validation) == {"train/A"} and not standard.test
    alone = split(data, "80-10-10", 0.1, 0, sets=("A",))
    assert (len(alone.training), len(alone.validation), len(alone.test)) == (40, 5, 5)
