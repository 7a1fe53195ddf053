"""agent.toml, where the device's owner has the last word, and fleet.toml, from `join`."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from edge_agent.predictions.settings import PredictionSettings
from edge_agent.readings.upkeep import StoreSettings
from edge_agent.sources.settings import Source, Word, from_folder
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.privacy.accounting import (
    DEFAULT_DELTA,
    DEFAULT_LIFETIME_EPSILON,
    Delta,
    Epsilon,
    Noise,
)
from fedmq_core.privacy.periods import READING, Period, Protect, protect_for_unit
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PublicKeys
from fedmq_core.protocol.topics import Name
from fedmq_core.settings import AnyCase, Settings, suggest
from firmware_profiles import PROFILES, Profile, detect_profile

AGENT_TOML = f"""\
# This device's own rules. No coordinator can change them. Restart the agent after an edit.
format = 1

# Results must look much the same whatever happened here in any one such period, such as "1d".
# Jobs protect longer periods where they can afford to.
protect = "1h"

# The most that all jobs together may reveal about any one of those periods.
lifetime_epsilon = {DEFAULT_LIFETIME_EPSILON}

# "shared" adds a part of the noise, and trusts the coordinator to follow the protocol.
# "local" adds all of it, and trusts nobody.
noise = "shared"

# Whether to answer jobs that run with privacy off: encrypted and signed, but without noise.
allow_no_privacy = false

# `profile` is detected from the board unless set to one of
# {", ".join(sorted(PROFILES))}.
# `data` is a file to learn from.
"""
# These come last, as a key that stood below them would belong to whichever is uncommented.
AGENT_TOML_SECTIONS = """
# For more than one file, add a section for each source at the end of this file:
#
#   [[source]]
#   topic = "zigbee2mqtt/{room}_climate"  # or file, sqlite with table, or command
#
#   [local_broker]
#   url = "mqtt://127.0.0.1:1883"
#
#   [predictions]
#   topic = "home/predictions"  # or file, stdout = true, home_assistant = true
"""


def _check_profile(name: str) -> str:
    if name not in PROFILES:
        raise ValueError(f"there is no profile {name!r}. {suggest(name, sorted(PROFILES))}")
    return name


def _check_period(protect: str) -> str:
    if not ((period := Period.of(protect)).hides_numbers or period == READING):
        raise ValueError('should be a time such as "1h", or "reading" or "device"')
    return protect


class AgentSettings(Settings):
    format: Literal[1] = 1
    data: Word | None = None
    profile: Annotated[str, AfterValidator(_check_profile)] = Field(default_factory=detect_profile)
    allow_no_privacy: bool = False
    lifetime_epsilon: Epsilon = DEFAULT_LIFETIME_EPSILON
    lifetime_device_epsilon: Epsilon = DEFAULT_LIFETIME_EPSILON
    lifetime_delta: Delta = DEFAULT_DELTA
    noise: Annotated[Noise, AnyCase] = "shared"
    protect: Annotated[Protect, AfterValidator(_check_period)] = "1h"
    source: list[Source] = Field(default_factory=list, max_length=1000)
    local_broker: BrokerAccess | None = None
    store: StoreSettings = Field(default_factory=StoreSettings)
    predictions: PredictionSettings = Field(default_factory=PredictionSettings)

    _from_format_1 = model_validator(mode="before")(staticmethod(protect_for_unit))

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        uses_broker = self.predictions.uses_broker or any(each.topic for each in self.sources)
        if uses_broker and not self.local_broker:
            raise ValueError(
                "topics need the broker that this device's sensors use. "
                'Add a [local_broker] section with url = "mqtt://127.0.0.1:1883" or the like'
            )
        for name, uses in Counter(source.name for source in self.sources).items():
            if uses > 1:
                raise ValueError(f"{uses} sources read {name!r}. Keep one")
        written = self.predictions.file
        if written and any(it.file and it.room_of(written) is not None for it in self.sources):
            raise ValueError(f"a source would read the predictions in {written}. Move them")
        return self

    @property
    def period(self) -> Period:
        return Period.of(self.protect)

    @property
    def limits(self) -> Profile:
        return PROFILES[self.profile]

    @cached_property
    def sources(self) -> list[Source]:
        return [Source(file=self.data), *self.source] if self.data else self.source

    def predictions_topic(self, device: str) -> str | None:
        wanted = self.predictions
        return (wanted.topic or f"predictions/{device}") if wanted.uses_broker else None

    def starting_from(self, folder: Path) -> dict[str, object]:
        """Its values, with absolute paths."""
        written = self.predictions.file and from_folder(folder, self.predictions.file)
        return {name: getattr(self, name) for name in AgentSettings.model_fields} | {
            "data": self.data and from_folder(folder, self.data),
            "source": [source.starting_from(folder) for source in self.source],
            "predictions": self.predictions.model_copy(update={"file": written}),
        }


HexKey = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Membership(Settings):
    format: Literal[1] = 1
    fleet: Name
    device: Name
    coordinator_signing_key: HexKey
    coordinator_sealing_key: HexKey
    former_signing_keys: list[HexKey] = Field(default_factory=list)  # of models that are on disk
    invitation: str  # which one it joined by
    invitation_login: Annotated[list[str], Field(min_length=2, max_length=2)] | None = None
    broker: BrokerAccess

    @classmethod
    def offered_by(cls, invitation: Invitation, broker: BrokerAccess | None = None) -> Self:
        broker = broker or BrokerAccess(url=invitation.broker, ca=invitation.ca)
        return cls(
            fleet=invitation.fleet,
            device=invitation.device,
            invitation=invitation.id,
            invitation_login=None if broker.username else invitation.login,
            broker=broker,
            **cls.pinning(invitation.coordinator),
        )

    @staticmethod
    def pinning(coordinator: PublicKeys) -> dict[str, Any]:
        return {
            "coordinator_signing_key": coordinator.signing.hex(),
            "coordinator_sealing_key": coordinator.sealing.hex(),
        }

    @property
    def coordinator(self) -> PublicKeys:
        return PublicKeys(
            signing=bytes.fromhex(self.coordinator_signing_key),
            sealing=bytes.fromhex(self.coordinator_sealing_key),
        )
