"""How live models reach devices, and what they then say about new readings."""

import json
import math

import numpy as np
import pytest

from coordinator.registry import Registry
from edge_agent.predictions.outlets import Publisher
from edge_agent.predictions.trails import Moment
from edge_agent.predictions.watch import Prediction, Watch
from fedmq_core.learning.predictor import Predictor, Scaling
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.live_models import LiveModel, SignedModel
from fedmq_core.protocol.messages import Deployment, RollCall
from fedmq_core.protocol.topics import Packet
from fedmq_core.tasks.task import Task
from tests.support.data import readings, task
from tests.support.sources import NOON, Following


def sign_of_the_sum(features="a", name="sign", **sections):
    values = {"label": "y", "classes": ["-", "+"], "features": list(features), **sections}
    columns = Task.model_validate(values).columns
    ones = np.ones(len(columns.features))
    predictor = Predictor(scaling=Scaling(centre=0 * ones, spread=ones), weights=np.append(ones, 0))
    return LiveModel(
        format=1, task=name, number=7, columns=columns, predictor=predictor, priorities=[1.0, 1.0]
    )


class Watching(Following):
    def __init__(self, model, **source):
        super().__init__(**source)
        self.watch = Watch(model, self.readings, stale_after=None)

    def at(self, second, **messages):
        """What is said then: the row's second, and its class or None."""
        for topic, value in messages.items():
            self.hear(topic, str(value), NOON + second)
        self.poll()
        found = self.watch.predictions(Moment(second, NOON + second))
        return [(each.time / 1e6 - NOON, each.outcome) for each in found]


def test_rows_by_time_come_once_each_and_stop_while_a_sensor_is_stale():
    rules = {"every": "10s", "max_age": "25s", "sensors": {"b": {"max_age": "1h"}}}
    watching = Watching(sign_of_the_sum("ab", rows=rules), topic="+")
    assert watching.at(1, a=1) == []
    assert [outcome for _, outcome in watching.at(2, b=1)] == [None]
    assert watching.at(10.1) == []
    assert watching.at(11) == [(10, "+")]
    assert watching.at(12, a=-5) == []
    assert watching.at(31) == [(20, "-"), (30, "-")]
    assert watching.at(41) == [(40, None)]
    assert watching.at(51) == watching.at(9000) == watching.at(9001, b=9) == []
    assert watching.at(9002, a=-5) == []
    assert watching.at(9011) == [(9010, "+")]
    assert watching.at(9012, a="unavailable") + watching.at(9021) == [(9020, None)]


@pytest.mark.parametrize("rows", [None, {"every": "10s"}, {"every": "7s", "max_age": "1m"}])
def test_sleeping_for_as_long_as_a_watch_allows_delays_no_news(rows):
    def news(pause):
        watching = Watching(sign_of_the_sum(rows=rows), topic="a")
        second, said = 1, [watching.at(0), watching.at(1, a=1)]
        while (second := second + pause(watching.watch, Moment(second, NOON + second))) < 700:
            said += [(math.floor(second), outcome) for _, outcome in watching.at(second)]
        return said

    assert news(lambda watch, now: watch.pause(now) + 0.01) == news(lambda *_: 0.25)


def test_each_message_is_a_row_until_the_room_falls_silent():
    watching = Watching(sign_of_the_sum(), topic="a")
    assert watching.at(0) == []
    assert [watching.at(second, a=value) for second, value in [(1, 1), (2, -1)]] == [
        [(1, "+")],
        [(2, "-")],
    ]
    assert (watching.at(500), watching.at(700), watching.at(800)) == ([], [(700, None)], [])


@pytest.mark.parametrize(
    "rules", [None, {"every": 2, "window": 4}, {"every": "2s", "window": "4s"}]
)
def test_a_logs_history_is_passed_over_and_its_new_rows_are_not(tmp_path, rules):
    def write(name, seconds, mode="a"):
        with (tmp_path / name).open(mode) as file:
            file.write("time,a\n" * (mode == "w") + "".join(f"{NOON + at},1\n" for at in seconds))

    def said(second):
        return [time for time, outcome in watching.at(second) if outcome and time > 110]

    write("1.csv", range(100), "w")
    watching = Watching(sign_of_the_sum(rows=rules), file=tmp_path / "*.csv")
    assert watching.at(4990) + watching.at(5000) == [(4990, None)]
    write("1.csv", range(5000, 5030))
    times = said(5030)
    write("1.csv", range(5030, 5060))
    times += said(5045) + said(5060)
    assert len(set(np.diff(times))) == 1
    assert times[0] < 5006 < 5057 < times[-1]
    write("2.csv", range(5060, 5080), "w")
    assert len(said(5080)) >= 7
    write("2.csv", range(4000, 4020))  # the clock was set back
    assert min(said(5100)) < 4010


class Link:
    def __init__(self):
        self.packets = []
        self.send = self.packets.extend


