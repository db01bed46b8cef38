"""Stream addresses: which are taken, and how one is shown without its secrets."""

import re

from relook.errors import RelookError

# What each scheme may open. Nothing here reads a file, or follows a playlist.
PROTOCOLS = {
    "rtsp": "rtsp,rtp,udp,tcp",
    "rtsps": "rtsp,rtp,udp,tcp,tls",
    "udp": "udp",
    "tcp": "tcp",
    "srt": "srt",
    "http": "http,tcp",
    "https": "https,tcp,tls",
}
HIDDEN = "***"
_LOGIN = re.compile(r"^([\w+.-]+:/+)?+(.+)@", re.DOTALL)  # to the last @, since a password may hold one
# Cameras call a password anything, so only settings that are known to be harmless are shown.
_HARMLESS = (
    "action|buffer_size|cam|camera|channel|fifo_size|input|latency|listen|localaddr|mode|profile|stream|subtype"
    "|timeout"
)
_SECRET = re.compile(rf"\b(?!(?:{_HARMLESS})=\w*(?:&|$))(\w+=)[^&]*", re.IGNORECASE)


def scheme_of(source: str) -> str | None:
    """None for a capture device."""
    if not (found := re.match(r"([A-Za-z][\w+.-]*)://", source)):
        return None
    if (scheme := found[1].lower()) not in PROTOCOLS:
        raise RelookError(f"{without_secrets(source)}: a stream address starts with {', '.join(PROTOCOLS)}")
    return scheme


def without_secrets(source: str) -> str:
    """The only form that may reach a message, a title or a file."""
    if source.startswith("video="):  # a DirectShow device
        return source
    if (login := _LOGIN.match(source)) and "=" in login[2]:  # where the secret ends cannot be told
        return f"{login[1] or ''}{HIDDEN}"
    return _SECRET.sub(rf"\1{HIDDEN}", _LOGIN.sub(rf"\1{HIDDEN}@", source))
