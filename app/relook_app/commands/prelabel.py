"""`relook prelabel`."""

from pathlib import Path

from relook.console import stderr
from relook.errors import RelookError
from relook.images import list_images
from relook.inference.failover import RuntimeSpec
from relook.scoring.inputs import name_videos
from relook.scoring.prelabels import PrelabelJob, write_prelabels
from relook.settings import Settings
from relook_app.commands.batch import Batch, output_names, run_with_progress


def prelabel_all(inputs: list[Path], out: Path, as_coco: bool, spec: RuntimeSpec, settings: Settings) -> bool:
    """Write a label file for each video and each folder of pictures, and say whether all got one."""
    wanted = {path: path.absolute().name for path in inputs if path.is_dir() and list_images(path)}
    others = [path for path in inputs if path not in wanted]
    wanted |= {video.path: video.name for video in name_videos(others)}
    suffix, batch = ".json" if as_coco else ".xml", Batch()
    jobs = [PrelabelJob(path, out / (name + suffix), settings) for path, name in output_names(wanted).items()]
    for job, result in run_with_progress(write_prelabels, jobs, spec, None):
        if isinstance(result, RelookError):
            batch.fail(str(result))
        else:
            stderr.print(f"{job.target}: {result} outline{'s' * (result != 1)}")
    return batch.succeeded
