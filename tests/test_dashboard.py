"""What the dashboard and /metrics tell of a fleet, over HTTP and in a browser."""

import itertools
import re
import signal
import subprocess
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from coordinator import curve_store
from coordinator.device_store import Sighting
from coordinator.monitoring import recent, rounds
from fedmq_core.protocol.status import EXPLANATIONS
from tests.support.browser import chromium
from tests.support.dashboards import Client, add_devices, copy_job, dashboard_of, stored_fleet
from tests.support.data import CLASSES, FEATURES, task
from tests.support.fleets import command_line
from tests.support.memory import MemoryFleet

MARKUP = "<img src=x onerror=alert(1)>"
FIRST, SECOND, MEASURED = 1, 2, 3
PHONE = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def simulation(tmp_path_factory):
    memory = MemoryFleet(tmp_path_factory.mktemp("simulation"))
    memory.add_several(3)
    memory.train(task(rounds=8))
    memory.train(task(privacy={"epsilon": 2.0}))
    measure = {"model": "linear", "classes": [], "label": FEATURES[0], "features": FEATURES[1:]}
    memory.train(task(private=False, rounds=2, **measure))
    memory.run_for(1)
    return memory


@pytest.fixture
def stored(tmp_path, simulation):
    return stored_fleet(tmp_path / "fleet", simulation)


