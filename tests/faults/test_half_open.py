"""A link notices a connection that has died in silence, and keeps one that is only slow."""

import time

import pytest

from fedmq_core import inbox, link, session, watchful_client
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.link import Link
from fedmq_core.protocol.topics import Packet
from fedmq_core.session import Change
from tests.faults.relay import DIRECTIONS, Relay
from tests.support.fleets import Watcher
from tests.support.waiting import wait_for

ECHO = Packet("echo", b"1")
REPLY_SECONDS = 1


@pytest.fixture
def relay(mosquitto, monkeypatch):
    monkeypatch.setattr(session, "KEEPALIVE_SECONDS", 3600)  # so that paho notices nothing
    monkeypatch.setattr(watchful_client, "REPLY_SECONDS", REPLY_SECONDS)
    monkeypatch.setattr(watchful_client, "LULL_SECONDS", 0.2)
    monkeypatch.setattr(watchful_client, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(watchful_client, "IDLE_LOOK_SECONDS", 0.1)
    mosquitto.options.append("log_type all")
    mosquitto.start()
    with Relay(mosquitto.port) as relay:
        yield relay


@pytest.fixture
def client(relay):
    with Link(BrokerAccess(url=relay.url), "test", [ECHO.topic]) as connection:
        wait_for(lambda: connection.is_connected)
        yield Watcher(connection)


def comes_back(client):
    wait_for(lambda: client.events().count(Change.CONNECTED) >= 2)
    client.send([probe := ECHO._replace(payload=b"again")])
    return wait_for(lambda: probe in client.packets())


@pytest.mark.parametrize("directions", DIRECTIONS, ids="+".join)
def test_a_sender_notices(relay, client, directions):
    relay.stall(directions)
    client.send([ECHO])
    assert comes_back(client)


@pytest.mark.parametrize("directions", DIRECTIONS, ids="+".join)
def test_a_listener_notices_when_a_conversation_breaks_off(
    mosquitto, relay, client, directions, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setattr(watchful_client, "LULL_SECONDS", 3600)
        mosquitto.publish([(ECHO.topic, "news")] * 3)
        wait_for(lambda: len(client.packets()) == 3)
        relay.stall(directions)
    assert comes_back(client)


def test_a_prompt_broker_earns_no_patience_by_failing_again(relay, client, monkeypatch):
    monkeypatch.setattr(link, "PROMPT_SECONDS", 20)
    allowances, watch = set(), watchful_client.WatchfulClient.watch

    def noting(own, patience):
        allowances.add(patience)
        watch(own, patience)

    relay.stall(["up"])
    client.send([ECHO])
    assert comes_back(client)
    monkeypatch.setattr(watchful_client.WatchfulClient, "watch", noting)
    assert wait_for(allowances.copy) == {1}


def test_an_idle_link_notices_at_its_next_keep_alive(relay, monkeypatch, caplog):
    monkeypatch.setattr(session, "KEEPALIVE_SECONDS", 3)
    caplog.set_level("INFO")
    with Link(BrokerAccess(url=relay.url), "test", [ECHO.topic]) as connection:
        wait_for(lambda: connection.is_connected)
        relay.stall(["up", "down"])
        assert comes_back(Watcher(connection))
    assert "has stopped answering" in caplog.text


def test_an_idle_link_sends_nothing_more(mosquitto, client):
    client.send([ECHO])  # as much as a roll call
    time.sleep(2 * REPLY_SECONDS)
    assert "PINGREQ" not in mosquitto.log()


@pytest.mark.parametrize("direction", ["up", "down"])
def test_a_long_packet_on_a_slow_wire_is_waited_for(relay, client, direction):
    relay.slow_down(direction, bytes_per_second=50_000)
    long = ECHO._replace(payload=b"x" * 100_000)
    client.send([long, ECHO])
    wait_for(lambda: len(client.events()) >= 3)
    assert client.events() == [Change.CONNECTED, long, ECHO]


def test_a_full_inbox_is_not_taken_for_a_dead_broker(client, monkeypatch):
    monkeypatch.setattr(inbox, "MAX_BYTES", 1)
    client.send([ECHO] * 5)
    time.sleep(2 * REPLY_SECONDS)
    wait_for(lambda: len(client.events()) >= 6)
    assert client.events() == [Change.CONNECTED, *[ECHO] * 5]
