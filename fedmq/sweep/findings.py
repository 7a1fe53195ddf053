"""The scores of a sweep."""

import statistics
from dataclasses import dataclass, field

from fedmq.wording import METRICS


@dataclass(frozen=True)
class Runs:
    """Each summary is of the runs that gave a model, and None if none did."""

    scores: list[float] = field(default_factory=list)  # higher is better
    failures: list[str] = field(default_factory=list)  # the cause of each
    protects: list[str] = field(default_factory=list)  # the period that each private score had

    def __len__(self) -> int:
        return len(self.scores) + len(self.failures)

    @property
    def median(self) -> float | None:
        return statistics.median(self.scores) if self.scores else None

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.scores) if self.scores else None

    @property
    def worst(self) -> float | None:
        return min(self.scores, default=None)

    @property
    def best(self) -> float | None:
        return max(self.scores, default=None)

    def document(self) -> dict[str, object]:
        summaries = {name: getattr(self, name) for name in ("median", "mean", "worst", "best")}
        return summaries | vars(self)


@dataclass(frozen=True)
class Findings:
    label: str
    metric: str
    devices: int
    test_rows: int
    set_aside: float | None  # the share of each device's rows; None with a test file
    private: dict[float, Runs]  # by rising epsilon
    pooled: Runs
    alone: Runs  # a run for each device, or for each of a sample

    @property
    def metric_name(self) -> str:
        return METRICS[self.metric][0]

    def shown(self, score: float | None) -> str:
        return "failed" if score is None else format(score, METRICS[self.metric][1])

    def describe_runs(self) -> str:
        runs = max(map(len, self.private.values()))
        return f"Each epsilon shows {f'the median of {runs} runs' if runs > 1 else 'one run'}."

    def describe_rows(self) -> str:
        if self.set_aside is None:
            return f"All are scored on the {self.test_rows} rows of the test file."
        return (
            f"All are scored on {self.test_rows} rows that were set aside: "
            f"the last {self.set_aside:.0%} of each device's file."
        )

    def document(self) -> dict[str, object]:
        return vars(self) | {
            "private": [{"epsilon": key, **runs.document()} for key, runs in self.private.items()],
            "pooled": self.pooled.document(),
            "alone": self.alone.document(),
        }
