"""Which pictures train a model, which choose it, and which are held back to test it."""

import csv
import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from relook.errors import RelookError
from relook.files import read_text
from relook.images import read_image
from relook_train.data.sets import Labels, Sample, find_samples

Protocol = Literal["all", "standard", "merged", "80-10-10"]
TEST_SHARE = 0.1  # of a paper's own re-split
THUMBNAIL = (16, 16)
SAME_PICTURE = 2.0  # grey levels, RMS; saving again as JPEG moves a thumbnail by under 1


@dataclass(frozen=True)
class Split:
    """The samples of one run, by what they are used for."""

    training: list[Sample]
    validation: list[Sample]
    test: list[Sample] = field(default_factory=list)  # only of a re-split, which draws on test/ too


def split(folder: Path, protocol: Protocol, hold_out: float, seed: int, sets: tuple[str, ...] = ()) -> Split:
    """`sets` keeps only the sets of those names. Only a re-split ever reads a test/ folder."""
    has_parts = (folder / "train").is_dir() and not (folder / "train_gt").is_dir()
    is_resplit = protocol in ("merged", "80-10-10")
    samples = find_samples(folder / "train" if has_parts else folder)
    if not is_resplit:
        samples = [sample for sample in samples if not _is_test(sample)]
    elif has_parts and (folder / "test").is_dir():
        samples += find_samples(folder / "test")
    if unknown := set(sets) - {sample.set_name for sample in samples}:
        raise RelookError(f"{folder}: has no set called {min(unknown)}")
    samples = [sample for sample in samples if not sets or sample.set_name in sets]
    if protocol != "all":
        samples = [sample for sample in samples if sample.labels is Labels.MASKS]
    elif has_parts and (folder / "val").is_dir():
        return Split(samples, find_samples(folder / "val"))

    rng = np.random.default_rng(seed)
    groups = _groups(samples, by_content=protocol != "all")
    test, validation = [], []
    for name in sorted({group[0].set_name for group in groups}):
        own = [groups[i] for i in rng.permutation(len(groups)) if groups[i][0].set_name == name]
        pictures = sum(map(len, own))
        test += _take(own, TEST_SHARE * pictures * is_resplit)
        validation += _take(own, hold_out * pictures)
    if not validation:
        raise RelookError(
            f"{folder}: too few recordings with masks to hold one out; add train/ and val/ folders"
        )
    held = {*test, *validation}
    return Split([sample for sample in samples if sample not in held], validation, test)


def fingerprint(sample: Sample) -> str:
    """Names a picture wherever it lies."""
    return hashlib.sha256(sample.image.read_bytes()).hexdigest()[:12]


def _take(groups: list[list[Sample]], wanted: float) -> list[Sample]:
    """Whole groups, until there are enough pictures; one group always stays."""
    taken: list[Sample] = []
    while len(taken) < wanted and len(groups) > 1:
        taken += groups.pop()
    return taken


def _groups(samples: list[Sample], by_content: bool) -> list[list[Sample]]:
    """Pictures that must stay on one side: those of one recording, and copies of one another."""
    numbers = np.unique([recording_of(sample) for sample in samples], return_inverse=True)[1]
    if by_content:
        pictures = (cv2.resize(read_image(s.image), THUMBNAIL, interpolation=cv2.INTER_AREA) for s in samples)
        thumbnails = np.array([picture.ravel() for picture in pictures], np.float32)
        squares = np.square(thumbnails, dtype=float).sum(-1)
        for index, thumbnail in enumerate(thumbnails):
            distances = (squares + squares[index] - 2 * (thumbnails @ thumbnail)) / len(thumbnail)
            numbers[np.isin(numbers, numbers[distances <= SAME_PICTURE**2])] = numbers[index]
    groups = defaultdict(list)
    for number, sample in zip(numbers.tolist(), samples, strict=True):
        groups[number].append(sample)
    return list(groups.values())


def recording_of(sample: Sample) -> str:
    """Frames named `seq03_017` share the recording `seq03`; numbered ones may be listed in sequences.csv."""
    stem, own = sample.image.stem, sample.image.absolute().parent.parent
    for table in (own / "sequences.csv", own.parent.parent / "train" / own.name / "sequences.csv"):
        for name, frames in _sequences(table) if stem.isdecimal() and table.is_file() else ():
            if int(stem) in frames:
                return f"{sample.set_name}/sequence {name}"
    return f"{sample.set_name}/{re.sub(r'_[0-9]+$', '', stem)}"


@cache
def _sequences(table: Path) -> list[tuple[str, range]]:
    try:
        rows = csv.DictReader(read_text(table).splitlines())
        return [(r["sequence"], range(int(r["first_frame"]), int(r["last_frame"]) + 1)) for r in rows]
    except (KeyError, TypeError, ValueError) as error:
        raise RelookError(f"{table}: needs the columns sequence, first_frame and last_frame") from error


def _is_test(sample: Sample) -> bool:
    return any(
        re.fullmatch("test(ing|_?dataset|_?set)?", part) for part in sample.set_name.lower().split("/")
    )
