"""FFmpeg follows an RTSP redirect to any host, with no setting against it. So the server is asked first."""

import base64
import itertools
import socket
import ssl
from http.client import HTTPMessage, parse_headers
from urllib import request
from urllib.parse import SplitResult, unquote, urlsplit

from relook.errors import RelookError

USUAL_PORTS = {"rtsp": 554, "rtsps": 322}
LONGEST_ANSWER = 2**16


def refuse_redirect(address: str, timeout: float) -> None:
    """Opens the conversation as FFmpeg will. Any other fault of the server's is left for FFmpeg to name."""
    parts = urlsplit(address)
    target = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    numbers = itertools.count(1)
    with _connected(parts, timeout) as server, server.makefile("rb") as answers:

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
        if challenges and parts.username:
            ask("DESCRIBE", "Accept: application/sdp", f"Authorization: {_login(parts, target, challenges)}")


def _connected(parts: SplitResult, timeout: float) -> socket.socket:
    plain = socket.create_connection((parts.hostname, parts.port or USUAL_PORTS[parts.scheme]), timeout)
    if parts.scheme == "rtsp":
        return plain
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE  # as FFmpeg: encoders sign their own
    return tls.wrap_socket(plain, server_hostname=parts.hostname)


def _login(parts: SplitResult, target: str, challenges: list[str]) -> str:
    user, password = unquote(parts.username or ""), unquote(parts.password or "")
    digests = [
        request.parse_keqv_list(request.parse_http_list(terms))
        for kind, _, terms in (challenge.partition(" ") for challenge in challenges)
        if kind.lower() == "digest"
    ]
    if not digests:
        return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
    passwords, asked = request.HTTPPasswordMgrWithDefaultRealm(), request.Request(target, method="DESCRIBE")
    passwords.add_password(None, target, user, password)
    asked.selector = target  # RTSP signs the whole address
    terms = digests[0] | {"algorithm": "MD5"}  # the one that FFmpeg and urllib share
    return f"Digest {request.HTTPDigestAuthHandler(passwords).get_authorization(asked, terms)}"
