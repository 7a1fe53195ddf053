"""A device's signed line to its coordinator, through enrolment and changes of keys."""

import logging
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from edge_agent.credentials import Credentials
from edge_agent.enrolment import join_request, refusal_in
from fedmq_core.echoes import Unfinished
from fedmq_core.errors import Dropped
from fedmq_core.protocol.frames import Frame, Reassembler, frame
from fedmq_core.protocol.keys import MAX_FORMER_KEYS
from fedmq_core.protocol.messages import DOWN, Down, Handover, Hello, Rekey, Up, Welcome, parse
from fedmq_core.protocol.topics import Packet, Topics

log = logging.getLogger(__name__)

FIRST_REJOIN_SECONDS, LONGEST_REJOIN_SECONDS = 2.0, 300.0


class Line:
    def __init__(self, credentials: Credentials) -> None:
        membership = credentials.membership
        self.topic = partial(Topics(membership.fleet).device, membership.device)
        self._credentials = credentials
        self._rejoin_at, self._rejoin_pause = -math.inf, FIRST_REJOIN_SECONDS
        self._listen()

    def say(self, message: Up) -> list[Packet]:
        keys = self._credentials.keys
        return frame(self.topic("up"), message.pack(), keys, keys.public)

    def greet(self) -> list[Packet]:
        if self._credentials.invitation:
            self._rejoin_at, self._rejoin_pause = -math.inf, FIRST_REJOIN_SECONDS
        lineage = self._credentials.keys.lineage
        return (self.say(Handover(lineage=lineage)) if lineage else []) + self.say(Hello())

    def tick(self, now: float) -> list[Packet]:
        if not (invitation := self._credentials.invitation) or now < self._rejoin_at:
            return []
        self._rejoin_at = now + self._rejoin_pause
        self._rejoin_pause = min(2 * self._rejoin_pause, LONGEST_REJOIN_SECONDS)
        return join_request(invitation, self._credentials.keys)

    def hear(self, packet: Packet) -> tuple[Down, bytes] | list[Packet]:
        """A message for the agent with its bytes, or else the line's own reply. Raises Dropped."""
        try:
            body = self._inbox.add(packet)
        except Dropped as drop:
            if drop.reason == "forged" and self._mends_keys(packet):
                return self.greet()
            raise
        if not body:
            raise Unfinished
        message = parse(DOWN, body)
        if invitation := self._credentials.invitation:
            if isinstance(message, Welcome) and (refusal := refusal_in(message, invitation)):
                log.error("cannot join: %s", refusal)
                return []
            self._credentials.redeemed()  # only a member is sent anything else
            log.info("joined fleet %s as %s", invitation.fleet, invitation.device)
        if isinstance(message, Rekey):
            return self._rotate()
        return message, body

    def overhear(self, packets: Iterable[Packet]) -> Iterator[Down]:
        """The coordinator's messages among them, without acting on any."""
        for packet in packets:
            with suppress(Dropped):
                if packet.topic == self.topic("down") and (body := self._inbox.add(packet)):
                    yield parse(DOWN, body)

    def _rotate(self) -> list[Packet]:
        try:
            self._credentials.rotate()
        except OSError as error:
            log.warning("cannot save new keys: %s", error)
            return []
        log.info("this device has new keys")
        self._listen()
        return self.greet()

    def _mends_keys(self, packet: Packet) -> bool:
        """Whether it failed only because one end has keys that the other has not heard of."""
        keys, coordinator = self._credentials.keys, self._credentials.membership.coordinator
        if heir := Handover.heir_in(packet, coordinator):
            try:
                self._credentials.trust(heir.keys)
            except OSError as error:
                log.warning("cannot save the coordinator's new keys: %s", error)
                return False
            log.info("the coordinator has new keys")
            self._listen()
            return True
        arrived = Frame.parse(packet.payload)
        former = (link.previous for link in keys.lineage[-MAX_FORMER_KEYS:])
        signed = (arrived.signed_bytes(packet.topic, ours) for ours in former)
        return any(coordinator.has_signed(arrived.sig, each) for each in signed)

    def _listen(self) -> None:
        credentials = self._credentials
        self._inbox = Reassembler(credentials.membership.coordinator, credentials.keys.public)
