"""Who belongs to the fleet, and under which keys."""

from collections.abc import Callable
from typing import Literal

from coordinator.device_store import DeviceStore
from coordinator.outbox import Outbox
from coordinator.roster import Member, Roster
from fedmq_core.errors import Dropped
from fedmq_core.hashing import digest
from fedmq_core.protocol.events import DeviceEvent
from fedmq_core.protocol.frames import Frame
from fedmq_core.protocol.keys import PrivateKeys, PublicKeys, can_agree
from fedmq_core.protocol.messages import JOIN, Handover, Join, Rekey, Welcome, parse
from fedmq_core.protocol.status import REVOKED
from fedmq_core.protocol.topics import Packet


class Admissions:
    """`leave_round` is told of each device that can no longer answer as it was asked."""

    def __init__(
        self,
        keys: PrivateKeys,
        store: DeviceStore,
        roster: Roster,
        outbox: Outbox,
        leave_round: Callable[[str], None],
    ) -> None:
        self._keys = keys
        self._store = store
        self._roster = roster
        self._outbox = outbox
        self._leave_round = leave_round
        self._due_to_rekey: set[str] = set()
        self._asked_to_rekey: set[str] = set()

    def obey_commands(self) -> None:
        members = self._roster.members
        for name in members.keys() & self._store.revoked():
            self._leave_round(name)
            self._roster.remove(name)
            self._outbox.speak_for(name, REVOKED)
            self._announce("revoked", name, "is revoked")
        before, self._due_to_rekey = self._due_to_rekey, set(self._store.due_to_rekey())
        for name in (self._due_to_rekey - before) & members.keys():
            self._roster.call(members[name])

    def enrol(self, name: str, packet: Packet) -> None:
        arrived = Frame.parse(packet.payload)
        if not self._store.is_invited(name):  # which costs far less to see than a signature
            raise Dropped("forged")
        join = parse(JOIN, arrived.body, Join.most_items)
        join.keys.verify(arrived.sig, arrived.signed_bytes(packet.topic, join.keys))
        _check_usable(join.keys)
        secret = join.unseal(packet.topic, self._keys)
        verdict = self._store.redeem(name, secret, join.keys, join.login)
        if verdict == "enrolled":
            self._admit(name, join.keys)
            self._announce("joined", name, "joined")
        refusal = verdict if verdict in ("expired", "used") else None
        self._outbox.send(Welcome(invitation=digest(secret), refusal=refusal), {name: join.keys})

    def ask_to_rekey(self, member: Member) -> None:
        """Not of a clone, whose two copies would go separate ways."""
        if member.name in self._due_to_rekey and member.twins.chosen is None:
            self._roster.send(Rekey(), [member.name])
            if member.name not in self._asked_to_rekey:  # once, as it may be unable to
                self._asked_to_rekey.add(member.name)
                self._roster.doubt(member)  # so that no round opens on keys that are about to go

    def takes_new_keys(self, member: Member, packet: Packet) -> bool:
        if not (heir := Handover.heir_in(packet, member.keys)):
            return False
        _check_usable(heir.keys)
        self._store.rekey(member.name, heir.keys, heir.login)
        self._admit(member.name, heir.keys)
        self._announce("rekeyed", member.name, "has new keys")
        return True

    def _admit(self, name: str, keys: PublicKeys) -> None:
        self._leave_round(name)
        self._due_to_rekey.discard(name)
        self._asked_to_rekey.discard(name)
        self._roster.add(name, keys)

    def _announce(
        self, event: Literal["joined", "revoked", "rekeyed"], name: str, what: str
    ) -> None:
        self._outbox.announce(DeviceEvent(event=event, device=name, text=f"device {name} {what}"))


def _check_usable(keys: PublicKeys) -> None:
    if not can_agree(keys.sealing):  # its neighbours could deal it no shares
        raise Dropped("misshapen")
