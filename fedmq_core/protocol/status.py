"""The JSON that people read. None of it is derived from a reading's value."""

from typing import Literal

from pydantic import Field

from fedmq_core import __version__
from fedmq_core.errors import DropReason
from fedmq_core.protocol.topics import Packet
from fedmq_core.records import Record

Reason = Literal[
    "no_data",
    "missing_columns",
    "needs_rows",
    "needs_times",
    "privacy_required",
    "device_unit_required",
    "longer_period_required",
    "budget_spent",
    "too_large",
    "disk_full",
    "too_hot",
    "low_voltage",
    "faulty",
    "outdated",
    "other",
]

EXPLANATIONS: dict[Reason, str] = {
    "no_data": "the device has no readings (see `fedmq-agent check` there)",
    "missing_columns": "the data lacks columns of the task (the agent's log names them)",
    "needs_rows": "the task's columns come from several sensors, which [rows] must join by time, "
    'as with every = "1m"',
    "needs_times": "the task makes rows by time or protects a time, and the readings have no "
    "usable times (see `fedmq-agent check` on the device)",
    "privacy_required": "privacy is off, and agent.toml does not set allow_no_privacy = true",
    "device_unit_required": 'the job protects only periods, and agent.toml sets protect = "device"',
    "longer_period_required": "the task names a period that is shorter than `protect` in "
    "agent.toml, or no multiple of it (leave it out of the task, and the job will choose)",
    "budget_spent": "too little privacy budget is left, or allowed, for this job (see "
    "`fedmq-agent budget`; a lower epsilon needs less)",
    "too_large": "the model is too large for the profile in agent.toml, or a window for memory",
    "disk_full": "the device's disk is full, until some space is freed there",
    "too_hot": "the device is at 80 °C or more, until it cools",
    "low_voltage": "the device's power supply is too weak, until it recovers",
    "faulty": "the device got a known answer wrong, and is tested again at each new job "
    "(reinstall or replace it)",
    "outdated": "the device's fedmq cannot protect periods (upgrade it)",
    "other": "a reason that only a newer fedmq knows (see the agent's log)",
}

PASSING: set[Reason] = {"disk_full", "too_hot", "low_voltage"}  # worth waiting for


class Offline(Record):
    """A will, a clean stop, or the coordinator's word for a device that does not answer."""

    format: Literal[1] = 1
    online: Literal[False] = False
    revoked: bool | None = None


OFFLINE = Offline().model_dump_json(exclude_none=True).encode()
REVOKED = Offline(revoked=True).model_dump_json().encode()


class Status(Record):
    format: Literal[1] = 1
    online: Literal[True] = True
    version: str = __version__
    dropped: dict[DropReason, int] = Field(description="Messages since the start, by the cause.")
    live_models: dict[str, int] = Field(description="Each task's model, by its number.")

    def packet(self, topic: str) -> Packet:
        return Packet(topic, self.model_dump_json().encode(), retain=True)


class DeviceStatus(Status):
    name: str
    profile: str
    job: int | None
    sits_out: Reason | None
    why: str | None = Field(description="The reason to sit out, as a sentence.")


class JobStatus(Record):
    id: int
    task: str
    state: str
    round: int = Field(description="Training rounds that have counted.")
    planned_rounds: int
    protects: str | None = Field(description="The period that it hides, once it has chosen one.")
    epsilon: float | None = Field(description="Spent so far; null with privacy off.")
    planned_epsilon: float | None
    note: str | None

    def __str__(self) -> str:
        return f"job {self.id}: {self.state}" + (f" ({self.note})" if self.note else "")


class CoordinatorStatus(Status):
    devices: int
    devices_online: int
    sitting_out: dict[Reason, int]
    cloned: list[str] = Field(description="Devices whose keys two running agents hold.")
    job: JobStatus | None
    last_job: JobStatus | None = Field(description="The last that ended since the start.")
