"""What refills a device's budget (new readings), and what does not (all else)."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.budget.ledger import Overdrawn
from edge_agent.budget.spans import Span, overlay
from fedmq_core.privacy.accounting import Charge, Cost
from fedmq_core.protocol.messages import Job
from tests.support.data import CLASSES, FEATURES, readings, task, write_readings, write_rows
from tests.support.ledgers import GUARANTEE, NEW, OLD, Device, logged, makers_for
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


@pytest.mark.parametrize("change", SAME_READINGS)
def test_the_same_readings_bring_no_budget(spent, change):
    assert spent.train(SAME_READINGS[change]) == []


def test_saving_with_other_separators_brings_no_budget(spent):
    assert spent.train(OLD, lambda row: ";".join(row).replace(".", ",") + "\r") == []


@pytest.mark.parametrize(
    ("rows", "fresh"),
    [
        (NEW, range(600)),
        (OLD + NEW[:5], range(600, 605)),
        (NEW[:50] + OLD, range(50)),
        (OLD[560:] + NEW, range(40, 640)),
        (OLD + OLD + NEW, range(1200, 1800)),
    ],
    ids=["rotated", "appended", "prepended", "rolled on", "joined"],
)
def test_new_readings_bring_budget_once_and_spent_ones_retire(spent, rows, fresh):
    assert spent.train(rows) == list(fresh)
    assert spent.train(rows) == spent.train(OLD) == []


def coarse_days(kind, days=12, rows=1440):
    for day in range(days):
        generator = np.random.default_rng(day)
        level = 21 + np.sin(np.arange(rows) / 229) + generator.normal(0, 0.1, rows)
        door = np.cumsum(generator.random(rows) < 0.004) % 2
        yield [
            {
                "clock and sensor": [minute // 60, minute % 60, minute / 60, level[minute]],
                "whole degrees": [round(level[minute]), round(2 * level[minute])],
                "door": [door[minute], 3.3],
                "timed door": [
                    f"2026-05-{day + 1:02} {minute // 60:02}:{minute % 60:02}",
                    door[minute],
                ],
            }[kind]
            for minute in range(rows)
        ]


def as_text(row):
    return ",".join(map(str, row))


@pytest.mark.parametrize("kind", ["clock and sensor", "whole degrees", "door", "timed door"])
def test_daily_logs_that_look_alike_are_each_new_once(tmp_path, kind):
    device, days = Device(tmp_path), list(coarse_days(kind))
    assert [len(device.train(day, as_text)) for day in days] == [1440] * len(days)
    assert not any(device.train(day, as_text) for day in days)


def test_a_quiet_sensor_is_known_by_its_timestamps(tmp_path):
    device, (first, second) = Device(tmp_path), coarse_days("timed door", days=2)
    device.train(first, as_text)
    assert device.train(first[700:] + second, as_text) == list(range(740, 2180))


def test_a_half_written_last_line_does_not_hide_the_rows_before_it(tmp_path):
    device = Device(tmp_path)
    device.train([*OLD[:-1], [cell[:2] for cell in OLD[-1]]])
    assert device.train(OLD[-40:] + NEW) == list(range(40, 640))


def test_editing_a_column_leaves_fresh_rows_fresh(tmp_path):
    device = Device(tmp_path)
    assert device.train(OLD, most_rows=300) == list(range(300, 600))
    assert device.train(SAME_READINGS["a sensor converted"]) == list(range(300))


def test_a_file_that_has_grown_is_known_when_it_is_put_back(spent):
    assert len(spent.train(OLD + logged(20_000, seed=2))) == 20_000
    assert spent.train(OLD) == []


@pytest.mark.parametrize("start", [1, 2, 5, 31, 32, 33])
@pytest.mark.parametrize("rows", [OLD, [OLD[0]] * 40 + OLD], ids=["varied", "stuck at first"])
def test_a_file_that_starts_small_pays_for_each_row_once(tmp_path, start, rows):
    device = Device(tmp_path)
    used = [position for size in (start, 100, 600) for position in device.train(rows[:size])]
    assert used == list(range(600))
    assert device.database.value("SELECT count(*) FROM files") == 1


def test_switching_between_overlapping_files_does_not_double_the_budget(tmp_path):
    device = Device(tmp_path)
    assert device.train(OLD, most_rows=100) == list(range(500, 600))
    assert device.train(OLD[300:]) == list(range(200))
    assert device.train(OLD) == list(range(300))
    assert device.train(OLD[:450]) == []


def test_each_of_many_rotated_logs_is_known_in_its_archive(tmp_path):
    device, following = Device(tmp_path), Following(file=tmp_path / "log.csv")
    for day in range(60):
        lines = "".join(f"{row[3]},{row[5]}\n" for row in logged(100, seed=day))
        (tmp_path / "log.csv").write_text("a,b\n" + lines)
        following.poll()
        (tmp_path / "log.csv").rename(tmp_path / f"{day}.old")
    assert len(device.train_on(makers_for(following.readings))) == 6000
    assert device.train_on(makers_for(Following(file=tmp_path / "*.old").poll())) == []


def test_dealing_a_file_out_to_rooms_brings_no_budget_and_takes_none_from_new_rows(tmp_path):
    device, path = Device(tmp_path), tmp_path / "log.csv"

    def train(rows, **options):
        path.write_text("pump,a\n" + "".join(f"{n % 2},{row[3]}\n" for n, row in enumerate(rows)))
        return len(device.train_on(makers_for(Following(file=path, **options).poll())))

    assert train(OLD) == 600
    assert train(OLD, room_column="pump") == 0
    assert train(OLD + NEW, room_column="pump") == 600
    assert train(OLD + NEW) == 0


def test_a_dated_reading_is_known_by_its_time_whatever_its_source_or_value(tmp_path):
    device = Device(tmp_path)

    def train(topic, minutes):
        following = Following(topic=topic)
        for minute in minutes:
            following.hear(topic, str(minute + len(topic)), NOON + 60 * minute)
        return device.train_on(makers_for(following.readings))

    assert train("a", range(50)) == list(range(50))
    assert train("renamed", range(40, 70)) == list(range(10, 30))
    assert train("thinned", range(0, 70, 3)) == []


def test_the_device_account_never_refills_and_its_jobs_charge_the_rows_too(tmp_path):
    device = Device(tmp_path, lifetime_device_epsilon=3.1)
    by_device = GUARANTEE.replace(unit="device")
    assert device.train(OLD, guarantee=by_device)
    assert not device.train(OLD)
    assert not device.train(NEW, guarantee=by_device)
    assert device.train(NEW)


def test_a_job_that_understates_its_cost_is_stopped_at_the_lifetime_cap(tmp_path):
    device = Device(tmp_path)
    guarantee = GUARANTEE.replace(epsilon=100)
    job = Job(
        id=1, uid=b"", columns=task().columns, max_rows=9, guarantee=guarantee, reserve=Charge()
    )
    allotment = device.ledger.allot(job, device.makers(OLD), 9)
    device.ledger.charge(allotment, 0.15, False, "shared", guarantee.charge(0.15, 1))
    with pytest.raises(Overdrawn):
        device.ledger.charge(allotment, 0.15, False, "shared", guarantee.charge(0.15, 1))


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
