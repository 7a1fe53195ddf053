"""Whatever a task asks and a period holds, that period counts once, and no other feels it."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.formats.names import Unfit
from edge_agent.formats.table import Batch, Column, Part
from edge_agent.protected_period import protected_period
from edge_agent.readings.stream import Identity
from edge_agent.rows import by_period, spool
from edge_agent.rows.feeds import Readings
from edge_agent.sources.settings import Source
from edge_agent.stance import Ready
from fedmq_core.learning.questions.counts import Census, PeriodCount
from fedmq_core.learning.rows import Rows
from fedmq_core.privacy.periods import CANDIDATES, DAY, DEVICE, READING, WEEK, Period
from fedmq_core.protocol.messages import Job
from tests.support.flats import HOUR, SECOND, START, columns_of, stored
from tests.support.ledgers import GUARANTEE, Device, job_of, numbers_in
from tests.support.questions import SPEND, door_for, loss, questions
from tests.support.sources import NOON, Following

SENSORS = {
    "hall/climate": ["a", "b", "y"],
    "hall/copy": ["a", "b", "y"],
    "lab/climate": ["a", "b", "y"],
    "lab/heat": ["a"],
    "lab/door": ["door"],
    "lab/presence": ["y"],
    "hall/door": ["door"],
    "weather": ["wind"],
}
STATISTICS = ["last", "mean", "std", "min", "max", "range", "rms", "slope", "change"]
PERIODS = 7


def random_task(dice, length):
    """With windows, ages and look-aheads of up to many periods, where the task allows them."""

    def lasting(*shares):
        return f"{length * dice.choice(shares) / SECOND / 60:.3f}m"

    features, sections = ["a", dice.choice(["b", "door", "wind"])], {}
    kind = dice.choice(["records", "count", "time", "time", "time"])
    statistics = [dice.choice(STATISTICS)]
    if kind == "count":
        sections["rows"] = {
            "every": int(dice.choice([1, 3])),
            "window": 4,
            "statistics": statistics,
        }
    elif kind == "time":
        rows = sections["rows"] = {"every": lasting(0.002, 0.013, 0.4)}
        rows |= {"max_age": lasting(0.1, 1, 30)} if dice.random() < 0.7 else {}
        rows |= (
            {"window": lasting(0.01, 0.2), "statistics": statistics} if dice.random() < 0.5 else {}
        )
        if dice.random() < 0.3:
            sections["labelling"] = {"within": lasting(0.01, 0.2)}
    features = features if kind == "time" else ["a", "b"]
    return columns_of(features, classes=("0", "1") * (dice.random() < 0.8), **sections)


def random_period(dice, times, wild=False):
    """Each sensor's reports within `times`, as they came. Its switches never repeat."""
    logs = {}
    for topic, names in SENSORS.items():
        count = dice.choice([0, 1, 30, 400] if wild else [0, 2, 30, 30, 60])
        at = np.sort(dice.integers(times.start + 1, times.stop, count))
        order = dice.permutation(count) if dice.random() < 0.2 else np.arange(count)
        scale = 10.0 ** dice.integers(-9, 30) if wild else 1
        values = {
            name: (np.arange(count) + dice.integers(2)) % 2
            if name in ("y", "door")
            else dice.normal(size=count) * scale
            for name in names
        }
        values = {k: np.where(dice.random(count) < 0.02, np.nan, v) for k, v in values.items()}
        logs[topic] = at[order], {name: each[order] for name, each in values.items()}
    return logs


def joined(periods):
    return {
        topic: (
            np.concatenate([each[topic][0] for each in periods if topic in each]),
            {
                name: np.concatenate([each[topic][1][name] for each in periods if topic in each])
                for name in names
            },
        )
        for topic, names in SENSORS.items()
    }


def all_of(rows):
    return Rows.joined([Rows(np.zeros((0, 2)), np.zeros(0), np.zeros(0, int)), *rows.blocks])


