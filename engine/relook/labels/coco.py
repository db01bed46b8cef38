"""COCO's JSON, with polygons, run-length masks or boxes: https://cocodataset.org/#format-data."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from relook.files import read_text
from relook.labels.annotations import Annotation, Annotations, Bitmap, Region

TRACK_KEYS = ("track_id", "unique_id")  # CVAT's and REAL-Colon's additions to the format


def read_coco(path: Path) -> Annotations:
    """A picture that is listed with no annotation is polyp-free."""
    document = json.loads(read_text(path))
    classes = {category["id"]: str(category["name"]) for category in document["categories"]}
    images = {image["id"]: image for image in document["images"]}
    regions = defaultdict(list)
    for entry in document["annotations"]:
        if entry["image_id"] not in images:
            raise ValueError(f"an annotation is for image {entry['image_id']}, which it does not list")
        label = classes.get(entry["category_id"], f"category {entry['category_id']}")
        regions[entry["image_id"]].append(_region(entry, label))
    annotations = {
        image["file_name"]: Annotation(
            tuple(regions[image_id]), size=(int(image["width"]), int(image["height"]))
        )
        for image_id, image in images.items()
    }
    if len(annotations) < len(document["images"]):
        raise ValueError("two of its images have the same id or file_name")
    return annotations


def _region(entry: dict[str, Any], label: str) -> Region:
    extras = entry | (entry["attributes"] if isinstance(entry.get("attributes"), dict) else {})
    track = next((str(extras[key]) for key in TRACK_KEYS if extras.get(key) is not None), None)
    shape = entry.get("segmentation") or []
    if isinstance(shape, dict):
        (height, width), runs = shape["size"], shape["counts"]
        bitmap = Bitmap(runs if isinstance(runs, str) else np.array(runs, np.int32), by_column=True)
        return Region((0, 0, width, height), label, track, bitmap=bitmap)
    if polygons := [polygon for polygon in shape if len(polygon) >= 6]:
        return Region.of_polygons(polygons, label, track)
    left, top, width, height = map(float, entry["bbox"])
    return Region((left, top, left + width, top + height), label, track)


def coco_text(annotations: Annotations) -> str:
    """Regions of polygons as a COCO file. Each annotation must state its size."""
    images: list[dict[str, Any]] = []
    entries: list[dict[str, Any]] = []
    for name, annotation in annotations.items():
        width, height = annotation.size or (0, 0)
        images.append({"id": len(images) + 1, "file_name": name, "width": width, "height": height})
        for region in annotation.regions:
            left, top, right, bottom = region.box
            entries.append(
                {
                    "id": len(entries) + 1,
                    "image_id": len(images),
                    "category_id": 1,
                    "segmentation": [one.astype(float).round(2).ravel().tolist() for one in region.polygons],
                    "area": round(sum(map(cv2.contourArea, region.polygons)), 2),
                    "bbox": [round(value, 2) for value in (left, top, right - left, bottom - top)],
                    "iscrowd": 0,
                    "attributes": {} if region.track is None else {"track_id": int(region.track)},
                }
            )
    categories = [{"id": 1, "name": "polyp", "supercategory": ""}]
    info = {"description": "Pre-labels by Relook; not checked by a person"}
    return json.dumps(
        {"info": info, "licenses": [], "categories": categories, "images": images, "annotations": entries}
    )
