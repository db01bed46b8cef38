"""CVAT's XML 1.1, for images and for video: https://docs.cvat.ai/docs/dataset_management/formats.

Datumaro reads it too, but does not fill in the frames between keyframes, and brings dozens of packages.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from relook.arrays import Floats
from relook.labels.annotations import Annotation, Annotations, Bitmap, Region, frame_name

MOST_FRAMES = 5_000_000  # 23 hours at 60 frames a second
POINTS = 64  # of an ellipse, and of a polygon between two keyframes
CORNERS = ("xtl", "ytl", "xbr", "ybr")


def read_cvat(root: Element) -> Annotations:
    """Every picture or frame of the task is labelled, so one with no shape is polyp-free."""
    if images := root.findall("image"):
        return {
            image.attrib["name"]: Annotation(
                tuple(_region(shape, shape.attrib["label"], None) for shape in image if shape.tag != "tag"),
                size=(int(image.attrib["width"]), int(image.attrib["height"])),
            )
            for image in images
        }
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise ValueError("it holds several videos; export each task for itself")
    frames, regions = _labelled_frames(root), defaultdict(list)
    for track in root.iterfind("track"):
        for index, region in _follow(track, frames):
            regions[index].append(region)
    stated = root.find("meta//original_size")
    size = None if stated is None else (int(stated.findtext("width", "")), int(stated.findtext("height", "")))
    return {frame_name(index): Annotation(tuple(regions.get(index, ())), size=size) for index in frames}


def _labelled_frames(root: Element) -> range:
    """A task or a job may cover a part of its video, or every nth frame."""
    start = int(root.findtext("meta//start_frame") or 0)
    step = int((root.findtext("meta//frame_filter") or "1").removeprefix("step="))
    if size := root.findtext("meta//task/size") or root.findtext("meta/job/size"):
        stop = start + int(size) * step
    else:
        stop = max((int(shape.attrib["frame"]) + 1 for shape in root.iterfind("track/*")), default=0)
    if stop > MOST_FRAMES:
        raise ValueError(f"it covers more than {MOST_FRAMES:,} frames")
    return range(start, stop, step)


def _follow(track: Element, frames: range) -> Iterator[tuple[int, Region]]:
    """As CVAT does: interpolated between keyframes, and held to the end unless marked as outside."""
    shapes = sorted(((int(shape.attrib["frame"]), shape) for shape in track), key=lambda pair: pair[0])
    shown = [index for index, shape in shapes if shape.get("outside") != "1"]
    if stray := [index for index in shown if index not in frames]:
        raise ValueError(f"track {track.get('id')} has a shape in frame {stray[0]}, which is not in the task")
    group = track.get("group_id", "0")
    # CVAT exports a lone shape as a track of one frame, which says nothing of identity.
    name = (
        f"group {group}" if group != "0" else track.get("id") if len(shown) > 1 or len(shapes) == 1 else None
    )
    for (start, shape), (stop, following) in pairwise([*shapes, (frames.stop, None)]):
        if shape is None or shape.get("outside") == "1":
            continue
        first = _region(shape, track.attrib["label"], name)
        yield start, first
        if between := range(start + frames.step, min(stop, frames.stop), frames.step):
            last = first if following is None else _region(following, first.label, name)
            for index in between:
                yield index, _interpolate(first, last, (index - start) / (stop - start))


def _interpolate(first: Region, last: Region, share: float) -> Region:
    if first is last or first.bitmap or last.bitmap:
        return first
    if not (first.polygons and last.polygons):
        left, top, right, bottom = (a + (b - a) * share for a, b in zip(first.box, last.box, strict=True))
        return replace(first, box=(left, top, right, bottom), polygons=())
    start, end = first.polygons[0], last.polygons[0]
    if len(start) != len(end):
        start, end = _resampled(start), _resampled(end)
    return Region.of_polygons([start + (end - start) * share], first.label, first.track)


def _resampled(polygon: Floats) -> Floats:
    """At even steps along its edge, from its first point."""
    closed = np.vstack([polygon, polygon[:1]])
    along = np.append(0, np.linalg.norm(np.diff(closed, axis=0), axis=1).cumsum())
    steps = np.linspace(0, along[-1], POINTS, endpoint=False)
    return np.column_stack([np.interp(steps, along, coordinates) for coordinates in closed.T])


def _region(shape: Element, label: str, track: str | None) -> Region:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    if shape.tag == "polygon":
        return Region.of_polygons([shape.attrib["points"].replace(";", ",").split(",")], label, track)
    if shape.tag == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        bitmap = Bitmap(np.array(shape.attrib["rle"].split(","), np.int32), by_column=False)
        return Region((left, top, left + width, top + height), label, track, bitmap=bitmap)
    angle = math.radians(float(shape.get("rotation", 0)))
    cos, sin = math.cos(angle), math.sin(angle)
    if shape.tag == "ellipse":
        around = np.linspace(0, 2 * math.pi, POINTS, endpoint=False)
        points = np.column_stack([np.cos(around), np.sin(around)]) * numbers("rx", "ry")
        return Region.of_polygons([points @ [[cos, sin], [-sin, cos]] + numbers("cx", "cy")], label, track)
    if shape.tag == "box":
        left, top, right, bottom = numbers(*CORNERS)
        # A turned box counts as the upright one around it.
        wider = ((right - left) * (abs(cos) - 1) + (bottom - top) * abs(sin)) / 2
        taller = ((bottom - top) * (abs(cos) - 1) + (right - left) * abs(sin)) / 2
        return Region((left - wider, top - taller, right + wider, bottom + taller), label, track)
    # Points and lines have no area. A polyp that is marked so is left out with its picture.
    return Region((0, 0, 1, 1), f"<{shape.tag} of {label}>")


def cvat_text(annotations: Annotations, is_video: bool) -> str:
    """Regions of polygons as a CVAT file. A video's annotations are those of all its frames, in order."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    task = SubElement(SubElement(root, "meta"), "task")
    SubElement(task, "size").text = str(len(annotations))
    SubElement(task, "mode").text = "interpolation" if is_video else "annotation"
    SubElement(SubElement(SubElement(task, "labels"), "label"), "name").text = "polyp"
    tracks: dict[tuple[str | None, int], dict[int, Floats]] = defaultdict(dict)
    size = {}
    for index, (name, annotation) in enumerate(annotations.items()):
        size = dict(zip(("width", "height"), map(str, annotation.size or (0, 0)), strict=True))
        image = None if is_video else SubElement(root, "image", size, id=str(index), name=name)
        for region in annotation.regions:
            for polygon in region.polygons:
                if image is not None:
                    _polygon(image, polygon, label="polyp", source="auto")
                    continue
                # A track has one shape in a frame, so a second piece of a finding gets a track of its own.
                piece = next(n for n in range(len(tracks) + 1) if index not in tracks[region.track, n])
                tracks[region.track, piece][index] = polygon
    if is_video:
        stated = SubElement(task, "original_size")
        for side, pixels in size.items():
            SubElement(stated, side).text = pixels
    for number, ((finding, _), polygons) in enumerate(tracks.items()):
        track = SubElement(
            root, "track", id=str(number), label="polyp", source="auto", group_id=finding or "0"
        )
        for index, polygon in polygons.items():
            _polygon(track, polygon, frame=str(index), keyframe="1", outside="0")
            if index + 1 not in polygons and index + 1 < len(annotations):
                _polygon(track, polygon, frame=str(index + 1), keyframe="1", outside="1")
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _polygon(parent: Element, polygon: Floats, **attributes: str) -> None:
    points = ";".join(f"{x:.2f},{y:.2f}" for x, y in polygon.tolist())
    SubElement(parent, "polygon", attributes, occluded="0", points=points, z_order="0")
