"""`install`, the units that it writes, and the limits of a profile."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest

import firmware_profiles
from edge_agent.state import StateDirectory
from fedmq_core.systemd.system import System
from firmware_profiles import PROFILES, detect_profile, health
from tests.support.data import task, write_readings
from tests.support.fleets import run
from tests.support.mosquitto import program
from tests.support.services import Service
from tests.support.waiting import wait_for

AWKWARD = '/home/pi/my "logs": 100% $HOME\\'
SETTINGS = f"""
[[source]]
file = '{AWKWARD}/*.csv'
[predictions]
file = "/home/pi/out/predictions.jsonl"
"""
SCRIPT = '[[source]]\ncommand = "python3 /home/pi/bin/read.py"'

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def image(tmp_path):
    root = tmp_path / "image"
    (logs := Path(f"{root}{AWKWARD}")).mkdir(parents=True)
    (root / "home/pi").chmod(0o700)
    write_readings(logs / "a.csv", rows=5)
    return root


def install(image, settings, *options, **how):
    (path := image.with_name("agent.toml")).write_text(settings)
    return run("fedmq-agent", "install", "--root", image, "--config", path, *options, **how)


def follow(refusal):
    program("setfacl")
    for remedy in re.findall("sudo (setfacl.*)", refusal.stderr):
        subprocess.run(["sh", "-c", remedy], check=True)


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "settings", [SETTINGS, SETTINGS + SCRIPT, None], ids=["files", "script", "hub"]
)
def test_systemd_accepts_the_units_and_rates_them_safe(image, fleet, settings):
    if settings:
        install(image, settings, "--profile", "pi-zero")
    else:
        fleet.fedmq("init", "--host", "localhost", "--port", 443)
        fleet.fedmq("install", "--root", image)
    units = list(image.glob("etc/systemd/system/*.service"))
    assert len(units) == (1 if settings else 2)
    for unit in units:
        for check in (
            ["verify", "--recursive-errors=no"],
            ["security", "--offline=true", "--threshold=20"],
        ):
            result = subprocess.run(
                [program("systemd-analyze"), *check, unit], capture_output=True, text=True
            )
            assert (result.returncode, result.stderr) == (0, ""), result.stdout
        assert (unit.parent / "multi-user.target.wants" / unit.name).is_symlink()


def test_the_unit_has_the_profiles_limits_and_lets_in_only_the_sources(image):
    install(image, SETTINGS, "--profile", "pi-zero")
    lines = (image / "etc/systemd/system/fedmq-agent.service").read_text().splitlines()
    assert {"MemoryMax=192M", "CPUQuota=50%", "TasksMax=32", "ProtectHome=tmpfs"} <= set(lines)
    assert [line for line in lines if '"-/home/pi' in line] == [
        r'BindReadOnlyPaths="-/home/pi/my \"logs\": 100%% $HOME\\"',
        'BindPaths="-/home/pi/out"',
    ]
    broken = install(
        image, 'data = "/home/a\\nUser=root/b.csv"\npredictions.file = "/a\\nb/c"', fails=True
    )
    assert "cannot go into a unit file" in broken.stderr


@needs_root
@pytest.mark.parametrize("private", ["the file", "its folder"])
def test_a_source_that_the_service_could_not_read_stops_the_install(image, private):
    path = Path(f"{image}{AWKWARD}", "a.csv" if private == "the file" else "")
    path.chmod(0o700)
    refused = install(image, SETTINGS, fails=True)
    assert "may not use /home/pi/my" in refused.stderr
    assert not (image / "etc/systemd").exists()
    follow(refused)
    install(image, SETTINGS)


def live_database(path, journal_mode):
    database = sqlite3.connect(path, isolation_level=None)
    database.execute(f"PRAGMA journal_mode = {journal_mode}")
    database.execute("CREATE TABLE IF NOT EXISTS log (co2)")
    database.execute("INSERT INTO log VALUES (400)")
    return closing(database)


def readable_by_the_service(image, folder):
    user = System(image).add_user("fedmq-agent")
    return {path.name: user.passes("-r", path.name, cwd=folder) for path in folder.iterdir()}


@needs_root
@pytest.mark.parametrize(
    ("journal_mode", "journals"), [("wal", ["a.db-wal", "a.db-shm"]), ("persist", ["a.db-journal"])]
)
@pytest.mark.parametrize("named", ["data/a.db", "link.db"])
def test_one_refusal_opens_a_live_databases_journals_for_good(image, journal_mode, journals, named):
    (folder := image / "srv/data").mkdir(parents=True)
    (path := folder / "a.db").touch(0o600)
    (image / "srv/link.db").symlink_to("data/a.db")
    settings = f'[[source]]\nsqlite = "/srv/{named}"\ntable = "log"'
    all_of_them = dict.fromkeys(["a.db", *journals], True)
    with live_database(path, journal_mode):
        follow(install(image, settings, fails=True))
        assert readable_by_the_service(image, folder) == all_of_them
        install(image, settings)
    for name in journals:
        (folder / name).unlink(missing_ok=True)
    with live_database(path, journal_mode):
        assert readable_by_the_service(image, folder) == all_of_them


@needs_root
@pytest.mark.parametrize("opened_by", ["mode", "ACL", "group"])
def test_a_database_at_rest_is_judged_by_the_journals_that_it_will_have(image, opened_by):
    (folder := image / "srv").mkdir()
    (path := folder / "a.db").touch(0o644 if opened_by == "mode" else 0o640)
    os.chown(path, 4321, 4321)
    user, settings = System(image).add_user("fedmq-agent"), 'sqlite = "/srv/a.db"\ntable = "log"'
    if opened_by == "ACL":
        subprocess.run([program("setfacl"), "-m", f"u:{user.uid}:r", path], check=True)
    elif opened_by == "group":
        os.chown(path, -1, user.gid)
    outcome = install(image, f"[[source]]\n{settings}", fails=opened_by != "mode")
    assert ("journals that SQLite makes" in outcome.stderr) == (opened_by != "mode")
    assert readable_by_the_service(image, folder) == {"a.db": True}
    follow(outcome)
    install(image, f"[[source]]\n{settings}")
    with live_database(path, "wal"):
        assert list(readable_by_the_service(image, folder).values()) == [True] * 3


@pytest.mark.parametrize(
    ("settings", "rules"),
    [
        (SETTINGS, ["PrivateDevices=yes"]),
        (SCRIPT, ["DevicePolicy=closed", "DeviceAllow=char-* rw"]),
    ],
    ids=["files", "script"],
)
def test_only_a_script_gets_devices_and_no_rule_needs_a_loaded_driver(image, settings, rules):
    install(image, settings)
    lines = (image / "etc/systemd/system/fedmq-agent.service").read_text().splitlines()
    assert [line for line in lines if "Device" in line] == rules


def test_an_agent_that_boots_before_its_fleet_enrols_later_and_outlasts_its_service(image, fleet):
    fleet.fedmq("init")
    data, token = write_readings(fleet.folder / "a.csv"), fleet.fedmq("invite", "a").stdout
    options = ["--token", token, "--profile", "pi-zero"]
    install(image, f'data = "{data}"', *options)
    state = image / "var/lib/fedmq-agent"
    assert sorted(path.name for path in state.iterdir()) == ["agent.toml", "token"]

    service = Service(image, "fedmq-agent", watchdog_seconds=1)
    try:
        service.wait_until_ready()
        fleet.start_broker()
        fleet.start_daemon("coordinator")
        # Before the job: the socket holds ten messages, and the watchdog soon fills it.
        wait_for(lambda: any(news.startswith("STATUS=connected") for news in service.told()))
        assert fleet.train(task(), "--wait")["state"] == "done"
        limits = Path(f"/proc/{service.process.pid}/limits").read_text()
        assert re.search(rf"Max data size +{192 * 2**20} ", limits)

        fed = service.told().count("WATCHDOG=1")
        wait_for(lambda: service.told().count("WATCHDOG=1") > fed)
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(10) == 0
        assert service.told()[-1] == "STOPPING=1"
        assert all(re.match("<[46]>", line) for line in service.log().splitlines())
    finally:
        service.stop()

    installed = files_of(image)
    install(image, f'data = "{data}"', *options)
    assert files_of(image) == installed
    kept = files_of(state)
    for _ in range(2):
        run("fedmq-agent", "uninstall", "--root", image)
    assert (files_of(state), list(image.rglob("*.service"))) == (kept, [])
    assert {state / "device.key", state / "ledger.db"} <= kept.keys()


def test_a_main_loop_that_hangs_feeds_no_watchdog(image, fleet):
    fleet.fedmq("init")
    run("fedmq", "install", "--fleet", fleet.path, "--root", image)
    (link := Path(f"{image}{fleet.path}")).parent.mkdir(parents=True)
    link.symlink_to(fleet.path)
    service = Service(image, "fedmq-coordinator", watchdog_seconds=0.2)
    try:
        wait_for(lambda: service.told().count("WATCHDOG=1") > 3)
        stored = fleet.stored
        stored.jobs.submit(task())
        with stored.database.transaction():  # which the coordinator must wait for
            time.sleep(0.5)
            fed = service.told().count("WATCHDOG=1")
            time.sleep(1)
            assert service.told().count("WATCHDOG=1") <= fed + 1
        wait_for(lambda: service.told().count("WATCHDOG=1") > fed + 3)
    finally:
        service.stop()


@pytest.mark.parametrize(
    ("board", "profile"),
    [
        ("Raspberry Pi Zero W Rev 1.1", "pi-zero"),
        ("Raspberry Pi Model B Plus Rev 1.2", "pi-zero"),
        ("Raspberry Pi Zero 2 W Rev 1.0", "pi-zero-2"),
        ("Raspberry Pi 3 Model B Plus Rev 1.3", "pi-3"),
        ("Raspberry Pi 400 Rev 1.0", "pi-4"),
        ("Raspberry Pi Compute Module 4 Rev 1.0", "pi-4"),
        ("Raspberry Pi 5 Model B Rev 1.0", "pi-5"),
        ("Radxa ROCK 4", "generic"),
    ],
)
def test_the_board_gives_the_profile(tmp_path, monkeypatch, board, profile):
    (tmp_path / "model").write_text(f"{board}\0")
    monkeypatch.setattr(firmware_profiles, "BOARD_FILE", tmp_path / "model")
    assert detect_profile() == profile
    assert f"| `{profile}`" in (Path(__file__).parent.parent / "docs/services.md").read_text()
    assert PROFILES[profile].memory_mib >= 192


@pytest.mark.parametrize(
    ("millidegrees", "alarm", "ailment"),
    [
        ("79999", "0", None),
        ("80000", "0", "too_hot"),
        ("50000", "1", "low_voltage"),
        ("", "", None),
    ],
)
def test_the_kernel_tells_of_heat_and_low_voltage(
    tmp_path, monkeypatch, millidegrees, alarm, ailment
):
    sensors = [("cpu_thermal", "temp1_input", millidegrees), ("rpi_volt", "in0_lcrit_alarm", alarm)]
    for number, (name, file, value) in enumerate(sensors):
        (folder := tmp_path / f"hwmon{number}").mkdir()
        (folder / "name").write_text(f"{name}\n")
        (folder / file).write_text(f"{value}\n")
    monkeypatch.setattr(health, "SENSORS", tmp_path)
    assert health.ailment() == ailment


def test_a_hot_device_sits_rounds_out_at_no_cost_and_a_job_waits_for_it_to_cool(memory):
    memory.add_several(4)
    job = memory.jobs.submit(task(rounds=20))
    memory.run_until(lambda: memory.jobs.report(job).round == 2)
    memory.devices["d0"].ailment = "too_hot"
    spent = memory.spent_by("d0")
    memory.run_until(lambda: memory.jobs.report(job).round == 6)
    assert memory.spent_by("d0") == spent
    assert "80 °C" in memory.devices["d0"].agent.status().why
    for device in memory.devices.values():
        device.ailment = "low_voltage"
    memory.run_for(600)
    assert memory.jobs.state(job) == "waiting"
    for device in memory.devices.values():
        device.ailment = None
    assert memory.finish(job).state == "done"
    assert memory.spent_by("d0") > spent


def test_a_new_configuration_does_not_weaken_privacy_in_silence(image):
    install(image, "lifetime_epsilon = 2.0", "--noise", "local", "--profile", "pi-3")
    install(image, "lifetime_epsilon = 1.0\n" + SETTINGS)
    kept = StateDirectory(image / "var/lib/fedmq-agent").settings_with({})
    assert (kept.noise, kept.profile, kept.lifetime_epsilon, len(kept.sources)) == (
        "local",
        "pi-3",
        1,
        1,
    )
    assert (
        "folder of their own"
        in install(image, 'predictions.file = "/home/pi/p"', fails=True).stderr
    )


@needs_root
def test_root_runs_a_script_as_the_services_user(tmp_path):
    (tmp_path / "agent.toml").write_text('[[source]]\ncommand = "id -u"')
    os.chown(tmp_path, 4321, 4321)
    report = run("fedmq-agent", "check", "--state", tmp_path, "--listen", 1, "--json").stdout
    assert json.loads(report)["columns"]["value"]["mean"] == 4321


@pytest.mark.parametrize(
    "step",
    [
        "edge_agent.rows.grid.Windows",
        "edge_agent.stance.choose",
        "fedmq_core.privacy.door.PrivateDoor.integers",
    ],
)
def test_a_job_that_does_not_fit_in_memory_is_sat_out_at_no_cost(memory, monkeypatch, step):
    def run_out(*_, **__):
        raise MemoryError

    monkeypatch.setattr(step, run_out)
    memory.add("d0")
    assert "too large" in memory.train(task(rows={"every": 2, "window": 4})).note
    assert memory.spent_by("d0") == 0
