import cv2
import pytest

from clips import read_clip, write_clip
from relook_assets import DEMO_CLIP
from windows import Driver


@pytest.fixture
def app(qtbot, runtime):
    driver = Driver(qtbot, runtime)
    yield driver
    driver.window.close()


@pytest.fixture(scope="session")
def small_demo(tmp_path_factory):
    """Light enough that a busy machine keeps up with it live."""
    pictures = [cv2.resize(one, (640, 360), interpolation=cv2.INTER_AREA) for one in read_clip(DEMO_CLIP, 2)]

    def often_keyed(stream):
        stream.codec_context.gop_size = 15

    return write_clip(tmp_path_factory.mktemp("demo") / "demo.mp4", pictures, 15, prepare=often_keyed)
