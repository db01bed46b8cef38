"""Files derived from a model. Each has a checksum beside it, so a damaged one is never loaded."""

import hashlib
import logging
import re
from contextlib import suppress
from pathlib import Path

from relook.files import written_whole
from relook.inference.base import cache_folder
from relook.inference.model import Model

log = logging.getLogger(__name__)


def entry_path(model: Model, suffix: str, *made_for: str) -> Path:
    """Where an entry lies. `made_for` is all else that it depends on, such as a version or a card."""
    stem = "-".join(re.sub(r"[^\w.]+", "_", part) for part in (model.digest, *made_for))
    return cache_folder() / f"{stem}{suffix}"


def read_entry(path: Path) -> bytes | None:
    """The entry, or None if it is missing or damaged."""
    try:
        content = path.read_bytes()
        return content if _checksum_path(path).read_bytes() == _checksum(content) else None
    except OSError:
        return None


def write_entry(path: Path, content: bytes) -> None:
    """Store an entry with its checksum."""
    for target, data in ((path, content), (_checksum_path(path), _checksum(content))):
        with written_whole(target) as partial:
            partial.write_bytes(data)


def try_write_entry(path: Path, content: bytes) -> None:
    """Store an entry, or only warn: an unwritable cache costs time at the next start, but stops nothing."""
    try:
        write_entry(path, content)
    except OSError as error:
        log.warning("%s: cannot be cached: %s", path, error.strerror)


def keep_newest(suffix: str, count: int) -> None:
    """Delete all but the newest `count` entries of one kind."""
    with suppress(OSError):
        for path in sorted(cache_folder().glob(f"*{suffix}"), key=lambda path: -path.stat().st_mtime)[count:]:
            path.unlink()
            _checksum_path(path).unlink()


def _checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
