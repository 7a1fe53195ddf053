"""`fedmq backup` and `restore`."""

from argparse import Namespace

from coordinator import backup as backups
from coordinator.fleet import Fleet
from fedmq.commands.broker_step import tell_broker_step
from fedmq_core.command_line import print_json
from fedmq_core.errors import UserError
from fedmq_core.files import check_writable


def backup(options: Namespace) -> None:
    fleet = Fleet(options.fleet)
    check_writable(options.file)
    if options.file.resolve().is_relative_to(fleet.path.resolve()):
        raise UserError(f"{options.file} would be lost along with the fleet. Put it elsewhere.")
    backups.back_up(fleet, options.file)
    print(f"{options.file} holds the fleet and its private keys. Keep it secret, on another disk.")


def restore(options: Namespace) -> None:
    restored = backups.restore(options.file, options.fleet)
    if options.json:
        print_json(restored._asdict())
    else:
        print(f"Restored the fleet in {options.fleet}. Tokens that were open are void.")
        for what, names in [
            ("Readmitted; revoke any that should stay out", restored.readmitted),
            ("Logins that are back; remove any that should not be", restored.readers),
            ("Joined after the backup; invite them again", restored.dropped),
            ("Jobs that had not ended, and are cancelled", list(map(str, restored.cancelled))),
        ]:
            if names:
                print(f"{what}:", *names)
    tell_broker_step(Fleet(options.fleet))