@pytest.mark.parametrize("seed", range(40))
def test_changing_all_of_one_period_moves_no_answer_past_its_bound(monkeypatch, seed):
    dice = np.random.default_rng(seed)
    monkeypatch.setattr(spool, "BLOCK_BYTES", dice.choice([200, 2**20]))
    monkeypatch.setattr(spool, "MEMORY_BYTES", dice.choice([1000, 2**20]))
    monkeypatch.setattr(by_period, "MOST_TRIED", dice.choice([100, 2**14]))
    period = Period.of(dice.choice(["1h", "1d", "1w"]))
    first, changed = int(period.numbers(np.array(START))), int(dice.integers(PERIODS))
    spans = [period.times(range(first + each, first + each + 1)) for each in range(PERIODS + 1)]
    contents = [random_period(dice, times) for times in spans[:-1]]
    # What state a switch is in afterwards is a fact about later periods, so it is the same.
    after = {it: ([spans[changed + 1].start], {k: [0] for k in SENSORS[it]}) for it in SENSORS}
    columns = random_task(dice, period.length)
    terms = {"max_rows": int(dice.choice([1, 50, 10**6])), "holdout": 0.3, "protect": str(period)}
    job = job_of(columns=columns, is_named=True, counting=seed % 10 == 9, **terms)
    own = spans[changed]
    marks = [("1", None, START, own.start), ("0", "lab", own.stop, spans[-1].stop)][
        : dice.integers(3)
    ]

    def sides(content, own_marks):
        logs = joined([*contents[:changed], content, after, *contents[changed + 1 :]])
        logs = {topic: logs[topic] for topic in dice.permutation([*logs]).tolist()}  # first heard
        readings = stored(logs, [*marks, *own_marks], at_once=dice.choice([7, 100, 5000]))
        ready = Device().stance(job, readings)
        assert ready.terms.period == period
        return ready.training, ready.held_out

    marks.append(("0", None, spans[-1].start, spans[-1].stop))
    nothing = sides({}, [])
    weights = dice.normal(size=3) * 10.0 ** dice.integers(-2, 4)
    for content in (contents[changed], random_period(dice, own, wild=True)):
        something = sides(content, [("1", None, own.start, own.stop)] * dice.integers(2))
        for rows, without in zip(something, nothing, strict=True):
            others = (every := all_of(rows))[every.periods != first + changed]
            expected = all_of(without)
            np.testing.assert_array_equal(others.features, expected.features)
            np.testing.assert_array_equal(others.labels, expected.labels)
        for question in questions(weights, measured=not columns.classes):
            for mechanism in ("gaussian", "laplace"):
                door = door_for(question, mechanism)
                losses = [
                    loss(door, mechanism, *pair) for pair in zip(something, nothing, strict=True)
                ]
                assert sum(losses) <= SPEND
                assert min(losses) == 0


@pytest.mark.parametrize("seed", range(20))
def test_without_times_one_run_of_records_moves_no_answer_past_its_bound(monkeypatch, seed):
    """Also where a second log holds the same records, in other places."""
    dice = np.random.default_rng(seed)
    monkeypatch.setattr(spool, "BLOCK_BYTES", dice.choice([200, 2**20]))
    window, every, ahead = (int(each) for each in dice.integers([1, 1, 0], [9, 5, 3]))
    rules = {"every": every, "window": window, "statistics": [dice.choice(STATISTICS)]}
    sections = {"rows": rules, "labelling": {"within": ahead} if ahead else None}
    columns = columns_of(["a", "b"], **sections if seed % 4 else {})
    length = columns.shortest_period.length
    values = {"a": dice.normal(size=300), "b": dice.normal(size=300), "y": dice.integers(0, 2, 300)}
    is_in_the_run = np.arange(300) // length == dice.integers(300 // length)

    def sides(blank):
        log = {name: np.where(blank, np.nan, each) for name, each in values.items()}
        copy = {name: each[3 * length :] for name, each in log.items()}
        logs = {"one": (np.zeros(300), log), "two": (np.zeros(len(copy["y"])), copy)}
        readings = stored(dict(list(logs.items())[: 1 + seed % 2]), at_once=41, timing="none")
        ready = Device().stance(job_of(columns=columns, holdout=0.3), readings)
        assert ready.terms.period == columns.shortest_period
        return ready.training, ready.held_out

    pairs = list(zip(sides(False), sides(is_in_the_run), strict=True))
    for question in questions(dice.normal(size=3)):
        assert sum(loss(door_for(question), "gaussian", *pair) for pair in pairs) <= SPEND


def test_a_task_cannot_read_the_newest_reading_by_copying_it_into_every_row():
    minutes = np.arange(90)
    logs = {"sensor": (START + 60 * SECOND * minutes, {"a": minutes, "y": minutes == 89})}
    columns = columns_of(["a"], rows={"every": "2ms", "max_age": "61s"})
    rows = Device().stance(job_of(columns=columns, max_rows=30_002), stored(logs)).training
    assert rows.labelled == 2
    assert max(len(block.starts) for block in rows.blocks) == 2


def test_a_sensor_that_many_rooms_share_counts_once():
    times = START + 60 * SECOND * np.arange(60)
    logs = {f"{room}/climate": (times, {"a": times * 0, "y": times * 0}) for room in range(20)}
    logs["weather"] = times, {"wind": times * 0}
    columns = columns_of(["a", "wind"], rows={"every": "1m"})
    rows = Device().stance(job_of(columns=columns), stored(logs)).training
    assert (rows.places > 20, rows.labelled) == (True, 1)


