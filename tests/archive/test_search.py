import av
import numpy as np
import pytest

from relook import Settings
from relook.archive.jobs import Job
from relook.archive.search import recordings_in
from relook.images import write_image
from relook_app.commands.analyze import plan


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("Good morning. " * 50)


def found_in(folder):
    return [path.relative_to(folder).as_posix() for path in recordings_in(folder)]


def test_endings_that_recorders_use_are_found(tmp_path):
    touch(tmp_path, "a.MOD", "b.mpe", "c.f4v", "d.TOD", "e.vro", "notes.txt", "README", "a.MOI")
    assert found_in(tmp_path) == ["a.MOD", "b.mpe", "c.f4v", "d.TOD", "e.vro"]


@pytest.mark.parametrize("container", ["mp4", "mov", "matroska", "avi", "mpeg", "mpegts", "asf", "mxf"])
def test_video_is_found_whatever_it_is_called(tmp_path, container):
    with av.open(tmp_path / "case.rec", "w", container) as file:
        stream = file.add_stream("mpeg2video", 25, width=64, height=64)
        file.mux([*stream.encode(av.VideoFrame(64, 64)), *stream.encode()])
    assert found_in(tmp_path) == ["case.rec"]


def test_linked_folders_are_searched_once_and_a_dead_link_is_reported(tmp_path):
    touch(tmp_path, "in/real/a.mp4", "disk/b.mp4", "beside.mp4")
    links = {
        "in/again": "in/real",
        "in/linked": "disk",
        "in/up": ".",
        "disk/loop": "in",
        "in/unmounted": "gone",
    }
    for name, target in links.items():
        (tmp_path / name).symlink_to(tmp_path / target)
    assert found_in(tmp_path / "in") == ["unmounted", "real/a.mp4", "linked/b.mp4"]


@pytest.mark.parametrize("folder", [".", "case"])
@pytest.mark.parametrize("count", [5, 50])
def test_frames_beside_a_video_are_a_recording_or_are_named(tmp_path, caplog, folder, count):
    touch(tmp_path / folder, "a.mp4")
    for index in range(count):
        write_image(tmp_path / folder / f"{index}.png", np.zeros((8, 8), np.uint8))
    assert found_in(tmp_path)[1:] == [folder] * (count == 50)
    assert ("passed over" in caplog.text) == (count == 5)


def test_no_output_takes_the_name_of_a_table(tmp_path):
    touch(tmp_path / "in", "inputs.csv.mp4", "Findings.csv/a.mp4")
    jobs = plan([tmp_path / "in"], None, Job(tmp_path, tmp_path / "out", Settings()))
    assert [job.out for job in jobs] == [tmp_path / "out/inputs.csv-2", tmp_path / "out/Findings.csv-2/a"]
