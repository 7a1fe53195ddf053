"""Stands between agents and their broker, and holds a round in a phase by losing its requests."""

import socket
import socketserver
import threading
from contextlib import suppress

from fedmq_core.protocol.topics import Packet
from tests.support.memory import body

PUBLISH, PUBACK = 3, 4


class Sieve(socketserver.ThreadingTCPServer):
    """`catches` is given each message for a device. `replies` has those that came from one."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, broker_port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url = f"mqtt://127.0.0.1:{self.server_address[1]}"
        self.broker_port = broker_port
        self.catches = lambda device, message: False
        self.caught, self.replies = [], []
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def lets_through(self, packet):
        *_, device, channel = packet.topic.split("/")
        if channel == "up":
            self.replies.append((device, body(packet)))
        elif channel == "down" and self.catches(device, message := body(packet)):
            self.caught.append((device, message))
            return False
        return True


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        address = ("127.0.0.1", self.server.broker_port)
        with suppress(OSError), socket.create_connection(address) as broker:
            threading.Thread(target=self._pass, args=[self.request, broker], daemon=True).start()
            self._pass(broker, self.request)

    def _pass(self, source, sink):
        with suppress(OSError, IndexError), source.makefile("rb") as stream:
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                header, rest = _read_packet(stream)
                if header[0] >> 4 == PUBLISH:
                    packet, number = _as_publication(header, rest)
                    if not self.server.lets_through(packet):
                        if number:
                            source.sendall(bytes([PUBACK << 4, len(number)]) + number)
                        continue
                sink.sendall(header + rest)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


def _read_packet(stream):
    """MQTT 3.1.1, section 2.2. Raises IndexError at the end of the stream."""
    header = stream.read(2)
    while header[-1] & 0x80:
        header += bytes([stream.read(1)[0]])
    length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1:]))
    return header, stream.read(length)


def _as_publication(header, rest):
    topic_end = 2 + int.from_bytes(rest[:2])
    payload_start = topic_end + 2 * bool(header[0] & 0b110)  # with QoS 0 it has no number
    return Packet(rest[2:topic_end].decode(), rest[payload_start:]), rest[topic_end:payload_start]
