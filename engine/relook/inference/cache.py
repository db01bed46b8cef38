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
    """`made_for` is everything besides the model that the entry is only good for."""
    stem = "-".join(re.sub(r"[^\w.]+", "_", part) for part in (model.digest, *made_for))
    return cache_folder() / f"{stem}{suffix}"


def read_entry(path: Path) -> bytes | None:
    try:
        content = path.read_bytes()
        return content if _checksum_path(path).read_bytes() == _checksum(content) else None
    except OSError:
        return None


def write_entry(path: Path, content: bytes) -> None:
    for target, data in ((path, content), (_checksum_path(path), _checksum(content))):
        with written_whole(target) as partial:
            partial.write_bytes(data)


def keep_entry(path: Path, content: bytes) -> None:
    """A cache that cannot be written costs time at the next start, and should not stop this one."""
    try:
        write_entry(path, content)
    except OSError as error:
        log.warning("%s: cannot be cached: %s", path, error.strerror)


def keep_newest(suffix: str, count: int) -> None:
    with suppress(OSError):
        for path in sorted(cache_folder().glob(f"*{suffix}"), key=lambda path: -path.stat().st_mtime)[count:]:
            path.unlink()
            _checksum_path(path).unlink()


def _checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
