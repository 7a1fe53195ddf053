"""Joins, windows and labels, against plain loops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.formats.names import Unfit
from edge_agent.rows import grid
from edge_agent.rows.making import row_makers
from edge_agent.rows.permit import EVERYTHING
from edge_agent.sources.once import read_file
from edge_agent.sources.settings import Source
from fedmq_core.errors import UserError
from fedmq_core.learning.rows import NO_CLASS
from fedmq_core.tasks.task import Task
from tests.support.sources import NOON, Following

STATISTICS = {
    "mean": np.mean,
    "std": np.std,
    "min": np.min,
    "max": np.max,
    "range": np.ptp,
    "rms": lambda values: np.sqrt(np.mean(np.square(values))),
    "change": lambda values: values[-1] - values[0],
}


def schema(features=("a",), **sections):
    values = {"label": "y", "classes": ["no", "yes"], "features": list(features), **sections}
    return Task.check(values, source="the task").columns


def made(readings, columns, labelled=True):
    """(room, seconds after noon) -> the features and the label, of the complete rows."""
    found = {}
    for maker in row_makers(readings, columns, labelled=labelled):
        for numbers in maker.numbers(EVERYTHING):
            features = maker.features(numbers, EVERYTHING)
            labels = maker.rows(numbers, EVERYTHING).labels if labelled else [None] * len(numbers)
            rows = zip(
                maker.times(numbers), features, labels, maker.complete(features), strict=True
            )
            for time, row, label, is_complete in rows:
                if is_complete:
                    found[maker.scene.lead.room, time / 1e6 - NOON] = (row.tolist(), label)
    return found


def heard(**sensors):
    following = Following(topic="+")
    for name, readings in sensors.items():
        for second, value in sorted(readings.items()):
            following.hear(name, str(value), NOON + second)
    return following


def logged(path, seconds, values=None):
    rows = zip(seconds, seconds if values is None else values, strict=True)
    path.write_text("time,a,y\n" + "".join(f"{NOON + at},{value},no\n" for at, value in rows))
    return path


def last(readings, second, max_age):
    return next(
        (readings[at] for at in range(second, second - max_age, -1) if at in readings), None
    )


SENSOR = st.dictionaries(st.integers(0, 60), st.integers(-9, 9), min_size=1)


@given(SENSOR, SENSOR, st.integers(1, 5), st.integers(1, 9), st.integers(1, 70))
def test_sensors_are_joined_by_last_value_within_their_own_ages(a, b, every, age, age_of_b):
    rules = {
        "every": f"{every}s",
        "max_age": f"{age}s",
        "sensors": {"b": {"max_age": f"{age_of_b}s"}},
    }
    rows = made(heard(a=a, b=b).readings, schema("ab", rows=rules), labelled=False)
    expected = {at: [last(a, at, age), last(b, at, age_of_b)] for at in range(0, 70, every)}
    assert all(row == expected[at] for (_, at), (row, _) in rows.items())
    whole = {at for at, row in expected.items() if None not in row and at <= min(max(a), max(b))}
    assert whole <= {at for _, at in rows}


@given(SENSOR, st.integers(1, 5), st.integers(1, 12), st.integers(1, 9))
def test_windows_weigh_each_reading_by_how_long_it_stood(a, every, window, age):
    rules = {"every": f"{every}s", "window": f"{window}s", "max_age": f"{age}s"}
    columns = schema(rows=rules | {"statistics": list(STATISTICS)})
    rows = made(heard(a=a).readings, columns, labelled=False)
    windows = {
        at: [last(a, it, age) for it in range(at - window, at)]
        for at in range(0, max(a) + 1, every)
    }
    expected = {
        at: values for at, values in windows.items() if None not in [*values, last(a, at, age)]
    }
    assert {at for _, at in rows} == set(expected)
    for (_, at), (row, _) in rows.items():
        assert row == pytest.approx([of(expected[at]) for of in STATISTICS.values()], abs=1e-6)


def test_windows_of_records_cross_the_stores_blocks(tmp_path):
    values = np.random.default_rng(0).normal(1e4, 1, 40_000).round(3)
    rules = {"every": 64, "window": 128, "statistics": [*STATISTICS, "slope"]}
    rows = made(read_file(logged(tmp_path / "a.csv", range(40_000), values)), schema(rows=rules))
    assert [at for _, at in rows] == list(range(127, 40_000, 64))
    for (_, at), (row, _) in rows.items():
        window = values[int(at) - 127 : int(at) + 1]
        expected = [
            *(of(window) for of in STATISTICS.values()),
            np.polyfit(range(128), window, 1)[0],
        ]
        assert row == pytest.approx(expected, abs=1e-5)


BREAKS = {
    "gap": [[*range(100), *range(104, 204)]],
    "clock set back": [[*range(100), *range(50, 150)]],
    "clock leapt": [[*range(100), *range(10**6, 10**6 + 100)]],
    "two files": [range(100), range(100, 200)],
}


@pytest.mark.parametrize("kind", BREAKS)
@pytest.mark.parametrize("rules", [{"every": "1s", "window": "10s"}, {"every": 1, "window": 10}])
def test_no_window_spans_a_break(tmp_path, kind, rules):
    values = iter([1] * 100 + [2] * 100)
    for number, seconds in enumerate(BREAKS[kind]):
        logged(tmp_path / f"{number}.csv", seconds, [next(values) for _ in seconds])
    columns = schema(rows=rules | {"statistics": ["mean"]})
    makers = row_makers(Following(file=tmp_path / "*.csv").poll(), columns)
    means = [
        it.features(numbers, EVERYTHING) for it in makers for numbers in it.numbers(EVERYTHING)
    ]
    found, counts = np.unique(np.concatenate(means), return_counts=True)
    assert found[~np.isnan(found)].tolist() == [1, 2]
    assert min(counts[:2]) >= 89


def test_rooms_have_their_own_rows_and_share_what_has_no_room():
    following = Following(Source(topic="in/{room}"), Source(topic="b"))
    following.hear("b", "5")
    for room, value in [("hall", 1), ("attic", 2)]:
        following.hear(f"in/{room}", {"a": value})
    rows = made(following.readings, schema("ab", rows={"every": "1m"}), labelled=False)
    assert rows == {("hall", 0): ([1, 5], None), ("attic", 0): ([2, 5], None)}
    with pytest.raises(Unfit, match=r"\[rows\]"):
        row_makers(following.readings, schema("ab"), labelled=False)


@given(st.lists(st.integers(0, 9), min_size=8, max_size=30), st.integers(1, 5))
def test_a_label_from_the_future_sees_only_what_comes_after_the_row(values, within):
    labelling = {"sensor": "a", "above": 7, "within": f"{within}s"}
    readings = heard(a=dict(enumerate(values))).readings
    rows = made(readings, schema(rows={"every": "1s"}, labelling=labelling))
    for at, value in enumerate(values):
        future = values[at + 1 : at + 1 + within]
        assert rows["", at] == ([value], max(future) > 7 if len(future) == within else NO_CLASS)


def test_a_label_comes_from_another_sensor_and_a_person_has_the_last_word():
    following = heard(a=dict.fromkeys(range(20), 0), pir={0: "OFF", 4: "ON"})
    rules = {"every": "2s", "window": "2s", "sensors": {"pir": {"max_age": "12s"}}}
    following.labels.add("Y", "no", None, (NOON + 6) * 10**6, (NOON + 11) * 10**6)
    following.labels.add("y", "no", "another room", 0, 2**60)
    rows = made(following.readings, schema(rows=rules, labelling={"sensor": "pir"}))
    assert [label for _, label in rows.values()] == [0, 1, 1, 0, 0, 1, 1, NO_CLASS, NO_CLASS]


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"labelling": {"sensor": "A", "above": 1}}, "also a feature"),
        ({"rows": {"every": "1m", "window": 10}}, "mix times with numbers"),
        ({"rows": {"every": "1m", "statistics": ["mean"]}}, "need a window"),
        ({"rows": {"every": "soon"}}, "should be a time"),
        ({"rows": {"every": "1s", "sensors": {"aa": {"max_age": "1h"}}}}, "Did you mean 'a'"),
        ({"rows": {"every": "1ms", "max_age": "1d"}}, "would feed over"),
    ],
)
def test_a_mistake_in_the_recipe_gets_a_message(sections, message):
    with pytest.raises(UserError, match=message):
        schema(**sections)


def test_a_sensor_that_is_slower_than_the_look_ahead_does_not_label_its_own_row():
    readings = heard(a={0: 1, 4: 9, 8: 1, 12: 1}).readings
    labelling = {"sensor": "a", "above": 7, "within": "2s"}
    rows = made(readings, schema(rows={"every": "1s"}, labelling=labelling))
    assert [rows["", at][1] for at in range(8)] == [
        NO_CLASS,
        NO_CLASS,
        1,
        1,
        NO_CLASS,
        NO_CLASS,
        0,
        0,
    ]


def test_only_a_rows_own_readings_need_fit_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MAX_READINGS", 25_000)
    readings = read_file(logged(tmp_path / "a.csv", range(100_000)))
    rules = {"every": "2h", "window": "2h", "statistics": ["max"]}
    rows = made(readings, schema(rows=rules))
    assert [row for row, _ in rows.values()] == [[at - 1] for at in range(7200, 100_000, 7200)]
    with pytest.raises(Unfit, match="Shorten"):
        made(readings, schema(rows=rules | {"window": "10h"}))


@pytest.mark.parametrize("field", ["every", "window"])
def test_a_recipe_from_the_wire_counts_whole_records(field):
    with pytest.raises(ValueError, match="whole numbers"):
        schema(rows={"every": 2, "window": 4}).recipe.replace(**{field: 1.5})


@pytest.mark.parametrize(
    ("second", "expected"), [(range(19), [1] * 20), (range(10, 20), [1] * 10 + [2] * 10)]
)
def test_sensors_of_one_name_take_turns_but_are_not_mixed(second, expected):
    following = Following(topic="+")
    first = range(20 if second.start == 0 else 10)
    for at in range(20):
        following.hear("lead", {"a": 0}, NOON + at)
        following.hear("lead", {"a": 0}, NOON + at + 0.5)
        for value, seconds in enumerate([first, second], 1):
            if at in seconds:
                following.hear(f"sensor{value}", {"b": value}, NOON + at)
    rows = made(following.readings, schema("ab", rows={"every": "1s"}), labelled=False)
    assert [rows["", at][0][1] for at in range(20)] == expected
