"""Tell whether a Matroska or WebM file was written to its end, which FFmpeg says only in its log."""

from pathlib import Path
from typing import BinaryIO

SEGMENT, VOID = 0x18538067, 0xEC  # ids of EBML elements


def is_cut_short(path: Path) -> bool:
    """Walk the outermost elements, and see whether the last one ends where the file does.

    One that was streamed, and then cut exactly between two clusters, cannot be told from a whole one.
    """
    size, previous = path.stat().st_size, None
    with path.open("rb") as file:
        while file.tell() < size:
            try:
                element, _ = _read_number(file)
                length, marker = _read_number(file)
            except EOFError:
                return True
            if element == VOID and previous == SEGMENT:
                return True  # the room that a recorder keeps for its index was never filled in
            # All ones mean an unknown length: that element's children then follow, and are walked.
            previous = element if length == 2 * marker - 1 else None
            if previous is None:
                file.seek(length - marker, 1)
                if element == SEGMENT:
                    break
        return file.tell() > size


def _read_number(file: BinaryIO) -> tuple[int, int]:
    """An EBML variable-length integer with its marker bit still set, and the value of that bit."""
    first = file.read(1)
    width = 9 - int.from_bytes(first).bit_length()
    if width > 8 or len(content := first + file.read(width - 1)) < width:
        raise EOFError
    return int.from_bytes(content), 1 << 7 * width
