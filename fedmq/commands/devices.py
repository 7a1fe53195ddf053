"""Letting devices in and out, and renewing keys."""

import logging
from argparse import Namespace
from collections import Counter

from coordinator.fleet import Fleet
from fedmq.commands.broker_step import tell_broker_step
from fedmq.status_page import print_devices
from fedmq_core.command_line import listed, print_json, print_table
from fedmq_core.errors import UserError
from fedmq_core.files import hand_to_owner, write_file
from fedmq_core.protocol.topics import checked_name

log = logging.getLogger(__name__)

MAX_INVITATIONS = 100_000  # at once


def invite(options: Namespace) -> None:
    fleet, names = Fleet(options.fleet), _names(options)
    if again := sorted(fleet.devices.holders(names)):
        log.warning(
            "enrolled before: %s. Another device that uses such a token takes the name over, and "
            "its older readings count as spent",
            listed(again),
        )
    _issue(fleet, names, options)


def replace(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    fleet.devices.revoke([options.name])
    _issue(fleet, [options.name], options)
    log.info("the old %s is revoked. On the new one, older readings count as spent", options.name)


def revoke(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    fleet.devices.revoke(options.names)
    print(f"Revoked: {listed(options.names)}.")
    tell_broker_step(fleet, "revoke", options.names)


def devices(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    enrolled = fleet.devices.report(fleet.is_running)["devices"]
    invited, revoked = fleet.devices.invited(), fleet.devices.revoked()
    if options.json:
        print_json({"devices": enrolled, "invited": invited, "revoked": revoked})
        return
    print_devices(enrolled)
    print(f"\n{len(invited)} invited, {len(revoked)} revoked")
    others = [[name, f"invited until {until} UTC"] for name, until in invited.items()]
    print_table(["DEVICE", "STATE"], [*others, *([name, "revoked"] for name in revoked)])


def rotate(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    if not (options.names or options.all or options.coordinator):
        raise UserError("name the devices whose keys to renew, or give --all or --coordinator.")
    if names := list(fleet.devices.keys()) if options.all else options.names:
        fleet.devices.ask_to_rekey(names)
        print(f"New keys are due from {listed(names)}, once each is online and not in a round.")
    if options.coordinator:
        void = fleet.rotate_keys()
        print("The coordinator has new keys, which each device takes up when it next connects.")
        print("Make a new backup: an older one has only the old keys.")
        if void:
            log.warning("these tokens were for the old keys. Invite again: %s", " ".join(void))
    tell_broker_step(fleet)


def _names(options: Namespace) -> list[str]:
    names = list(options.names)
    if options.names_from:
        lines = options.names_from.read_text("utf-8-sig", errors="replace").splitlines()
        names += [name for line in lines if (name := line.partition("#")[0].strip())]
    if not 0 < len(names) <= MAX_INVITATIONS:
        raise UserError(f"name from 1 to {MAX_INVITATIONS:,} devices, as in pi-{{001..200}}.")
    for name, times in Counter(map(checked_name, names)).items():
        if times > 1:
            raise UserError(f"{name} is named {times} times. Each device needs a name of its own.")
    return names


def _issue(fleet: Fleet, names: list[str], options: Namespace) -> None:
    if options.out and not options.out.is_dir():
        options.out.mkdir(mode=0o700, parents=True)
        hand_to_owner(options.out)  # or whoever used sudo could not read them
    for invitation in fleet.invite(names, options.expires * 3600):
        if options.out:
            write_file(options.out / f"{invitation.device}.token", invitation.token() + "\n")
        else:
            print(invitation.token())
    if options.out:
        log.info("wrote %d NAME.token files to %s", len(names), options.out)
    tell_broker_step(fleet, "invite", names)
