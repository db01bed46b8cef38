"""The picture that people are shown of a finding or a place."""

from collections.abc import Callable

import numpy as np

from relook.arrays import Box, Image
from relook.images import encode_image
from relook.perception.field import FieldOfView
from relook.perception.lettering import SEARCHED_SIDE
from relook.perception.redaction import Redactor
from relook.prefetch import started
from relook.scaling import rescale

LONGEST_SIDE = 560
_BLACK = encode_image(np.zeros((8, 8, 3), np.uint8), ".jpg")


class Thumbnail:
    """The endoscopic field of one frame, and nothing else of the screen.

    Every frame has one and few are wanted, so it is drawn on demand and only then lets its frame go.
    """

    def __init__(
        self, field: FieldOfView, time: float, content: Callable[[Box, int, int], Image] | bytes
    ) -> None:
        """`content` draws a part of the frame, or is the JPEG."""
        self.field, self.time, self._content = field, time, content
        self._encoding: Callable[[], bytes] | None = None

    @classmethod
    def blank(cls, time: float) -> "Thumbnail":
        """A black one, for where the picture was lost."""
        return cls(FieldOfView.whole(8, 8), time, _BLACK)

    def start_encoding(self) -> Callable[[], bytes]:
        """Draw and encode it on a thread of its own. Returns at once, with a call that waits for it."""
        self._encoding = self._encoding or started(self._encode)
        return self._encoding

    def jpeg(self) -> bytes:
        """Wait for the encoded picture. Any thread may call this."""
        return self._content if isinstance(self._content, bytes) else self.start_encoding()()

    def _encode(self) -> bytes:
        content = self._content
        if not isinstance(content, bytes):
            # Small lettering can still be read at a size where it is no longer found.
            drawn = content(self.field.box, *self._within(SEARCHED_SIDE))
            picture = rescale(Redactor().tissue_only(drawn, field=self.field), *self._within(LONGEST_SIDE))
            self._content = content = encode_image(picture, ".jpg")
        return content

    def _within(self, longest: int) -> list[int]:
        size = self.field.size
        return [max(round(side * min(longest / size.max(), 1)), 1) for side in size]
