"""Tries a broker as a daemon would use it, and says what a failure means."""

import re
import secrets
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain

from fedmq_core.broker_access import Address, BrokerAccess
from fedmq_core.doctor.findings import SET_THE_CLOCK, Finding, clock_reading, judged
from fedmq_core.link import Link, Logins
from fedmq_core.protocol.topics import Packet
from fedmq_core.session import HANDSHAKE_SECONDS, Change, Refused

# OpenSSL's X509_V_ERR codes.
_NOT_YET_VALID, _EXPIRED, _OTHER_HOST, _OTHER_ADDRESS = 9, 10, 62, 64


def diagnosis(failure: Exception | None, address: Address) -> str:
    """The cause and the remedy."""
    place = f"{address.host}, port {address.port}"
    match failure:
        case Refused():
            return (
                f"{failure}. The token may be used or expired, the device revoked, or the password "
                "wrong. Get a new token with `fedmq invite`, or mend the login. "
                "A broker that fedmq does not run may lack a step that the invitation named."
            )
        case socket.gaierror():
            return f"no route: the name {address.host} is not known here. Check the network."
        case ssl.SSLCertVerificationError(verify_code=code) if code in (_NOT_YET_VALID, _EXPIRED):
            return (
                f"TLS failed: by this clock, which says {clock_reading()}, the broker's "
                f"{failure.verify_message}. A Pi has no battery clock. {SET_THE_CLOCK} "
                "If it is right, renew the certificate."
            )
        case ssl.SSLCertVerificationError(verify_code=code) if code in (
            _OTHER_HOST,
            _OTHER_ADDRESS,
        ):
            return (
                f"TLS failed: the broker's certificate is not for {address.host}. Use a name that "
                "it is for, or add this one to hosts under [mosquitto] in coordinator.toml."
            )
        case ssl.SSLCertVerificationError():
            return f"TLS failed: {failure.verify_message}. Give the broker's own CA with --ca-file."
        case ConnectionRefusedError():
            return f"nothing listens at {place}. Start the broker, or mend the address."
        case ssl.SSLError() | ConnectionError():
            return (
                f"{place} ended the connection ({failure}). Check that mqtt:// or mqtts:// fits "
                "that port, and whether it needs a client certificate."
            )
        case TimeoutError() if re.search("handshake|confirm|answering", str(failure)):
            return f"the broker at {place} takes connections, but does not answer. Restart it."
        case _:
            return (
                f"no route to {place} ({failure or 'no reply'}). "
                "Check the network, the address, and any firewall."
            )


def why_no_link(link: Link) -> str:
    failures: Mapping[Address, Exception | None] = link.failures or {link.address: None}
    causes = {str(address): diagnosis(failure, address) for address, failure in failures.items()}
    if len(set(causes.values())) == 1:
        return causes.popitem()[1]
    return "".join(f"\n  {address}: {cause}" for address, cause in sorted(causes.items()))


class Examination:
    """Keeps all that a link hears."""

    def __init__(self, link: Link, access: BrokerAccess, patience: float) -> None:
        self._link = link
        self.access = access
        self._patience = patience
        self.heard: list[Packet] = []

    @property
    def is_connected(self) -> bool:
        return self._link.is_connected

    def connect(self) -> Finding:
        link = self._link
        self._wait(lambda: link.is_connected or bool(link.failure), 2 * HANDSHAKE_SECONDS)
        text = link.condition if link.is_connected else why_no_link(link)
        return Finding("broker", link.is_connected, text)

    def send(self, packet: Packet) -> None:
        self._link.send([packet])

    def gets(self, is_wanted: Callable[[Packet], bool], after: Sequence[Packet] = ()) -> bool:
        self._link.send(after)
        return self._wait(lambda: any(map(is_wanted, self.heard)), self._patience)

    def carries(self, packet: Packet) -> bool:
        return self.gets(lambda heard: heard[:2] == packet[:2], after=[packet])

    def _wait(self, condition: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            self.heard += [it for it in self._link.receive(0.05) if not isinstance(it, Change)]
        return condition()


@contextmanager
def examinations(
    access: BrokerAccess, subscriptions: Sequence[str], logins: Logins, patience: float
) -> Iterator[list[Examination]]:
    """One for each address, as a link to them all would hide those that fail."""
    with ExitStack() as links:

        def examination(url: str) -> Examination:
            alone = access.model_copy(update={"url": url})
            link = Link(alone, secrets.token_hex(), subscriptions, logins=logins)
            return Examination(links.enter_context(link), alone, patience)

        yield [examination(url) for url in access.urls]


def at_each_address(
    nodes: Sequence[Examination], examine: Callable[[Examination], Iterable[Finding]]
) -> Iterator[Finding]:
    for node in nodes:
        connection = node.connect()
        for finding in chain([connection], examine(node) if connection.ok else []):
            is_unclear = len(nodes) > 1 and str(node.access) not in finding.text
            yield finding._replace(text=f"{node.access}: " * is_unclear + finding.text)


def dropped_by_an_acl(topics: Sequence[str], rights: str) -> Finding:
    cause = f"the broker silently drops {' or '.join(topics)}"
    remedy = f"In its ACL, {rights}. `fedmq broker` prints the lines for Mosquitto."
    return Finding("topics", False, f"{cause}. {remedy}")


def size_finding(largest_passes: bool) -> Finding:
    fault = (
        "small messages pass, but not those of 120 kB. Raise the broker's limit to 128 kB: "
        "in Mosquitto, max_packet_size 131072 and no lower message_size_limit."
    )
    return judged("size", largest_passes, "the largest messages pass", fault)
