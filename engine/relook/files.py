"""Checks on files that users name, and writing that leaves no half-made file."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import count
from pathlib import Path

import platformdirs

from relook.errors import RelookError


def require_file(path: Path) -> None:
    """Raise `RelookError` unless this is a file with something in it."""
    if not path.exists():
        raise RelookError(f"{path}: no such file")
    if path.is_dir():
        raise RelookError(f"{path}: is a folder, not a file")
    if path.stat().st_size == 0:
        raise RelookError(f"{path}: the file is empty")


@contextmanager
def written_whole(path: Path, private: bool = False) -> Iterator[Path]:
    """Give a path to write to, which becomes `path` only if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not the process id, which threads share, and so may machines that write to one folder.
    partial = path.with_name(f".partial-{secrets.randbits(32)}-{path.name}")
    try:
        partial.touch(0o600 if private else 0o666)
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def not_ours(path: Path) -> RelookError:
    """The refusal to replace a file that Relook did not write, or that has been changed since."""
    return RelookError(
        f"{path}: is not as Relook wrote it, and would be overwritten; move it, or choose another output"
    )


@contextmanager
def replacing_only_own(path: Path) -> Iterator[None]:
    """Guard a block that writes `path`, for formats that have no place to say who wrote them.

    An empty file in the cache, named by the hash of the path and content, records each one written.
    """

    def receipt() -> Path:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: hashlib.sha256(bytes(path.resolve()))).hexdigest()
        return platformdirs.user_cache_path("relook", appauthor=False) / "written" / digest

    if path.exists() and not (path.is_file() and receipt().exists()):
        raise not_ours(path)
    yield
    with suppress(OSError), written_whole(receipt()):  # without a receipt, the next run only refuses
        pass


def open_private(path: Path, mode: str) -> FileIO:
    """Open a file unbuffered. If it is new, only its owner may read it."""
    return FileIO(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def make_new_folder(wanted: Path) -> Path:
    """Make a folder that only its owner may read, with -2, -3 and so on where the name is taken."""
    wanted.parent.mkdir(0o700, parents=True, exist_ok=True)
    names = (wanted.with_name(wanted.name + f"-{number}" * (number > 1)) for number in count(1))
    folder = next(name for name in names if not name.exists())
    folder.mkdir(0o700)
    return folder


def read_text(path: Path) -> str:
    """A file that a user wrote: in any Unicode encoding, or else in Windows-1252, as Excel's plain CSV is."""
    from bs4.dammit import UnicodeDammit  # statistical detectors misread short files, even valid UTF-8

    require_file(path)
    content = path.read_bytes()
    return (
        UnicodeDammit(content, user_encodings=[json.detect_encoding(content), "cp1252"]).unicode_markup or ""
    )
