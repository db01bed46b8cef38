"""Names for the arrays that pass between stages."""

from typing import Any, TypeAlias

import numpy.typing as npt

# OpenCV's stubs lose the dtype, so these names document it rather than enforce it.
Image: TypeAlias = npt.NDArray[Any]  # uint8: height x width, or height x width x RGB
Floats: TypeAlias = npt.NDArray[Any]
Box: TypeAlias = tuple[int, int, int, int]  # left, top, right, bottom; the last two exclusive
Shares = tuple[float, float, float, float]  # a box, in shares of the screen
