"""Folders of frames: their order, their times, and what is missing from them."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relook import RelookError
from relook.images import encode_image
from relook.video.frame_names import clock_times
from relook.video.sources import open_video

PICTURE = encode_image(np.zeros((32, 32, 3), np.uint8), ".png")
NAMES = {
    "date and time": lambda t: f"{t:%Y-%m-%d_%H-%M-%S.%f}"[:-3],
    "only dashes": lambda t: f"{t:%Y-%m-%d-%H-%M-%S-%f}"[:-3],
    "day first": lambda t: f"room 2 {t:%d.%m.%Y %H.%M.%S.%f}",
    "compact": lambda t: f"IMG_{t:%Y%m%d_%H%M%S_%f}"[:-3],
    "digits alone": lambda t: f"{t:%Y%m%d%H%M%S%f}"[:-3],
    "no date": lambda t: f"{t:%H%M%S%f}"[:-3],
    "letters": lambda t: f"cam1_{t:%Hh%Mm%Ss}{t.microsecond // 1000:03}ms",
    "hundredths": lambda t: f"{t:%H_%M_%S_%f}"[:-4],
    "timecode": lambda t: f"{t:%H-%M-%S}-{t.microsecond // 40_000:02}",
    "Unix seconds": lambda t: f"{t.timestamp():.3f}",
    "Unix milliseconds": lambda t: f"frame{round(t.timestamp() * 1000)}",
}


def read(folder, names, rate=None):
    for name in names:
        (folder / f"{name}.png").write_bytes(PICTURE)
    with open_video(folder, rate) as video:
        return [frame.time for frame in video], video.damage


def moments(start, count=60):
    return [start + timedelta(milliseconds=40 * index) for index in range(count)]


@pytest.mark.parametrize("style", NAMES)
@pytest.mark.parametrize("start", ["2024-03-01 10:15:58.8", "2023-12-31 23:59:59.0", "2024-03-01 08:00:01.0"])
def test_frames_named_by_clock_time_are_a_recording(tmp_path, style, start):
    times, damage = read(tmp_path, map(NAMES[style], moments(datetime.fromisoformat(start))))
    assert times == pytest.approx(np.arange(60) / 25, abs=1e-3) and not damage


def test_a_count_beside_whole_seconds_is_spread_over_them(tmp_path):
    named = [f"{n}_{t:%H-%M-%S}" for n, t in enumerate(moments(datetime(2024, 3, 1, 10, 15, 58, 800_000)))]
    assert read(tmp_path, named)[0] == pytest.approx(np.arange(60) / 25)


@given(
    st.sampled_from(["{:06}", "f_{:09}", "20240301_{:06}", "2024-03-01_10-15-59_{:04}", "1709288159_{}"]),
    st.sets(st.integers(0, 20), max_size=5),
    st.integers(0, 2000),
    st.integers(12, 200),
)
def test_a_count_is_never_taken_for_a_clock(pattern, lost, first, count):
    paths = [Path(pattern.format(first + n) + ".png") for n in range(count) if n not in lost]
    assert not clock_times(paths)


def test_photographs_named_by_clock_time_are_no_recording(tmp_path):
    with pytest.raises(RelookError, match="holds no recording"):
        read(tmp_path, [f"10-{minute}-{minute + 7}" for minute in range(10, 30)])


@pytest.mark.parametrize(
    ("numbers", "rate", "damage"),
    [
        ([*range(50), *range(100, 150)], None, ["missing frames from 2.0 s to 4.0 s"]),
        ([*range(25), *range(26, 50)], None, ["missing frames at 1.0 s"]),
        ([*range(0, 50, 5), *range(75, 150, 5)], None, ["missing frames from 2.0 s to 3.0 s"]),
        ([*range(0, 1000, 40), *range(3000, 4000, 40)], 1000, ["missing frames from 1.0 s to 3.0 s"]),
        (range(700, 900, 5), None, []),
        ([round(n * 2.5) for n in range(40)], None, []),
        ([0, 33, 67, 100, 171, 200, 233], 1000, []),
    ],
)
def test_a_hole_in_the_numbers_is_damage(tmp_path, numbers, rate, damage):
    assert read(tmp_path, [f"frame_{number:06}" for number in numbers], rate)[1] == damage


def test_a_hole_in_the_clock_times_is_damage(tmp_path):
    kept = moments(datetime(2024, 3, 1, 10, 15, 58), 100)
    _, damage = read(tmp_path, map(NAMES["compact"], kept[:25] + kept[75:]))
    assert damage == ["missing frames from 1.0 s to 3.0 s"]
