"""The pictures that requests are answered from."""

from weakref import WeakKeyDictionary

from relook.arrays import Image
from relook.perception.features import FrameFeatures
from relook.perception.matching import Descriptors
from relook.perception.requests import Answer, Request
from relook.perception.thumbnail import Thumbnail


class PictureStore:
    """Holds a frame's small picture for just as long as some rule holds that frame's features.

    The rules keep a bounded number of frames, so the store is bounded too. Call from the analysis thread.
    """

    def __init__(self) -> None:
        self._pictures: WeakKeyDictionary[FrameFeatures, Descriptors] = WeakKeyDictionary()

    def add(self, features: FrameFeatures, picture: Image, thumbnail: Thumbnail) -> None:
        """Take in the present frame. `picture` is what the segmenter was given."""
        self._pictures[features], self._thumbnail = Descriptors(picture, features.field), thumbnail

    def answer(self, request: Request[Answer]) -> Answer:
        """Compute the answer to a request."""
        return request.compute(self.lookup)

    def lookup(self, features: FrameFeatures) -> Descriptors:
        """A frame's picture, with its descriptors."""
        return self._pictures[features]

    def thumbnail(self) -> Thumbnail:
        """The present frame's picture for people."""
        return self._thumbnail
