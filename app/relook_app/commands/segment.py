"""`relook segment`."""

from contextlib import closing
from pathlib import Path

from relook.console import stderr
from relook.cores import usable_cores
from relook.errors import RelookError
from relook.images import list_images, read_image
from relook.inference.failover import RuntimeSpec
from relook.masks import write_mask
from relook.perception.outlines import fill_outlines
from relook.prefetch import in_parallel
from relook.stills import outline_still
from relook_app.commands.batch import Batch, announce, output_names, progress_bar


def segment_images(inputs: list[Path], out: Path, spec: RuntimeSpec, sensitivity: str) -> bool:
    """Write a mask for each picture, and say whether every picture got one."""
    batch, images = Batch(), list[Path]()
    for path in inputs:
        with batch.attempt():
            images += _pictures_in(path, out) if path.is_dir() else [path]
    names, sources = output_names({path: path.stem for path in images}), {path.resolve() for path in images}

    with closing(spec.open(usable_cores())) as runtime, progress_bar() as progress:

        def segment(path: Path) -> None:
            target = out / f"{names[path]}.png"
            if target.resolve() in sources:
                raise RelookError(f"{target}: is an input, and would be overwritten; choose another --out")
            screen = read_image(path)
            write_mask(
                target, fill_outlines(outline_still(runtime, screen, sensitivity), *screen.shape[1::-1])
            )

        with closing(in_parallel(segment, names, runtime.streams)) as started:
            for _, work in progress.track(started, len(names), description="Outlining"):
                with batch.attempt():
                    work.result()
                    announce(str(runtime))
    return batch.succeeded


def _pictures_in(folder: Path, out: Path) -> list[Path]:
    if pictures := list_images(folder):
        for below in sorted(folder.iterdir()):
            if below.is_dir() and below.resolve() != out.resolve() and list_images(below):
                stderr.print(f"{below}: passed over; name it too, to have its pictures outlined")
        return pictures
    hint = f"; did you mean {folder / 'images'}?" if (folder / "images").is_dir() else ""
    raise RelookError(f"{folder}: has no pictures{hint}")
