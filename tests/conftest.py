import os
import random
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from broker import embedded
from fedmq_core.privacy import noise
from tests.support.fleets import RealFleet
from tests.support.memory import MemoryFleet
from tests.support.mosquitto import Mosquitto

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--noise-seed", type=int, default=0, help="to try the tests on other noise")


@pytest.fixture(autouse=True)
def repeatable_noise(request, monkeypatch):
    """In this process only: the agents that tests start draw real noise."""
    generator = random.Random(request.config.getoption("--noise-seed"))
    monkeypatch.setattr(noise, "os", SimpleNamespace(urandom=generator.randbytes))


@pytest.fixture(autouse=True)
def ports_of_its_own(monkeypatch):
    """A port that one worker has found free must not be taken by another before it is used."""
    first = 20_000 + 500 * int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    monkeypatch.setattr(embedded, "_PORTS", range(first, first + 500))


@pytest.fixture
def memory(tmp_path):
    return MemoryFleet(tmp_path)


@pytest.fixture
def fleet(tmp_path):
    fleet = RealFleet(tmp_path)
    yield fleet
    fleet.stop_all()


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path)
    yield broker
    broker.stop()


@pytest.fixture(params=["amqtt", "mosquitto"])
def running_fleet(request, fleet):
    """A fleet with its broker and coordinator up, on each kind of broker."""
    fleet.bring_up(request.getfixturevalue("mosquitto") if request.param == "mosquitto" else None)
    return fleet
