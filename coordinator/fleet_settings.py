"""coordinator.toml."""

import ipaddress
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from coordinator.monitoring.settings import DashboardSettings
from fedmq_core.broker_access import BrokerAccess
from fedmq_core.protocol.topics import Name
from fedmq_core.settings import Settings

LOOPBACK = "127.0.0.1"


def _check_host(host: str) -> str:
    if re.fullmatch(r"(?=.{1,253}$)[A-Za-z0-9_][\w-]*(\.[\w-]+)*", host, re.ASCII):
        return host.lower()
    try:
        return str(ipaddress.ip_address(host))
    except ValueError:
        raise ValueError(
            f"should be a name such as hub.local or an address, with no port, not {host!r:.80}"
        ) from None


Host = Annotated[str, AfterValidator(_check_host)]


class MosquittoSettings(Settings):
    """Of a Mosquitto whose certificate, logins and ACLs fedmq looks after."""

    hosts: list[Host] = Field(min_length=1)  # devices are sent to the first
    port: int = Field(default=8883, ge=1, le=65_535)
    listen: Host | None = None
    beside: Annotated[str, Field(pattern=r"^/[^\x00-\x1f]+$")] | None = (
        None  # an existing one's file
    )

    @property
    def address(self) -> str | None:
        """To listen on. None stands for all, and a fleet on loopback stays there."""
        host = self.hosts[0]
        is_loopback = host == "::1" or host.startswith("127.")
        return self.listen or (host if is_loopback else LOOPBACK if host == "localhost" else None)

    @property
    def own_host(self) -> str:
        """By which the coordinator reaches it, whatever this machine makes of the fleet's name."""
        return LOOPBACK if self.address in (None, "0.0.0.0", "::") else str(self.address)

    def url(self, host: str) -> str:
        return f"mqtts://{f'[{host}]' if ':' in host else host}:{self.port}"


class FleetSettings(Settings):
    format: Literal[1] = 1
    name: Name
    embedded_broker: bool = False
    broker: BrokerAccess
    mosquitto: MosquittoSettings | None = None
    dashboard: DashboardSettings = Field(default_factory=DashboardSettings)

    @property
    def runs_broker(self) -> bool:
        """Whether `fedmq broker` is a daemon for this fleet."""
        return self.embedded_broker or bool(self.mosquitto and not self.mosquitto.beside)

    @property
    def access(self) -> BrokerAccess:
        """The coordinator's."""
        return self._at(self.mosquitto.own_host) if self.mosquitto else self.broker

    @property
    def devices_access(self) -> BrokerAccess:
        return self._at(self.mosquitto.hosts[0]) if self.mosquitto else self.broker

    def _at(self, host: str) -> BrokerAccess:
        assert self.mosquitto
        return self.broker.model_copy(update={"url": self.mosquitto.url(host)})
