"""An MQTT connection, kept alive by a thread of its own so that no work can starve it."""

import hashlib
import logging
import random
import socket
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from fedmq_core.broker_access import BrokerAccess
from fedmq_core.inbox import Inbox
from fedmq_core.protocol.frames import MAX_PACKET_BYTES
from fedmq_core.protocol.logins import Login
from fedmq_core.protocol.topics import Packet

log = logging.getLogger(__name__)

KEEPALIVE_SECONDS = 60
HANDSHAKE_SECONDS = 10
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30
MAX_UNSENT_PACKETS = 30_000


Logins = Callable[[], Sequence[Login]]  # to try in turn


class Refused(ConnectionError):
    """The broker would not take a login."""


class Change(Enum):
    CONNECTED = auto()  # and subscribed
    DISCONNECTED = auto()


def reconnect_pause(failures: int) -> float:
    """Jittered, so that a fleet that lost its broker does not come back all at once."""
    ceiling = min(FIRST_PAUSE_SECONDS * 1.5 ** min(failures, 20), LONGEST_PAUSE_SECONDS)
    return ceiling * random.uniform(0.3, 1)


class Link:
    """Connects, subscribes and reconnects for as long as its `with` block lasts.

    What is sent while the link is down is dropped: the protocol retransmits what still matters.
    """

    def __init__(
        self,
        access: BrokerAccess,
        identity: str,
        subscriptions: Sequence[str],
        will: Packet | None = None,
        bell: threading.Event | None = None,
        logins: Logins | None = None,
    ) -> None:
        self.problem: str | None = None
        self.failure: Exception | None = None  # behind the problem
        self._access = access
        self._logins = logins or partial(list, [access.login()])
        self._tls = access.tls_context()
        # MQTT 3.1.1 obliges a broker to accept only 23 letters and digits.
        self._client_id = "fedmq" + hashlib.sha256(identity.encode()).hexdigest()[:18]
        self._subscriptions = subscriptions
        self._will = will
        self._bell = bell or threading.Event()
        self.inbox: Inbox[Packet | Change] = Inbox(self._bell)
        self._client: Client | None = None  # set while connected and subscribed
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.inbox.take()  # frees a reader that waits on a full inbox
        if client := self._client:
            if self._will:  # a broker sends no will after a clean goodbye
                with suppress(RuntimeError, ValueError):
                    farewell = client.publish(self._will.topic, self._will.payload, 1, retain=True)
                    farewell.wait_for_publish(timeout=1)
            client.disconnect()
            self._thread.join(timeout=1)

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    @property
    def condition(self) -> str:
        if self.is_connected:
            return f"connected to {self._access}"
        return " ".join(f"no link to {self._access}: {self.problem or 'connecting'}".split())

    def send(self, packets: Iterable[Packet]) -> None:
        if client := self._client:
            for packet in packets:
                client.publish(packet.topic, packet.payload, qos=1, retain=packet.retain)

    def receive(self, timeout: float) -> list[Packet | Change]:
        """All that has happened, after waiting up to `timeout` for the bell."""
        self._bell.wait(timeout)
        self._bell.clear()
        return [event for event, _ in self.inbox.take()]

    def _stay_connected(self) -> None:
        failures = 0
        while not self._closing.is_set():
            started = time.monotonic()
            try:
                self._try_each_login()
            except Exception as error:  # paho raises many kinds on bytes that are not MQTT
                self._report(error)
            if self._client:
                self._client = None
                self.inbox.put(Change.DISCONNECTED)
                if time.monotonic() - started > HANDSHAKE_SECONDS:
                    failures = 0
            self._closing.wait(reconnect_pause(failures))
            failures += 1

    def _try_each_login(self) -> None:
        *first, last = self._logins()
        for login in first:
            with suppress(Refused):
                self._converse(login)
        self._converse(last)

    def _converse(self, login: Login) -> None:
        """One connection, from start to end. A new client leaves no stale queue behind."""
        client = self._new_client()
        client.username_pw_set(*login)
        try:
            client.connect(self._access.host, self._access.port, KEEPALIVE_SECONDS)
            deadline = time.monotonic() + HANDSHAKE_SECONDS
            while not client.loop(timeout=KEEPALIVE_SECONDS / 10 if self._client else 0.5):
                if not self._client and time.monotonic() > deadline:
                    raise TimeoutError("the broker did not confirm the login and subscriptions")
            raise ConnectionError("the connection was closed")
        finally:
            if connection := client.socket():
                connection.close()

    def _new_client(self) -> Client:
        client = Client(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            transport="websockets" if self._access.uses_websockets else "tcp",
            reconnect_on_failure=False,
        )
        if self._access.uses_websockets:
            address = self._access.address
            query = f"?{address.query}" if address.query else ""
            client.ws_set_options((address.path or "/mqtt") + query)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(self._will.topic, self._will.payload, qos=1, retain=True)
        client.connect_timeout = HANDSHAKE_SECONDS
        client.max_inflight_messages = 1000
        client.max_queued_messages = MAX_UNSENT_PACKETS
        client.on_socket_open = _send_without_delay
        # With this hook set, paho leaves all writing to the thread that runs `loop`.
        client.on_socket_register_write = _ignore
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        return client

    def _on_connect(self, client: Client, _: Any, __: Any, reply: ReasonCode, ___: Any) -> None:
        if reply.is_failure:
            raise Refused(f"the broker refused the login ({reply})")
        if self._subscriptions:
            client.subscribe([(topic, 1) for topic in self._subscriptions])
        else:
            self._on_subscribe(client, None, 0, [], None)

    def _on_subscribe(
        self, client: Client, _: Any, __: int, replies: list[ReasonCode], ___: Any
    ) -> None:
        if any(reply.is_failure for reply in replies):
            raise ConnectionError("the broker refused a subscription")
        log.info("connected to %s", self._access)
        self.problem = self.failure = None
        self._client = client
        self.inbox.put(Change.CONNECTED)

    def _on_message(self, _: Client, __: Any, message: MQTTMessage) -> None:
        # One byte past the limit is enough for the reader to count it as oversized.
        if not self._closing.is_set():
            payload = bytes(message.payload[: MAX_PACKET_BYTES + 1])
            packet = Packet(message.topic, payload, bool(message.retain))
            self.inbox.put(packet, len(packet.topic) + len(payload))

    def _report(self, failure: Exception) -> None:
        problem = str(failure) or type(failure).__name__
        if problem != self.problem and not self._closing.is_set():
            level = logging.INFO if self._client else logging.WARNING  # it may be back at once
            log.log(level, "no link to %s: %s; trying again", self._access, problem)
        self.problem, self.failure = problem, failure


def _send_without_delay(_: Client, __: Any, connection: Any) -> None:
    # By descriptor, because paho's websocket wrapper has no setsockopt.
    with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as duplicate:
        duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _ignore(*_: object) -> None:
    pass
