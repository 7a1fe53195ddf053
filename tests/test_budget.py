"""What refills a device's budget (new readings), and what does not (all else)."""

import json
import random
import re
import shutil
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.budget.ledger import Overdrawn
from edge_agent.budget.spans import Span, overlay
from edge_agent.rows.permit import POSITIONS, merged, without
from fedmq_core.errors import UserError
from fedmq_core.privacy.accounting import Charge, Cost
from tests.support.data import CLASSES, FEATURES, readings, task, write_readings, write_rows
from tests.support.flats import HOUR, START, columns_of, stored
from tests.support.fleets import run
from tests.support.ledgers import GUARANTEE, NEW, OLD, Device, job_of, logged
from tests.support.sources import NOON, Following


@pytest.fixture
def spent(tmp_path):
    """A device whose one job has used up the rows of OLD."""
    device = Device(tmp_path)
    assert device.train(OLD) == list(range(600))
    return device


SAME_READINGS = {
    "copied": OLD,
    "other dates": [[row[0], row[1].replace("-", "/"), *row[2:]] for row in OLD],
    "more zeros": [
        [*row[:3], *(f"{float(cell):.12f}" for cell in row[3:6]), row[6]] for row in OLD
    ],
    "columns reversed": [row[::-1] for row in OLD],
    "columns dropped": [[row[4], row[6]] for row in OLD],
    "columns added": [[*row, *new[3:6], new[3]] for row, new in zip(OLD, NEW, strict=True)],
    "relabelled": [[*row[:6], str(number % 7)] for number, row in enumerate(OLD)],
    "a sensor converted": [[*row[:5], f"{float(row[5]) * 1.8 + 32}", row[6]] for row in OLD],
    "all sensors but one replaced": [
        [*row[:4], *new[4:]] for row, new in zip(OLD, NEW, strict=True)
    ],
    "sorted by label": sorted(OLD, key=lambda row: row[6]),
    "fewer digits": [[*row[:3], *(f"{float(it):.3g}" for it in row[3:6]), row[6]] for row in OLD],
    "all values converted": [[*row[:3], *(f"{2 * float(it)}" for it in row[3:6])] for row in OLD],
    "first row gone": OLD[1:],
    "first row mended": [NEW[0], *OLD[1:]],
    "head": OLD[:100],
    "tail": OLD[-100:],
    "middle": OLD[200:260],
    "a few rows": OLD[40:50],
    "rows deleted": OLD[:100] + OLD[110:400] + OLD[405:],
    "twice over": OLD + OLD,
    "newest first": OLD[::-1],
    "shuffled": random.Random(0).sample(OLD, 600),
}


@pytest.mark.parametrize("name", ["log.csv", "another.csv"])
@pytest.mark.parametrize("change", SAME_READINGS)
def test_the_same_readings_bring_no_budget(spent, change, name):
    path, rows = spent.folder / name, SAME_READINGS[change]
    numbers = {id(row): number for number, row in enumerate(OLD)}
    header = ["n", "y", *(f"Column {letter}" for letter in "abcdefghijk"[: len(rows[0])])]
    lines = [header, *([str(numbers.get(id(row), 0)), "on", *row] for row in rows)]
    path.write_text("".join(",".join(line) + "\n" for line in lines))
    assert spent.train_on(spent.logs.get(name, Following(file=path)).poll()) == []


def test_saving_with_other_separators_brings_no_budget(spent):
    assert spent.train(OLD, lambda row: ";".join(row).replace(".", ",") + "\r") == []


def test_lines_that_a_log_gains_bring_budget_once(spent):
    assert spent.train(OLD + NEW[:5]) == list(range(600, 605))
    assert spent.train(OLD + NEW[:5]) == []
    assert spent.train(OLD + NEW) == list(range(605, 1200))


def test_a_new_log_without_dates_starts_as_spent_and_then_gains_budget_as_it_grows(spent):
    assert spent.train(NEW, name="new.csv") == []
    assert spent.train(NEW + logged(9, seed=2), name="new.csv") == list(range(600, 609))


def test_a_log_that_is_cut_short_does_not_grow_back_as_new(spent):
    assert spent.train(OLD[:50], name="head.csv") == []
    assert spent.train(OLD, name="head.csv") == []


