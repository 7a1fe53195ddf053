"""The JSON that people read. None of it is derived from a reading's value."""

from typing import Literal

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
    "budget_spent",
    "too_large",
    "disk_full",
    "other",
]

EXPLANATIONS: dict[Reason, str] = {
    "no_data": "the device has no readings (see `fedmq-agent check` there)",
    "missing_columns": "the data lacks columns of the task (the agent's log names them)",
    "needs_rows": "the task's columns come from several sensors, which [rows] must join by time, "
    'as with every = "1m"',
    "needs_times": "the task makes rows by time, and the readings have no usable times "
    "(see `fedmq-agent check` on the device)",
    "privacy_required": "privacy is off, and agent.toml does not set allow_no_privacy = true",
    "device_unit_required": 'the job protects only rows, and agent.toml sets unit = "device"',
    "budget_spent": "too little privacy budget is left (see `fedmq-agent budget`; "
    "new readings bring more, and a lower epsilon needs less)",
    "too_large": "the model is too large for the profile in agent.toml, or a window for memory",
    "disk_full": "the device cannot write the job's rows to its disk (see the agent's log)",
    "other": "a reason that only a newer fedmq knows (see the agent's log)",
}

OFFLINE = b'{"format":1,"online":false}'


class Status(Record):
    format: Literal[1] = 1
    online: Literal[True] = True
    version: str = __version__
    dropped: dict[DropReason, int]

    def packet(self, topic: str) -> Packet:
        return Packet(topic, self.model_dump_json().encode(), retain=True)


class DeviceStatus(Status):
    name: str
    job: int | None
    sits_out: Reason | None


class JobStatus(Record):
    id: int
    state: str
    round: int
    note: str | None

    def __str__(self) -> str:
        return f"job {self.id}: {self.state}" + (f" ({self.note})" if self.note else "")


class CoordinatorStatus(Status):
    devices: int
    devices_online: int
    job: JobStatus | None
