"""FFmpeg follows an RTSP redirect to any host, with no setting against it. So the server is asked first.

FFmpeg 9.1's `max_redirects` holds for HTTP only. No library does this probe as well, since it must log in
wherever FFmpeg can. aiortsp 1.4 has no Digest with `qop`, and sends the password in the clear to a camera
that offers Basic too. aio-rtsp-toolkit 0.1 has no TLS. HTTP clients refuse RTSP's status line.
"""

import base64
import hashlib
import itertools
import re
import secrets
import socket
import ssl
import time
from http.client import HTTPMessage, parse_headers
from urllib.parse import unquote, urlsplit

from relook.errors import RelookError

USUAL_PORTS = {"rtsp": 554, "rtsps": 322}
LONGEST_ANSWER = 2**16
RELEASED_AFTER = 0.2  # seconds; a camera that takes one viewer needs a moment to see that it has gone

_LOGIN = re.compile(r"(?<=://)([^/?#]*)@")


def refuse_redirect(address: str, timeout: float) -> None:
    """Raise RelookError if the server redirects what FFmpeg will ask. FFmpeg names any other refusal."""
    login, target = _LOGIN.search(address), _LOGIN.sub("", address, 1)
    numbers = itertools.count(1)
    with _connected(target, timeout) as server, server.makefile("rb") as answers:

        def ask(method: str, *headers: str) -> HTTPMessage:
            lines = f"{method} {target} RTSP/1.0", f"CSeq: {next(numbers)}", *headers, "", ""
            server.sendall("\r\n".join(lines).encode())
            if answers.readline(LONGEST_ANSWER).partition(b" ")[2].startswith(b"3"):
                raise RelookError("The source redirects to another address; give that one instead")
            answer = parse_headers(answers)
            answers.read(min(int(answer.get("Content-Length", 0)), LONGEST_ANSWER))
            return answer

        ask("OPTIONS")
        challenges = ask("DESCRIBE", "Accept: application/sdp").get_all("WWW-Authenticate")
        if challenges and login:
            proof = _authorization(unquote(login[1]), target, challenges)
            ask("DESCRIBE", "Accept: application/sdp", f"Authorization: {proof}")
    time.sleep(RELEASED_AFTER)


def _connected(target: str, timeout: float) -> socket.socket:
    try:
        parts = urlsplit(target)
        port = parts.port or USUAL_PORTS[parts.scheme]
    except ValueError:
        raise RelookError("The address is malformed; in a password, write / ? # as %2F %3F %23") from None
    plain = socket.create_connection((parts.hostname, port), timeout)
    if parts.scheme == "rtsp":
        return plain
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE  # as FFmpeg: encoders sign their own
    return tls.wrap_socket(plain, server_hostname=parts.hostname)


def _authorization(login: str, target: str, challenges: list[str]) -> str:
    """RFC 2617. urllib's own takes only ASCII, and stricter challenges than cameras send."""
    digest = next((one for one in challenges if one.lower().startswith("digest")), None)
    if digest is None:
        return "Basic " + base64.b64encode(login.encode()).decode()
    terms = {name.lower(): value.strip('"') for name, value in re.findall(r'(\w+)=("[^"]*"|[^,\s]*)', digest)}
    (user, _, password), realm, nonce = login.partition(":"), terms.get("realm", ""), terms.get("nonce", "")
    counted = {"nc": "00000001", "cnonce": secrets.token_hex(8), "qop": "auth"} if terms.get("qop") else {}
    secret = _md5(user, realm, password)
    if terms.get("algorithm", "").lower() == "md5-sess":
        secret = _md5(secret, nonce, counted.get("cnonce", ""))
    response = _md5(secret, nonce, *counted.values(), _md5("DESCRIBE", target))
    fields = {"username": user, "realm": realm, "nonce": nonce, "uri": target, "response": response} | counted
    fields |= {name: terms[name] for name in ("opaque", "algorithm") if name in terms}
    return "Digest " + ", ".join(
        f"{name}={value}" if name in ("nc", "qop", "algorithm") else f'{name}="{value}"'
        for name, value in fields.items()
    )


def _md5(*parts: str) -> str:
    return hashlib.md5(":".join(parts).encode(), usedforsecurity=False).hexdigest()
