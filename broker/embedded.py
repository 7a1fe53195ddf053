"""amqtt, for the demo, tests and trials.

It listens on loopback alone, because it cannot keep clients apart: it sends retained messages
and wills past its own access rules, and sets no limit on a packet's size.
"""

import asyncio
import logging
import random
import signal
import socket
from contextlib import suppress

from fedmq_core.errors import UserError
from fedmq_core.systemd.notify import systemd

log = logging.getLogger(__name__)

HOST = "127.0.0.1"
# Below the ports that the kernel hands to outgoing connections.
_PORTS = range(18_830, 20_000)


def is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    return next(filter(is_free, random.sample(_PORTS, len(_PORTS))))


def serve(port: int) -> None:
    """Runs until SIGTERM or SIGINT."""
    if not is_free(port):
        raise UserError(
            f"cannot listen on port {port}. Is the broker already running? "
            "If not, choose another port in the fleet's coordinator.toml."
        )
    # It logs a traceback for each client that leaves without a goodbye.
    for chatty in ("amqtt", "transitions", "asyncio"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL)
    asyncio.run(_serve(port))


async def _serve(port: int) -> None:
    from amqtt.broker import Broker  # slow to import, and `init` needs only a port

    stopping = asyncio.Event()
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, stopping.set)
    broker = Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    )
    await broker.start()
    log.info("broker listening on mqtt://%s:%d", HOST, port)
    systemd.tell("READY=1")
    while not stopping.is_set():
        systemd.alive()
        with suppress(TimeoutError):
            await asyncio.wait_for(stopping.wait(), 1)
    await broker.shutdown()
    log.info("stopped")
