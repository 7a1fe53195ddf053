"""The [predictions] in agent.toml."""

from typing import Annotated

from pydantic import AfterValidator

from edge_agent.sources.settings import Word
from fedmq_core.durations import Duration
from fedmq_core.settings import Settings


def _check_topic(topic: str) -> str:
    topic = topic.rstrip("/")
    if set(topic) & set("+#{}") or not (topic.isprintable() and 0 < len(topic) <= 200):
        raise ValueError(
            'should be a topic without wildcards, such as "home/predictions". '
            "The task and the room are added to it"
        )
    return topic


class PredictionSettings(Settings):
    """Predictions are as sensitive as readings, so they go nowhere until the owner says."""

    topic: Annotated[str, AfterValidator(_check_topic)] | None = None
    home_assistant: bool = False
    discovery_prefix: Annotated[str, AfterValidator(_check_topic)] = "homeassistant"
    file: Word | None = None
    stdout: bool = False
    stale_after: Duration | None = None

    @property
    def uses_broker(self) -> bool:
        return bool(self.topic or self.home_assistant)
