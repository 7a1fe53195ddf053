"""What the coordinator tells people on its events topic."""

from typing import Literal

from pydantic import Field

from fedmq_core.records import Record


class _Event(Record):
    format: Literal[1] = 1
    time: str = Field(default="", description="In UTC, as ISO 8601.")
    text: str = Field(description="The event as a sentence.")


class DeviceEvent(_Event):
    event: Literal["joined", "revoked", "rekeyed", "cloned", "benched", "cleared"]
    device: str


class JobEvent(_Event):
    event: Literal["job"] = "job"
    job: int
    state: str


class RoundEvent(_Event):
    event: Literal["round"] = "round"
    job: int
    number: int
    stage: str
    outcome: str
    cohort: int
    answers: int | None
    seconds: float | None
    epsilon: float | None = Field(description="What the job has spent; null with privacy off.")


class ModelEvent(_Event):
    event: Literal["model", "live"] = Field(description="A job made it, or devices now get it.")
    job: int
    task: str


class DoctorEvent(_Event):
    event: Literal["doctor"] = "doctor"


Event = DeviceEvent | JobEvent | RoundEvent | ModelEvent | DoctorEvent
