"""A TCP relay on loopback that can stop forwarding without closing anything."""

import socket
import threading
import time
from contextlib import suppress

DIRECTIONS = [["up"], ["down"], ["up", "down"]]  # up is towards the broker


class Relay:
    """Like a proxy or a NAT box that has lost its state: later connections work."""

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        self.connections = []

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in (self._server, *(end for it in self.connections for end in it.ends)):
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def stall(self, directions):
        for connection in self.connections:
            connection.stalled = directions

    def slow_down(self, direction, bytes_per_second):
        for connection in self.connections:
            connection.seconds_per_byte[direction] = 1 / bytes_per_second

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._server.accept()
                self.connections.append(_Connection(client, socket.create_connection(self._target)))


class _Connection:
    def __init__(self, client, broker):
        self.ends = client, broker
        self.stalled = ()
        self.seconds_per_byte = {}
        for way in ((client, broker, "up"), (broker, client, "down")):
            threading.Thread(target=self._forward, args=way, daemon=True).start()

    def _forward(self, source, sink, direction):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(4096):
                time.sleep(len(chunk) * self.seconds_per_byte.get(direction, 0))
                if direction not in self.stalled:
                    sink.sendall(chunk)
            if not self.stalled:
                sink.shutdown(socket.SHUT_WR)
