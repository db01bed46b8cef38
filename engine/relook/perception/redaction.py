"""What is left of a picture when it is stored: tissue, and nothing that names a patient."""

import numpy as np

from relook.arrays import Box, Image
from relook.perception.field import FieldOfView, find_field
from relook.perception.lettering import find_lettering
from relook.perception.scene_tracker import may_be_stored

BAR = (48, 48, 48)  # plain, so that nobody takes it for tissue
STANDING_AFTER = 3  # frames in which a line was found at the very same place
STANDS_FOR = 10.0  # seconds for which such a line stays covered


class Redactor:
    """Covers text and insets: in one still, or in the frames of one video in order."""

    def __init__(self) -> None:
        self._lines: dict[Box, tuple[int, float]] = {}  # how often each was found, and when last

    def tissue_only(self, picture: Image, time: float = 0.0, field: FieldOfView | None = None) -> Image:
        """A copy with bars over its text, and black on insets and beyond the rim.

        A picture that may be from outside the body is all black. Each is judged for itself, since the
        analysis does not look at every frame.

        Args:
            picture: RGB, as the source shows it.
            time: Seconds into the video.
            field: In a video, the field whose box the picture shows. What it has learnt is covered too.
        """
        covered, alone = picture.copy(), np.zeros_like(picture)
        for left, top, right, bottom in self._lettering(picture, time):
            covered[top:bottom, left:right] = BAR
        if field is not None:
            for part in field.text_in(covered):
                part[:] = BAR
            picture, covered = field.blank_outside(picture), field.blank_outside(covered)
        # The video's field lags a change of layout, and may then take in a panel or a new inset.
        fresh = find_field(picture)
        if may_be_stored(fresh.blank_outside(fresh.crop(picture))):
            fresh.crop(alone)[:] = fresh.blank_outside(fresh.crop(covered))
        return alone

    def _lettering(self, picture: Image, time: float) -> set[Box]:
        """Glare passing behind a line hides it from the search for a while, but not from a reader."""
        found = set(find_lettering(picture))
        lines = {line: seen for line, seen in self._lines.items() if time - seen[1] <= STANDS_FOR}
        self._lines = lines | {line: (lines.get(line, (0,))[0] + 1, time) for line in found}
        return found | {line for line, (count, _) in lines.items() if count >= STANDING_AFTER}
