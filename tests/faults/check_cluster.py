"""The NATS cluster of the manual: each node fails in turn, and its message rate is measured."""

import os
import time
from contextlib import ExitStack
from functools import partial

import pytest

from fedmq_core.broker_access import BrokerAccess
from fedmq_core.link import Link
from fedmq_core.protocol.topics import Packet
from tests.faults.nats import Node, nats_cluster
from tests.faults.struck_job import struck_job
from tests.support.fleets import Watcher, run
from tests.support.usage import cpu_seconds
from tests.support.waiting import wait_for

NAMES = [f"pi{number}" for number in range(5)]
MESSAGES = 6000


@pytest.fixture
def cluster(tmp_path):
    with nats_cluster(tmp_path / "nats") as cluster:
        yield cluster


@pytest.mark.parametrize("fault", [Node.kill, Node.freeze])
def test_jobs_survive_the_failure_of_each_node(fleet, cluster, fault):
    cluster.bring_up(fleet, NAMES)
    for node in cluster.nodes:
        rounds = struck_job(fleet, partial(fault, node))
        assert {each.outcome for each in rounds} == {"counted"}
        wait_for(lambda: fleet.online() == set(NAMES), seconds=120)
        assert f"{node.url}: " in fleet.fedmq("doctor", fails=True).stdout
        node.kill()
        node.start()
        wait_for(lambda: not fleet.fedmq("doctor", fails=None).returncode, seconds=120)
    doctor = run("fedmq-agent", "doctor", "--state", fleet.folder / NAMES[0])
    assert doctor.stdout.count("it answers") == len(cluster.nodes)


def cpu_of(cluster):
    return sum(cpu_seconds(node.process) for node in cluster.nodes)


@pytest.mark.parametrize("senders", [1, 30])
def test_the_message_rate(cluster, senders):
    """One sender is a coordinator asking, and many are devices answering."""
    access = BrokerAccess(url=cluster.urls, ca=cluster.authority.certificate.read_text())
    with ExitStack() as stack:
        links = []
        for number in range(senders + 1):
            links.append(stack.enter_context(Link(access, str(number), [f"to/{number}"])))
            wait_for(lambda: links[-1].is_connected)
        receiver = Watcher(links[0])
        started, cpu_before = time.monotonic(), cpu_of(cluster)
        for link in links[1:]:
            link.send(Packet("to/0", os.urandom(1000)) for _ in range(MESSAGES // senders))
        wait_for(lambda: len(receiver.packets()) >= MESSAGES, seconds=200)
        seconds, cpu = time.monotonic() - started, cpu_of(cluster) - cpu_before
    assert len(set(receiver.packets())) == MESSAGES
    print(
        f"\n{senders} sending 1 kB each: {MESSAGES / seconds:.0f} messages a second, "
        f"and {cpu / MESSAGES * 1e6:.0f} us of the nodes' CPU for each"
    )
