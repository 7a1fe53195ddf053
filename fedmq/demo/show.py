"""The demo's script."""

import logging
import signal
import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

from broker import embedded
from coordinator.fleet import Fleet
from coordinator.fleet_settings import FleetSettings
from coordinator.monitoring.settings import DashboardSettings
from coordinator.reports import ENDED
from edge_agent.sources.once import read_file
from fedmq.demo.processes import Processes
from fedmq.demo.pumps import CONDITIONS, LABEL, SENSORS, STATIONS, write_logs
from fedmq.scoring import held_out_rows, score
from fedmq.simulation import simulate_job
from fedmq.wording import describe_privacy, watching_command
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.command_line import shell_line
from fedmq_core.errors import UserError
from fedmq_core.learning.rows import Rows
from fedmq_core.tasks.task import Privacy, RoundRules, Task

FLEET = "pumps"
VICTIM, KILL_AFTER_ROUND, RESTART_AFTER_ROUND = "quarry", 4, 7
TASK = Task(
    label=LABEL,
    classes=list(CONDITIONS),
    features=list(SENSORS),
    round=RoundRules(timeout=3.0, pause=0.2),  # paced so that people can follow it
)

say = partial(print, flush=True)


def demo(options: Namespace) -> None:
    logging.getLogger().setLevel(logging.WARNING)
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    with TemporaryDirectory(prefix="fedmq-demo-") as folder, Processes(Path(folder)) as processes:
        Show(Path(folder), processes).run(keep=options.keep)


def _free_port_besides(taken: int) -> int:
    return next(port for port in iter(embedded.free_port, None) if port != taken)


class Show:
    def __init__(self, folder: Path, processes: Processes) -> None:
        self._folder = folder
        self._processes = processes
        self._port = embedded.free_port()
        broker = BrokerAccess(url=f"mqtt://{embedded.HOST}:{self._port}")
        # Not the usual port, which a real fleet on this machine may want.
        self._dashboard = DashboardSettings(port=_free_port_besides(self._port))
        settings = FleetSettings(
            name=FLEET, embedded_broker=True, broker=broker, dashboard=self._dashboard
        )
        self._fleet = Fleet.create(folder / "fleet", settings)

    def run(self, keep: bool) -> None:
        for daemon in ("broker", "coordinator"):
            self._processes.start(daemon, "fedmq", daemon, "--fleet", self._fleet.path)
        say(f"A water utility has {len(STATIONS)} pump stations (simulated). Each logs pressure,")
        say("flow, current, vibration and heat, and none has seen every fault:\n")
        for station in STATIONS:
            seen = " and ".join(station.faults) or "no fault yet"
            say(f"  {station.name:10} {station.rows} readings, {seen}")
        logs, test_file = write_logs(self._folder)
        test = held_out_rows(read_file(test_file), TASK.columns)
        self._enrol(logs)
        job = self._train(test)
        self._compare(job, logs, test)
        say("\nAny MQTT client can watch a fleet. For this one:\n")
        say(" ", watching_command(FLEET, embedded.HOST, self._port))
        if keep:
            say(" ", shell_line("fedmq", "status", "--fleet", self._fleet.path))
            say(f"\nThe fleet stays up until Ctrl-C. Its dashboard is at {self._dashboard.url}")
            self._wait_until(lambda: False)
        say("\nThe fleet stops now. `fedmq demo --keep` leaves it up, with its dashboard.")

    def _enrol(self, logs: dict[str, Path]) -> None:
        say(f"\nStarting a broker on port {self._port}, the coordinator and {len(logs)} agents...")
        for invitation in self._fleet.invite(list(logs), lifetime_seconds=600):
            name = invitation.device
            arguments = (invitation.token(), "--data", logs[name], "--state", self._folder / name)
            self._processes.start(name, "edge_agent", "join", *arguments)
        for name in logs:
            self._processes.wait(name)
            self._start_agent(name)
        self._wait_until(lambda: len(self._online()) == len(logs))
        say("All have joined. No reading leaves its station: only masked, noisy updates do.")
        say(f"Watch it learn at {self._dashboard.url}\n")

    def _train(self, test: Rows) -> int:
        jobs = self._fleet.jobs
        job = jobs.submit(TASK)
        shown, killed, restarted, back = 0, False, False, False
        while True:
            report = jobs.report(job)
            for round in jobs.rounds.closed(job, after=shown):
                line = f"  {round}"
                if round.stage == "training" and round.outcome == "counted":
                    line += f"; accuracy {score(jobs.model(job), test)['accuracy']:.1%}"
                say(line)
                shown = round.number
            if report.state in ENDED:
                break
            if not killed and report.round >= KILL_AFTER_ROUND:
                say(f"Power cut: the agent at {VICTIM} is killed. The others go on.")
                self._processes.kill(VICTIM)
                killed = True
            elif killed and not restarted and report.round >= RESTART_AFTER_ROUND:
                say(f"The power is back: the agent at {VICTIM} restarts.")
                self._start_agent(VICTIM)
                restarted = True
            elif restarted and not back and VICTIM in self._online():
                say(f"{VICTIM} has rejoined by itself.")
                back = True
            self._pause()
        if report.state != "done":
            raise UserError(f"the demo's job is {report.state}: {report.note}")
        return job

    def _compare(self, job: int, logs: dict[str, Path], test: Rows) -> None:
        without_noise = TASK.model_copy(update={"privacy": Privacy(enabled=False)})
        alone = {}
        for name, log in logs.items():
            jobs, own_job = simulate_job(without_noise, [read_file(log)])
            alone[name] = score(jobs.model(own_job), test)["accuracy"]
        best = max(alone, key=alone.__getitem__)
        together = score(self._fleet.jobs.model(job), test)["accuracy"]
        say("\nAccuracy on new readings, with every fault at every station:\n")
        say(f"  the fleet together, privately  {together:.1%}")
        say(f"  a station alone, on average    {mean(alone.values()):.1%}")
        say(f"  the best station alone         {alone[best]:.1%} ({best})\n")
        say(describe_privacy(self._fleet.jobs.report(job)))

    def _start_agent(self, name: str) -> None:
        self._processes.start(name, "edge_agent", "run", "--state", self._folder / name)

    def _online(self) -> list[str]:
        devices = self._fleet.devices.report(daemon_running=True)["devices"]
        return [device["name"] for device in devices if device["online"]]

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._pause()

    def _pause(self) -> None:
        self._processes.check()
        time.sleep(0.03)