def flat_with_a_door(reports, values, name="door"):
    times = START + 600 * SECOND * np.arange(6 * 30)
    logs = {"lab/climate": (times, {"a": times * 0, "y": times * 0})}
    logs["lab/door"] = [START + int(hours * HOUR) for hours in reports], {name: values}
    rules = {"every": "10m", "sensors": {name: {"max_age": "24h"}}}
    rows = (
        Device().stance(job_of(columns=columns_of([name, "a"], rows=rules)), stored(logs)).training
    )
    return rows.labelled, numbers_in(rows)


def test_each_hour_has_a_switchs_state_and_no_trace_of_when_it_was_reported():
    hours, states = flat_with_a_door([0.5, 10.5], [1, 0])
    assert (hours, states) == (30, [1] * 60 + [0] * 117)
    _, with_a_visit = flat_with_a_door([0.5, 10.5, 12.01, 12.02], [1, 0, 1, 0])
    assert with_a_visit == states


def test_a_measured_value_stands_only_in_its_own_hour_however_long_the_task_lets_it():
    assert flat_with_a_door([0.5, 10.5], [21.5, 0], "heat") == (2, [21.5] * 3 + [0] * 3)


def test_a_steady_on_off_sensor_brings_nothing_into_later_hours_even_when_it_falls_silent():
    assert flat_with_a_door(0.01 + np.arange(20) / 10, [0] * 9 + [1] * 11)[0] == 2


def test_a_switchs_state_is_never_taken_from_an_hour_that_cannot_pay():
    def flat(hours):
        times = START + 600 * SECOND * np.arange(6 * hours)
        door = [START, START + 2 * HOUR], {"door": [1, 0]}
        return stored({"lab/climate": (times, {"a": times * 0, "y": times * 0}), "lab/door": door})

    rules = {"every": "10m", "sensors": {"door": {"max_age": "24h"}}}
    device, terms = Device(), {"columns": columns_of(["door", "a"], rows=rules), "protect": "1d"}
    assert set(device.train_on(flat(10), **terms)) == {0, 1}
    assert set(device.train_on(flat(20), **terms)) == {0}


def test_a_switchs_state_is_spelt_as_it_was_last_reported():
    following = Following(Source(topic="heat"), Source(topic="y"))
    for hour, state in [(0, "true"), (1, "off"), (2, "on")]:
        following.hear("y", state, NOON + 3600 * hour)
    following.hear("heat", "1", NOON + 3600 * 5)
    columns = columns_of(
        ["heat"], classes=["off", "on", "true"], rows={"every": "1m", "max_age": "2h"}
    )
    (rows,) = Device().stance(job_of(columns=columns), following.readings).training.blocks
    assert rows.labels.tolist() == [1]


def test_a_device_refuses_a_recipe_that_holds_a_reading_over_later_records():
    packed = job_of(columns=columns_of(["a"], rows={"every": 1})).model_dump()
    packed["columns"]["recipe"]["inputs"][0]["max_age"] = 5000.0
    with pytest.raises(ValueError, match="its own record"):
        Job.model_validate(packed)


def test_thinning_keeps_the_few_labelled_rows_of_a_long_period():
    times = START + 60 * SECOND * np.arange(7 * 1440)
    marks = [("1", None, START + 50 * HOUR, START + 50 * HOUR + 300 * SECOND)]
    job = job_of(columns=columns_of(["a"]), protect="1w", max_rows=16)
    rows = Device().stance(job, stored({"sensor": (times, {"a": np.arange(len(times))})}, marks))
    assert (numbers_in(rows.training), rows.training.places) == (list(range(3000, 3005)), 16)


@pytest.mark.parametrize(
    ("owners", "offer", "named", "timing", "expected"),
    [
        ("1h", "1w", None, "calendar", "1w"),
        ("1h", "reading", None, "calendar", "1h"),
        ("1h", "reading", None, "own", "1h"),
        ("1h", "1w", None, "none", "reading"),
        ("5h", "1d", None, "calendar", "25h"),
        ("30d", "1h", None, "calendar", "30d"),
        ("reading", "reading", None, "calendar", "reading"),
        ("1h", "1d", True, "calendar", "1d"),
        ("1h", "reading", True, "none", "reading"),
        ("1h", "reading", True, "calendar", "longer_period_required"),
        ("1d", "1h", True, "calendar", "longer_period_required"),
        ("1h", "90m", True, "calendar", "longer_period_required"),
        ("1h", "1d", True, "none", "needs_times"),
        ("device", "1w", None, "calendar", "device_unit_required"),
    ],
)
def test_no_task_goes_below_the_owners_period(owners, offer, named, timing, expected):
    readings = stored({"sensor": ([START], {"n": [1], "y": [1]})}, timing=timing)
    stance = Device(protect=owners).stance(job_of(protect=offer, is_named=named), readings)
    assert (str(stance.terms.period) if isinstance(stance, Ready) else stance) == expected


