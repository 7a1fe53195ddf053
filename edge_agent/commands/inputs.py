"""What `join` and `install` are both given."""

import sys
from argparse import Namespace

from fedmq_core.errors import UserError
from fedmq_core.protocol.invitation import MAX_TOKEN_CHARACTERS, Invitation


def read_token(given: str) -> Invitation:
    if given.endswith(".token"):
        raise UserError(f"{given} is a file. Write - in its place, and add: < {given}")
    return Invitation.from_token(
        sys.stdin.read(2 * MAX_TOKEN_CHARACTERS) if given == "-" else given
    )


def owners_changes(options: Namespace) -> dict[str, object]:
    given = {
        "data": options.data and str(options.data.absolute()),
        "profile": options.profile,
        "protect": options.protect,
        "noise": options.noise,
        "allow_no_privacy": options.allow_no_privacy,
    }
    return {key: value for key, value in given.items() if value is not None}
