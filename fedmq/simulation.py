"""The real coordinator and agents in one process, on an in-memory network with its own clock."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from coordinator.coordinator import Coordinator
from coordinator.device_store import DeviceStore
from coordinator.fleet import invitations
from coordinator.fleet_settings import FleetSettings
from coordinator.job_store import JobStore
from coordinator.reports import ENDED
from coordinator.schema import MIGRATIONS
from edge_agent.agent import Agent
from edge_agent.budget import schema as ledger_schema
from edge_agent.credentials import Credentials
from edge_agent.enrolment import join_request
from edge_agent.rows.feeds import Readings
from edge_agent.rows.scenes import Casting
from edge_agent.settings import AgentSettings, Membership
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.database import Database, open_database
from fedmq_core.errors import UserError
from fedmq_core.learning.model import Model
from fedmq_core.privacy.periods import READING
from fedmq_core.privacy.secure_sum.graph import Graph, GraphRule, choose_graph
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.protocol.topics import Packet
from fedmq_core.tasks.task import Task

DATA_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".jsonl", ".ndjson")
IDLE_STEP_SECONDS = 0.25
NO_LIFETIME_LIMIT = 1e9  # past what a real device may set: simulated ones live for one job


class Simulation:
    """`carry` is the network: it gives the packets that arrive for each one that is sent."""

    def __init__(self, database: Database | None = None, graphs: GraphRule = choose_graph) -> None:
        self._graphs = graphs
        self.settings = FleetSettings(name="simulation", broker=BrokerAccess(url="mqtt://memory"))
        self.keys = PrivateKeys.generate()
        self.database = database or open_database(None, MIGRATIONS, create=True)
        self.jobs = JobStore(self.database)
        self.agents: dict[str, Agent] = {}  # by the topic that each listens to
        self.carry: Callable[[Packet], Iterable[Packet]] = lambda packet: [packet]
        self.now = 0.0
        self.start_coordinator()

    def start_coordinator(self) -> None:
        self.coordinator = Coordinator(
            self.settings.name, self.keys, self.database, lambda: self.now, self._graphs
        )
        self.deliver(self.coordinator.connected(self.now))

    def invite(self, name: str, lifetime_seconds: float = 3600) -> Invitation:
        devices = DeviceStore(self.database)
        return invitations(self.settings, self.keys, devices, [name], lifetime_seconds)[0]

    def enrol(self, name: str, keys: PrivateKeys) -> Membership:
        invitation = self.invite(name)
        self.deliver(join_request(invitation, keys))
        return Membership.offered_by(invitation, self.settings.broker)

    def connect(self, agent: Agent) -> None:
        self.agents[agent.subscriptions[0]] = agent
        self.deliver(agent.connected(self.now))

    def deliver(self, packets: Iterable[Packet]) -> None:
        """Delivers `packets` and every reply that they lead to."""
        in_flight = deque(packets)
        while in_flight:
            for packet in self.carry(in_flight.popleft()):
                receiver = self.agents.get(packet.topic, self.coordinator)
                in_flight += receiver.receive(packet, self.now)

    def step(self) -> None:
        packets = self.coordinator.tick(self.now)
        self.deliver(packets)
        if not packets:
            self.now += IDLE_STEP_SECONDS

    def run(self, task: Task, start: Model | None) -> int:
        job = self.jobs.submit(task, start)
        while self.jobs.state(job) not in ENDED:
            self.step()
        return job


def device_files(folder: Path, without: Path | None) -> list[Path]:
    paths = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in DATA_SUFFIXES
        and not path.name.startswith((".", "~$"))
        and not (without and path.samefile(without))
    ]
    # Beside CSV files, a .txt file is a note.
    paths = [path for path in paths if path.suffix.lower() != ".txt"] or paths
    if not paths:
        raise UserError(f"{folder} has no data files. Give a folder with a .csv for each device.")
    return paths


def two_neighbours(cohort: int, quorum: int) -> Graph:
    """Masks cancel exactly with any number. More guard against collusion, or a second dropout."""
    return Graph(reach=1, threshold=2)


def simulate_job(
    task: Task, devices: Sequence[Readings], start: Model | None = None
) -> tuple[JobStore, int]:
    """Runs `task` to its end on fresh devices that agree to it, one for each set of readings."""
    if task.round.devices_needed(len(devices)) > len(devices):
        raise UserError(f"round.min_devices is more than the {len(devices)} files. Lower it.")
    simulation = Simulation(graphs=two_neighbours)
    for number, readings in enumerate(devices, 1):
        scenes = Casting(readings, task.columns, labelled=True).required()
        named = task.privacy.period if task.privacy.enabled else None
        if named and named.is_time and all(it.lead.stream.timing == "none" for it in scenes):
            raise UserError(
                f"{readings.name} has no times, so no {named.noun} of it can be protected. "
                "Name its --time-column, or leave protect out."
            )
        settings = AgentSettings.model_construct(
            profile="generic",
            protect=str(READING),
            allow_no_privacy=True,
            lifetime_epsilon=NO_LIFETIME_LIMIT,
            lifetime_device_epsilon=NO_LIFETIME_LIMIT,
        )
        keys = PrivateKeys.generate()
        membership = simulation.enrol(f"device-{number}", keys)
        ledger = open_database(None, ledger_schema.MIGRATIONS, create=True)
        simulation.connect(Agent(settings, Credentials(membership, keys), readings.current, ledger))
    if task.schedule and (guarantee := task.guarantee):  # one run of it, at that run's epsilon
        privacy = task.privacy.model_copy(update={"epsilon": guarantee.epsilon})
        task = task.model_copy(update={"privacy": privacy, "schedule": None})
    job = simulation.run(task, start)
    is_short = (progress := simulation.jobs.progress(job)) and progress.search.shortage
    floor = task.columns.shortest_period
    if is_short and not (task.privacy.protect or floor.is_time or floor == READING):
        # No job goes on from a time to runs of records by itself.
        privacy = task.privacy.model_copy(update={"protect": str(READING)})
        job = simulation.run(task.model_copy(update={"privacy": privacy}), start)
    return simulation.jobs, job
