"""The server: who it answers, how it is bounded, and that the coordinator never suffers for it."""

import json
import socket
import subprocess
import sys
import threading
import time
from base64 import b64encode
from contextlib import ExitStack, suppress

import pytest

from coordinator.monitoring import listener, reader
from coordinator.monitoring.gate import Gate
from coordinator.monitoring.health import Pulse
from coordinator.monitoring.recent import MAX_ANSWERS, Recent
from coordinator.monitoring.server import monitoring
from coordinator.monitoring.settings import DashboardSettings
from coordinator.monitoring.views import Views
from fedmq_core.errors import UserError
from tests.support.dashboards import Client, dashboard_of, stored_fleet
from tests.support.waiting import wait_for

TOKEN = "0123456789abcdef0123456789abcdef"
PATHS = ["/", "/main.js", "/health", "/metrics", "/api/fleet", "/api/devices", "/api/jobs"]


@pytest.fixture
def stored(tmp_path):
    fleet = stored_fleet(tmp_path / "a fleet?")
    fleet.devices.record([], connected=True, dropped={})
    return fleet


@pytest.fixture
def client(stored):
    with dashboard_of(stored) as client:
        yield client


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def test_every_path_answers_under_a_strict_policy_and_without_the_brokers_login(client):
    for path in PATHS:
        response = client.ask(path)
        assert response.status == 200
        policy = response.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
        assert "hunter2" not in response.text


def test_it_only_reads(client):
    for method in ("POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
        response = client.ask("/api/jobs", method)
        assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")
    with socket.create_connection(client.address, timeout=5) as connection:
        connection.sendall(b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n")
        head, _, body = connection.makefile("rb").read().partition(b"\r\n\r\n")
    assert f"Content-Length: {len(client.ask('/').text.encode())}".encode() in head
    assert body == b""


def test_bad_requests_are_told_so(client):
    statuses = {
        "/../../fleet.py": 404,
        "/coordinator.key": 404,
        "/api/jobs/7": 404,
        "/api/jobs/seven": 400,
        f"/api/jobs?before={'9' * 30}": 400,
        "/api/devices?page=-1": 400,
        "/api/devices?show=nonsense": 400,
        "/api/devices?search=%ff%00&page=0": 200,
    }
    assert {path: client.ask(path).status for path in statuses} == statuses


def test_what_has_not_changed_is_not_sent_again(client):
    tag = client.ask("/api/fleet").headers["ETag"]
    assert client.ask("/api/fleet", If_None_Match=tag).status == 304
    assert client.ask("/api/jobs", If_None_Match=tag).status == 200


def test_on_loopback_it_answers_only_to_loopback_names(client):
    ours = ["localhost", "LOCALHOST:9000", "127.0.0.1:8470", "[::1]:8470"]
    foreign = ["example.test", "localhost.example.test", "127.0.0.1.example.test", "", "[::1"]
    assert [client.ask("/api/fleet", Host=host).status for host in ours] == [200] * 4
    assert [client.ask("/api/fleet", Host=host).status for host in foreign] == [403] * 5


def test_a_token_guards_every_path(stored):
    (stored.path / "token").write_text(f"{TOKEN}\n")
    basic = f"Basic {b64encode(f'anyone:{TOKEN}'.encode()).decode()}"
    wrong = ["", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}0", "Bearer é", "Basic !a"]
    with dashboard_of(stored, token_file="token") as client:
        assert {client.ask(path).status for path in PATHS} == {401}
        assert {client.ask("/", Authorization=each).status for each in wrong} == {401}
        assert client.ask("/").headers["WWW-Authenticate"].startswith("Basic")
        for right in (f"Bearer {TOKEN}", basic):
            assert {client.ask(path, Authorization=right).status for path in PATHS} == {200}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1"])
def test_off_loopback_a_token_is_needed(tmp_path, host):
    """The gate is made before any socket, and this test opens none."""
    with pytest.raises(UserError, match="needs a token"):
        Gate.of(DashboardSettings(host=host), tmp_path)
    (tmp_path / "token").write_text(TOKEN)
    gate = Gate.of(DashboardSettings(host=host, token_file="token"), tmp_path)
    assert gate == Gate(on_loopback=False, token=TOKEN.encode())


def test_a_host_must_be_an_address():
    assert DashboardSettings(host="localhost").url == "http://127.0.0.1:8470/"
    assert DashboardSettings(host="::1").url == "http://[::1]:8470/"
    with pytest.raises(UserError, match="host: should be an IP address"):
        DashboardSettings.check({"host": "pi.local"}, source="coordinator.toml")


@pytest.mark.parametrize("token", [None, "", "short", "two words of enough length"])
def test_with_an_unusable_token_nothing_is_served(stored, caplog, token):
    if token is not None:
        (stored.path / "token").write_text(token)
    with dashboard_of(stored, token_file="token") as served:
        assert served is None
    assert str(stored.path / "token") in caplog.text


def test_a_taken_port_is_only_a_warning(stored, client, caplog):
    with dashboard_of(stored, port=client.address[1]) as served:
        assert served is None
    assert f"port {client.address[1]} is taken" in caplog.text


def test_it_can_be_turned_off(stored):
    with dashboard_of(stored, enabled=False) as served:
        assert served is None


def test_it_leaves_no_thread_and_frees_its_port(stored):
    before = set(threading.enumerate())
    with dashboard_of(stored) as client:
        client.json("/api/fleet")
    wait_for(lambda: set(threading.enumerate()) <= before, seconds=5)
    with dashboard_of(stored, port=client.address[1]) as again:
        assert again.json("/health")["ok"]


def test_health_follows_the_main_loop_and_the_broker(stored):
    pulse = Pulse(stall_seconds=0.6)
    with monitoring(stored.path, DashboardSettings(port=0), pulse) as url:

        def health():
            response = Client(url).ask("/health")
            document = json.loads(response.text)
            return response.status, document["loop_alive"], document["broker_connected"]

        assert health() == (503, False, False)
        pulse.beat()
        assert health() == (200, True, True)
        stored.devices.record([], connected=False, dropped={})
        pulse.beat()
        assert health() == (503, True, False)
        wait_for(lambda: health() == (503, False, False), seconds=5)


def test_idle_connections_are_limited_and_then_cut(client, monkeypatch):
    monkeypatch.setattr(listener, "MAX_CONNECTIONS", 3)
    monkeypatch.setattr(listener, "CONNECTION_SECONDS", 0.6)
    with ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(client.address, 5)) for _ in range(3)]
        with pytest.raises(ConnectionError):
            client.ask("/health")
        idle[0].sendall(b"GET / HT")
        assert all(map(is_closed, idle))
    time.sleep(0.1)  # for their threads to notice
    assert client.json("/health")["ok"]