def test_a_half_written_last_line_does_not_make_a_log_count_as_rewritten(tmp_path):
    device = Device(tmp_path)
    device.train([*OLD[:-1], [cell[:2] for cell in OLD[-1]]])
    device.logs.clear()
    assert device.train(OLD + NEW) == list(range(600, 1200))


@pytest.mark.parametrize("start", [2, 5, 33])
@pytest.mark.parametrize("rows", [OLD, [OLD[0]] * 40 + OLD], ids=["varied", "stuck at first"])
def test_a_file_that_starts_small_pays_for_each_row_once(tmp_path, start, rows):
    device = Device(tmp_path)
    used = [position for size in (start, 100, 600) for position in device.train(rows[:size])]
    assert used == list(range(600))


def test_rows_that_a_job_left_out_stay_fresh(tmp_path):
    device = Device(tmp_path)
    assert device.train(OLD, max_rows=300) == list(range(300, 600))
    assert device.train(OLD) == list(range(300))


def test_dealing_a_file_out_to_rooms_brings_no_budget_and_takes_none_from_new_rows(tmp_path):
    device, path = Device(tmp_path), tmp_path / "log.csv"

    def train(records, **options):
        path.write_text("pump,n,y\n" + "".join(f"{n % 2},{n},on\n" for n in range(records)))
        return len(device.train_on(Following(file=path, **options).poll()))

    assert train(600) == 600
    assert train(600, room_column="pump") == 0
    assert train(1800, room_column="pump") == 600
    assert train(1800) == 0


def test_a_sensor_that_stands_still_gains_budget_like_any_other():
    device = Device()
    for records in (300, 600):
        log = np.zeros(records), {"n": np.zeros(records), "y": np.ones(records)}
        assert len(device.train_on(stored({"log": log}, timing="none"))) == 300


def test_a_job_on_one_log_without_dates_charges_any_other_that_may_hold_its_readings():
    def log(name, records):
        return np.zeros(records), {name: np.arange(records), "y": np.ones(records)}

    device, logs = Device(), stored({"a": log("a", 600), "b": log("b", 100)}, timing="none")
    assert len(device.train_on(logs, columns=columns_of(["b"]))) == 100
    assert device.train_on(logs, columns=columns_of(["a"])) == []


@pytest.mark.parametrize("oddity", [[], [9] * 1000, [9, 9, 9, 0.5]], ids=["none", "many", "late"])
def test_no_hour_of_a_logs_own_clock_decides_which_other_hours_can_pay(oddity):
    def logs(later):
        hours = {"a": [*range(9), *oddity], "b": [*range(9), *later]}
        hours["a"] += later
        values = {k: {"n": each, "y": np.ones(len(each))} for k, each in hours.items()}
        return stored({k: (HOUR * np.array(hours[k]), values[k]) for k in hours}, timing="own")

    device = Device()
    device.train_on(logs([]))
    assert device.train_on(logs([20, 21, 19])) == [19, 19, 20, 20, 21, 21]


@pytest.mark.parametrize("by_device", [False, True])
def test_no_refusal_or_total_shows_whether_a_fresh_hour_had_a_reading(by_device):
    def told(fresh):
        device = Device(lifetime_epsilon=4)
        guarantee = GUARANTEE.replace(unit="device" if by_device else "row")

        def readings(hours):
            times = START + HOUR * np.array(hours)
            found = stored({"dated": (times, {"n": hours, "y": np.ones(len(hours))})})
            undated = stored({"dated": ([0], {"m": [1], "y": [1]})}, timing="none")
            (stream,) = undated.store.streams.values()
            found.store.append(found.store.stream(stream.identity), stream.batch(stream.last))
            return found

        device.train_on(readings([0, 1]))
        job, hours = job_of(9, guarantee=guarantee), [0, 1, *fresh]
        device.pay(device.stance(job, readings(hours)), 1e-6)
        device.pay(device.stance(job, readings(hours)), 0.6 * guarantee.budget, "both")
        device.ledger.catch_up(0.2, readings(hours).feeds)
        device.pay(device.stance(job, readings(hours * 2)), 1e-6, "held_out")
        return device.ledger.balances.total(), device.ledger.balances.of(POSITIONS)

    assert told([]) == told([5])


