"""The readings that a job began with, so that a restart takes up the same ones among newer."""

from typing import NamedTuple, Self

import msgpack

from edge_agent.rows.permit import Spans


class Pin(NamedTuple):
    job_digest: bytes
    used: Spans
    charged: Spans  # also all that may hold copies of those

    def pack(self) -> bytes:
        """Not as a Record, whose limits a log with many pauses would exceed."""
        edges = (
            {account: [(it.start, it.stop) for it in keys] for account, keys in spans.items()}
            for spans in (self.used, self.charged)
        )
        return msgpack.packb(list(edges))

    @classmethod
    def unpack(cls, job_digest: bytes, packed: bytes) -> Self:
        used, charged = (
            {account: [range(*ends) for ends in keys] for account, keys in edges.items()}
            for edges in msgpack.unpackb(packed, strict_map_key=False)
        )
        return cls(job_digest, used, charged)
