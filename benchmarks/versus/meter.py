"""What is measured in the same way on both sides."""

import asyncio
import threading
import time
from contextlib import closing, suppress
from typing import NamedTuple

import psutil

from tests.support.waiting import wait_for

HOST = "127.0.0.1"
PATIENCE_SECONDS = 900


class Wire:
    """A relay between devices and their server. It counts TCP payload, and may delay it."""

    def __init__(self, target):
        self.bytes, self.delay, self.answered = 0, 0, threading.Event()
        self._target, self._loop = target, asyncio.new_event_loop()
        server = self._loop.run_until_complete(asyncio.start_server(self._serve, HOST, 0))
        self.port = server.sockets[0].getsockname()[1]
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    async def _serve(self, device, to_device):
        with suppress(OSError), closing(to_device):
            server, to_server = await asyncio.open_connection(HOST, self._target)
            await asyncio.gather(
                self._carry(device, to_server, threading.Event()),
                self._carry(server, to_device, self.answered),
            )

    async def _carry(self, source, sink, has_carried):
        with suppress(OSError), closing(sink):
            while chunk := await source.read(2**16):
                self.bytes += len(chunk)
                self._loop.call_later(self.delay, sink.write, chunk)
                has_carried.set()
            await asyncio.sleep(self.delay + 0.01)


def family(process):
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def cpu_seconds(processes):
    """With their descendants, living or ended."""
    total = 0
    for member in (member for process in processes for member in family(process)):
        with suppress(psutil.Error):
            total += sum(member.cpu_times()[:4])
    return total


class Usage(NamedTuple):
    device_seconds: float  # of CPU, for one device
    hub_seconds: float  # the broker's too
    device_bytes: float


def _usage(side):
    devices = len(side.devices)
    return cpu_seconds(side.devices) / devices, cpu_seconds(side.hub), side.wire.bytes / devices


def _usage_since(before, side, units):
    return Usage(*((now - then) / units for then, now in zip(before, _usage(side), strict=True)))


def usage_per_round(side, first, last):
    """Over the training rounds between about these two."""
    first = wait_for(lambda: (done := side.rounds()) >= first and done, PATIENCE_SECONDS)
    before = _usage(side)
    last = wait_for(lambda: (done := side.rounds()) >= last and done, PATIENCE_SECONDS)
    return _usage_since(before, side, last - first)


def usage_per_idle_minute(side, minutes):
    before = _usage(side)
    time.sleep(60 * minutes)
    return _usage_since(before, side, minutes)


def seconds_to_connect(side):
    """From starting a device's process, with nothing else at work, to the server's first byte."""
    started = time.perf_counter()
    side.start_device(0)
    assert side.wire.answered.wait(60)
    return time.perf_counter() - started
