"""An agent with a live model: how soon it predicts, and what waiting costs it."""

import json
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

from benchmarks.wide.device import Device
from benchmarks.wide.intake import daily_files
from benchmarks.wide.logs import Log
from fedmq_core.protocol.topics import Packet
from tests.support.usage import resident_mib
from tests.support.waiting import wait_for

LOG = Log(rows=2000)
PREDICTIONS = {"topic": "predictions"}
READINGS, SETTLING_SECONDS = 10, 20


@contextmanager
def _with_a_live_model(bench):
    with Device(bench.folder()) as device:
        with device.running({"file": str(bench.file(LOG))}):
            device.fleet.train(LOG.task(privacy={"enabled": False}), "--wait")
            wait_for(lambda: any(device.state.path.glob("models/*.model")))
        yield device


def _delays(link, send, readings, apart=0.2):
    """From handing over each reading until its prediction is heard, in milliseconds."""
    wait_for(lambda: not link.receive(1))
    delays = []
    for reading in readings:
        time.sleep(apart)
        link.receive(0)
        started = time.perf_counter()
        send(reading)
        while not any(json.loads(it.payload)["available"] for it in link.receive(5)):
            assert time.perf_counter() - started < 5, "no prediction came"
        delays.append(1000 * (time.perf_counter() - started))
    return {"median ms": median(delays), "longest ms": max(delays)}


def latency(bench):
    rows = (row for *_, row, _ in Log(READINGS).records())
    readings = [json.dumps(dict(zip(LOG.sensors, row, strict=True))) for row in rows]
    path = bench.folder() / "log"

    def publish(reading, rooms=1):
        link.send(Packet(f"sensors/{room}", reading.encode()) for room in range(rooms))

    def append(reading):
        with path.open("a") as file:
            print(reading, file=file)

    with _with_a_live_model(bench) as device, device.client("predictions/state/#") as link:
        for rooms in (1, 100, 1000):
            with device.running({"topic": "sensors/{room}"}, predictions=PREDICTIONS):
                publish(readings[0], rooms)
                yield f"A message, on one topic of {rooms:,}", _delays(link, publish, readings)
        append("\n".join(readings * 100))
        with device.running({"file": str(path)}, predictions=PREDICTIONS):
            yield "A line added to a file", _delays(link, append, readings, apart=1)


def _nanoseconds_run(process):
    """The usual count of CPU time moves in steps of 10 ms."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads)


def idle(bench):
    """The agents wait side by side."""
    cases = {"No source, and no predictions": ([], {})}
    for count in (1, 1000):
        cases[f"A live model, and files: {count:,}"] = [daily_files(bench, count)], PREDICTIONS
    with ExitStack() as running:
        agents = {}
        for title, (sources, predictions) in cases.items():
            device = running.enter_context(_with_a_live_model(bench))
            agents[title] = running.enter_context(device.running(*sources, predictions=predictions))
        time.sleep(SETTLING_SECONDS)
        before = {title: _nanoseconds_run(agent) for title, agent in agents.items()}
        time.sleep(60)
        for title, agent in agents.items():
            spent = _nanoseconds_run(agent) - before[title]
            yield title, {"CPU ms a minute": spent / 1e6, "MiB": resident_mib(agent)}