@pytest.fixture
def client(stored, monkeypatch):
    monkeypatch.setattr(recent, "LONGEST_SECONDS", 0)
    with dashboard_of(stored) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page on which any script error or breach of the security policy fails the test."""
    page, complaints = browser.new_page(), []
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("console", lambda message: complaints.append(message.text))
    yield page
    page.close()
    assert [text for text in complaints if "Failed to load resource" not in text] == []


@pytest.fixture
def a_clone(stored):
    stored.database.execute("UPDATE devices SET profile = 'pi-zero', cloned = 1 WHERE name = 'd0'")


def scrape(client):
    families = text_string_to_metric_families(client.ask("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def fits_its_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_job_is_shown_as_it_is_stored(stored, client):
    job, report = client.json(f"/api/jobs/{SECOND}"), stored.jobs.report(SECOND)
    assert (job["epsilon"], job["epsilon_cap"]) == (report.epsilon, 2)
    assert job["outlook"] == {"job": SECOND, **stored.jobs.forecast(SECOND).after.model_dump()}
    assert [(each["number"], each["stage"], each["answers"]) for each in job["timeline"]] == [
        (each.number, each.stage, each.answers) for each in stored.jobs.rounds.closed(SECOND)
    ]
    evaluation = stored.jobs.model(SECOND).evaluation
    assert job["score"]["value"] == evaluation.metrics["accuracy"].value
    assert job["model"]["evaluation"]["confusion"][0][1][0] == round(
        evaluation.confusion[0][1].value
    )
    assert [each["id"] for each in job["history"]] == [FIRST, SECOND]


@pytest.mark.parametrize(("most", "kept"), [(64, range(2, 12)), (4, [2, 4, 8, 11])])
def test_the_learning_curve_is_the_step_between_training_models(memory, monkeypatch, most, kept):
    monkeypatch.setattr(curve_store, "MAX_POINTS", most)
    memory.add_several(3)
    job, trained = memory.jobs.submit(task(rounds=11)), []
    while len(trained) < 11:
        memory.run_until(lambda: memory.jobs.report(job).round > len(trained))
        trained.append(np.array(memory.jobs.model(job).weights))
    memory.finish(job)
    norm = np.linalg.norm
    steps = [norm(b - a) / max(norm(a), norm(b)) for a, b in itertools.pairwise(trained)]
    with dashboard_of(stored_fleet(memory.folder / "fleet", memory)) as client:
        curve = client.json(f"/api/jobs/{job}")["movement"]
    assert {point["round"]: point["change"] for point in curve} == pytest.approx(
        {round: steps[round - 2] for round in kept}, rel=1e-3
    )


def test_a_long_job_shows_its_newest_rounds(client, monkeypatch):
    whole = client.json(f"/api/jobs/{FIRST}")
    monkeypatch.setattr(rounds, "MAX_ROUNDS", 3)
    assert client.json(f"/api/jobs/{FIRST}")["timeline"] == whole["timeline"][-3:]


def test_a_rollback_shows_which_model_is_live(stored, client):
    def standing():
        jobs = client.json("/api/jobs")["jobs"]
        return [(it["id"], it["held"]) for it in jobs if it["live"] and it["task"] == "state"]

    stored.registry.promote(FIRST)
    stored.registry.promote(SECOND)
    assert standing() == [(SECOND, False)]
    stored.registry.roll_back("state")
    assert standing() == [(FIRST, True)]


def test_the_current_job_is_neither_a_dry_run_nor_still_to_come(stored, client):
    dry_run = stored.jobs.submit(task(), dry_run=True)
    stored.jobs.set_state(stored.jobs.submit(task()), "scheduled", None)
    assert client.json("/api/fleet")["job"]["id"] == MEASURED
    assert client.ask(f"/api/jobs/{dry_run}").status == 404


def test_devices_are_searched_and_filtered(stored, client, a_clone):
    add_devices(stored, 100)

    def names(query):
        return [device["name"] for device in client.json(f"/api/devices?{query}")["devices"]]

    assert names("search=PUMP-0004&show=offline") == ["pump-00049"]
    assert names(f"search={quote('privacy budget 0.1.0')}") == ["pump-00025"]
    assert names("show=cloned") == names("search=pi-zero") == ["d0"]
    assert names("page=99") == ["pump-00097", "pump-00098", "pump-00099"]
    stored.database.execute("UPDATE devices SET sits_out = 'unheard_of' WHERE name = 'd1'")
    (device,) = client.json("/api/devices?search=d1")["devices"]
    assert device["why"] == EXPLANATIONS["other"]


def test_a_refresh_stays_small_in_a_large_old_fleet(stored, client):
    add_devices(stored, 10_000)
    stored.database.execute("UPDATE devices SET version = name")
    numbers = [*range(10, 2000), *range(30_000_000, 30_000_005)]  # as after a restore
    copy_job(stored, FIRST, numbers)
    paths = ["fleet", "devices", "jobs", f"jobs/{numbers[-1]}"]
    responses = [client.ask(f"/api/{path}") for path in paths]
    assert {response.status for response in responses} == {200}
    assert sum(len(response.text) for response in responses) < 20_000
    assert len(scrape(client)) < 80

    first = client.json("/api/jobs")
    second = client.json(f"/api/jobs?before={first['older']}")
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == numbers[::-1][:20]


def test_metrics_tell_the_fleets_state(stored, client):
    add_devices(stored, 50)
    stored.devices.record([], connected=True, dropped={"forged": 2})
    expected = {
        ("fedmq_loop_alive",): 1,
        ("fedmq_broker_connected",): 1,
        ("fedmq_devices", "online"): 48,
        ("fedmq_devices", "offline"): 5,
        ("fedmq_devices_sitting_out", "budget_spent"): 2,
        ("fedmq_dropped_messages_total", "forged"): 2,
        ("fedmq_dropped_messages_total", "late"): 0,
        ("fedmq_jobs", "done"): 3,
        ("fedmq_lifetime_epsilon_cap",): 8,
        ("fedmq_live_model", "state"): stored.registry.live("state"),
    }
    metrics = scrape(client)
    assert {key: metrics[key] for key in expected} == expected
    assert ("fedmq_job_epsilon_spent",) not in metrics  # the last job had privacy off


def test_a_round_is_counted_once_when_it_closes(stored, client):
    def counts():
        metrics = scrape(client)
        return [metrics["fedmq_rounds_total", outcome] for outcome in ("counted", "interrupted")]

    counted = stored.database.value("SELECT count(*) FROM rounds")
    stored.jobs.rounds.open(FIRST, 50_000_000, "training", cohort=3)
    assert counts() == [counted, 0]
    stored.jobs.rounds.interrupt_open()
    assert counts() == counts() == [counted, 1]


def test_the_page_shows_each_job_that_is_chosen(stored, client, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(client.url)
    expect(page.locator("#health")).to_contain_text("3 of 3")
    expect(page.locator(".privacy")).to_contain_text("Privacy is off")
    expect(page.locator(".model")).to_contain_text("Mean error")

    page.get_by_role("button", name=f"Job {SECOND}").click()
    expect(page.locator(".privacy")).to_contain_text("ε 2 of 2")
    expect(page.locator(".confusion").get_by_role("rowheader")).to_have_text(CLASSES)
    expect(page.locator(".movement circle")).to_have_count(4)
    expect(page.locator(".history circle")).to_have_count(2)
    expect(page.locator(".lane .bar.busy")).to_have_count(stored.jobs.report(SECOND).rounds)
    page.go_back()
    expect(page.locator("#job h2")).to_contain_text(f"Job {MEASURED}")
    assert all(url.startswith(client.url) for url in requested)


def test_the_page_keeps_up_keeps_the_readers_place_and_says_when_it_cannot(stored, page):
    page.clock.install()
    with dashboard_of(stored) as client, pytest.MonkeyPatch.context() as patch:
        patch.setattr(recent, "LONGEST_SECONDS", 0)
        page.goto(f"{client.url}?job={FIRST}")
        page.get_by_text("Each round", exact=True).click()
        stored.devices.record(
            [Sighting("d1", False, None, None, "no_data", False, False, None, None)],
            connected=False,
            dropped={},
        )
        stored.jobs.rounds.open(FIRST, 50_000_000, "training", cohort=3)
        page.clock.fast_forward(2000)
        expect(page.locator("#health")).to_contain_text("Unreachable")
        expect(page.locator("#device-list")).to_contain_text("the device has no readings")
        expect(page.get_by_role("rowheader", name="50000000")).to_be_visible()
        expect(page.get_by_text("Each round", exact=True)).to_be_focused()
    page.clock.fast_forward(2000)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    with dashboard_of(stored, port=client.address[1]):
        page.clock.fast_forward(2000)
        expect(page.locator("#trouble")).to_be_empty()


def test_a_thousand_devices_on_a_phone(stored, client, page, a_clone):
    add_devices(stored, 997)
    page.set_viewport_size(PHONE)
    page.goto(f"{client.url}?job={SECOND}")
    devices = page.locator("#device-list")
    expect(devices.locator("tbody tr").first).to_contain_text(re.compile("cloned.*pi-zero"))
    assert fits_its_screen(page)
    page.get_by_role("button", name="Next").click()
    expect(devices).to_contain_text("1,000 devices, page 2 of 50")
    page.get_by_role("button", name="Offline").click()
    expect(devices).to_contain_text("99 devices, page 1 of 5")
    page.get_by_role("searchbox").fill("0051")
    expect(devices.locator("tbody th")).to_have_text(["pump-00519"])


def test_users_text_stays_text(stored, client, page):
    name = MARKUP + "W" * 150
    for table, column in (("jobs", "task"), ("models", "document"), ("promotions", "task")):
        for word in ("state", "fault"):
            swap = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
            stored.database.execute(swap, (word, name + word))
    stored.database.execute("UPDATE jobs SET note = ?", (name,))
    stored.database.execute("UPDATE devices SET name = ?1 || name, version = ?1", (name,))
    page.set_viewport_size(PHONE)
    page.goto(f"{client.url}?job={FIRST}")
    for place in ("#job h2", "#job .note", ".confusion", "#live-models", "#job-list", "#devices"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)
    assert fits_its_screen(page)
    assert ("fedmq_live_model", f"{name}state") in scrape(client)


def test_a_new_fleet_behind_a_token_says_how_to_begin(tmp_path, page):
    fleet, token = stored_fleet(tmp_path / "new"), "0123456789abcdef"
    (fleet.path / "token").write_text(token)
    with dashboard_of(fleet, token_file="token") as client:
        address = client.url.replace("//", f"//anyone:{token}@")
        page.goto(address)
        expect(page.locator("#job")).to_contain_text("fedmq train")
        expect(page.locator("#devices")).to_contain_text("fedmq invite")
        fleet.jobs.submit(task())
        page.goto(f"{address}?job=1")
        expect(page.locator("#job")).to_contain_text("No round has opened yet")
        page.get_by_role("button", name="Follow the current job").click()
        expect(page).not_to_have_url(re.compile("job=1"))


def test_the_demo_serves_its_dashboard_from_a_real_coordinator():
    command = command_line("fedmq", "demo", "--keep")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            address = next(line for line in demo.stdout if "http://" in line).split()[-1]
            client = Client(address)
            assert client.json("/health")["ok"]
            assert scrape(client)["fedmq_devices", "online"] == 6
        finally:
            demo.send_signal(signal.SIGINT)
