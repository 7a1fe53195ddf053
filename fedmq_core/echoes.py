"""Anyone on the broker can repeat a packet, and some cause a reply or a write each time."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fedmq_core.errors import Dropped
from fedmq_core.protocol.frames import Frame
from fedmq_core.protocol.topics import Packet

# An exchange sends a request about ten times in one timeout, and up to three reminders.
BURST, PAUSE_SECONDS = 16, 10.0
MAX_REMEMBERED = 40_000  # a will, a status, a hello and a presence from each of 10,000 devices


class Unfinished(Exception):
    """A part that waits for the rest of its message. It has had no effect, so it uses no turn."""


class Echoes:
    """Lets one packet be acted on `BURST` times at once, and then once in each pause.

    One that is held back is not missed, as its copies have had the very same effect.
    """

    def __init__(self) -> None:
        self._repaid_at: OrderedDict[int, float] = OrderedDict()  # the longest unheard first

    def __len__(self) -> int:
        return len(self._repaid_at)

    @contextmanager
    def rationed(self, packet: Packet, now: float) -> Iterator[None]:
        """Only what is acted on counts, so a forgery cannot use up the real packet's turns."""
        identity, repaid_at = _identity(packet), self._repaid_at
        owed = max(repaid_at.get(identity, now) - now, 0) + PAUSE_SECONDS
        if owed > BURST * PAUSE_SECONDS:
            repaid_at.move_to_end(identity)
            raise Dropped("replayed")
        yield
        repaid_at[identity] = now + owed
        repaid_at.move_to_end(identity)
        while len(repaid_at) > MAX_REMEMBERED or next(iter(repaid_at.values())) < now:
            repaid_at.popitem(last=False)


def _identity(packet: Packet) -> int:
    """A frame can be packed in many ways, but has one signature."""
    with suppress(Dropped):
        return hash((packet.topic, Frame.parse(packet.payload).sig))
    return hash((packet.topic, packet.payload))
