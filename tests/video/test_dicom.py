import cv2
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.pixels import get_decoder

from recorders import dicom
from relook import RelookError
from relook.video.sources import open_video

RAW, JPEG, H264 = uid.ExplicitVRLittleEndian, uid.JPEGBaseline8Bit, uid.MPEG4HP41F


def read(path, rate=None):
    with open_video(path, rate) as video:
        return list(video), video.damage


@pytest.mark.parametrize("inner", ["a.mp4", "a.ts", "a.h264"])
@pytest.mark.parametrize("stated", [20, 21, 25, 400])
def test_fewer_frames_than_declared_are_damage(tmp_path, small_pictures, inner, stated):
    frames, damage = read(dicom(H264, inner, NumberOfFrames=stated)(tmp_path, small_pictures[:20]))
    assert len(frames) == 20
    assert damage == [f"only 20 of its {stated} frames could be read"] * (stated > 21)


@pytest.mark.parametrize(("syntax", "inner"), [(H264, "a.ts"), (H264, "a.h264"), (JPEG, ""), (RAW, "")])
def test_a_cut_file_is_read_as_far_as_it_goes_and_says_so(tmp_path, small_pictures, syntax, inner):
    path = dicom(syntax, inner)(tmp_path, small_pictures)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    frames, damage = read(path)
    assert 10 < len(frames) < 40 and damage


@pytest.mark.parametrize("syntax", [RAW, JPEG])
@pytest.mark.parametrize(
    ("timing", "times"),
    [
        ({}, [0, 0.04, 0.08, 0.12]),
        ({"FrameTime": None, "CineRate": 50}, [0, 0.02, 0.04, 0.06]),
        ({"FrameTime": None, "FrameTimeVector": [0, 40, 900, 20]}, [0, 0.04, 0.94, 0.96]),
        ({"FrameTime": None}, [0, 0.1, 0.2, 0.3]),
    ],
)
def test_a_files_own_timing_wins_over_a_given_rate(tmp_path, small_pictures, syntax, timing, times):
    frames, damage = read(dicom(syntax, **timing)(tmp_path, small_pictures[:4]), rate=10)
    assert [frame.time for frame in frames] == pytest.approx(times) and not damage


@pytest.mark.parametrize("syntax", [RAW, JPEG])
@pytest.mark.parametrize("aspect", [{"PixelAspectRatio": [3, 4]}, {"PixelSpacing": [0.3, 0.4]}])
def test_wide_pixels_are_made_square(tmp_path, small_pictures, syntax, aspect):
    narrow = [cv2.resize(picture, (240, 180)) for picture in small_pictures[:2]]
    frame = read(dicom(syntax, **aspect)(tmp_path, narrow))[0][0]
    assert np.abs(frame.rgb().astype(int) - small_pictures[0]).mean() < 3


@pytest.mark.parametrize(("bits", "dtype", "scale"), [(8, "u1", 1), (16, "<u2", 257), (16, "<u2", 1)])
def test_a_palette_gives_the_colours(tmp_path, small_pictures, bits, dtype, scale):
    palette = np.random.default_rng(0).integers(0, 256, (256, 3))
    indices = [picture[..., :1].copy() for picture in small_pictures[:2]]
    tables = {"PhotometricInterpretation": "PALETTE COLOR"}
    for name, entries in zip(("Red", "Green", "Blue"), palette.T, strict=True):
        tables[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, bits]
        tables[f"{name}PaletteColorLookupTableData"] = (entries * scale).astype(dtype).tobytes()
    frames, _ = read(dicom(RAW, **tables)(tmp_path, indices))
    assert np.array_equal(frames[1].rgb(), palette[indices[1][..., 0]])


def test_inverted_grey_is_turned_round(tmp_path, small_pictures):
    greys = [picture[..., :1].copy() for picture in small_pictures[:2]]
    frames, _ = read(dicom(RAW, PhotometricInterpretation="MONOCHROME1")(tmp_path, greys))
    assert np.array_equal(frames[0].rgb()[..., :1], 255 - greys[0])


@pytest.mark.parametrize("syntax", [uid.JPEGLSLossless, uid.JPEGLosslessSV1, uid.JPEG2000MC])
def test_a_missing_decoder_is_named(tmp_path, small_pictures, syntax):
    if syntax != uid.JPEG2000MC and get_decoder(syntax).is_available:
        pytest.skip("this decoder is installed")
    path = dicom(JPEG)(tmp_path, small_pictures[:2])
    data = pydicom.dcmread(path)
    data.file_meta.TransferSyntaxUID = syntax
    data.save_as(path)
    with pytest.raises(RelookError, match="no decoder") as refusal:
        read(path)
    assert syntax.name in str(refusal.value)
