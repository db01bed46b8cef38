"""One clip, as many kinds of recorder would write it. A writer takes a folder, and pictures at 25 fps."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate

from relook.images import encode_image, write_image

RATE = 25
PATIENT = "Roe^Jane"
QUICK = {
    "libx264": {"crf": "17", "preset": "superfast", "bf": "2"},
    "libx265": {"crf": "17", "preset": "ultrafast", "x265-params": "log-level=none"},
}


def encoded(
    name, codec="libx264", pix_fmt="yuv420p", *, size=None, start=0, colours=None, first=None, **more
):
    """`first` adds another track before the video. `more` sets the codec's attributes, or is named below."""
    keep, edit = more.pop("keep", lambda index: True), more.pop("edit", lambda pictures: pictures)
    rotation, options, container = (more.pop(key, None) for key in ("rotation", "options", "container"))

    muxing = more.pop("muxing", {})

    def write(folder, pictures):
        pictures = edit(
            [cv2.resize(one, size, interpolation=cv2.INTER_CUBIC) for one in pictures] if size else pictures
        )
        with av.open(f"file:{folder / name}", "w", container, container_options=muxing) as out:
            out.metadata["title"] = PATIENT
            finish = first(out) if first else None
            stream = out.add_stream(
                codec, RATE, QUICK.get(codec, {"qmin": "1", "qmax": "3"}) | (options or {})
            )
            stream.codec_context.height, stream.codec_context.width, stream.codec_context.pix_fmt = (
                *pictures[0].shape[:2],
                pix_fmt,
            )
            for key, value in more.items():
                setattr(stream.codec_context, key, value)
            if rotation:
                stream.set_display_rotation(rotation)
            if finish:
                finish()
            for index, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
                frame = frame.reformat(format=pix_fmt, **colours or {})
                frame.pts, frame.time_base = start * RATE + index, Fraction(1, RATE)
                if keep(index):
                    out.mux(stream.encode(frame))
            out.mux(stream.encode())
        return folder / name

    return write


def woven(pictures):
    """The odd rows show a later moment."""
    combed = [picture.copy() for picture in pictures]
    for picture, later in zip(combed, pictures[1:], strict=False):
        picture[1::2] = later[1::2]
    return combed


def audio(out):
    stream = out.add_stream("aac", 8000, layout="mono")

    def finish():
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate = 8000
        out.mux(stream.encode(frame) + stream.encode())

    return finish


def cover(out):
    stream = out.add_stream("mjpeg", RATE)
    stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt = 64, 64, "yuvj420p"
    stream.disposition = av.stream.Disposition.attached_pic.value
    frame = av.VideoFrame.from_ndarray(np.zeros((64, 64, 3), np.uint8), "rgb24")
    return lambda: out.mux(stream.encode(frame) + stream.encode())


def changing_size(folder, pictures):
    half = len(pictures) // 2
    first, second = (
        encoded("1.h264")(folder, pictures[:half]),
        encoded("2.h264", size=(960, 540))(folder, pictures[half:]),
    )
    (folder / "joined.h264").write_bytes(first.read_bytes() + second.read_bytes())
    return folder / "joined.h264"


def numbered(folder, pictures):
    for index, picture in enumerate(pictures, 1):
        write_image(folder / "frames" / f"case 3_{index}.JPG", picture)
    (folder / "frames/.DS_Store").write_bytes(b"stray")
    return folder / "frames"


def dicom(syntax, inner="inner.mp4", **attributes):
    """`inner` names an H.264 stream's format. `attributes` replace the usual ones; None removes one."""

    def write(folder, pictures):
        data = pydicom.Dataset()
        data.file_meta = pydicom.dataset.FileMetaDataset()
        data.file_meta.TransferSyntaxUID = syntax
        data.SOPClassUID, data.SOPInstanceUID = uid.VideoEndoscopicImageStorage, uid.generate_uid()
        data.PatientName, data.FrameTime, data.NumberOfFrames = PATIENT, 1000 / RATE, len(pictures)
        data.Rows, data.Columns, data.SamplesPerPixel = pictures[0].shape
        data.BitsAllocated, data.BitsStored, data.HighBit, data.PixelRepresentation = 8, 8, 7, 0
        data.PhotometricInterpretation, data.PlanarConfiguration = "RGB", 0
        if syntax == uid.JPEGBaseline8Bit:
            data.PixelData = encapsulate([encode_image(picture, ".jpg") for picture in pictures])
        elif syntax.is_encapsulated:
            data.PixelData = encapsulate([encoded(inner)(folder, pictures).read_bytes()], 3)
        else:
            data.PixelData = np.array(pictures).tobytes()
        for keyword, value in attributes.items():
            delattr(data, keyword) if value is None else setattr(data, keyword, value)
        data.save_as(folder / "IM000001", enforce_file_format=True)
        return folder / "IM000001"

    return write


def _colours(space, full):
    conversion = {"dst_colorspace": f"ITU{space}", "dst_color_range": "JPEG" if full else "MPEG"}
    return encoded("c.mp4", colours=conversion, colorspace=1 if space == 709 else 6, color_range=1 + full)


PAL = {"size": (720, 576), "sample_aspect_ratio": Fraction(64, 45)}
FLAGGED = {"flags": "+ildct+ilme"}
RECORDERS = {
    "1080i flagged": encoded(
        "a.m2ts",
        size=(1920, 1080),
        colours={"dst_colorspace": "ITU709"},
        edit=woven,
        options=FLAGGED | {"preset": "ultrafast"},
    ),
    "576i unflagged, wide pixels": encoded("a.mp4", edit=woven, **PAL),
    "576i MPEG-PS, late start": encoded(
        "a.mpg", "mpeg2video", edit=woven, start=4000, options=FLAGGED, container="vob", **PAL
    ),
    "MPEG-TS, late start": encoded("a.ts", start=70_000),
    "MJPEG AVI": encoded("a.avi", "mjpeg", "yuvj422p"),
    "10-bit HEVC": encoded("a.mkv", "libx265", "yuv420p10le"),
    "ProRes": encoded("a.mov", "prores", "yuv422p10le"),
    "WMV": encoded("a.wmv", "wmv2"),
    "BT.601 full": _colours(601, True),
    "BT.709 limited": _colours(709, False),
    "BT.709 full": _colours(709, True),
    "variable rate": encoded("a.mkv", keep=lambda index: index < 60 or index % 3),
    "rotation flag": encoded("a.mov", rotation=90, edit=lambda pictures: [np.rot90(p, -1) for p in pictures]),
    "audio first": encoded("a.mp4", first=audio),
    "cover picture": encoded("a.mp4", first=cover),
    "odd size": encoded("a.mp4", pix_fmt="yuv444p", size=(637, 359)),
    "raw H.264": encoded("a.h264"),
    "size change": changing_size,
    "odd name": encoded("Säle 2: 10%d Uhr.MP4"),
    "numbered frames": numbered,
    "DICOM H.264": dicom(uid.MPEG4HP41F),
    "DICOM JPEG": dicom(uid.JPEGBaseline8Bit),
    "DICOM uncompressed": dicom(uid.ExplicitVRLittleEndian),
}
