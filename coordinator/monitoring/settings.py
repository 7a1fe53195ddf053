"""The [dashboard] section of coordinator.toml."""

from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, Field

from fedmq_core.settings import Settings


def _check_host(host: str) -> str:
    """Only an address shows, without asking DNS, whether it is loopback."""
    try:
        return "127.0.0.1" if host == "localhost" else str(ip_address(host))
    except ValueError:
        raise ValueError(
            "should be an IP address: 127.0.0.1 for this machine alone, "
            f"or 0.0.0.0 for every network, not {host!r}"
        ) from None


class DashboardSettings(Settings):
    enabled: bool = True
    host: Annotated[str, AfterValidator(_check_host)] = "127.0.0.1"
    port: int = Field(default=8470, ge=0, le=65_535)  # 0 takes any that is free
    token_file: str | None = None  # from the fleet's directory, unless it is absolute
    stall_seconds: float = Field(default=60.0, gt=0)  # without a tick, before /health fails

    @property
    def is_loopback(self) -> bool:
        return ip_address(self.host).is_loopback

    @property
    def is_ipv6(self) -> bool:
        return ip_address(self.host).version == 6

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if self.is_ipv6 else self.host
        return f"http://{host}:{self.port}/"
