"""Readings from topics and scripts."""

import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_agent.inspection.summary import summarise
from edge_agent.settings import AgentSettings
from edge_agent.sources.settings import Source
from fedmq_core.errors import UserError
from tests.support.sources import NOON, Following, seconds
from tests.support.waiting import wait_for

EARLIER = NOON - 100
TELEGRAF = {"name": "air", "tags": {}, "fields": {"t": 21.5}, "timestamp": EARLIER}


@pytest.mark.parametrize(
    ("topic", "payload", "values", "time"),
    [
        ("home/t", "21.5", {"t": 21.5}, NOON),
        ("home/t", " 21.5 °C\n", {"t": 21.5}, NOON),
        ("home/t", {"value": 21.5}, {"t": 21.5}, NOON),
        ("node/binary_sensor/door/state", "ON", {"door": 1}, NOON),
        (
            "zigbee2mqtt/a",
            {"t": 21.5, "contact": False, "x": None},
            {"t": 21.5, "contact": 0},
            NOON,
        ),
        ("zigbee2mqtt/a", {"t": 1, "last_seen": EARLIER * 1000}, {"t": 1}, EARLIER),
        ("tele/a/SENSOR", {"Time": "1970-01-01T00:01:00", "AM": {"T": 2}}, {"AM.T": 2}, NOON),
        (
            "esp",
            {"t": "21,5 °C", "millis": 1.5e9, "time": "1970-01-01T00:00:12Z"},
            {"t": 21.5, "millis": 1.5e9},
            NOON,
        ),
        ("script", "t=21,5 Temp=3*C", {"t": 21.5, "Temp": 3}, NOON),
        (
            "senml",
            [{"bn": "a", "bu": "%RH", "v": 20}, {"u": "lat", "v": 60}],
            {"a": 20, "a.lat": 60},
            NOON,
        ),
        ("imu", {"a": [1, 2]}, {"a.1": 1, "a.2": 2}, NOON),
        ("telegraf/air", TELEGRAF, {"t": 21.5}, EARLIER),
        ("telegraf/air", {"metrics": [TELEGRAF]}, {"t": 21.5}, EARLIER),
        (
            "telegraf/air",
            f"air,host=pi t=21.5,n=3i {EARLIER}000000000",
            {"t": 21.5, "n": 3},
            EARLIER,
        ),
        (
            "senml",
            [{"bn": "urn:a:", "bt": NOON, "bv": 20, "n": "t", "t": -100, "v": 1.5}],
            {"t": 21.5},
            EARLIER,
        ),
        (
            "senml",
            [{"n": "t", "v": 2, "t": -100}, {"n": "on", "vb": True, "t": -100}],
            {"t": 2, "on": 1},
            EARLIER,
        ),
        ("script", "t=21.5'C rh: 40%", {"t": 21.5, "rh": 40}, NOON),
    ],
)
def test_what_sensors_publish(topic, payload, values, time):
    following = Following(topic="#")
    following.hear(topic, payload)
    found = summarise(following.readings.feeds)
    assert {name: column.mean for name, column in found.items() if column.count} == values
    assert seconds(following.readings) == [time]


KEYS = st.sampled_from(
    [
        "n",
        "v",
        "t",
        "bn",
        "bt",
        "time",
        "value",
        "fields",
        "tags",
        "name",
        "metrics",
        "model",
        "id",
        "",
        "\ud800",
        "\0series",
    ]
)
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5) | KEYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.lists(DOCUMENTS.map(json.dumps) | st.text('a1=:, "\\\n{[.', max_size=20), max_size=5))
def test_no_payload_spoils_the_next(payloads):
    following = Following(topic="#")
    for payload in [*payloads, "[" * 100_000, "x" * 200_000]:
        following.hear("noise", payload)
    following.hear("noise", {"good": 1}, at=NOON + 1)
    assert summarise(following.readings.feeds)["good"].count == 1


def test_a_retained_message_counts_once_across_restarts(tmp_path):
    for at, payload, retained in [(0, "1", True), (1, "1", True), (2, "1", False), (3, "2", True)]:
        following = Following(topic="t", database=tmp_path / "db")
        following.hear("t", payload, NOON + at, retained)
        following.store.save()
    assert seconds(following.readings) == [NOON, NOON + 2, NOON + 3]