def test_a_copy_that_turns_up_during_a_job_pays_for_the_rest_of_it():
    device, log = Device(), (np.zeros(600), {"n": np.arange(600), "y": np.ones(600)})
    device.pay(device.stance(job_of(9), stored({"a": log}, timing="none")), 1e-4)
    both = stored({"a": log, "b": log}, timing="none")
    device.pay(device.stance(job_of(9), both), GUARANTEE.budget - 2e-4)
    assert device.train_on(both) == []


def test_an_absurd_reserve_is_no_crash():
    device, laplace = Device(), GUARANTEE.replace(mechanism="laplace")
    job = job_of(guarantee=laplace, reserve=Charge(rows=Cost(rho=1e100, pure=1)))
    device.pay(device.stance(job, heard([0])), 0.5)
    assert device.ledger.balances.total().pure == 0.5


def test_an_owner_cannot_ask_for_runs_of_records():
    with pytest.raises(ValueError, match="should be a time"):
        Device(protect="256 records")


def heard(minutes, topic="a"):
    following = Following(topic=topic)
    for minute in minutes:
        following.hear(topic, {"n": minute, "y": "on"}, NOON + 60 * minute)
    return following.readings


def test_a_dated_reading_is_known_by_its_hour_whatever_its_source_or_value():
    device = Device()
    assert device.train_on(heard(range(0, 90, 10))) == list(range(0, 90, 10))
    assert device.train_on(heard(range(5, 150, 10), "renamed")) == [125, 135, 145]
    assert device.train_on(heard(range(0, 180, 7), "thinned")) == []


def test_an_hour_without_readings_is_not_charged():
    device = Device()
    assert device.train_on(heard([0, 130]), protect="1w") == [0, 130]
    assert device.train_on(heard([0, 70, 130]), protect="1w") == [70]


def test_an_owner_who_asks_for_a_day_pays_by_the_day():
    device = Device(protect="1d")
    assert device.train_on(heard([0])) == [0]
    assert device.train_on(heard([-700, 700, 730])) == [730]


@pytest.mark.parametrize(
    "terms", [{}, {"protect": "1w"}, {"guarantee": GUARANTEE.replace(unit="device")}]
)
def test_a_period_of_a_logs_own_clock_cannot_pay_in_parts(tmp_path, terms):
    device, path = Device(), tmp_path / "log.csv"

    def train(minutes, **terms):
        path.write_text("time (s),n,y\n" + "".join(f"{60 * n},{n},on\n" for n in minutes))
        return device.train_on(Following(file=path).poll(), **terms)

    assert train(range(0, 90, 10)) == list(range(0, 90, 10))
    assert train(range(0, 150, 10), **terms) == [120, 130, 140]


def test_a_log_that_is_saved_again_on_a_shifted_clock_brings_no_budget(tmp_path):
    device, following = Device(), Following(file=(path := tmp_path / "log.csv"))
    for shift in range(3):
        lines = (f"{600 * n + 10**6 * shift},{n * n % 97 + shift},on\n" for n in range(60))
        path.write_text("seconds,n,y\n" + "".join(lines))
        assert bool(device.train_on(following.poll())) == (not shift)


@pytest.mark.parametrize("order", [(True, False), (False, True)], ids=["lost", "gained"])
def test_neither_losing_dates_nor_gaining_them_brings_budget(tmp_path, order):
    device, path, used = Device(), tmp_path / "log.csv", []
    for dated in order:
        lines = (f"{int(time.time()) - 600 * n}," * dated + f"{n},on\n" for n in range(1, 50))
        path.write_text("time," * dated + "n,y\n" + "".join(lines))
        used.append(len(device.train_on(Following(file=path).poll())))
    assert used == [49, 0]


def test_the_device_account_never_refills_and_its_jobs_charge_the_rows_too(tmp_path):
    device = Device(tmp_path, lifetime_device_epsilon=3.1)
    by_device = GUARANTEE.replace(unit="device")
    assert device.train(OLD, guarantee=by_device)
    assert not device.train(OLD)
    assert not device.train(OLD + NEW, guarantee=by_device)
    assert device.train(OLD + NEW)


