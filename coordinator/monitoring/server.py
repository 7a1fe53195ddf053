"""Serves the dashboard beside the coordinator, which goes on without it if it cannot start."""

import errno
import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from coordinator.monitoring.health import Pulse
from coordinator.monitoring.settings import DashboardSettings
from fedmq_core.errors import UserError

log = logging.getLogger(__name__)


@contextmanager
def monitoring(fleet_path: Path, settings: DashboardSettings, pulse: Pulse) -> Iterator[str | None]:
    """Gives the dashboard's address, if it is served."""
    url = None
    with ExitStack() as stack:
        if settings.enabled:
            try:
                url = stack.enter_context(_serving(fleet_path, settings, pulse))
                log.info("dashboard at %s", url)
            except UserError as error:
                log.warning("going on with no dashboard, /metrics or /health: %s", error)
        yield url


@contextmanager
def _serving(fleet_path: Path, settings: DashboardSettings, pulse: Pulse) -> Iterator[str]:
    from coordinator.monitoring.gate import Gate
    from coordinator.monitoring.listener import Listener
    from coordinator.monitoring.site import Site

    with closing(Site(fleet_path, Gate.of(settings, fleet_path), pulse)) as site:
        try:
            listener = Listener(settings, site.respond)
        except OSError as error:
            raise UserError(_why_not_listening(settings, error)) from None
        with listener.in_background():
            yield settings.model_copy(update={"port": listener.server_address[1]}).url


def _why_not_listening(settings: DashboardSettings, error: OSError) -> str:
    if error.errno == errno.EADDRINUSE:
        return (
            f"port {settings.port} is taken, perhaps by another fleet's coordinator. "
            "Set another port under [dashboard] in coordinator.toml."
        )
    return (
        f"cannot listen at {settings.url}: {error.strerror}. Under [dashboard] in "
        "coordinator.toml, set a host that this machine has and a port above 1023."
    )
