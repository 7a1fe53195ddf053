"""What a seed stands for: a fleet, its jobs, and how hard each kind of fault strikes."""

from typing import NamedTuple

from edge_agent.settings import AgentSettings
from fedmq_core.tasks.task import Task
from tests.faults.schedules.logbooks import ROWS, ROWS_AT_FIRST, Logbook

EPSILON = 6
TIMEOUT = 20
REPEAT_SECONDS = 600


class Weather(NamedTuple):
    """Chances, for each packet. That of a crash is for each write too."""

    loss: float = 0
    repeat: float = 0
    delay: float = 0
    partition: float = 0
    outage: float = 0
    clock_jump: float = 0
    crash: float = 0
    overheating: float = 0
    command: float = 0


CALM = Weather()
WORST = Weather(
    loss=0.4,
    repeat=0.4,
    delay=0.4,
    partition=0.04,
    outage=0.02,
    clock_jump=0.03,
    crash=0.12,
    overheating=0.02,
    command=0.03,
)


class DeviceSpec(NamedTuple):
    name: str
    settings: AgentSettings
    logbook: Logbook
    joins_late: bool


class Scenario(NamedTuple):
    devices: list[DeviceSpec]
    broken: str | None  # the device whose every answer is garbage
    tasks: list[Task]
    weather: Weather
    storm_packets: int  # after so many, or so long, all heals
    storm_seconds: float

    def __str__(self):
        lines = [
            f"{name}: {settings.model_dump(exclude_defaults=True)}, {logbook}, {joins_late=}"
            for name, settings, logbook, joins_late in self.devices
        ]
        lines += [f"task: {task.model_dump(exclude_defaults=True)}" for task in self.tasks]
        return "\n".join([*lines, f"broken device: {self.broken}", str(self.weather)])

    @classmethod
    def draw(cls, dice):
        size = dice.choices(range(1, 8), [2, 2, 8, 4, 2, 1, 1])[0]
        jobs = dice.choices([1, 2, 3], [6, 2, 1] if size < 5 else [12, 1, 0])[0]
        devices = [_device(dice, number) for number in range(size)]
        tasks = [_task(dice, size, may_repeat=jobs == 1 and size < 4) for _ in range(jobs)]
        return cls(
            devices=devices,
            broken=dice.choice(devices).name if size > 2 and dice.random() < 0.06 else None,
            tasks=tasks,
            # With some kinds left out, the others get further (Groce et al. 2012, swarm testing).
            weather=Weather(*(worst * dice.choice([0, 0.1, 0.3, 1]) for worst in WORST)),
            storm_packets=dice.randrange(10, 50 * size * jobs),
            storm_seconds=dice.choice([3, 10, 30]) * TIMEOUT,
        )


def _device(dice, number):
    lifetime = EPSILON * dice.choice([1.01, 1.3, 1.6, 3])  # enough for one job, two, or several
    settings = AgentSettings(
        profile="generic",
        protect=dice.choice(["reading", "1s", "2s"]),
        allow_no_privacy=dice.random() < 0.95,
        noise="local" if dice.random() < 0.1 else "shared",
        lifetime_epsilon=lifetime,
        lifetime_device_epsilon=lifetime,
    )
    logbook = Logbook(is_dated=dice.random() < 0.5, rows=dice.choice([ROWS, ROWS_AT_FIRST]))
    return DeviceSpec(f"d{number}", settings, logbook, number > 0 and dice.random() < 0.1)


def _task(dice, size, may_repeat):
    def rarely(chance, unusual, usual=None):
        return unusual if dice.random() < chance else usual

    every, memory = f"{REPEAT_SECONDS}s", f"{2 * REPEAT_SECONDS}s"
    return Task.model_validate(
        {
            "label": "y",
            "classes": [0, 1],
            "features": ["level"],
            "ranges": {"level": [100, 100.3]},
            "privacy": {
                "enabled": rarely(0.2, False, True),
                "epsilon": EPSILON,
                "noise": rarely(0.15, "local", "shared"),
                "mechanism": rarely(0.15, "laplace", "gaussian"),
                "protect": (protect := rarely(0.1, "device")),
            },
            "training": {
                "strategy": dice.choice(["auto", "fedavg", "fedavg", "fedprox", "fedadam"]),
                "rounds": dice.choice([1, 2]),
                "max_rows": rarely(0.2, ROWS // 2, ROWS),
            },
            "fedavg": {"epochs": 1, "batch_size": ROWS},
            "evaluation": {"holdout": dice.choice([0, 0.3])},
            "schedule": rarely(
                0.15 * (may_repeat and not protect), {"every": every, "memory": memory}
            ),
            "round": {
                "timeout": TIMEOUT,
                "count": rarely(0.25, dice.randint(1, size)),
                "quorum": rarely(0.2, dice.choice([0.5, 1]), 2 / 3),
            },
        }
    )
