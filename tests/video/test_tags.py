"""Recorders write their tags in any encoding, and that must not stop a recording from opening."""

import numpy as np
import pytest

from clips import write_clip
from relook.video.file import VideoFile


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "avi"])
def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path, suffix):
    path = write_clip(tmp_path / f"a.{suffix}", [np.zeros((64, 64, 3), np.uint8)] * 3, 25)
    assert b"Lavf" in path.read_bytes()  # the tag that names the encoder
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"Caf\xe9"))
    with VideoFile(path) as video:
        assert len(list(video)) == 3
