"""Write predicted masks, and never over a mask of the user's, such as their ground truth."""

import zlib
from contextlib import suppress
from pathlib import Path

import PIL.Image
from PIL.PngImagePlugin import PngInfo

from relook.arrays import Image
from relook.files import not_ours, written_whole

MARK = "Relook CRC-32"  # a PNG text entry; as a checksum of the pixels, it does not outlive a correction


def write_mask(path: Path, mask: Image) -> None:
    """Write an 8-bit PNG. A file in its place that holds the same pixels is left as it is."""
    pixels = PIL.Image.fromarray(mask)
    if path.exists():
        is_ours = False
        with suppress(OSError, ValueError, PIL.Image.DecompressionBombError), PIL.Image.open(path) as old:
            if (old.mode, old.size, old.tobytes()) == (pixels.mode, pixels.size, pixels.tobytes()):
                return
            is_ours = old.info.get(MARK) == _checksum(old)
        if not is_ours:
            raise not_ours(path)
    entries = PngInfo()
    entries.add_text(MARK, _checksum(pixels))
    with written_whole(path) as partial:
        pixels.save(partial, "PNG", pnginfo=entries, compress_level=1)


def _checksum(pixels: PIL.Image.Image) -> str:
    return f"{zlib.crc32(pixels.tobytes()):08x}"
