"""The scene network's training items: views of the field and a pair of polyp crops, with their targets."""

from typing import NamedTuple

import cv2
import numpy as np
from torch.utils.data import Dataset

from relook.arrays import Floats, Image
from relook.perception.scene import VIEWS
from relook_train.scene.network import CELL
from relook_train.scene.pairs import polyp_pair
from relook_train.scene.sources import Sources
from relook_train.scene.views import Targets, field_view

FIELD_VIEWS = 3  # in each item, before its two crops
TOOL_COVER = 0.05  # a cell holds a tool from this share of it on; a wire covers little more


class SceneItem(NamedTuple):
    """One item of a batch. All but `pictures` and `identity` have a row for each view of the field."""

    pictures: Image
    identity: int  # of the polyp in the crops
    views: Floats  # whether each of `VIEWS` is a right answer
    flags: Floats  # tool, caecum and adequate preparation: each a label and its weight
    tool_map: Floats  # NaN where a tool's place is unknown
    lumen: Floats  # x and y from the centre; NaN where unknown
    lumen_unknowable: Floats


class SceneEpoch(Dataset[SceneItem]):
    """Each item depends only on the seed and its index, so a resumed run sees the same."""

    def __init__(self, sources: Sources, side: int, seed: list[int], length: int) -> None:
        self.sources, self.side, self.seed, self.length = sources, side, seed, length

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> SceneItem:
        rng = np.random.default_rng([*self.seed, index, 2])
        drawn = [field_view(self.sources, self.side, rng) for _ in range(FIELD_VIEWS)]
        crops, identity = polyp_pair(self.sources, self.side, self.seed, index)
        targets = [one for _, one in drawn]
        tool_maps = [self._tool_map(one) for one in targets]
        tools = [
            one.tool if one.tool_mask is None else (cells.max(), 1)  # a rim or a box may hide a drawn tool
            for one, cells in zip(targets, tool_maps, strict=True)
        ]
        flags = [(tool, one.caecum, one.preparation) for tool, one in zip(tools, targets, strict=True)]
        return SceneItem(
            pictures=np.stack([picture for picture, _ in drawn] + crops),
            identity=identity,
            views=np.array([[view in one.views for view in VIEWS] for one in targets]),
            flags=np.array(flags, np.float32),
            tool_map=np.array(tool_maps, np.float32),
            lumen=np.array([one.lumen for one in targets], np.float32),
            lumen_unknowable=np.array([one.lumen_unknowable for one in targets]),
        )

    def _tool_map(self, targets: Targets) -> Floats:
        cells = (self.side // CELL,) * 2
        if targets.tool_mask is None:
            return np.full(cells, 0 if targets.tool == (0, 1) else np.nan)
        return cv2.resize(targets.tool_mask, cells, interpolation=cv2.INTER_AREA) > TOOL_COVER
