"""The rows that a job began with, so that a restart takes up the same ones among newer readings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import msgpack

from edge_agent.budget.row_accounts import History
from edge_agent.readings.fingerprint import Catalogue, Fingerprint, Recogniser
from edge_agent.readings.stream import Stream
from edge_agent.rows.maker import RowMaker
from edge_agent.rows.selection import Choice, layout_digest


class Pin(NamedTuple):
    choice: Choice
    layout: bytes
    fingerprints: Mapping[int, Fingerprint]  # by stream, as a file can be swapped for another

    @classmethod
    def of(
        cls, choice: Choice, makers: Sequence[RowMaker], histories: Mapping[Stream, History]
    ) -> Self:
        fingerprints = {stream.id: it.known.fingerprint for stream, it in histories.items()}
        return cls(choice, layout_digest(makers, choice), fingerprints)

    def holds(self, makers: Sequence[RowMaker], files: Sequence[Stream]) -> bool:
        """Whether each file still starts as it did, and the choice gives the very same rows."""
        streams = {stream.id: stream for stream in files}
        return self.layout == layout_digest(makers, self.choice) and all(
            number in streams and Recogniser(streams[number], Catalogue([old])).overlap(old).whole
            for number, old in self.fingerprints.items()
        )

    def pack(self) -> bytes:
        """Not as a Record, whose limits a device with many files would exceed."""
        spans, *rest = self.choice
        edges = {number: [(it.start, it.stop) for it in keys] for number, keys in spans.items()}
        fingerprints = {number: each.pack() for number, each in self.fingerprints.items()}
        return msgpack.packb((edges, rest, self.layout, fingerprints))

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        edges, rest, layout, prints = msgpack.unpackb(packed, use_list=False, strict_map_key=False)
        spans = {number: [range(*ends) for ends in keys] for number, keys in edges.items()}
        fingerprints = {number: Fingerprint.unpack(each) for number, each in prints.items()}
        return cls(Choice(spans, *rest), layout, fingerprints)
