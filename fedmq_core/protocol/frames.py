"""Messages as signed packets of a size that every broker carries.

Each part is signed by itself, so nothing is buffered on a stranger's word.
"""

import struct
from functools import lru_cache
from typing import Any, Literal, Self

import msgpack
from pydantic import Field, model_validator

from fedmq_core.errors import Dropped
from fedmq_core.hashing import digest
from fedmq_core.protocol.keys import PrivateKeys, PublicKeys
from fedmq_core.protocol.topics import Packet
from fedmq_core.records import Record

MAX_PACKET_BYTES = 128_000
PART_BYTES = 120_000
MAX_PARTS = 16


class Frame(Record):
    most_items = 64
    v: Literal[1]  # the wire format's version
    body: bytes = Field(max_length=PART_BYTES)
    sig: bytes
    part: int = Field(default=0, ge=0)
    parts: int = Field(default=1, le=MAX_PARTS)
    digest: bytes = Field(default=b"", max_length=32)  # tells the messages of several parts apart

    @model_validator(mode="after")
    def _is_a_part(self) -> Self:
        if self.part >= self.parts:
            raise ValueError("no such part")
        return self

    @staticmethod
    @lru_cache(maxsize=1)  # a packet is looked at more than once on its way in
    def parse(payload: bytes) -> "Frame":
        if len(payload) > MAX_PACKET_BYTES:
            raise Dropped("oversized")
        try:
            return Frame.unpack(payload)
        except ValueError:
            raise Dropped("misshapen") from None

    def signed_bytes(self, topic: str, device: PublicKeys) -> bytes:
        """The topic binds the fleet, the name and the direction; the key, who holds the name."""
        place = topic.encode()
        header = struct.pack(">BHBBB", self.v, len(place), self.part, self.parts, len(self.digest))
        return b"fedmq frame" + header + device.signing + place + self.digest + self.body


def frame(topic: str, body: bytes, keys: PrivateKeys, device: PublicKeys) -> list[Packet]:
    """`device` is the one that sends or receives the message."""
    chunks = [body[start : start + PART_BYTES] for start in range(0, len(body), PART_BYTES)]
    whole = len(chunks) > 1 and {"parts": len(chunks), "digest": digest(body)}
    packets = []
    for part, chunk in enumerate(chunks):
        place = {"part": part, **whole} if whole else {}
        fields: dict[str, Any] = {"v": 1, "body": chunk, **place}
        signature = keys.sign(Frame(sig=b"", **fields).signed_bytes(topic, device))
        packets.append(Packet(topic, msgpack.packb(fields | {"sig": signature})))
    return packets


class Reassembler:
    """Checks one sender's packets and joins their parts, which may come in any order.

    It holds one unfinished message. A retransmission has the same parts, so it fills the gaps.
    """

    def __init__(self, sender: PublicKeys, device: PublicKeys) -> None:
        self._sender = sender
        self._device = device
        self._unfinished: tuple[bytes, int] | None = None
        self._chunks: dict[int, bytes] = {}

    def add(self, packet: Packet) -> bytes | None:
        """The message's body, once it is whole."""
        arrived = Frame.parse(packet.payload)
        self._sender.verify(arrived.sig, arrived.signed_bytes(packet.topic, self._device))
        if arrived.parts == 1:
            return arrived.body
        if self._unfinished != (arrived.digest, arrived.parts):
            self._unfinished, self._chunks = (arrived.digest, arrived.parts), {}
        self._chunks[arrived.part] = arrived.body
        if len(self._chunks) < arrived.parts:
            return None
        chunks, self._chunks = self._chunks, {}
        return b"".join(chunks[part] for part in range(arrived.parts))
