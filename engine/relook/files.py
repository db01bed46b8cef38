"""Checks on files that users name, and writing that leaves no half-made file."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from itertools import count
from pathlib import Path

from relook.errors import RelookError


def require_file(path: Path) -> None:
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
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        partial.touch(0o600 if private else 0o666)
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def open_private(path: Path, mode: str) -> FileIO:
    """Unbuffered, and if it is new, readable by its owner only."""
    return FileIO(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))


def make_new_folder(wanted: Path) -> Path:
    """For its owner only; with -2, -3 and so on where the name is taken."""
    wanted.parent.mkdir(0o700, parents=True, exist_ok=True)
    names = (wanted.with_name(wanted.name + f"-{number}" * (number > 1)) for number in count(1))
    folder = next(name for name in names if not name.exists())
    folder.mkdir(0o700)
    return folder


def read_text(path: Path) -> str:
    """A file that a user wrote, in any Unicode encoding."""
    require_file(path)
    content = path.read_bytes()
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise RelookError(
            f"{path}, line {line}: not UTF-8 text; save it again as UTF-8 or CSV UTF-8"
        ) from error
