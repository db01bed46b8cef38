import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from clips import EXAMINING
from relook.images import read_image
from relook.labels.masks import read_mask


def turned(picture, path):
    exif = Image.Exif()
    exif[274] = 6  # to be shown a quarter turn clockwise
    Image.fromarray(np.rot90(picture)).save(path, exif=exif, quality=95)


def as_clinicdb(picture, path):
    """RGB, but tagged as grey with three samples, in packed strips."""
    Image.fromarray(picture).save(path, compression="packbits")
    tag = struct.pack("<HHI", 262, 3, 1)
    path.write_bytes(path.read_bytes().replace(tag + b"\2\0", tag + b"\1\0"))


def deep(scale):
    return lambda picture, path: cv2.imwrite(str(path), picture[..., ::-1].astype(np.uint16) * scale)


def in_mode(mode):
    return lambda picture, path: Image.fromarray(picture).convert(mode, dither=0, palette=1).save(path)


WRITERS = {
    "a.JPEG": in_mode("RGB"),
    "a.bmp": in_mode("RGB"),
    "a.tif": in_mode("RGB"),
    "alpha.png": in_mode("RGBA"),
    "alpha.tiff": in_mode("RGBA"),
    "palette.png": in_mode("P"),
    "cmyk.jpg": in_mode("CMYK"),
    "16-bit.png": deep(257),
    "16-bit.tif": deep(257),
    "10-bit.png": deep(4),
    "turned.jpg": turned,
    "turned.png": turned,
    "clinicdb.tif": as_clinicdb,
}


@pytest.mark.parametrize("name", WRITERS)
def test_stills_of_any_kind_give_the_same_picture(name, tmp_path, demo_frames):
    picture = cv2.resize(demo_frames[EXAMINING], (320, 180), interpolation=cv2.INTER_AREA)
    WRITERS[name](picture, tmp_path / name)
    assert np.abs(read_image(tmp_path / name).astype(int) - picture).mean() < 3


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("grey.png", lambda m: Image.fromarray(m * 255)),
        ("one-bit.tif", lambda m: Image.fromarray(m > 0)),
        ("16-bit-ones.png", lambda m: Image.fromarray(m.astype(np.uint16))),
        ("16-bit-255.png", lambda m: Image.fromarray(m.astype(np.uint16) * 255)),
        ("labels.png", lambda m: Image.fromarray(m * 2)),
        (
            "dark-palette.png",
            lambda m: (p := Image.fromarray(m).convert("P"), p.putpalette([0, 0, 0, 128, 0, 0]))[0],
        ),
        ("dark-colour.png", lambda m: Image.fromarray(m[..., None] * np.uint8((0, 0, 100)))),
        ("alpha-only.png", lambda m: Image.fromarray(np.dstack([m * 0 + 255] * 3 + [m * 255]))),
    ],
)
def test_masks_of_any_kind_mark_the_same_polyp(name, make, tmp_path):
    polyp = cv2.circle(np.zeros((60, 80), np.uint8), (30, 25), 12, 1, -1)
    make(polyp).save(tmp_path / name)
    assert np.array_equal(read_mask(tmp_path / name), polyp * 255)


def test_what_is_past_8k_is_refused_under_a_memory_cap(relook, tmp_path):
    resource = pytest.importorskip("resource")
    png = bytearray(cv2.imencode(".png", np.zeros((8, 8, 3), np.uint8))[1])
    png[16:24] = struct.pack(">II", 30_000, 30_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 C420\nFRAME\n" + bytes(9999))

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1500 * 2**20,) * 2)

    for command, name in (("segment", "huge.png"), ("analyze", "huge.y4m")):
        assert (
            "8192x4320"
            in relook(command, tmp_path / name, "--out", tmp_path / "out", status=1, preexec_fn=cap).stderr
        )
