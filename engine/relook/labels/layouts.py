"""Where tools and publishers put the labels of a folder of pictures, and which label is whose."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile
from operator import eq
from pathlib import Path, PureWindowsPath

from relook.images import IMAGE_SUFFIXES
from relook.labels.annotations import Annotation, Annotations
from relook.labels.reader import is_label_of_one_picture, read_labels

IMAGE_FOLDER = re.compile(r"(jpeg)?images?([_-].*)?|originals?|frames?|etis-laribpolypdb", re.IGNORECASE)
MASK_FOLDER = re.compile(r"masks?([_-].*)?|ground[ _-]?truth|(.*_)?gt", re.IGNORECASE)
BOX_FOLDER = re.compile(r"labels?|annotations?|obj_.*_data", re.IGNORECASE)
# PolypGen's pictures with boxes drawn on and its pooled copies, and the label pictures of VOC and SUN-SEG.
NOT_FRAMES = re.compile(r"bbox_.*|imagesall_positive|segmentation(class|object)|edge|scribble", re.IGNORECASE)
POLYP_FREE_PART = re.compile(r"negativeonly|sundatabase_negative_part\d|sun-negative", re.IGNORECASE)

log = logging.getLogger(__name__)


def is_published_as_polyp_free(folder: Path) -> bool:
    """Whether this is one of PolypGen's or SUN's negative sequences, which come with no labels."""
    return any(POLYP_FREE_PART.fullmatch(part) for part in folder.absolute().parts[-3:])


def label_source(folder: Path) -> Path | None:
    """The file or folder that labels the pictures in `folder`, in the first layout that fits."""
    return next(_sources(folder), None)


def _sources(folder: Path) -> Iterator[Path]:
    """images/ may hold a folder for each split or video; then so does labels/, or one file covers all."""
    folder = folder if len(folder.parts) > 3 else folder.absolute()
    roots = [one for one in (folder, *folder.parents[:2]) if IMAGE_FOLDER.fullmatch(one.name)][:1]
    for pattern in (MASK_FOLDER, BOX_FOLDER):
        for root in roots:
            siblings = (one for one in sorted(root.parent.iterdir()) if pattern.fullmatch(one.name))
            yield from filter(_holds_labels, (sibling / folder.relative_to(root) for sibling in siblings))
    if folder.name.endswith("_frames"):  # REAL-Colon
        yield from filter(_holds_labels, [folder.with_name(folder.name[:-6] + "annotations")])
    if re.fullmatch(r"case\d+", folder.name) and not is_published_as_polyp_free(folder):  # SUN
        name = f"annotation_txt/{folder.name}.txt"
        for pattern_ in (f"{folder.parent.name}/{name}", name, f"sundatabase_positive_part*/{name}"):
            yield from folder.parent.parent.glob(pattern_)
    names = {path.stem for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES}
    if any(path.stem in names and is_label_of_one_picture(path) for path in folder.iterdir()):
        yield folder
    for place in (folder, *(root.parent for root in roots), folder.parent):
        yield from _whole_files(place, folder.name)


def export_in(folder: Path) -> Path | None:
    """The labels in a folder that is named after a video: the files themselves, or an unpacked export."""
    inner = [one for one in sorted(folder.iterdir()) if one.is_dir()]
    named = [one for kind in (MASK_FOLDER, BOX_FOLDER) for one in inner if kind.fullmatch(one.name)]
    places = [place for one in named for place in (one, *sorted(one.glob("*/")))]
    return next(_whole_files(folder, folder.name), None) or next(
        filter(_holds_labels, [*places, folder]), None
    )


def _holds_labels(folder: Path) -> bool:
    return folder.is_dir() and any(
        path.suffix.lower() in IMAGE_SUFFIXES or is_label_of_one_picture(path) for path in folder.iterdir()
    )


def _whole_files(place: Path, split: str) -> Iterator[Path]:
    """COCO and CVAT files. Of several, such as instances_train.json, only the one named for the split."""
    files = [
        *place.glob("annotations.xml"),
        *sorted(place.glob("*.json")),
        *sorted(place.glob("annotations/*.json")),
    ]
    files = [
        path
        for path in files
        if re.search("annot|instances|coco|label|_ann", path.relative_to(place).as_posix().lower())
    ]
    own = [
        path
        for path in files
        if re.search(rf"(^|[_.-]){re.escape(split.removesuffix('_images'))}($|[_.-])", path.stem)
    ]
    own.sort(key=lambda path: not path.name.startswith("instances"))
    return iter(own or files[:1] * (len(files) == 1))


def annotate(pictures: list[Path], source: Path) -> dict[Path, Annotation]:
    """The annotation of each of one folder's pictures that has one. Labels with no picture are named."""
    folder = pictures[0].parent
    if source.is_dir():
        annotations = read_labels(source)
    else:
        annotations = _for_folder(_by_folder(source, source.stat().st_mtime_ns), folder)
    labels = {stem_of(name): name for name in annotations}
    matched = {}
    for picture in pictures:
        # PolypGen ends a mask's name in _mask, and ETIS starts it with p.
        stems = (
            picture.stem,
            f"{picture.stem}_mask",
            f"p{picture.stem}",
            f"{picture.stem.rstrip('_]')}_mask",
        )
        if stem := next((stem for stem in stems if stem in labels), None):
            matched[picture] = labels[stem]
    if not matched and all(name.startswith("frame_") for name in annotations) and not source.is_dir():
        matched = {pictures[n]: name for name in annotations if (n := int(stem_of(name)[6:])) < len(pictures)}
    if spare := annotations.keys() - matched.values():
        log.warning(
            "%s: %d labels have no picture and are left out, such as %s", source, len(spare), min(spare)
        )
    return {picture: annotations[name] for picture, name in matched.items()}


def stem_of(name: str) -> str:
    """A picture's name in some labels, without its folders and its suffix."""
    stem, dot, suffix = (base := name.replace("\\", "/").rpartition("/")[2]).rpartition(".")
    return stem if dot + suffix.lower() in IMAGE_SUFFIXES or suffix.lower() in ("txt", "xml") else base


@lru_cache(maxsize=1)
def _by_folder(source: Path, _written_at: int) -> dict[tuple[str, ...], Annotations]:
    """One file may label hundreds of folders, and is read once for them all."""
    groups: dict[str, Annotations] = defaultdict(dict)
    for name, annotation in read_labels(source).items():
        groups[name.replace("\\", "/").rpartition("/")[0]][name] = annotation
    return {PureWindowsPath(parent).parts[::-1]: group for parent, group in groups.items()}


def _for_folder(groups: dict[tuple[str, ...], Annotations], folder: Path) -> Annotations:
    """Those whose path ends most like the folder's. Tools also write paths of other machines."""
    parts = folder.absolute().parts[::-1]
    best = max(
        groups, key=lambda group: (len(list(takewhile(bool, map(eq, group, parts)))), not group), default=()
    )
    is_anothers = best and best[0] != parts[0] and (len(groups) > 1 or (folder.parent / best[0]).is_dir())
    return {} if is_anothers else groups.get(best, {})
