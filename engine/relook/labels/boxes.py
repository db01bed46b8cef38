"""The small formats: Pascal VOC, YOLO, and the text files of LDPolypVideo and SUN."""

from pathlib import Path
from xml.etree.ElementTree import Element

from relook.files import read_text
from relook.labels.annotations import Annotation, Annotations, Region

CLASS_LISTS = ("classes.txt", "obj.names", "data.yaml", "dataset.yaml", "data.yml")
SLACK = 0.05  # by which a YOLO coordinate may lie outside its picture


def read_voc(root: Element) -> Annotation:
    """One picture's XML. REAL-Colon's is the same, with a `unique_id` for each lesion."""
    regions = []
    for found in root.iterfind("object"):
        left, top, right, bottom = (
            float(found.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")
        )
        label = found.findtext("name", "").strip()
        # VOC counts pixels from 1, and includes the last.
        regions.append(Region((left - 1, top - 1, right, bottom), label, found.findtext("unique_id")))
    width, height = (round(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    return Annotation(tuple(regions), size=(width, height) if width and height else None)


def read_lines(path: Path, classes: dict[int, str]) -> Annotation:
    """One picture's text file: YOLO's, or LDPolypVideo's, which starts with its number of boxes."""
    text = read_text(path) if path.stat().st_size else ""
    rows = [[float(word) for word in line.split()] for line in text.splitlines() if line.strip()]
    if not rows or len(rows[0]) > 1:
        return Annotation(tuple(_yolo_region(row, classes) for row in rows), is_normalised=True)
    if rows[0][0] != len(rows) - 1:
        raise ValueError(f"it announces {rows[0][0]:g} boxes, and has {len(rows) - 1}")
    return Annotation(tuple(Region((left, top, right, bottom)) for left, top, right, bottom in rows[1:]))


def _yolo_region(row: list[float], classes: dict[int, str]) -> Region:
    """A class, then a centre and a size, or a polygon's points; a confidence may follow."""
    number, *values = row
    label, values = classes.get(int(number), f"class {number:g}"), values[: len(values) // 2 * 2]
    if len(values) < 4 or not all(-SLACK <= value <= 1 + SLACK for value in values):
        raise ValueError("a line must be a class and at least four coordinates from 0 to 1")
    if len(values) > 4:
        return Region.of_polygons([values], label)
    x, y, width, height = values
    return Region((x - width / 2, y - height / 2, x + width / 2, y + height / 2), label)


def yolo_classes(folder: Path) -> dict[int, str]:
    """The names in the nearest list of classes. With none, class 0 is the polyp."""
    lists = (parent / name for parent in (folder, *folder.absolute().parents[:3]) for name in CLASS_LISTS)
    if (path := next((path for path in lists if path.is_file()), None)) is None:
        return {0: "polyp"}
    if path.suffix not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in read_text(path).strip().splitlines()))
    import yaml

    try:
        names = yaml.safe_load(read_text(path))["names"]
    except (yaml.YAMLError, KeyError, TypeError) as error:
        raise ValueError(f"{path.name} has no list of names") from error
    return {
        int(key): str(name) for key, name in (names.items() if isinstance(names, dict) else enumerate(names))
    }


def read_sun(path: Path) -> Annotations:
    """One case's file, of lines like `NAME.jpg left,top,right,bottom,class`. A case is one polyp."""
    annotations = {}
    for name, *boxes in (line.split() for line in read_text(path).splitlines() if line.strip()):
        edges = ([float(number) for number in box.split(",")] for box in boxes)
        # Class 0 is a polyp, and 1 is none.
        annotations[name] = Annotation(
            tuple(
                Region((left, top, right, bottom), track=path.stem)
                for left, top, right, bottom, kind in edges
                if kind == 0
            )
        )
    return annotations
