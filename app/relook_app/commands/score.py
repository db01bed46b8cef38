"""`relook score`."""

import json
from contextlib import closing
from pathlib import Path

from relook.analyser import Analyser
from relook.archive.search import VIDEO_SUFFIX
from relook.inference.failover import RuntimeSpec
from relook.labels.videos import find_video_labels
from relook.scoring.figures import summarise
from relook.scoring.verdicts import VideoScore, VideoScorer
from relook.settings import Settings
from relook.video.sources import open_video
from relook_app.commands.batch import Batch


def score_all(
    inputs: list[Path], out: Path, labels: Path | None, spec: RuntimeSpec, settings: Settings, as_json: bool
) -> bool:
    """Whether every video was scored."""
    batch, scores = Batch(), dict[str, VideoScore]()
    paths = [path for given in inputs for path in (sorted(given.rglob("*")) if given.is_dir() else [given])]
    with closing(spec.open()) as runtime:
        for path in (path for path in paths if VIDEO_SUFFIX.fullmatch(path.suffix)):
            with batch.attempt(), open_video(path) as video:
                scorer = VideoScorer(find_video_labels(path, labels), settings.examined_after)
                for _, observation in Analyser(runtime, settings).observe_all(video):
                    scorer.update(observation)
                scores[path.stem] = scorer.finish()
    if not scores:
        return False
    document = {"total": summarise(list(scores.values()))}
    for name, is_slow in (("normal_rate", False), ("slow", True)):
        if group := [score for score in scores.values() if score.is_slow == is_slow]:
            document[name] = summarise(group)
    text = json.dumps(
        document | {"videos": [{"name": name, **summarise([score])} for name, score in scores.items()]}
    )
    out.mkdir(parents=True, exist_ok=True)
    (out / "score.json").write_text(text)
    if as_json:
        print(text)
    return batch.succeeded
