"""The NATS cluster of docs/brokers.md, moved to loopback."""

import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from broker.embedded import free_port
from tests.support.certificates import Authority
from tests.support.mosquitto import program
from tests.support.waiting import wait_for

PAGE = Path(__file__).parents[2] / "docs/brokers.md"
CONFIGURATION = re.search(r"```\n(server_name:.*?)```", PAGE.read_text(), re.DOTALL)[1]
NAMES = "abc"


class Node:
    def __init__(self, name, folder, places):
        """`places` has a loopback address for each of the page's."""
        self.url = f"mqtts://{places[f'{name}.example:8883']}"
        self._file, self._log = folder / f"{name}.conf", folder / f"{name}.log"
        text = re.sub(r'(?<=: ")a(?=\.example)', name, CONFIGURATION)
        text = text.replace("127.0.0.1:4222", f"{name}.example:4222")
        text = re.sub(r"\w\.example:\d+", lambda place: places[place[0]], text)
        text = text.replace("/etc/nats", str(folder)).replace("/var/lib/nats", str(folder / name))
        self._file.write_text(text)

    def start(self):
        self.process = subprocess.Popen([program("nats-server"), "-c", self._file, "-l", self._log])

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return self._log.read_text() if self._log.exists() else ""


class Cluster:
    def __init__(self, folder):
        folder.mkdir()
        self.authority = Authority(folder)
        self.authority.issue("node")
        wanted, ports = [f"{it}.example:{at}" for it in NAMES for at in (4222, 6222, 8883)], set()
        while len(ports) < len(wanted):
            ports.add(free_port())
        places = {place: f"127.0.0.1:{ports.pop()}" for place in wanted}
        self.nodes = [Node(name, folder, places) for name in NAMES]
        self.urls = [node.url.replace("//", "//fleet:PASSWORD@") for node in self.nodes]

    def bring_up(self, fleet, names):
        addresses = [f"--broker={url}" for url in self.urls]
        fleet.fedmq("init", "--ca-file", self.authority.certificate, *addresses)
        fleet.start_daemon("coordinator")
        fleet.add_agents(names)

    def has_a_leader(self):
        return any("JetStream cluster new metadata leader" in node.log() for node in self.nodes)


@contextmanager
def nats_cluster(folder):
    cluster = Cluster(folder)
    with ExitStack() as cleanup:
        for node in cluster.nodes:
            node.start()
            cleanup.callback(node.kill)
        wait_for(cluster.has_a_leader)
        yield cluster
