"""Hosts in network namespaces of their own, with a slow and lossy wire between hub and devices.

    hub -- bridge -- tap == wirefilter == tap -- bridge -- each device

The wire delays, and each host's firewall loses. No host has a route that leads anywhere else.
"""

import re
import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.fleets import RealFleet, command_line, run
from tests.support.mosquitto import program
from tests.support.waiting import wait_for

HUB_ADDRESS = "10.77.0.1"

LOSS = """
table ip wire {{
    chain arriving {{
        type filter hook prerouting priority 0
        iif eth0 counter numgen random mod 100 < {percent} counter drop
    }}
}}
"""


class Namespace:
    def __init__(self, cleanup):
        self.name = f"fedmq-{secrets.token_hex(4)}"
        self._cleanup = cleanup
        subprocess.run([program("ip"), "netns", "add", self.name], check=True)
        cleanup.callback(subprocess.run, [program("ip"), "netns", "delete", self.name], check=True)

    def inside(self, *command):
        return [program("ip"), "netns", "exec", self.name, *command]

    def run(self, name, *arguments, **options):
        return run(*self.inside(program(name), *arguments), **options).stdout

    def ip(self, *lines):
        self.run("ip", "-batch", "-", input="\n".join(lines))

    def start(self, name, *arguments):
        """These programs stop at the end of their input, so it stays open."""
        command = self.inside(program(name), *arguments)
        process = self._cleanup.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        )
        self._cleanup.callback(process.kill)


class Network:
    def __init__(self, cleanup, devices, loss_percent, delay_ms):
        self._wire = wire = Namespace(cleanup)
        for side in ("near", "far"):
            wire.ip(
                f"link add {side} up type bridge",
                f"tuntap add {side}-tap mode tap",
                f"link set {side}-tap master {side} up",
            )
        switch = Path(cleanup.enter_context(TemporaryDirectory()), "switch")
        wire.start("vde_switch", "--hub", "--tap", "near-tap", "--sock", switch)
        wait_for((switch / "ctl").exists)
        wire.start("wirefilter", "-v", f"{switch}:tap://far-tap", "-d", str(delay_ms))
        self.hosts = {}
        for number, name in enumerate(["hub", *devices], start=1):
            self.hosts[name] = host = Namespace(cleanup)
            wire.ip(
                f"link add port{number} type veth peer eth0 netns {host.name}",
                f"link set port{number} master {'near' if name == 'hub' else 'far'} up",
            )
            host.ip(
                f"address add 10.77.0.{number}/24 dev eth0", "link set eth0 up", "link set lo up"
            )
            host.run("nft", "-f", "-", input=LOSS.format(percent=loss_percent))

    def loss(self, names):
        """The share that was lost, of all the packets on their way to these hosts."""
        rules = "".join(self.hosts[name].run("nft", "list", "ruleset") for name in names)
        counts = [int(count) for count in re.findall(r"packets (\d+)", rules)]
        return sum(counts[1::2]) / sum(counts[::2])

    def round_trips(self):
        """The shortest that TCP has seen on each connection across the wire, in milliseconds."""
        sockets = self.hosts["hub"].run(
            "ss", "-tin", f"not dst {HUB_ADDRESS} and not dst 127.0.0.1"
        )
        return [float(each) for each in re.findall(r"minrtt:([\d.]+)", sockets)]


class DistantFleet(RealFleet):
    """A daemon runs on the host of its name, or else on the hub."""

    def __init__(self, folder, network):
        super().__init__(folder)
        self.network = network

    def _start(self, name, *command):
        host = self.network.hosts.get(name, self.network.hosts["hub"])
        super()._start(name, *host.inside(*command_line(*command)))

    def join(self, name, token, *arguments):
        command = command_line("fedmq-agent", "join", token, "--state", self.folder / name)
        return run(*self.network.hosts[name].inside(*command, *arguments))


@contextmanager
def distant_fleet(folder, devices, loss_percent, delay_ms):
    with ExitStack() as cleanup:
        fleet = DistantFleet(folder, Network(cleanup, devices, loss_percent, delay_ms))
        cleanup.callback(fleet.stop_all)
        yield fleet
