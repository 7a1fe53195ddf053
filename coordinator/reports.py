"""What is told of jobs and rounds."""

from dataclasses import dataclass
from typing import Literal, get_args

from fedmq_core.privacy.accounting import Protection

State = Literal[
    "scheduled", "queued", "waiting", "running", "done", "failed", "cancelled", "checked"
]
Outcome = Literal["open", "counted", "below_quorum", "spoiled", "interrupted"]

ENDED: tuple[State, ...] = ("done", "failed", "cancelled", "checked")
UNENDED = tuple(state for state in get_args(State) if state not in ENDED)


class JobReport(Protection):
    id: int
    task: str
    label: str
    strategy: str
    state: State
    note: str | None
    round: int  # training rounds that counted
    planned_rounds: int
    rounds: int  # all that were opened: scaling and retries too
    model_version: int | None
    promotion: str | None  # whether its model went live when it ended, and why
    due_at: str | None  # for a later run of a schedule


@dataclass(frozen=True)
class RoundReport:
    number: int
    stage: str
    outcome: Outcome
    cohort: int
    answers: int | None
    seconds: float | None

    def __str__(self) -> str:
        text = f"round {self.number} ({self.stage})"
        if self.answers is not None:
            text += f": {self.answers} of {self.cohort} devices answered"
        if self.seconds:  # a simulated round takes no time
            text += f" in {self.seconds:.2f} s"
        return text if self.outcome == "counted" else f"{text}; {self.outcome.replace('_', ' ')}"
