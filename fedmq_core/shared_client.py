"""paho's client, read by one thread and written by any.

paho's own loop has its thread do all the writing, and reads each packet in several system calls.
Together those cost more than a signature. Its select() also fails past 1,024 descriptors.
"""

import io
import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from paho.mqtt.client import Client

from fedmq_core.protocol.frames import MAX_PACKET_BYTES

_READ_BYTES = 2**16
_KEPT_BYTES = 2 * MAX_PACKET_BYTES  # enough for any topic, and to show that it is oversized


class SharedClient(Client):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.bytes_heard = 0
        self._lock = threading.RLock()
        self._waker, self._woken = socket.socketpair()
        self._waker.setblocking(False)
        self._unread, self._unread_bytes = io.BytesIO(), 0
        self._may_read = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        """For whatever writes. What the socket cannot take at once is left to `attend`."""
        with self._lock:
            had_backlog = self.want_write()
            yield
            if (self.want_write() and not had_backlog) or not self.socket():
                with suppress(OSError):
                    self._waker.send(b"!")

    def is_busy(self) -> bool:
        """Whether `attend` has something to do at once."""
        return self._wait(0)

    def attend(self, timeout: float) -> bool:
        """Does the reading. False once the connection has ended. Callbacks must not block."""
        is_ready = self._wait(timeout)
        with self._lock:
            self._may_read = is_ready
            has_failed = self._may_read and self.loop_read()
            while self._unread_bytes and not has_failed:
                has_failed = self.loop_read()
            return not (has_failed or (self.want_write() and self.loop_write()) or self.loop_misc())

    def close(self) -> None:
        with self._lock:
            self._sock_close()
            self._waker.close()
            self._woken.close()

    def _wait(self, timeout: float) -> bool:
        """For the connection to be ready, or for a writer's call."""
        with self._lock:
            connection = self.socket()
            if not connection or (hasattr(connection, "pending") and connection.pending()):
                return True
            poller = select.poll()
            poller.register(self._woken, select.POLLIN)
            poller.register(connection, select.POLLIN | select.POLLOUT * self.want_write())
        ready = dict(poller.poll(1000 * timeout))
        if ready.pop(self._woken.fileno(), None):
            self._woken.recv(_READ_BYTES)
        return bool(ready)

    def _sock_recv(self, bufsize: int) -> bytes:
        del self._in_packet["packet"][_KEPT_BYTES:]  # paho would hold up to 256 MB of one packet
        if not self._unread_bytes:
            if not self._may_read:  # once in each turn, or a flood would never let go of the lock
                raise BlockingIOError
            self._may_read = False
            self._unread = io.BytesIO(received := super()._sock_recv(_READ_BYTES))
            self._unread_bytes = len(received)
            self.bytes_heard += len(received)
        chunk = self._unread.read(bufsize)
        self._unread_bytes -= len(chunk)
        return chunk
