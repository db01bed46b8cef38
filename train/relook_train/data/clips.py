"""The frames of masked clips, as training samples."""

from dataclasses import replace
from pathlib import Path

from relook.errors import RelookError
from relook.images import list_images, write_image
from relook_train.data.sets import Labels, Sample, find_samples

CLIP_SETS = "clips/"  # each clip is a set, and its name starts with this


def clip_samples(folder: Path, unpack_to: Path) -> list[Sample]:
    """A sample for each masked frame of the clips in `folder`, or none if there is no such folder.

    The masks of NAME.mp4 lie in NAME/, named by frame index from 0, and its frames are unpacked once into
    `unpack_to`. A clip that is unpacked already, as NAME/images/ and NAME/masks/, is read as it is.
    """
    samples = []
    for masks in sorted(child for child in folder.glob("[!._]*") if child.is_dir()):
        own = find_samples(masks) if (masks / "images").is_dir() else _unpacked(masks, unpack_to / masks.name)
        samples += [replace(sample, set_name=CLIP_SETS + masks.name) for sample in own]
    return samples


def _unpacked(masks: Path, out: Path) -> list[Sample]:
    from relook.video.sources import open_video

    video = next(
        (file for file in masks.parent.iterdir() if file.stem == masks.name and file.is_file()), None
    )
    paths = list_images(masks)
    if video is None or not all(path.stem.isdecimal() for path in paths):
        raise RelookError(f"{masks}: must hold masks named by frame index, and lie beside their video")
    wanted = {
        int(path.stem): Sample(masks.name, Labels.MASKS, out / f"{path.stem}.png", path) for path in paths
    }
    if missing := {index: one for index, one in wanted.items() if not _is_newer(one.image, than=video)}:
        with open_video(video) as frames:
            for frame in frames:
                if sample := missing.pop(frame.index, None):
                    write_image(
                        sample.image, frame.part((0, 0, frame.width, frame.height), frame.width, frame.height)
                    )
    if missing:
        raise RelookError(f"{missing[min(missing)].mask}: {video.name} has no such frame")
    return list(wanted.values())


def _is_newer(path: Path, than: Path) -> bool:
    return path.exists() and path.stat().st_mtime >= than.stat().st_mtime
