"""Follows docs/examples.md with real processes, Mosquitto and simulated sensors."""

import json
import re
import shlex
import subprocess
import time
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from edge_agent.state import StateDirectory
from tests.support.fleets import run
from tests.support.mosquitto import Mosquitto, program
from tests.support.waiting import wait_for

PAGE = (Path(__file__).parent.parent / "docs/examples.md").read_text()
ROOMS = ["office", "lab", "Küche"]


class Example:
    def __init__(self, fleet, title, replacements):
        (text,) = (section for section in PAGE.split("\n## ") if section.startswith(title))
        for old, new in replacements.items():
            text = text.replace(old, str(new))
        self.fleet, self.state = fleet, fleet.folder / "pi"
        settings, task = re.findall("```toml\n(.*?)```", text, re.DOTALL)
        scripts = "".join(re.findall("```sh\n(.*?)```", text, re.DOTALL))
        self.commands = [shlex.split(line, comments=True) for line in scripts.splitlines()]
        (fleet.folder / re.search(r"fedmq train (\S+)", text)[1]).write_text(task)
        fleet.bring_up()
        fleet.join("pi", fleet.fedmq("invite", "pi").stdout.strip())
        with (self.state / "agent.toml").open("a") as file:
            file.write(f"\n{settings}\n[store]\nwrite_every = '1s'\n")

    def follow(self):
        """Runs the page's fedmq commands, and gives what the last one printed."""
        for words in self.commands:
            place = {"fedmq": ["--fleet", self.fleet.path], "fedmq-agent": ["--state", self.state]}
            if words[0] in place:
                printed = run(*words, *place[words[0]], cwd=self.fleet.folder).stdout
        return printed

    def rooms_with(self, records):
        state = StateDirectory(self.state)
        feeds = state.readings(state.settings_with({})).feeds
        return {feed.room for feed in feeds if len(feed.stream) == records}

    def check(self, *options):
        return run("fedmq-agent", "check", "--state", self.state, *options).stdout


@pytest.fixture
def local(tmp_path):
    (tmp_path / "local").mkdir()
    broker = Mosquitto(tmp_path / "local")
    broker.options.append("max_queued_messages 100000")
    broker.start()
    yield broker
    broker.stop()


def climate(occupied, generator):
    temperature, co2, light = generator.normal(size=3) * [0.4, 60, 60] + [20, 450, 150]
    readings = {"temperature": temperature + occupied, "co2": co2 + 300 * occupied}
    return readings | {"illuminance": light + 250 * occupied, "linkquality": 120}


def days_of_messages(room, seed, has_presence):
    generator, occupied = np.random.default_rng(seed), False
    for minutes_ago in range(14 * 1440, 0, -12):
        seen = {
            "last_seen": datetime.fromtimestamp(time.time() - 60 * minutes_ago, UTC).isoformat()
        }
        if generator.random() < 0.1:
            occupied = not occupied
            yield f"zigbee2mqtt/{room}_door", {"contact": generator.random() < 0.5, **seen}
            if has_presence:
                yield f"zigbee2mqtt/{room}_presence", {"presence": occupied, **seen}
        yield f"zigbee2mqtt/{room}_climate", climate(occupied, generator) | seen


def test_room_occupancy_from_zigbee2mqtt(fleet, local):
    example = Example(fleet, "Room occupancy", {"1883": local.port})
    fleet.start_agent("pi")
    wait_for(lambda: f"connected to {local.url}" in fleet.log("pi"))
    for seed, room in enumerate(ROOMS):
        local.publish(days_of_messages(room, seed, has_presence=room != "Küche"))
    wait_for(lambda: example.rooms_with(1680) == set(ROOMS))
    draft = tomllib.loads(example.check("--label", "presence"))
    assert sorted(draft["features"]) == ["co2", "contact", "illuminance", "temperature"]
    assert draft["rows"]["sensors"]["contact"]["max_age"] in ("12h", "1d")

    with fleet.watcher() as watcher:
        printed = example.follow()
        assert "the same whatever happened at a device in any one hour." in printed
        assert "Model 1 is live" in printed
        wait_for(lambda: "model 1 is live" in fleet.log("pi"))
        command = [program("mosquitto_sub"), *example.commands[-1][1:], "-C", "3", "-W", "30"]
        lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
        assert not any(b"probabilities" in packet.payload for packet in watcher.packets())
    for prediction in map(json.loads, lines):
        assert (prediction["available"], prediction["model"]) == (True, 1)
        assert prediction["probabilities"][prediction["prediction"]] > 0.5
    assert {json.loads(line)["room"] for line in lines} == set(ROOMS)
    announced = [json.loads(line) for line in local.subscribe("homeassistant/sensor/#", count=3)]
    assert {each["name"] for each in announced} == {f"{room} occupied" for room in ROOMS}

    fleet.processes["pi"].terminate()
    assert fleet.processes["pi"].wait(10) == 0
    assert local.subscribe(announced[0]["availability"][0]["topic"], count=1) == ["offline"]


def vibration(start, states):
    """Lines at 50 Hz, with a second for each of `states`."""
    generator, seconds = np.random.default_rng([*start.encode()]), np.arange(50 * len(states)) / 50
    swings = np.array([[0, 0, 0], [0.1, 0.1, 0.05], [0.3, 0.12, 0.05]])[np.repeat(states, 50)]
    values = swings * np.sin(70 * seconds)[:, None] + generator.normal(0, 0.01, swings.shape)
    times = np.datetime64(start, "ms") + np.arange(len(seconds)) * 20
    lines = zip(times.astype(str).tolist(), values.tolist(), strict=True)
    return "".join(
        f"{at.replace('T', ' ')},{x:.3f},{y:.3f},{z + 1:.3f}\n" for at, (x, y, z) in lines
    )


def test_machine_state_from_a_vibration_log(fleet):
    logs = fleet.folder / "vibration"
    logs.mkdir()
    for day in range(3, 15):  # a few seconds of each hour, which is all that the test can afford
        hours = (f"2027-01-{day:02}T{hour:02}:30" for hour in range(24))
        bursts = (vibration(start, [(day - 3) // 4] * 4) for start in hours)
        (logs / f"{day}.csv").write_text("time,x,y,z\n" + "".join(bursts))
    (logs / "15.csv").write_text("time,x,y,z\n" + vibration("2027-01-15T09:29:50", [2] * 10))
    example = Example(fleet, "Machine state", {"/home/pi/vibration": logs})
    fleet.start_agent("pi")
    assert "Model 1 is live" in example.follow()
    output = example.state / "predictions.jsonl"
    wait_for(output.exists)

    for name in ("coordinator", "broker", "pi"):
        fleet.kill(name)
    output.unlink()
    fleet.start_agent("pi")
    wait_for(output.exists)
    with (logs / "15.csv").open("a") as log:
        log.write(vibration("2027-01-15T09:30", [2] * 5 + [0] * 10 + [1] * 10))

    def predicted():
        lines = map(json.loads, output.read_text().splitlines())
        return {line["time"][14:19]: line["prediction"] for line in lines if line["available"]}

    wait_for(lambda: "30:24" in predicted())
    assert [predicted()[f"30:{second:02}"] for second in (4, 10, 20)] == [
        "unbalanced",
        "idle",
        "running",
    ]
