"""An RTSP camera on loopback, with a digest login, which sends H.264 over its control connection."""

import hashlib
import re
import socketserver
import threading
import time
from contextlib import contextmanager, suppress
from http.client import parse_headers

import av

USER, PASSWORD = "nurse", "s3[crä]t@"
DESCRIPTION = (
    "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    "a=fmtp:96 packetization-mode=1\r\na=control:0\r\n"
)


def md5(*parts):
    return hashlib.md5(":".join(parts).encode()).hexdigest()


class Viewer(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError, av.FFmpegError):
            while line := self.rfile.readline().decode():
                method, address, _ = line.split()
                asked = parse_headers(self.rfile)
                status, rest = self.answer(method, address, asked.get("Authorization", ""))
                self.wfile.write(f"RTSP/1.0 {status}\r\nCSeq: {asked['CSeq']}\r\n{rest}".encode())
                if method == "PLAY":
                    self.play()
                    break

    def answer(self, method, address, login):
        signed = md5(md5(USER, "scope", PASSWORD), "1234", md5(method, address))
        if self.server.has_login and method != "OPTIONS" and not re.search(f'response="{signed}"', login):
            return "401 Unauthorized", 'WWW-Authenticate: Digest realm="scope", nonce="1234"\r\n\r\n'
        if method == "DESCRIBE" and self.server.moved_to:
            return "302 Moved", f"Location: {self.server.moved_to}\r\n\r\n"
        return "200 OK", {
            "DESCRIBE": f"Content-Length: {len(DESCRIPTION)}\r\n\r\n{DESCRIPTION}",
            "SETUP": "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n\r\n",
        }.get(method, "\r\n")

    def write(self, packet):
        channel = 200 <= packet[1] <= 204  # RTCP
        self.wfile.write(b"$" + bytes([channel]) + len(packet).to_bytes(2) + packet)

    def play(self):
        options = {"packetsize": "1400", "payload_type": "96"}
        with (
            av.open(str(self.server.clip)) as clip,
            av.open(self, "w", "rtp", container_options=options) as out,
        ):
            stream = out.add_stream_from_template(clip.streams.video[0])
            for packet in clip.demux(video=0):
                if packet.dts is not None:
                    packet.stream = stream
                    out.mux(packet)
                    time.sleep(0.01)


@contextmanager
def camera(clip=None, has_login=True, moved_to=None):
    """Gives its address, login included."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Viewer) as server:
        server.clip, server.has_login, server.moved_to, server.daemon_threads = (
            clip,
            has_login,
            moved_to,
            True,
        )
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{server.server_address[1]}/scope"
        finally:
            server.shutdown()