def test_a_job_is_held_to_its_reserve_and_a_refusal_writes_nothing(tmp_path):
    device, guarantee = Device(tmp_path), GUARANTEE.replace(epsilon=100)
    for number, reserve, rounds in [(1, Charge(), 0), (2, guarantee.charge(0.15, 1), 1)]:
        job = job_of(number, guarantee=guarantee, reserve=reserve)
        ready = device.stance(job, device.read(OLD))
        for _ in range(rounds):
            device.pay(ready, 0.15)
        written = device.database.total_changes
        with pytest.raises(Overdrawn):
            device.pay(ready, 0.15)
        assert device.database.total_changes == written


def test_two_jobs_that_take_turns_cannot_both_count_on_the_same_budget():
    device, readings = Device(), heard([0, 70])
    first = device.stance(job_of(1), readings)
    device.pay(first, GUARANTEE.budget / 2)
    small = GUARANTEE.replace(epsilon=1.5)
    device.pay(device.stance(job_of(2, guarantee=small), readings), small.budget)
    assert device.stance(job_of(1), readings).training.places == 0


ranges = st.lists(st.builds(range, st.integers(0, 30), st.integers(0, 30)).filter(len)).map(merged)


@given(ranges, ranges)
def test_taking_ranges_from_ranges_leaves_the_other_keys(kept, barred):
    left = [key for each in without(kept, barred) for key in each]
    assert left == sorted(set().union(*kept) - set().union(*barred))


@given(st.integers(0, 30), st.lists(st.tuples(*[st.integers(-9, 39)] * 2, st.integers(0, 3))))
def test_each_row_gets_the_most_that_any_span_gives_it(rows, given_spans):
    spans = [Span(start, stop, Cost(rho=rho)) for start, stop, rho in given_spans]
    expected = [max([0, *(s.spent.rho for s in spans if row in s.keys)]) for row in range(rows)]
    assert [span.spent.rho for span in overlay(range(rows), spans) for _ in span.keys] == expected


def test_neither_restarts_nor_joining_again_nor_another_task_refill_the_budget(memory):
    data = write_readings(memory.folder / "log.csv")
    memory.add("d0", data, lifetime_epsilon=5)
    assert [memory.train(task()).state for _ in range(2)] == ["done", "done"]
    memory.add("d0", data.rename(memory.folder / "renamed.csv"), lifetime_epsilon=5)
    refused = memory.train(task(features=FEATURES[:2], classes=CLASSES[:2]))
    assert (refused.state, refused.rounds) == ("failed", 0)
    assert "too little privacy budget" in refused.note
    assert memory.train(task(privacy={"epsilon": 1})).state == "done"


def test_a_live_device_retrains_for_ever_on_its_new_readings_alone(memory):
    path, days = memory.folder / "log.csv", []
    memory.add("d0", path, lifetime_epsilon=3)
    for day in range(3):
        features, labels = readings(3000, seed=day)
        days.append((np.add(features, [100 * day, 0, 0]), labels))
        write_rows(path, *map(np.concatenate, zip(*days, strict=True)))
        model = memory.jobs.model(memory.train(task()).id)
        assert model.centre[0] == pytest.approx(1017 + 100 * day, abs=20)


@pytest.mark.parametrize("rounds", [1, 20])
def test_laplace_jobs_draw_on_the_same_lifetime(memory, rounds):
    memory.add("d0")
    laplace = task(rounds=rounds, privacy={"mechanism": "laplace"})
    states = [memory.train(laplace).state for _ in range(9)]
    assert states[:2] == ["done", "done"]
    assert states[-1] == "failed"
    assert not memory.sent_of("refusal")


def test_a_device_that_restarts_in_its_last_affordable_job_finishes_it(memory):
    memory.add("d0", lifetime_epsilon=3)
    job = memory.jobs.submit(task())
    memory.run_until(lambda: memory.jobs.report(job).round == 2)
    memory.restart("d0")
    assert memory.finish(job).round == 5


