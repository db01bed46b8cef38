"""Stream addresses: which are taken, and how one is shown without its secrets."""

import re
import zlib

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
_DEVICE = re.compile(r"/dev/|video=|@device_|uid:|[^/:]* ")  # a host's name holds no space
_HOST = re.compile(r"([\w+.-]+:/+)?[^/?#&;]*")
# A secret can have any name and lie anywhere after the host, so only what is known to be harmless is shown.
_HARMLESS_SETTINGS = re.compile(
    "action|buffer_size|cam|camera|channel|fifo_size|input|latency|listen|mode|profile|stream|subtype|timeout",
    re.IGNORECASE,
)
_USUAL_WORDS = (
    "amp|av|axis|bin|caller|camera|cam|cgi|channels|channel|ch|default|encoder|endoscope|endo|faststream|flv"
    "|hdmi|hevc|h|high|input|listener|live|low|main|media|mjpeg|mjpg|mpeg|mp|onvif|preview|profile|realmonitor"
    "|rendezvous|room|scope|sdi|sdp|smp|streaming|stream|sub|track|ts|unicast|video"
)
# A few such words and short numbers, as in "101", "h264Preview_01_main" and "video.mjpg".
_ORDINARY = re.compile(rf"(?:(?:{_USUAL_WORDS}|\d{{1,3}}(?![-_.]?\d{{3}}|\d))[-_.]?){{0,6}}", re.IGNORECASE)
_FINGERPRINTED = re.compile(rf".*{re.escape(HIDDEN)}.* \([0-9a-f]{{4}}\)")


def scheme_of(source: str) -> str | None:
    """The scheme of an address, or None for a capture device. Raises RelookError for an unknown scheme."""
    if not (found := re.match(r"([A-Za-z][\w+.-]*)://", source)):
        return None
    if (scheme := found[1].lower()) not in PROTOCOLS:
        raise RelookError(f"{without_secrets(source)}: a stream address starts with {', '.join(PROTOCOLS)}")
    return scheme


def without_secrets(source: str) -> str:
    """The only form of a source that may reach a message, a title or a file.

    Example: `rtsp://me:word@host/live/K3Y?channel=1` gives `rtsp://***@host/live/***?channel=1`.
    """
    return _redact(source)[0]


def settings_key(source: str) -> str | None:
    """The key under which a source's room check is stored, or None if it cannot be told from others.

    Two streams of one encoder may differ only in what is hidden, so the key then ends in a checksum of
    that. Its 16 bits cannot give a stream key back, and passwords have no part in it. A key is its own key.
    """
    if _FINGERPRINTED.fullmatch(source):
        return source
    shown, names = _redact(source)
    if not names:
        return None if shown.rstrip("*").endswith("/") and shown.endswith(HIDDEN) else shown
    return f"{shown} ({zlib.crc32('/'.join(names).encode(errors='replace')) & 0xFFFF:04x})"


def _redact(source: str) -> tuple[str, list[str]]:
    """The source as it may be shown, and the hidden parts of it that may only be a stream's name."""
    if _DEVICE.match(source):
        return source, []
    if (login := _LOGIN.match(source)) and re.search("[/?#&;=]", login[2]):  # the @ may lie after the host
        return f"{login[1] or ''}{HIDDEN}", []
    address, names = _LOGIN.sub(rf"\1{HIDDEN}@", source), list[str]()

    def hide_unless_ordinary(part: str) -> str:
        if _ORDINARY.fullmatch(part) or part == HIDDEN:
            return part
        names.append(re.split("[:=]", part)[0])  # what follows may be a password
        return HIDDEN

    def redact_part(found: re.Match[str]) -> str:
        name, _, value = found[0].partition("=")
        if _HARMLESS_SETTINGS.fullmatch(name) and value:
            return f"{name}={value if value.isdecimal() and len(value) < 9 else hide_unless_ordinary(value)}"
        if re.fullmatch("[A-Za-z_]+", name) and value.strip("="):  # Base64 ends in "=" and is no setting
            return f"{name}={HIDDEN}"
        return hide_unless_ordinary(found[0])

    host = _HOST.match(address)
    end = host.end() if host else 0
    # A setting's value runs on to the next "&", and a password after a colon to the next "/".
    parts = r"[^/?#&;=:]+(?:=[^&]*|:[^/]*)?|[=:][^&]*"
    return address[:end] + re.sub(parts, redact_part, address[end:]), names
