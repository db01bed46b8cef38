"""A recording served as a live stream on this machine, for benchmarks and tests. Nothing is re-encoded."""

import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import av

from relook.video.decoding import choose_stream
from relook.video.demuxing import open_container


class LoopbackStream:
    """Serves one viewer at a time, from the start and round again, for as long as they stay.

    Args:
        video: The recording to serve.
        speed: How many times faster than life it is sent.
        port: The TCP port, or 0 for any free one. `address` is what to open.
    """

    def __init__(self, video: Path, speed: float = 1.0, port: int = 0) -> None:
        self._video, self._speed = video, speed
        self._listener = socket.create_server(("127.0.0.1", port))
        self._listener.settimeout(0.1)
        self.port: int = self._listener.getsockname()[1]
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.is_stalled = False  # the connection then stays open, and nothing comes
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, name="relook-loopback", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Drop the viewer and free the port."""
        self._closed.set()
        self._thread.join()
        self._listener.close()

    def _serve(self) -> None:
        while not self._closed.is_set():
            with suppress(OSError, av.FFmpegError), self._listener.accept()[0] as viewer:
                viewer.settimeout(1)
                viewer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._send(viewer)

    def _send(self, viewer: socket.socket) -> None:
        with (
            viewer.makefile("wb") as sink,
            av.open(sink, "w", "nut", container_options={"flush_packets": "1", "write_index": "0"}) as out,
        ):
            started, shift, target = time.monotonic(), 0, None
            while True:
                with open_container(self._video) as source:
                    stream, end = choose_stream(source, self._video), 0
                    target = target or out.add_stream_from_template(stream)
                    first = None
                    for packet in source.demux(stream):
                        if packet.dts is None or packet.pts is None or not packet.time_base:
                            continue
                        first = packet.dts if first is None else first
                        packet.dts, packet.pts = packet.dts + shift - first, packet.pts + shift - first
                        end, packet.stream = packet.dts + (packet.duration or 1), target
                        due = started + float(packet.dts * packet.time_base) / self._speed
                        if self._closed.wait(max(due - time.monotonic(), 0)):
                            return
                        if not self.is_stalled:
                            out.mux(packet)
                            sink.flush()
                    if not end:
                        return
                    shift = end
