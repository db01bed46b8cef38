"""The one reader of labels: a file or a folder in any format, to an annotation for each picture."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from relook.errors import RelookError
from relook.images import list_images
from relook.labels.annotations import Annotation, Annotations
from relook.labels.boxes import CLASS_LISTS, read_lines, read_sun, read_voc, yolo_classes
from relook.labels.coco import read_coco
from relook.labels.cvat import read_cvat

POLYP_CLASS = re.compile(
    r"pol[yi]p(?!ectomy)|pólip|lesion|adenom|hyperplas|neoplas|serrated"
    r"|cancer|carcinom|tumou?r|^(ss[alp]|tsa)$"
)
OTHER_CLASS = re.compile(
    r"^(no[nt]?|without)[ _-]?(a[ _-])?(polyp|lesion)|instrument|tool|snare|forceps|needle|clip|catheter"
    r"|stool|debris|bubble|art[ei]fact|specular|blur|background|valve|orifice|lumen|fold|diverticul|mucosa$"
)

log = logging.getLogger(__name__)


def read_labels(source: Path) -> Annotations:
    """The polyps of each picture that `source` labels, by the picture's name as the labels write it.

    `source` is a COCO, CVAT or SUN file, or a folder of masks, VOC files, or YOLO or LDPolypVideo files.
    """
    if source.is_dir():
        return _polyps_only(_read_folder(source), source)
    with _blaming(source):
        if source.suffix.lower() == ".xml":
            annotations = read_cvat(_xml(source, "annotations"))
        else:
            annotations = read_coco(source) if source.suffix.lower() == ".json" else read_sun(source)
    return _polyps_only(annotations, source)


def _read_folder(folder: Path) -> Annotations:
    """Pictures are masks, unless label files of the same names lie among them."""
    pictures, files = list_images(folder), sorted(filter(is_label_of_one_picture, folder.iterdir()))
    if pictures and {path.stem for path in pictures}.isdisjoint(path.stem for path in files):
        return {path.name: Annotation(mask_file=path) for path in pictures}
    annotations, classes = {}, None
    for path in files:
        with _blaming(path):
            if path.suffix.lower() == ".xml":
                annotations[path.name] = read_voc(_xml(path, "annotation"))
            else:
                classes = classes or yolo_classes(folder)
                annotations[path.name] = read_lines(path, classes)
    return annotations


def is_label_of_one_picture(path: Path) -> bool:
    """Whether this is named like a VOC, YOLO or LDPolypVideo file."""
    name = path.name.lower()
    is_other = name in CLASS_LISTS or name.startswith((".", "readme", "licen", "annotations."))
    return name.endswith((".xml", ".txt")) and not is_other


def _xml(path: Path, root_tag: str) -> ElementTree.Element:
    root = ElementTree.parse(path).getroot()
    if root.tag != root_tag:
        raise ValueError(f"it starts with <{root.tag}>, where <{root_tag}> is expected")
    return root


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """Whatever a malformed file trips in a parser becomes one line that names the file."""
    try:
        yield
    except KeyError as error:
        raise RelookError(f"{path}: cannot be read as labels: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, SyntaxError) as error:
        raise RelookError(f"{path}: cannot be read as labels: {error}") from error


def _polyps_only(annotations: Annotations, source: Path) -> Annotations:
    """An unknown class may be a polyp under another name, so its pictures must not pass for polyp-free."""
    labels = {region.label for annotation in annotations.values() for region in annotation.regions}
    others = {label for label in labels if OTHER_CLASS.search(label.lower())}
    polyps = {label for label in labels if POLYP_CLASS.search(label.lower()) and label[0] != "<"}
    polyps -= {label for label in others if label.lower().startswith(("no", "without"))}
    if labels == polyps:
        return annotations
    unknown = labels - polyps - others
    named = ", ".join(map(repr, sorted(unknown)[:10]))
    if unknown and not polyps:
        raise RelookError(f"{source}: has no class of polyp, only {named}; put 'polyp' in the class's name")
    kept = {
        name: replace(one, regions=tuple(region for region in one.regions if region.label in polyps))
        for name, one in annotations.items()
        if not any(region.label in unknown for region in one.regions)
    }
    if unknown:
        count = len(annotations) - len(kept)
        log.warning("%s: %d pictures are left out for an unknown class or shape: %s", source, count, named)
    if others - polyps:
        log.warning("%s: not counted as polyps: %s", source, ", ".join(map(repr, sorted(others - polyps))))
    return kept
