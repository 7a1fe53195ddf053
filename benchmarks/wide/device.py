"""One real agent in a fleet on Mosquitto, which is given new sources for each case."""

import sqlite3
from contextlib import closing, contextmanager, suppress

from edge_agent.state import StateDirectory
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.link import Link
from tests.support.fleets import RealFleet
from tests.support.mosquitto import Mosquitto
from tests.support.waiting import wait_for

NAME = "device"


class Device:
    def __init__(self, folder):
        self.fleet, self.broker = RealFleet(folder), Mosquitto(folder)
        self.state = StateDirectory(folder / NAME)

    def __enter__(self):
        self.fleet.bring_up(self.broker)
        self.fleet.join(NAME, self.fleet.fedmq("invite", NAME).stdout.strip(), "--allow-no-privacy")
        return self

    def __exit__(self, *_):
        self.broker.stop()
        self.fleet.stop_all()

    @contextmanager
    def running(self, *sources, **settings):
        """Gives its process, which starts without readings, once that is connected."""
        for path in self.state.path.glob("readings.db*"):
            path.unlink()
        usual = {"source": list(sources), "local_broker": {"url": self.broker.url}}
        self.state.save_settings(usual | settings)
        links = 1 + any("topic" in each for each in [*sources, settings.get("predictions", {})])
        (self.fleet.folder / f"{NAME}.log").write_text("")
        self.fleet.start_agent(NAME)
        try:
            wait_for(lambda: self.fleet.log(NAME).count("connected to") >= links)
            yield self.fleet.processes[NAME]
        finally:
            self.fleet.kill(NAME)

    @contextmanager
    def client(self, *subscriptions):
        with Link(BrokerAccess(url=self.broker.url), "benchmark", subscriptions) as link:
            wait_for(lambda: link.is_connected)
            yield link

    def stored_records(self):
        uri = f"file:{self.state.readings_file}?mode=ro"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as database:
            return database.execute("SELECT total(stop - start) FROM blocks").fetchone()[0]
