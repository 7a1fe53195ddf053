"""fedmq as users run it: its commands, Mosquitto, and ledgers on disk."""

from concurrent.futures import ThreadPoolExecutor

from benchmarks.versus.meter import HOST, PATIENCE_SECONDS, Wire
from tests.support.data import write_table
from tests.support.fleets import RealFleet
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import wait_for


class Ours:
    """Enrols its devices once. They run only inside a `with` block."""

    def __init__(self, folder, tables, *, metered):
        self.fleet, self._mosquitto = RealFleet(folder), Mosquitto(folder)
        self.wire = Wire(self._mosquitto.port)
        self._names = [f"device-{number}" for number in range(len(tables))]
        way = ["--broker", f"mqtt://{HOST}:{self.wire.port}"] if metered else []

        def join(name, token, table):
            data = write_table(folder / f"{name}.csv", *table)
            self.fleet.join(name, token, "--data", data, "--allow-no-privacy", *way)

        try:
            self.fleet.bring_up(self._mosquitto)
            tokens = self.fleet.fedmq("invite", *self._names).stdout.split()
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(join, self._names, tokens, tables))
        finally:
            self.__exit__()
        self._stored = self.fleet.stored
        self._jobs = self._stored.jobs

    def __enter__(self):
        self.fleet.start_broker()
        self.fleet.start_daemon("coordinator")
        self.hub, self.devices = [self._mosquitto.process, self.fleet.processes["coordinator"]], []
        wait_for(lambda: self.fleet.status()["coordinator"]["connected"])
        self.wire.answered.clear()
        return self

    def __exit__(self, *_):
        self.fleet.stop_all()
        self._mosquitto.stop()

    def start_device(self, number):
        self.fleet.start_agent(self._names[number])
        self.devices.append(self.fleet.processes[self._names[number]])

    def start_devices(self):
        for number in range(len(self.devices), len(self._names)):
            self.start_device(number)
        wait_for(lambda: len(self.fleet.online()) == len(self._names), PATIENCE_SECONDS)

    def train(self, task, *options):
        report = self.fleet.train(task, *options)
        self._job = report["id"]
        return report

    def rounds(self):
        query = "SELECT total(trained) FROM job_totals WHERE job = ?"
        return int(self._stored.database.value(query, self._job))

    def round_seconds(self):
        """A round opens at the instant at which the last is closed, so no time is left out."""
        wait_for(lambda: not self._jobs.first_in_line(), PATIENCE_SECONDS)
        rounds = self._jobs.rounds.closed(self._job)
        assert {(each.outcome, each.answers) for each in rounds} == {("counted", len(self._names))}
        return [each.seconds for each in rounds if each.stage == "training"][1:]
