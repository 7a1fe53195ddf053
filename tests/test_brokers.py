"""Each way of reaching a broker, and the link's own duties."""

import socket
import time
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

from broker.embedded import free_port
from fedmq_core import link, session, watchful_client
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.errors import UserError
from fedmq_core.learning.predictor import Scaling
from fedmq_core.learning.questions.training import LocalEpochs
from fedmq_core.learning.rows import Rows
from fedmq_core.link import Link
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.session import Change
from tests.support.certificates import Authority
from tests.support.data import CENTRES, SPREADS, readings, task
from tests.support.waiting import wait_for


def use_tls(mosquitto, scheme, address="127.0.0.1"):
    authority = Authority(mosquitto.folder)
    certificate, key = authority.issue("broker", address)
    mosquitto.options += [
        f"cafile {authority.certificate}",
        f"certfile {certificate}",
        f"keyfile {key}",
    ]
    mosquitto.url = mosquitto.url.replace("mqtt", scheme, 1)
    return authority


def trains(fleet, *join_options):
    fleet.add_agents(["a"], *join_options)
    return fleet.train(task(rounds=2), "--wait")["state"] == "done"


def test_a_login_in_the_url_serves_the_whole_fleet_and_stays_out_of_logs(fleet, mosquitto):
    mosquitto.require_login({"fleet": "s3cret/@"})
    mosquitto.url = mosquitto.url.replace("//", "//fleet:s3cret%2F%40@")
    fleet.bring_up(mosquitto)
    assert trains(fleet)
    assert "s3cret" not in fleet.log("coordinator") + fleet.log("a") + str(fleet.status())


def test_a_machines_own_login_stays_out_of_tokens(fleet, mosquitto):
    mosquitto.require_login({"operator": "admin-pass", "pi": "pi-pass"})
    for name in ("admin-pass", "pi-pass"):
        (fleet.folder / name).write_text(f"{name}\n")
    own = ["--username", "operator", "--password-file", fleet.folder / "admin-pass"]
    fleet.bring_up(mosquitto, *own)
    token = fleet.fedmq("invite", "a").stdout
    assert b"admin-pass" not in Invitation.from_token(token).pack()
    assert "refused the login" in fleet.join("a", token, "--timeout", 1, fails=True).stderr
    assert trains(fleet, "--username", "pi", "--password-file", fleet.folder / "pi-pass")


def test_tls_with_client_certificates(fleet, mosquitto):
    authority = use_tls(mosquitto, "mqtts")
    mosquitto.options.append("require_certificate true")

    def identity(name):
        certificate, key = authority.issue(name)
        return "--cert-file", certificate, "--key-file", key

    bundle = fleet.folder / "bundle.pem"
    bundle.write_text(authority.key.read_text() + authority.certificate.read_text())
    fleet.bring_up(mosquitto, "--ca-file", bundle, *identity("operator"))
    token = fleet.fedmq("invite", "a").stdout
    assert "PRIVATE" not in Invitation.from_token(token).ca
    assert "cannot use the broker" in fleet.join("a", token, "--timeout", 1, fails=True).stderr
    assert trains(fleet, *identity("pi"))


def test_secure_websockets(fleet, mosquitto):
    authority = use_tls(mosquitto, "wss")
    # Mosquitto 2.0.11 does not start with a websockets listener alone.
    mosquitto.options += ["protocol websockets", f"listener {free_port()} 127.0.0.1"]
    fleet.bring_up(mosquitto, "--ca-file", authority.certificate)
    assert trains(fleet)


@pytest.mark.parametrize("fault", ["another CA", "another host"])
def test_a_broker_with_the_wrong_certificate_is_refused(mosquitto, fault):
    authority = use_tls(mosquitto, "mqtts", "127.0.0.2" if fault == "another host" else "127.0.0.1")
    if fault == "another CA":
        authority = Authority(mosquitto.folder, "other")
    mosquitto.start()
    access = BrokerAccess(url=mosquitto.url, ca=authority.certificate.read_text())
    with Link(access, "test", ["topic"]) as connection:
        assert "certificate verify failed" in wait_for(lambda: connection.problem)


