"""Mosquitto's password file and ACL file for a fleet."""

from collections.abc import Iterable, Iterator

from fedmq_core.protocol.logins import Account
from fedmq_core.protocol.topics import Topics


def passwords(accounts: Iterable[Account]) -> str:
    return "".join(f"{account.username}:{account.password_hash}\n" for account in accounts)


def acl(fleet: str, accounts: Iterable[Account]) -> str:
    topics = Topics(fleet)
    lines = device_patterns(fleet)
    for account in accounts:
        if account.role != "device":
            # The patterns hold for every login, and would give this one topics to write to.
            own = f"topic deny fedmq/{fleet}/devices/{account.username}/#"
            rules = (f"topic {rule}" for rule in _rules(topics, account))
            lines += ["", f"user {account.username}", own, *rules]
    return "\n".join(lines) + "\n"


def device_patterns(fleet: str) -> list[str]:
    """They confine each device that logs in under its own name."""
    return [f"pattern {rule}" for rule in _device_rules(Topics(fleet), "%u")]


def _rules(topics: Topics, account: Account) -> Iterator[str]:
    match account.role:
        case "coordinator":
            yield f"readwrite fedmq/{topics.fleet}/#"
        case "reader":
            yield from (f"read {topic}" for topic in topics.for_people)
        case _:
            yield from _device_rules(topics, account.username.partition(".")[0])


def _device_rules(topics: Topics, device: str) -> list[str]:
    return [
        f"write {topics.device(device, 'join')}",
        f"write {topics.device(device, 'up')}",
        f"read {topics.device(device, 'down')}",
        f"readwrite {topics.device(device, 'status')}",
        f"read {topics.status}",
    ]
