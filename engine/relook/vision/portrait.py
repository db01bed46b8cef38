"""The picture that people are shown of a finding or a place."""

from collections.abc import Callable

import numpy as np

from relook.arrays import Box, Image
from relook.images import encode_image
from relook.vision.field import Field
from relook.vision.redaction import Redactor

LONGEST_SIDE = 560


class Portrait:
    """The endoscopic field of one frame, and nothing else of the screen.

    Every frame has one and few are wanted, so it is drawn on demand and only then lets its frame go.
    """

    def __init__(self, field: Field, time: float, content: Callable[[Box, int, int], Image] | bytes) -> None:
        """`content` draws a part of the frame, or is the JPEG."""
        self.field, self.time, self._content = field, time, content

    @classmethod
    def blank(cls, time: float) -> "Portrait":
        return cls(Field.whole(8, 8), time, encode_image(np.zeros((8, 8, 3), np.uint8), ".jpg"))

    def jpeg(self) -> bytes:
        """Any thread may call this."""
        content = self._content
        if not isinstance(content, bytes):
            width, height = np.rint(self.field.size * min(LONGEST_SIDE / self.field.size.max(), 1)).astype(
                int
            )
            picture = self.field.blank_outside(content(self.field.box, int(width), int(height)))
            self._content = content = encode_image(Redactor().tissue_only(picture), ".jpg")
        return content
