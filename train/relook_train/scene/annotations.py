"""What is known about each real picture: its row in labels/frames.csv, and what its set's name says."""

import csv
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from relook.images import list_images
from relook_train.data.clips import CLIP_SETS
from relook_train.data.sets import Sample

TABLE = Path(__file__).parent / "labels" / "frames.csv"
CAECUM_SET, ADEQUATE_SET, INADEQUATE_SET = "caecum", "bbps23", "bbps01"  # words in a set's name
ONE_POLYP_RECORDINGS = ("CVC-ClinicDB",)  # sets in which each recording follows one polyp


@dataclass(frozen=True)
class Annotation:
    """The labels of one picture. None means unknown."""

    view: str | None = None
    tool: bool | None = None
    caecum: bool | None = None
    adequate_preparation: bool | None = None
    lumen: tuple[float, float] | None = None  # in shares of the field's box, from its centre
    lumen_unknowable: bool = False  # nothing in the picture shows where the lumen is
    recording: str = ""


def annotation_of(sample: Sample) -> Annotation:
    """The sample's labels, matched by set and stem so that a converted copy of the data works too."""
    name = sample.set_name
    known = (
        frame_annotation(name.removeprefix(CLIP_SETS), int(sample.image.stem))
        if name.startswith(CLIP_SETS)
        else _table().get((name, sample.image.stem), Annotation())
    )
    if CAECUM_SET in name:
        return replace(known, caecum=True)
    if ADEQUATE_SET in name or INADEQUATE_SET in name:  # these were all filmed in the left colon
        return replace(known, caecum=False, adequate_preparation=ADEQUATE_SET in name)
    return known


def frame_annotation(clip: str, index: int) -> Annotation:
    """The labels of a frame, by its clip's stem."""
    return _table().get((clip, str(index)), Annotation())


def track_of(sample: Sample) -> str | None:
    """A name that all pictures of this sample's polyp share, or None for a lone still."""
    if sample.set_name.startswith(CLIP_SETS):
        return sample.set_name
    return annotation_of(sample).recording or None if sample.set_name in ONE_POLYP_RECORDINGS else None


def find_photographs(data: Path, part: str) -> list[list[Path]]:
    """The everyday photographs in DATA/photographs/PART, as a list for each folder there."""
    folders = sorted(folder for folder in (data / "photographs" / part).glob("*") if folder.is_dir())
    return [found for folder in folders if (found := list_images(folder))]


@cache
def _table() -> dict[tuple[str, str], Annotation]:
    """By set and stem, or by clip and frame index."""
    table = {}
    for row in csv.DictReader(TABLE.read_text("utf-8").splitlines()):
        file, _, index = row["picture"].partition("#")
        path = Path(file)
        table[(path.stem, index) if index else (path.parts[1], path.stem)] = Annotation(
            view=row["view"] or None,
            tool=row["tool"] == "1" if row["tool"] else None,
            lumen=(float(row["lumen_x"]) - 0.5, float(row["lumen_y"]) - 0.5) if row["lumen_x"] else None,
            lumen_unknowable=row["lumen"] == "none",
            recording=row["recording"],
        )
    return table
