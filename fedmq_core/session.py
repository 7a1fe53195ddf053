"""One connection to a broker: it logs in, subscribes, and collects what it hears."""

import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from ssl import SSLContext
from typing import Any, NamedTuple

from paho.mqtt.client import MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from fedmq_core.broker_access import Address
from fedmq_core.protocol.frames import MAX_PACKET_BYTES
from fedmq_core.protocol.logins import Login
from fedmq_core.protocol.topics import Packet
from fedmq_core.watchful_client import WatchfulClient

KEEPALIVE_SECONDS = 60
HANDSHAKE_SECONDS = 10
MAX_UNSENT_PACKETS = 30_000


class Refused(ConnectionError):
    """The broker would not take a login."""


class Change(Enum):
    CONNECTED = auto()  # and subscribed
    DISCONNECTED = auto()


class Terms(NamedTuple):
    client_id: str
    subscriptions: Sequence[str]
    will: Packet | None
    tls: SSLContext | None


class Session:
    """It is never used again, so it leaves no stale queue behind."""

    def __init__(self, terms: Terms, address: Address, login: Login) -> None:
        self.heard: list[Packet | Change] = []
        self.is_subscribed = False
        self.started_at = time.monotonic()
        self._terms = terms
        self._address = address
        self.client = client = WatchfulClient(
            CallbackAPIVersion.VERSION2,
            terms.client_id,
            transport="websockets" if address.uses_websockets else "tcp",
            reconnect_on_failure=False,
        )
        client.username_pw_set(*login)
        if address.uses_websockets:
            client.ws_set_options(address.path)
        if terms.tls:
            client.tls_set_context(terms.tls)
        if terms.will:
            client.will_set(terms.will.topic, terms.will.payload, qos=1, retain=True)
        client.connect_timeout = HANDSHAKE_SECONDS
        client.max_inflight_messages = 0  # under a limit, paho scans them all at each reply
        client.max_queued_messages = MAX_UNSENT_PACKETS
        client.on_socket_open = _send_without_delay
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message

    def connect(self) -> None:
        self.client.connect(self._address.host, self._address.port, KEEPALIVE_SECONDS)

    def say_goodbye(self) -> None:
        client = self.client
        if will := self._terms.will:  # which a broker does not send after a clean goodbye
            with suppress(RuntimeError, ValueError):
                with client.turn():
                    farewell = client.publish(will.topic, will.payload, qos=1, retain=True)
                farewell.wait_for_publish(timeout=1)
        with client.turn():
            client.disconnect()

    def _on_connect(self, client: Any, data: Any, flags: Any, reply: ReasonCode, _: Any) -> None:
        if reply.is_failure:
            raise Refused(f"the broker refused the login ({reply})")
        if subscriptions := self._terms.subscriptions:
            # With a clean session QoS 1 delivers no more. It would cost a reply to each message,
            # and on NATS a replicated consumer that cannot be made just after a node has died.
            client.subscribe([(topic, 0) for topic in subscriptions])
        else:
            self._on_subscribe(client, data, 0, [], None)

    def _on_subscribe(
        self, client: Any, data: Any, mid: int, replies: list[ReasonCode], _: Any
    ) -> None:
        if any(reply.is_failure for reply in replies):
            raise ConnectionError("the broker refused a subscription")
        self.is_subscribed = True
        self.heard.append(Change.CONNECTED)

    def _on_message(self, client: Any, data: Any, message: MQTTMessage) -> None:
        client.note_message()
        # One byte past the limit is enough for the reader to count it as oversized.
        payload = bytes(message.payload[: MAX_PACKET_BYTES + 1])
        self.heard.append(Packet(message.topic, payload, bool(message.retain)))


def _send_without_delay(client: Any, data: Any, connection: Any) -> None:
    # By descriptor, because paho's websocket wrapper has no setsockopt.
    with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as duplicate:
        duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