periods = st.one_of(
    st.sampled_from([READING, DEVICE, DAY, WEEK]),
    st.builds("{}{}".format, st.integers(1, 99), st.sampled_from([*"smhd", " records"])).map(
        Period.of
    ),
)


@given(periods, periods, st.sampled_from([None, "1s", "7m", "2d", 64]), st.booleans())
def test_every_period_holds_the_owners_whole_and_each_step_down_lies_in_the_last(
    owners, offer, window, named
):
    rules = {"rows": {"every": window, "window": window}} if window else {}
    job = job_of(columns=columns_of(["a"], **rules), is_named=named or None)
    try:
        made = [
            protected_period(job, each, owners, has_times=True)
            for each in ([offer] if named else CANDIDATES)
        ]
    except Unfit:
        return
    for longer, shorter in pairwise(made):
        assert shorter.lies_within(longer)
    assert all(each >= max(owners, job.columns.shortest_period) for each in made)
    assert not owners.is_time or all(owners.lies_within(each) for each in made)


@given(periods)
def test_a_period_reads_back_as_it_is_spelt(period):
    assert Period.of(str(period)) == Period.of(f" {period} ".upper()) == period


def minutes(numbers, **columns):
    times = START + 60 * SECOND * np.array(numbers, np.int64)
    return times, {name: np.broadcast_to(cells, len(times)) for name, cells in columns.items()}


@pytest.mark.parametrize("unit", ["period", "device"])
@pytest.mark.parametrize("is_spent", [True, False])
def test_a_mark_counts_only_in_time_that_pays(unit, is_spent):
    marks = [("1", None, START + 5 * HOUR, START + 6 * HOUR)]
    logs = {"A": minutes([0, 290, 600], a=1), "B": minutes([301], b=1, y=1)}
    readings, device = stored(logs if is_spent else {"A": logs["A"]}, marks), Device()
    if is_spent:
        device.train_on(readings, columns=columns_of(["b"]))
    columns = columns_of(["a"], rows={"every": "10m", "max_age": "2h"})
    guarantee = GUARANTEE.replace(unit=unit) if unit == "device" else GUARANTEE
    ready = device.stance(job_of(7, columns, guarantee, protect="1d"), readings)
    assert not Census(classes=2).compute(ready.training).any()


def test_a_spent_hour_moves_no_row_of_a_whole_device():
    def rows(spent):
        taken = [*range(spent), *range(60, 660)]
        logs = {"A": minutes(taken, a=taken, y=1), "B": minutes([0], b=1, z=1)}
        readings, device = stored(logs), Device()
        device.train_on(readings, columns=columns_of(["b"], label="z"))
        job = job_of(7, columns_of(["a"], rows={"every": 2}), GUARANTEE.replace(unit="device"))
        return numbers_in(device.stance(job, readings).training)

    assert rows(0) == rows(1) == list(range(61, 660, 2))


def test_one_hour_does_not_decide_which_others_pay_where_the_owner_protects_readings():
    def hours_left(extra):
        logs = {
            "A": minutes([0, *extra, 47 * 60], a=1, y=1),
            "B": minutes(range(1, 48 * 60, 60), b=1, z=1),
        }
        readings, device = stored(logs), Device(protect="reading")
        device.train_on(readings, columns=columns_of(["a"]), is_named=True)
        job = job_of(7, columns_of(["b"], label="z"), is_named=True)
        return PeriodCount().compute(device.stance(job, readings).training).sum()

    assert abs(hours_left([]) - hours_left([23 * 60 + 40])) <= 1


def test_where_the_owner_protects_readings_a_job_charges_none_that_are_yet_to_come():
    device, start = Device(protect="reading"), 10**7  # in minutes, so after today
    for count in (10, 20):
        readings = stored({"A": minutes(range(start, start + count), n=range(count), y=1)})
        used = device.train_on(readings, protect="1w")
    assert used == list(range(10, 20))


@pytest.mark.parametrize("records", [10, 30])
def test_no_count_of_readings_decides_whether_sensors_can_be_joined(records):
    logs = {"lab/b": minutes(range(records), b=1, y=1), "weather": minutes(range(10), a=1)}
    store, sources = (readings := stored(logs)).store, readings.sources
    on_its_own_clock = store.stream(Identity("lab/a", Part(), "own"))
    store.append(on_its_own_clock, Batch(np.arange(20) * HOUR, {"a": Column(np.ones(20))}))
    job = job_of(columns=columns_of(["a", "b"], rows={"every": "1m"}))
    stance = Device().stance(job, Readings(store, [*sources, Source(topic="{room}/a")]))
    assert isinstance(stance, Ready)
