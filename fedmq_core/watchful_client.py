"""paho's client, taught to notice a connection that has died without a word.

Alone, paho takes two keep-alive periods, which is longer than a round. TCP's own timeouts would
miss a frozen broker, and a proxy that still acknowledges what it no longer passes on.
"""

import math
import time
from collections import deque
from typing import Any

from paho.mqtt.client import MQTTMessageInfo
from paho.mqtt.enums import MQTTErrorCode

from fedmq_core.protocol.topics import Packet
from fedmq_core.shared_client import SharedClient

REPLY_SECONDS = 20
SLOWEST_BYTES_PER_SECOND = 1000  # a reply may have to wait for what is on the wire
LULL_SECONDS = 10
LOOK_SECONDS, IDLE_LOOK_SECONDS = 2.0, 6.0
BRISK_SECONDS, TRUST_SECONDS = 0.1, 1.0  # after so quick an acknowledgement, none is asked so long
_BUSY_MESSAGES = 3  # between two pings; an idle device gets fewer


class WatchfulClient(SharedClient):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._unacknowledged: deque[tuple[MQTTMessageInfo, int]] = deque()  # with their sizes
        self._overdue = 0.0  # seconds for which the oldest of them has been waiting
        self._quiet = 0.0  # seconds since the broker's last byte
        self._pinged_at: float | None = None  # by the clock of `_quiet`
        self._messages_since_ping = 0
        self._bytes_counted = 0
        self._asked_at = self._trusted_until = -math.inf
        self._looked_at = time.monotonic()

    def send(self, packet: Packet) -> None:
        with self.turn():
            now = time.monotonic()
            if now < self._trusted_until and not (packet.retain or self.want_write()):
                self.publish(packet.topic, packet.payload)
                return
            receipt = self.publish(packet.topic, packet.payload, qos=1, retain=packet.retain)
            if receipt.rc == MQTTErrorCode.MQTT_ERR_SUCCESS:
                self._asked_at = self._asked_at if self._unacknowledged else now
                self._unacknowledged.append((receipt, len(packet.payload)))

    def note_message(self) -> None:
        self._messages_since_ping += 1

    def listen(self) -> bool:
        """Like `attend`, for as long as `watch` can wait."""
        expects = self._unacknowledged or self._pinged_at is not None or self._is_in_a_job
        return self.attend(LOOK_SECONDS if expects or not self.bytes_heard else IDLE_LOOK_SECONDS)

    def watch(self, patience: int) -> None:
        """Call it after each `listen`. Raises TimeoutError if the link is dead."""
        before, self._looked_at = self._looked_at, time.monotonic()
        # Time in which we were not listening, as with a full inbox, is not the broker's fault.
        listened = min(self._looked_at - before, 2 * LOOK_SECONDS)
        self._quiet += listened
        if heard := self.bytes_heard - self._bytes_counted:
            self._bytes_counted, self._quiet, self._pinged_at = self.bytes_heard, 0, None
            self._overdue = max(0, self._overdue - heard / SLOWEST_BYTES_PER_SECOND)
        allowed = patience * REPLY_SECONDS
        if self._has_lost_a_packet(listened, allowed) or self._has_lost_a_ping(allowed):
            raise TimeoutError("the broker has stopped answering")
        if self._is_in_a_job and self._quiet > LULL_SECONDS:
            with self.turn():
                self._send_pingreq()  # a job may be going on without us

    @property
    def _is_in_a_job(self) -> bool:
        return self._messages_since_ping >= _BUSY_MESSAGES

    def _has_lost_a_packet(self, listened: float, allowed: float) -> bool:
        waiting = self._unacknowledged
        while waiting and waiting[0][0].is_published():
            waiting.popleft()
            self._overdue = 0
            if self._looked_at - self._asked_at < BRISK_SECONDS:
                self._trusted_until = self._looked_at + TRUST_SECONDS
        self._overdue = self._overdue + listened if waiting else 0
        return bool(waiting) and (
            self._overdue > allowed + waiting[0][1] / SLOWEST_BYTES_PER_SECOND
        )

    def _has_lost_a_ping(self, allowed: float) -> bool:
        if self._pinged_at is None or self._unacknowledged:  # it may be behind a long packet
            return False
        return self._quiet - self._pinged_at > allowed

    def _send_pingreq(self) -> MQTTErrorCode:  # paho has no public hook for it
        self._pinged_at, self._messages_since_ping = self._quiet, 0
        return super()._send_pingreq()
