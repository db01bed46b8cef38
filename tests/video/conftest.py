import cv2
import pytest

from clips import EXAMINING


@pytest.fixture(scope="session")
def small_pictures(demo_frames):
    """Fifty pictures of 320x180, no two alike."""
    return [
        cv2.resize(frame, (320, 180), interpolation=cv2.INTER_AREA)
        for frame in demo_frames[EXAMINING - 50 : EXAMINING]
    ]
