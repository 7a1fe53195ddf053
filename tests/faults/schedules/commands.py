"""What an operator may do in the midst of it all, through the coordinator's database."""

from coordinator.device_store import DeviceStore


class Commands:
    """`keys` are the coordinator's, the newest last."""

    def __init__(self, world, fleet, keys):
        self._world = world
        self._fleet = fleet
        self._keys = keys
        self._devices = DeviceStore(fleet.database)

    def give_one(self):
        commands = [self._rekey_a_device, self._rekey_the_fleet, self._revoke, self._cancel]
        (command,) = self._world.dice.choices(commands, [5, 2, 1, 1])
        if target := command(sorted(self._devices.keys())):
            name = command.__name__.replace("_", " ").strip()
            self._world.note(f"command: {name}: {target}", count=("commands", name))
            self._fleet.database.foreign_commits += 1

    def _rekey_a_device(self, members):
        name = self._world.dice.choice(members)
        self._devices.ask_to_rekey([name])
        return name

    def _rekey_the_fleet(self, members):
        if self._devices.invited():  # their tokens would be void
            return None
        self._keys.append(self._keys[-1].successor())
        self._devices.start_generation()
        return f"generation {len(self._keys)}"

    def _revoke(self, members):
        if len(members) == 1:
            return None
        name = self._world.dice.choice(members)
        self._devices.revoke([name])
        return name

    def _cancel(self, members):
        if job := self._fleet.jobs.first_in_line():
            self._fleet.jobs.cancel(job)
        return job
