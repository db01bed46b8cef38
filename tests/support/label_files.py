"""One ground truth, written as each tool and publisher would. No code of Relook's writes it.

A truth is a list with a mask for each frame, and each mask holds one polyp at most.
"""

import json
from itertools import groupby

import cv2
import numpy as np
from pycocotools import mask as coco_masks


def disc(x, y, radius, size=(160, 120)):
    return cv2.circle(np.zeros(size[::-1], np.uint8), (x, y), radius, 255, -1)


def box_of(mask):
    left, top, width, height = cv2.boundingRect(mask)
    return left, top, left + width, top + height


def polygon_of(mask):
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0][0].reshape(-1, 2) + 0.5


def runs_of(pixels):
    runs = [len(list(run)) for _, run in groupby(pixels.tolist())]
    return [0, *runs] if pixels[0] else runs


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def write_masks(folder, truth, names):
    folder.mkdir(parents=True, exist_ok=True)
    for name, mask in zip(names, truth, strict=True):
        cv2.imwrite(str(folder / f"{name}.png"), mask)


def write_coco(path, truth, names, shape="polygon", label="polyp"):
    height, width = truth[0].shape
    images = [
        {"id": n + 7, "file_name": f"{name}.png", "width": width, "height": height}
        for n, name in enumerate(names)
    ]
    annotations = []
    for image, mask in zip(images, truth, strict=True):
        if mask.any():
            left, top, right, bottom = box_of(mask)
            compressed = coco_masks.encode(np.asfortranarray(mask // 255))
            segmentation = {
                "polygon": [polygon_of(mask).ravel().tolist()],
                "rle": {"size": [height, width], "counts": runs_of(mask.T.ravel())},
                "compressed": compressed | {"counts": compressed["counts"].decode()},
                "box": [],
                "rectangle": [[left, top, right, top, right, bottom, left, bottom]],
            }[shape]
            bbox = [left, top, right - left, bottom - top]
            annotations.append(
                {"image_id": image["id"], "category_id": 3, "bbox": bbox, "segmentation": segmentation}
            )
    document = {"images": images, "annotations": annotations, "categories": [{"id": 3, "name": label}]}
    return write(path, json.dumps(document))


def write_yolo(folder, truth, names, shape="box"):
    for name, mask in zip(names, truth, strict=True):
        numbers = []
        if mask.any():
            corners = np.reshape(box_of(mask), (2, 2))
            points = (
                polygon_of(mask)
                if shape == "polygon"
                else np.array([corners.mean(0), corners[1] - corners[0]])
            )
            numbers = [0, *(points / mask.shape[::-1]).round(6).ravel()]
        write(folder / f"{name}.txt", " ".join(map(str, numbers)))


def write_voc(folder, truth, names, extra=""):
    for name, mask in zip(names, truth, strict=True):
        left, top, right, bottom = box_of(mask)
        edges = f"<xmin>{left + 1}</xmin><xmax>{right}</xmax><ymin>{top + 1}</ymin><ymax>{bottom}</ymax>"
        found = f"<object><name>lesion</name>{extra}<bndbox>{edges}</bndbox></object>" * int(mask.any())
        size = f"<size><width>{mask.shape[1]}</width><height>{mask.shape[0]}</height><depth>3</depth></size>"
        write(
            folder / f"{name}.xml", f"<annotation><filename>{name}.jpg</filename>{size}{found}</annotation>"
        )


def write_ldpolyp(folder, truth, names):
    for name, mask in zip(names, truth, strict=True):
        write(folder / f"{name}.txt", "1\r\n{} {} {} {}\r\n".format(*box_of(mask)) if mask.any() else "0\r\n")


def write_sun(path, truth, names):
    lines = (
        "{}.png {},{},{},{},{}".format(name, *box_of(mask), int(not mask.any()))
        for name, mask in zip(names, truth, strict=True)
    )
    return write(path, "\n".join(lines))


def cvat_shape(mask, shape, attributes):
    left, top, right, bottom = box_of(mask)
    geometry = {
        "box": f'xtl="{left}" ytl="{top}" xbr="{right}" ybr="{bottom}"',
        "polygon": 'points="{}"'.format(";".join(f"{x},{y}" for x, y in polygon_of(mask))),
        "mask": f'left="{left}" top="{top}" width="{right - left}" height="{bottom - top}" '
        f'rle="{", ".join(map(str, runs_of(mask[top:bottom, left:right].ravel())))}"',
    }[shape]
    return f'<{shape} {attributes} occluded="0" {geometry} z_order="0"/>'


def cvat_file(body, frames=None, size=(160, 120), meta=""):
    stated = f"<size>{frames}</size>" * bool(frames)
    original = f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>"
    task = f"<task>{stated}{meta}{original}</task>"
    return f"<annotations><version>1.1</version><meta>{task}</meta>{body}</annotations>"


def write_cvat_images(path, truth, names, shape="polygon"):
    images = (
        f'<image id="{n}" name="{name}.png" width="{mask.shape[1]}" height="{mask.shape[0]}">'
        + '<tag label="good"/>'
        + (cvat_shape(mask, shape, 'label="polyp"') if mask.any() else "")
        + "</image>"
        for n, (name, mask) in enumerate(zip(names, truth, strict=True))
    )
    return write(path, cvat_file("".join(images), len(truth)))


def write_cvat_video(path, truth, _names=None, shape="box"):
    """Only keyframes: the first and last of the polyp's one steady move, and the frame where it has gone."""
    first, *_, last = (index for index, mask in enumerate(truth) if mask.any())
    keyframes = ((first, first, 0), (last, last, 0), (last + 1, last, 1))
    shapes = (
        cvat_shape(truth[like], shape, f'frame="{at}" keyframe="1" outside="{out}"')
        for at, like, out in keyframes
    )
    track = f'<track id="0" label="polyp">{"".join(shapes)}</track>'
    return write(path, cvat_file(track, len(truth), truth[0].shape[::-1]))