def test_training_does_not_starve_the_keep_alive(mosquitto, monkeypatch):
    monkeypatch.setattr(session, "KEEPALIVE_SECONDS", 2)
    monkeypatch.setattr(watchful_client, "IDLE_LOOK_SECONDS", 0.2)
    mosquitto.options.append("log_type all")
    mosquitto.start()
    rows = Rows(*readings(2000, 0))
    question = LocalEpochs(
        scaling=Scaling(centre=CENTRES, spread=SPREADS),
        weights=np.zeros(12),
        epochs=1,
        batch_size=1,
        learning_rate=0.1,
        shuffle_seed=0,
        full_rows=1,
    )
    with Link(BrokerAccess(url=mosquitto.url), "test", ["topic"]) as connection:
        assert connection.receive(timeout=10) == [Change.CONNECTED]
        deadline = time.monotonic() + 30
        while mosquitto.log().count("PINGREQ") < 2 and time.monotonic() < deadline:
            question.compute(rows)
        assert mosquitto.log().count("PINGREQ") >= 2
        assert connection.receive(timeout=0) == []


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 400 Bad\r\n\r\n", b"\x20\x02\x00\x00"])
def test_a_server_that_never_confirms_the_subscription_is_tried_again(reply, monkeypatch):
    monkeypatch.setattr(link, "HANDSHAKE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        access = BrokerAccess(url=f"mqtt://127.0.0.1:{server.getsockname()[1]}")
        with Link(access, "test", ["topic"]) as connection, server.accept()[0] as first:
            first.sendall(reply)
            server.accept()[0].close()
            assert connection.problem
            assert connection.receive(timeout=0) == []


def test_reconnecting_backs_off_with_jitter():
    early, late = ([link.reconnect_pause(failures) for _ in range(200)] for failures in (0, 10_000))
    assert max(early) < 1 < min(late) < max(late) <= link.LONGEST_PAUSE_SECONDS
    assert max(late) > 2 * min(late)


def test_links_spread_over_the_addresses():
    access = BrokerAccess(url=[f"mqtt://127.0.0.1:{port}" for port in (1, 2, 3)])
    assert {Link(access, "test", []).address.port for _ in range(100)} == {1, 2, 3}


def test_a_link_goes_past_dead_addresses_without_a_pause(mosquitto, monkeypatch, caplog):
    monkeypatch.setattr(link, "reconnect_pause", lambda _: 3600)
    monkeypatch.setattr(link, "random", SimpleNamespace(sample=lambda addresses, _: addresses))
    mosquitto.require_login({"fleet": "s3cret"})
    mosquitto.start()
    dead = [f"mqtt://fleet:s3cret@127.0.0.1:{free_port()}" for _ in range(2)]
    with Link(BrokerAccess(url=[*dead, mosquitto.url]), "test", []) as connection:
        assert connection.receive(timeout=30) == [Change.CONNECTED]
        assert connection.condition == f"connected to {mosquitto.url}"
    assert caplog.text.count("no link to mqtt://127.0.0.1:") == 2
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ([], "a list of 1 to 32"),
        (["mqtt://u:s3cret@a", 5], "a URL in quotes"),
        (["mqtt://a", "u:s3cret@b"], "should look like"),
        ("mqtt://u:s3cret@a,mqtt://b", "--broker A --broker B"),
        (["mqtts://u:s3cret@a", "mqtt://b"], "some addresses use TLS"),
        (["mqtt://u:s3cret@a", "mqtt://v:other@b"], "different logins"),
    ],
)
def test_addresses_that_cannot_work_together_are_refused(url, cause):
    with pytest.raises(UserError, match=cause) as refusal:
        BrokerAccess.check({"url": url}, source="a file")
    assert "s3cret" not in str(refusal.value)


def test_a_broker_that_is_slow_to_confirm_is_waited_for_in_the_end(monkeypatch):
    monkeypatch.setattr(link, "HANDSHAKE_SECONDS", 0.1)
    monkeypatch.setattr(watchful_client, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(watchful_client, "IDLE_LOOK_SECONDS", 0.02)
    monkeypatch.setattr(link, "FIRST_PAUSE_SECONDS", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(20)
        access = BrokerAccess(url=f"mqtt://127.0.0.1:{server.getsockname()[1]}")
        with Link(access, "test", []) as connection:
            for _ in range(8):
                with server.accept()[0] as attempt, suppress(OSError):
                    time.sleep(0.3)
                    attempt.sendall(b"\x20\x02\x00\x00")
                    if Change.CONNECTED in connection.receive(timeout=0.2):
                        return
    pytest.fail("it gave up each time")
