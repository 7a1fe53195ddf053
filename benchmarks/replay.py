"""Replays a room's log as one MQTT topic for each sensor, trains on it, and scores the predictions.

    .venv/bin/python -m benchmarks.replay TRAINING_LOG... --test LOG --label COL

The logs have a time on each row, a minute apart. Each training log goes to a device of its own,
through Mosquitto. The test log then goes to the first as a new room, without its label, and
mosquitto_sub collects what that device predicts.
"""

import argparse
import json
import logging
import subprocess
import time
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from edge_agent.sources.once import read_file
from fedmq_core.tasks.task import Task
from tests.support.fleets import RealFleet
from tests.support.mosquitto import Mosquitto, program
from tests.support.sources import cells, seconds
from tests.support.waiting import wait_for

SETTINGS = """
[[source]]
topic = "{name}/{{room}}/{{sensor}}"
[local_broker]
url = "{url}"
[predictions]
topic = "predictions/{name}"
"""


def messages(log, place, names):
    columns = [cells(log, name) for name in names]
    for at, *values in zip(seconds(log), *columns, strict=True):
        for name, value in zip(names, values, strict=True):
            yield f"{place}/{name}", {"value": float(value), "timestamp": at}


def replay(fleet, broker, training, test, label):
    names, sensors = [f"pi{number}" for number in range(len(training))], test.names
    features = [name for name in sensors if name != label]
    for name, log in zip(names, training, strict=True):
        fleet.join(name, fleet.fedmq("invite", name).stdout.strip())
        with (fleet.folder / name / "agent.toml").open("a") as file:
            file.write(SETTINGS.format(name=name, url=broker.url))
        fleet.start_agent(name)
        wait_for(lambda name=name: fleet.log(name).count("connected to") == 2)
        broker.publish(messages(log, f"{name}/office", sensors))
    time.sleep(2)
    classes = sorted(set(cells(test, label)))
    values = {"label": label, "classes": classes, "features": features, "rows": {"every": "1m"}}
    report = fleet.train(Task.model_validate(values), "--wait")
    print(f"protects {report['protects']} at epsilon {report['epsilon']}: {report['promotion']}")
    wait_for(lambda: "is live" in fleet.log(names[0]))

    address = ["-h", "127.0.0.1", "-p", str(broker.port)]
    command = [program("mosquitto_sub"), *address, "-t", f"predictions/pi0/{label}/new", "-W", "15"]
    with (output := fleet.folder / "predictions").open("w") as file:
        subscriber = subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL)
    time.sleep(1)
    # Old readings that turn up at once are history, so these must come as if they were live.
    pending = list(messages(test, "pi0/new", features))
    broker.publish(pending[: len(features)])
    time.sleep(0.3)
    broker.publish(pending[len(features) :])
    subscriber.wait()
    minutes = (-(-at // 60) * 60 for at in seconds(test))
    truth = dict(zip(minutes, cells(test, label), strict=True))
    heard = [it for it in map(json.loads, output.read_text().splitlines()) if it["available"]]
    said = {datetime.fromisoformat(it["time"]).timestamp(): it["prediction"] for it in heard}
    right = [said[minute] == truth[minute] for minute in said.keys() & truth.keys()]
    print(f"{len(right)} of {len(truth)} minutes predicted, {sum(right) / len(right):.1%} rightly")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, nargs="+")
    parser.add_argument("--test", type=Path, required=True)
    parser.add_argument("--label", required=True)
    options = parser.parse_args()
    logging.getLogger("paho").setLevel(logging.CRITICAL)  # it takes its own goodbye for an error
    with TemporaryDirectory() as folder:
        fleet, broker = RealFleet(Path(folder)), Mosquitto(Path(folder))
        broker.options.append("max_queued_messages 200000")
        try:
            broker.start()
            fleet.bring_up()
            logs = list(map(read_file, options.training))
            replay(fleet, broker, logs, read_file(options.test), options.label)
        finally:
            fleet.stop_all()
            broker.stop()


if __name__ == "__main__":
    main()
