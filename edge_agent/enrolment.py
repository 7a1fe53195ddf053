"""Joining a fleet: showing the coordinator an invitation's secret and this device's keys."""

import secrets
import time

from edge_agent.credentials import Credentials
from fedmq_core.doctor.connection import why_no_link
from fedmq_core.errors import Dropped, UserError
from fedmq_core.hashing import digest
from fedmq_core.link import Link
from fedmq_core.protocol.frames import Reassembler, frame
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.messages import DOWN, Join, Welcome, parse
from fedmq_core.protocol.topics import Packet, Topics
from fedmq_core.session import Change

# Repeats would pile up on a slow link, and hold up the very reply that they ask for.
FIRST_RESEND_SECONDS, LONGEST_RESEND_SECONDS = 2.0, 16.0

_REFUSALS = {"expired": "has expired", "used": "was already used"}


def join_request(invitation: Invitation, keys: PrivateKeys) -> list[Packet]:
    topic = Topics(invitation.fleet).device(invitation.device, "join")
    join = Join.seal(invitation.secret, keys, topic, invitation.coordinator)
    return frame(topic, join.pack(), keys, keys.public)


def is_welcome(packet: Packet, invitation: Invitation, keys: PrivateKeys) -> bool:
    """Raises UserError if `packet` is the coordinator's refusal."""
    try:
        body = Reassembler(invitation.coordinator, keys.public).add(packet)
        reply = body and parse(DOWN, body)
    except Dropped:
        return False
    if not isinstance(reply, Welcome) or reply.invitation != digest(invitation.secret):
        return False
    if refusal := refusal_in(reply, invitation):
        raise UserError(refusal)
    return True


def refusal_in(welcome: Welcome, invitation: Invitation) -> str | None:
    remedy = f"Get a new one with `fedmq invite {invitation.device}`."
    return welcome.refusal and f"the token {_REFUSALS[welcome.refusal]}. {remedy}"


def enrol(credentials: Credentials, timeout: float) -> None:
    invitation = credentials.invitation
    assert invitation
    keys, broker = credentials.keys, credentials.membership.broker
    replies = Topics(invitation.fleet).device(invitation.device, "down")
    deadline = time.monotonic() + timeout
    resend_at, pause, was_cut_off = deadline, FIRST_RESEND_SECONDS, False
    with Link(broker, secrets.token_hex(), [replies], logins=credentials.logins) as link:
        while (now := time.monotonic()) < deadline:
            if now >= resend_at:
                link.send(join_request(invitation, keys))
                resend_at, pause = now + pause, min(2 * pause, LONGEST_RESEND_SECONDS)
            for event in link.receive(min(resend_at, deadline) - now):
                if event is Change.CONNECTED:
                    resend_at = now
                elif event is Change.DISCONNECTED and not was_cut_off:
                    # A broker may end a used token's login while the welcome is on a slow link.
                    deadline, was_cut_off = time.monotonic() + timeout, True
                elif isinstance(event, Packet) and is_welcome(event, invitation, keys):
                    credentials.redeemed()
                    return
        if not link.is_connected and was_cut_off:
            raise UserError(
                f"lost the link to {broker}: {link.problem}. Check that the broker is running. "
                "Then use the token again, with a longer --timeout if the link is poor."
            )
        if not link.is_connected:
            raise UserError(
                f"cannot use the broker at {broker}: {why_no_link(link)} Then use the token again."
            )
    raise UserError(
        f"the coordinator of fleet {invitation.fleet} did not answer on {broker}. "
        "Start `fedmq coordinator`, then use the token again."
    )