def test_an_oversized_request_is_dropped(client):
    with pytest.raises(ConnectionError):
        client.ask("/", Cookie="x" * listener.MAX_HEAD_BYTES)
    assert client.json("/health")["ok"]


def test_it_answers_while_the_coordinator_writes(stored, client):
    with stored.database.transaction():
        stored.devices.record([], connected=False, dropped={})
        assert {client.ask(path).status for path in PATHS} == {200}


def test_a_slow_read_gives_up_and_does_not_hold_up_health(client, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(reader, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr(Views, "summary", lambda views: release.wait(10))
    assert "too busy" in client.ask("/api/fleet").text
    assert client.json("/health")["ok"]
    release.set()


def test_a_failing_read_is_logged_once_and_spares_the_rest(stored, client, caplog):
    stored.database.execute("DROP TABLE promotions")
    assert [client.ask("/api/fleet").status for _ in range(3)] == [503] * 3
    assert caplog.text.count("no such table") == 1
    assert client.json("/api/devices")["found"] == 0


def test_a_costly_answer_is_kept_for_longer():
    now, calls = [0.0], []

    def ask(key, cost):
        def work():
            now[0] += cost
            calls.append(key)

        recent.get(key, work)

    recent = Recent(clock=lambda: now[0])
    for _ in range(2):
        ask("cheap", 0.001)
        ask("costly", 0.5)
        now[0] += 2
    assert calls == ["cheap", "costly", "cheap"]
    for key in [*range(MAX_ANSWERS), 0]:
        ask(key, 0)
    assert calls.count(0) == 2


def test_an_unvisited_dashboard_imports_little(stored):
    script = """
import sys, pathlib
from coordinator.monitoring.server import DashboardSettings, Pulse, monitoring
assert "coordinator.fleet" not in sys.modules
with monitoring(pathlib.Path(sys.argv[1]), DashboardSettings(port=0), Pulse(60)) as url:
    assert url
    print(*sys.modules)
"""
    command = [sys.executable, "-c", script, stored.path]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "coordinator.monitoring.listener" in modules
    assert not {"prometheus_client", "coordinator.monitoring.views"} & set(modules)