@pytest.mark.parametrize("rejoins", [False, True])
def test_an_older_image_of_the_ledger_is_noticed_and_buys_no_job(memory, rejoins):
    memory.add("d0", lifetime_epsilon=5)
    ledger, image = memory.folder / "d0.db", memory.folder / "image.db"
    shutil.copy(ledger, image)
    assert [memory.train(task()).state for _ in range(2)] == ["done", "done"]
    memory.run_for(1)
    memory.devices["d0"].agent.ledger.database.close()
    shutil.copy(image, ledger)
    memory.start_coordinator()
    if rejoins:
        memory.add("d0", memory.folder / "d0.csv", lifetime_epsilon=5)
    memory.restart("d0")
    assert "too little privacy budget" in memory.train(task()).note
    memory.restart("d0")
    memory.run_for(5)
    (rollback,) = memory.devices["d0"].agent.ledger.rollbacks()
    assert rollback.rho == pytest.approx(2 * GUARANTEE.budget)


def weekly(name, epsilon=3):
    return task(name=name, privacy={"epsilon": epsilon}, schedule={"every": "7d"})


def test_schedules_share_the_cap_and_a_refusal_gives_figures_that_fit(memory):
    memory.add_several(3)
    first = memory.jobs.submit(weekly("one"))
    with pytest.raises(UserError, match=r"beside job 1: .* epsilon 8\.9\d in 366d") as refusal:
        memory.jobs.submit(weekly("two"))
    per_run, whole, even = map(float, re.findall(r"(?:--epsilon|=) ([\d.]+)", str(refusal.value)))
    for fitting, too_much in [
        (weekly("two", per_run), weekly("two", per_run + 0.01)),
        (task(name="two", schedule={"every": "7d", "epsilon": whole}), weekly("two")),
    ]:
        with pytest.raises(UserError, match="cannot pay"):
            memory.jobs.submit(too_much)
        memory.jobs.cancel(memory.jobs.submit(fitting))
    memory.jobs.cancel(first)
    for name in ("one", "two"):
        memory.jobs.submit(task(name=name, schedule={"every": "7d", "epsilon": even}))
    with pytest.raises(UserError, match="cannot pay"):
        memory.jobs.submit(weekly("three"))


def test_a_schedule_is_held_to_the_cap_that_enough_devices_have(memory):
    memory.add_several(2, lifetime_epsilon=4)
    memory.add("rich", lifetime_epsilon=50)
    memory.run_for(1)
    with pytest.raises(UserError, match="they allow 4"):
        memory.jobs.submit(weekly("one"))


def test_the_doctor_and_the_budget_tell_of_an_older_image_of_the_state(fleet):
    fleet.bring_up()
    fleet.add_agents(["a"], lifetime_epsilon=3.1)
    state, image = fleet.folder / "a", fleet.folder / "image"

    def doctor():
        found = json.loads(
            run("fedmq-agent", "doctor", "--state", state, "--json", fails=None).stdout
        )
        return next(each for each in found["checks"] if each["check"] == "budget")

    fleet.kill("a")
    shutil.copytree(state, image)
    fleet.start_agent("a")
    fleet.train(task(), "--wait")
    assert doctor() == {"check": "budget", "ok": True, "text": "the ledger is up to date"}
    fleet.kill("a")
    shutil.rmtree(state)
    image.rename(state)
    assert "an older copy" in doctor()["text"]
    fleet.start_agent("a")
    assert "too little privacy budget" in fleet.train(task(), "--wait", fails=True)["note"]
    assert not doctor()["ok"]
    shown = run("fedmq-agent", "budget", "--state", state).stdout
    assert shown.startswith("The results would look much the same")
    assert "an older copy of its state" in shown


def test_a_dry_run_says_who_is_ready_and_what_would_be_left(memory):
    memory.add_several(3)
    memory.add("poor", lifetime_epsilon=2)
    memory.add("away")
    memory.cut_off.add("away")
    memory.train(task())
    job = memory.jobs.submit(task(), dry_run=True)
    spent = memory.spent_by("d0")
    assert memory.finish(job).state == "checked"
    forecast = memory.jobs.forecast(job)
    assert (forecast.ready, forecast.absent) == (["d0", "d1", "d2"], ["away"])
    assert forecast.sitting_out == {"poor": "budget_spent"}
    assert (round(forecast.after.epsilon, 1), forecast.after.jobs_left) == (4.4, 3)
    assert (memory.spent_by("d0"), len(memory.jobs.reports())) == (spent, 1)
