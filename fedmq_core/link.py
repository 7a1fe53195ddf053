"""An MQTT connection, kept alive by a thread of its own so that no work can starve it."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from fedmq_core.broker_access import Address, BrokerAccess
from fedmq_core.hashing import digest
from fedmq_core.inbox import Inbox
from fedmq_core.protocol.logins import Login
from fedmq_core.protocol.topics import Packet, disjoint_filters
from fedmq_core.session import HANDSHAKE_SECONDS, Change, Refused, Session, Terms

log = logging.getLogger(__name__)

# A broker that a whole fleet calls at once serves all of them slowly. If they gave up as soon as
# at first, it would never finish with any. So patience grows until a connection has lasted,
# or has come so promptly that the broker cannot be behind.
PATIENCE_DOUBLINGS, LASTING_SECONDS, PROMPT_SECONDS = 3, 120, 1
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30
MOST_GATHERED = 64


Logins = Callable[[], Sequence[Login]]  # to try in turn


def reconnect_pause(failures: int) -> float:
    """Jittered, so that a fleet that lost its broker does not come back all at once."""
    ceiling = min(FIRST_PAUSE_SECONDS * 1.5 ** min(failures, 20), LONGEST_PAUSE_SECONDS)
    return ceiling * random.uniform(0.3, 1)


class Link:
    """Connects, subscribes and reconnects for as long as its `with` block lasts.

    It starts at any one of the broker's addresses, and goes on to the next when that fails.
    What is sent while the link is down is dropped: the protocol retransmits what still matters.

    A broker may send a message once for each filter that it matches. So subscriptions that overlap
    are merged, and may then bring topics that none of them names.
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
        # MQTT 3.1.1 obliges a broker to accept only 23 letters and digits.
        client_id = "fedmq" + digest(identity.encode()).hex()[:18]
        filters = disjoint_filters(subscriptions)
        if wider := [each for each in filters if each not in subscriptions]:
            log.info("topics overlap, so the broker must allow subscribing to %s", ", ".join(wider))
        self._terms = Terms(client_id, filters, will, access.tls_context())
        self._bell = bell or threading.Event()
        self.inbox: Inbox[Packet | Change] = Inbox(self._bell)
        self._session: Session | None = None  # set while connected and subscribed
        self._patience = 1  # as a multiple of the usual
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self.inbox.take()  # frees a reader that waits on a full inbox
        if session := self._session:
            session.say_goodbye()
            self._thread.join(timeout=1)

    @property
    def is_connected(self) -> bool:
        return self._session is not None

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
        if session := self._session:
            for packet in packets:
                session.client.send(packet)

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
            was_connected, self._session = self.is_connected, None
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
        """One connection, from start to end."""
        session = Session(self._terms, self.address, login)
        try:
            session.connect()
            started = time.monotonic()
            while session.client.listen():
                age = time.monotonic() - started
                session.client.watch(self._patience if age < LASTING_SECONDS else 1)
                self._pass_on(session)
                if not session.is_subscribed and age > self._patience * HANDSHAKE_SECONDS:
                    raise TimeoutError("the broker did not confirm the login and subscriptions")
            raise ConnectionError("the connection was closed")
        finally:
            session.client.close()
            self._hand_over(session)

    def _pass_on(self, session: Session) -> None:
        is_gathering = self.reading_pause and session.client.is_busy()
        if not is_gathering or len(session.heard) >= MOST_GATHERED:
            self._hand_over(session)
        if self.reading_pause and not is_gathering:
            self._closing.wait(self.reading_pause)

    def _hand_over(self, session: Session) -> None:
        """Not from a callback: a full inbox would keep its reader from sending, and so for good."""
        heard, session.heard = session.heard, []
        for event in heard:
            if event is Change.CONNECTED:
                log.info("connected to %s", self.address)
                self.failures, self._session = {}, session
                if time.monotonic() - session.started_at < PROMPT_SECONDS:
                    self._patience = 1
            size = len(event.topic) + len(event.payload) if isinstance(event, Packet) else 0
            if not self._closing.is_set():
                self.inbox.put(event, size)

    def _report(self, failure: Exception) -> None:
        others = dict(self.failures)  # other threads read it
        before = others.pop(self.address, None)
        is_news = before is None or _worded(before) != _worded(failure)
        if is_news and not self._closing.is_set():
            level = logging.INFO if self._session else logging.WARNING  # it may be back at once
            log.log(level, "no link to %s: %s; trying again", self.address, _worded(failure))
        self.failures = {**others, self.address: failure}


def _worded(failure: Exception) -> str:
    return " ".join(str(failure).split()) or type(failure).__name__