def test_a_reading_that_is_delivered_again_counts_once():
    following = Following(topic="t")
    for at, value in [(0, 1), (1, 2), (0, 1), (1, 2), (1, 3)]:
        following.hear("t", {"t": value, "timestamp": NOON + at})
    assert following.cells("t") == ["1", "2", "3"]


def test_patterns_give_rooms_and_names_and_pass_over_commands():
    following = Following(
        Source(topic="z/{room}_climate/#", rename={"Temp": "temperature"}),
        Source(topic="esp/{room}/{sensor}/state"),
    )
    following.hear("z/guest_room_climate", {"temp": 1})
    following.hear("z/guest_room_climate/set", {"temp": 2})
    following.hear("z/hall_door", {"temp": 3})
    following.hear("esp/hall/temperature/state", "4")
    assert following.cells("temperature", "guest_room") == ["1"]
    assert following.cells("temperature", "hall") == ["4"]


@pytest.mark.parametrize(
    "program",
    [
        "print('t,rh'); print('21.5,40')",
        "print('Sensor found, starting'); print('t=21.5 rh=40')",
        "import json, time; print(json.dumps({'t': 21.5})); time.sleep(99)",
        "import time\nwhile True: print('t=21.5'); time.sleep(0.02)",
    ],
    ids=["once", "with a banner", "hanging", "for ever"],
)
def test_a_script_keeps_giving_readings(program):
    following = Following(command=[sys.executable, "-c", program], every="50ms", timeout="500ms")
    try:
        wait_for(lambda: following.cells("t")[:2] == ["21.5"] * 2)
    finally:
        following.follower.stop()


def test_a_script_gets_no_shell_and_its_failure_is_told():
    following = Following(
        Source(command=["echo", "t=1", ";", "false"]),
        Source(command="false"),
        Source(command="./absent"),
    )
    echo, failing, absent = following.sensing.followers
    wait_for(lambda: following.cells("t") and failing.problems)
    assert (echo.problems, failing.problems) == ({}, {"": "false failed with exit code 1"})
    assert "cannot run ./absent" in absent.problems[""]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"source": [{"topic": "a"}]}, r"\[local_broker\]"),
        ({"predictions": {"home_assistant": True}}, r"\[local_broker\]"),
        ({"source": [{"topic": "a/#/b"}]}, "whole level"),
        ({"source": [{"topic": "a/{rom}"}]}, "Use {room}"),
        ({"source": [{"file": "a", "command": "b"}]}, "one of file"),
        ({"source": [{"fiel": "a"}]}, "Did you mean 'file'"),
        ({"source": [{"sqlite": "a"}]}, "table"),
        ({"source": [{"file": "a", "timezone": "Mars"}]}, "Europe/Paris"),
        ({"data": "a", "source": [{"file": "a"}]}, "Keep one"),
        ({"data": "/*.jsonl", "predictions": {"file": "/p.jsonl"}}, "would read the predictions"),
        ({"predictions": {"topic": "a/{room}"}}, "without wildcards"),
        ({"source": {"file": "a"}}, r"\[\[source\]\]"),
        ({"source": [{"file": "{Room}.csv"}]}, "only {room}"),
        ({"source": [{"command": "a | b"}]}, "sh -c"),
        ({"source": [{"command": "a", "every": 30}]}, '"10s"'),
        ({"store": {"max_size": 500}}, "500MB"),
    ],
)
def test_a_mistake_in_the_sources_gets_a_message(settings, message):
    with pytest.raises(UserError, match=message):
        AgentSettings.check(settings, source="agent.toml")


def test_a_script_whose_command_has_changed_can_keep_its_readings(tmp_path):
    following = Following(command="echo t=1", database=tmp_path / "db")
    wait_for(lambda: following.cells("t"))
    following.store.save()
    changed = {"command": "true", "database": tmp_path / "db"}
    assert "'echo t=1' belong to no source" in Following(**changed).readings.orphans[0]
    assert Following(**changed, known_as="echo t=1").cells("t") == ["1"]