def test_a_partial_message_is_passed_over_and_a_missing_value_is_not():
    watching = Watching(sign_of_the_sum("ab"), topic="t")
    assert watching.at(0, t='{"a": 1, "b": 1}') == [(0, "+")]
    assert watching.at(1, t='{"a": -1}') + watching.at(2, t='{"battery": 9}') == []
    assert watching.at(3, t='{"a": 1, "b": null}') == [(3, None)]


def test_a_dead_logger_is_stale_by_its_shortest_age(tmp_path):
    (tmp_path / "log.csv").write_text(f"time,a,b\n{NOON},1,1\n")
    rules = {"every": "1s", "sensors": {"b": {"max_age": "24h"}}}
    watching = Watching(sign_of_the_sum("ab", rows=rules), file=tmp_path / "log.csv")
    assert [outcome for _, outcome in watching.at(1) + watching.at(70)] == ["+", None]


def test_a_room_follows_one_feed_until_that_stops():
    watching, said = Watching(sign_of_the_sum(), topic="+"), []
    for second in range(20):
        messages = {"x": '{"a": 1}'} if second < 10 else {}
        said += [it for _, it in watching.at(second, **messages, y='{"a": -1}')]
    assert "".join(said) == "+" * 10 + "-" * (len(said) - 10)
    assert len(said) >= 17


def test_a_prediction_that_is_no_longer_made_is_withdrawn():
    watching, link = Watching(sign_of_the_sum(), topic="a"), Link()
    watching.at(0, a=1)
    watching.watch = Watch(sign_of_the_sum("ab"), watching.readings, None, watching.watch.rooms)
    assert watching.at(1, a=1) == [(1, None)]
    old = Prediction(sign_of_the_sum(), "gone", 0, "+").json().encode()
    for topic, payload in [("p/sign/gone", old), ("p", b"online"), ("other/sign", old)]:
        Publisher(link, "p", None).hear(Packet(topic, payload, retain=True))
    assert [(it.topic, json.loads(it.payload)["available"]) for it in link.packets] == [
        ("p/sign/gone", False)
    ]


def test_names_stay_within_their_level_of_the_topic():
    link = Link()
    Publisher(link, "p", None).send([Prediction(sign_of_the_sum(name="a/#+\0%"), "Küche 2", 0)])
    (packet,) = link.packets
    assert packet.topic == "p/a%2F%23%2B%00%25/Küche 2"
    assert json.loads(packet.payload)["task"] == "a/#+\0%"


def held(memory, name="d0"):
    return {task: model.number for task, model in memory.devices[name].agent.shelf.models.items()}


def test_the_live_model_reaches_every_device_over_a_bad_link_and_then_rests(memory):
    memory.add_several(2)
    memory.lose("deployment", "d0")
    model = memory.model_of(task(private=False))
    memory.run_for(600)
    assert (held(memory), held(memory, "d1")) == ({}, {"state": 1})
    assert len(memory.sent_of("deployment")) < 15
    memory.heal()
    memory.add("late")
    memory.run_until(lambda: held(memory) and held(memory, "late"), seconds=301)
    sent = len(memory.sent_of("deployment"))
    memory.restart("d0")
    memory.run_for(1000)
    assert len(memory.sent_of("deployment")) == sent
    live, (features, _) = memory.devices["d0"].agent.shelf.models["state"], readings(100, 5)
    _, chances = live.predictor.decide(features, live.priorities)
    np.testing.assert_allclose(chances, model.predict_proba(features), atol=1e-5)


def test_a_rollback_reaches_the_device_and_a_replay_does_not_undo_it(memory):
    memory.add("d0")
    registry = Registry(memory.database)
    for number in (1, 2):
        registry.promote(memory.train(task(private=False)).id)
        memory.run_for(5)
        assert held(memory) == {"state": number}
    registry.roll_back("state")
    memory.run_for(2)
    memory.cut_off.add("d0")
    memory.restart("d0")
    agent = memory.devices["d0"].agent
    for packet in memory.sent_of("deployment"):
        agent.receive(packet, memory.now)
    assert (held(memory), agent.dropped) == ({"state": 1}, {"replayed": 3})


def test_a_model_that_comes_after_a_later_roll_call_is_not_taken(memory):
    memory.add("d0")
    memory.as_coordinator("d0", RollCall(call=2**62))
    signed = SignedModel.of(sign_of_the_sum(), "simulation", memory.keys)
    memory.as_coordinator("d0", Deployment(call=2**62 - 1, model=signed))
    assert held(memory) == {}


def test_a_model_that_the_fleet_did_not_sign_is_not_used(memory):
    memory.add("d0")
    for fleet, keys in [("simulation", PrivateKeys.generate()), ("other", memory.keys)]:
        memory.as_coordinator(
            "d0", Deployment(call=2**62, model=SignedModel.of(sign_of_the_sum(), fleet, keys))
        )
    assert (held(memory), memory.devices["d0"].agent.dropped) == ({}, {"forged": 2})
    memory.train(task(private=False))
    memory.run_for(5)
    (path,) = memory.folder.glob("d0.state/models/*")
    path.write_bytes(path.read_bytes().replace(b"idle", b"IDLE"))
    memory.restart("d0")
    assert held(memory) == {}
    memory.run_until(lambda: held(memory), seconds=5)
