"""An MQTT connection, kept alive by a thread of its own so that no work can starve it."""

import hashlib
import logging
import random
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from fedmq_core.broker_access import Address, BrokerAccess
from fedmq_core.inbox import Inbox
from fedmq_core.protocol.frames import MAX_PACKET_BYTES
from fedmq_core.protocol.logins import Login
from fedmq_core.protocol.topics import Packet
from fedmq_core.watchful_client import LOOK_SECONDS, WatchfulClient

log = logging.getLogger(__name__)

KEEPALIVE_SECONDS = 60
HANDSHAKE_SECONDS = 10
# A broker that a whole fleet calls at once serves all of them slowly. If they gave up as soon as
# at first, it would never finish with any. So patience grows until a connection has lasted.
PATIENCE_DOUBLINGS, LASTING_SECONDS = 3, 120
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30
MAX_UNSENT_PACKETS = 30_000
MOST_GATHERED = 64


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

    It starts at any one of the broker's addresses, and goes on to the next when that fails.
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
        self.failures: dict[Address, Exception] = {}  # since it was last connected; newest last
        self.reading_pause = 0.0  # lets packets gather, as many at once cost far less each
        self._addresses = deque(random.sample(access.addresses, len(access.addresses)))
        self._logins = logins or partial(list, [access.login()])
        self._tls = access.tls_context()
        # MQTT 3.1.1 obliges a broker to accept only 23 letters and digits.
        self._client_id = "fedmq" + hashlib.sha256(identity.encode()).hexdigest()[:18]
        self._subscriptions = subscriptions
        self._will = will
        self._bell = bell or threading.Event()
        self.inbox: Inbox[Packet | Change] = Inbox(self._bell)
        self._client: WatchfulClient | None = None  # set while connected and subscribed
        self._patience = 1  # as a multiple of the usual
        self._heard: list[Packet | Change] = []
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
                    with client.turn():
                        farewell = client.publish(self._will.topic, self._will.payload, 1, True)
                    farewell.wait_for_publish(timeout=1)
            with client.turn():
                client.disconnect()
            self._thread.join(timeout=1)

    @property
    def is_connected(self) -> bool:
        return self._client is not None

    @property
    def address(self) -> Address:
        """The one that is in use, or being tried."""
        return self._addresses[0]

    @property
    def failure(self) -> Exception | None:
        return next(reversed(self.failures.values()), None)

    @property
    def problem(self) -> str | None:
        return _worded(failure) if (failure := self.failure) else None

    @property
    def condition(self) -> str:
        if self.is_connected:
            return f"connected to {self.address}"
        problems = [f"{address}: {_worded(it)}" for address, it in self.failures.items()]
        return f"no link to {'; '.join(sorted(problems)) or f'{self.address}: connecting'}"

    def send(self, packets: Iterable[Packet]) -> None:
        if client := self._client:
            for packet in packets:
                client.send(packet)

    def receive(self, timeout: float) -> list[Packet | Change]:
        """All that has happened, after waiting up to `timeout` for the bell."""
        self._bell.wait(timeout)
        self._bell.clear()
        return [event for event, _ in self.inbox.take()]

    def _stay_connected(self) -> None:
        laps = 0  # of the addresses, since the last connection that lasted
        while not self._closing.is_set():
            self._patience = 2 ** min(laps, PATIENCE_DOUBLINGS)
            if self._try_each_address() > LASTING_SECONDS:
                laps = 0
            self._closing.wait(reconnect_pause(laps))
            laps += 1

    def _try_each_address(self) -> float:
        """Until one has given a connection and that has ended. Returns how long it lasted."""
        for _ in range(len(self._addresses)):
            started = time.monotonic()
            try:
                self._try_each_login()
            except Exception as error:  # paho raises many kinds on bytes that are not MQTT
                self._report(error)
            was_connected, self._client = self.is_connected, None
            self._addresses.rotate(-1)
            if was_connected:
                self.inbox.put(Change.DISCONNECTED)
            if was_connected or self._closing.is_set():
                return time.monotonic() - started
        return 0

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
            client.connect(self.address.host, self.address.port, KEEPALIVE_SECONDS)
            started = time.monotonic()
            while client.attend(LOOK_SECONDS):
                age = time.monotonic() - started
                client.watch(self._patience if age < LASTING_SECONDS else 1)
                self._pass_on(client)
                if not self._client and age > self._patience * HANDSHAKE_SECONDS:
                    raise TimeoutError("the broker did not confirm the login and subscriptions")
            raise ConnectionError("the connection was closed")
        finally:
            client.close()
            self._hand_over()

    def _pass_on(self, client: WatchfulClient) -> None:
        is_gathering = self.reading_pause and client.is_busy()
        if not is_gathering or len(self._heard) >= MOST_GATHERED:
            self._hand_over()
        if self.reading_pause and not is_gathering:
            self._closing.wait(self.reading_pause)

    def _hand_over(self) -> None:
        """Not from a callback: a full inbox would keep its reader from sending, and so for good."""
        heard, self._heard = self._heard, []
        for event in heard:
            size = len(event.topic) + len(event.payload) if isinstance(event, Packet) else 0
            if not self._closing.is_set():
                self.inbox.put(event, size)

    def _new_client(self) -> WatchfulClient:
        client = WatchfulClient(
            CallbackAPIVersion.VERSION2,
            self._client_id,
            transport="websockets" if self.address.uses_websockets else "tcp",
            reconnect_on_failure=False,
        )
        if self.address.uses_websockets:
            client.ws_set_options(self.address.path)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(self._will.topic, self._will.payload, qos=1, retain=True)
        client.connect_timeout = HANDSHAKE_SECONDS
        client.max_inflight_messages = 0  # under a limit, paho scans them all at each reply
        client.max_queued_messages = MAX_UNSENT_PACKETS
        client.on_socket_open = _send_without_delay
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_message = self._on_message
        return client

    def _on_connect(self, client: Client, _: Any, __: Any, reply: ReasonCode, ___: Any) -> None:
        if reply.is_failure:
            raise Refused(f"the broker refused the login ({reply})")
        if self._subscriptions:
            # With a clean session QoS 1 delivers no more. It would cost a reply to each message,
            # and on NATS a replicated consumer that cannot be made just after a node has died.
            client.subscribe([(topic, 0) for topic in self._subscriptions])
        else:
            self._on_subscribe(client, None, 0, [], None)

    def _on_subscribe(
        self, client: Any, _: Any, __: int, replies: list[ReasonCode], ___: Any
    ) -> None:
        if any(reply.is_failure for reply in replies):
            raise ConnectionError("the broker refused a subscription")
        log.info("connected to %s", self.address)
        self.failures = {}
        self._client = client
        self._heard.append(Change.CONNECTED)

    def _on_message(self, client: Any, _: Any, message: MQTTMessage) -> None:
        client.note_message()
        # One byte past the limit is enough for the reader to count it as oversized.
        payload = bytes(message.payload[: MAX_PACKET_BYTES + 1])
        self._heard.append(Packet(message.topic, payload, bool(message.retain)))

    def _report(self, failure: Exception) -> None:
        others = dict(self.failures)  # other threads read it
        before = others.pop(self.address, None)
        is_news = before is None or _worded(before) != _worded(failure)
        if is_news and not self._closing.is_set():
            level = logging.INFO if self._client else logging.WARNING  # it may be back at once
            log.log(level, "no link to %s: %s; trying again", self.address, _worded(failure))
        self.failures = {**others, self.address: failure}


def _worded(failure: Exception) -> str:
    return " ".join(str(failure).split()) or type(failure).__name__


def _send_without_delay(_: Client, __: Any, connection: Any) -> None:
    # By descriptor, because paho's websocket wrapper has no setsockopt.
    with socket.fromfd(connection.fileno(), socket.AF_INET, socket.SOCK_STREAM) as duplicate:
        duplicate.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
