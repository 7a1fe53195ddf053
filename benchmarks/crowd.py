"""Many real agents in one process, each with its own keys, ledger and connection.

They share their simulated readings, and their ledgers are temporary. `Crowd` starts such processes.
"""

import logging
import multiprocessing
import os
import queue
import random
import sys
import threading
import time
from collections import Counter

from edge_agent.agent import Agent
from edge_agent.budget.schema import MIGRATIONS
from edge_agent.credentials import Application, Credentials
from edge_agent.settings import AgentSettings, Membership
from edge_agent.sources.once import read_file
from fedmq_core.daemon import link_for
from fedmq_core.database import open_database
from fedmq_core.protocol.invitation import Invitation
from fedmq_core.protocol.keys import PrivateKeys
from fedmq_core.session import Change
from tests.support.memory import body, kind

PER_PROCESS = 250  # each takes three of the usual 1,024 descriptors


class Device:
    def __init__(self, token, readings, woken):
        invitation = Invitation.from_token(token)
        membership, application = Membership.offered_by(invitation), Application(invitation, id)
        self.credentials = Credentials(membership, PrivateKeys.generate(), None, application)
        ledger = open_database(None, MIGRATIONS, create=True)
        settings = AgentSettings(profile="generic", lifetime_epsilon=100)
        self.agent = Agent(settings, self.credentials, readings.current, ledger)
        bell = threading.Event()
        bell.set = lambda: woken.put(self)
        self.link = link_for(self.agent, membership.broker, self.credentials.logins, bell)
        self.link.__enter__()
        self._status = None

    def step(self, dropout, costs):
        agent, now = self.agent, time.monotonic()
        for event, _ in self.link.inbox.take():
            if event is Change.CONNECTED:
                self._status = None
                self.link.send(agent.connected(now))
            elif event is not Change.DISCONNECTED and event.topic in agent.subscriptions:
                self._hear(event, now, dropout, costs)
        self.link.send(agent.tick(now))
        if (status := agent.status().packet(agent.status_topic)) != self._status:
            self._status = status
            self.link.send([status])

    def _hear(self, packet, now, dropout, costs):
        """It drops out after it has dealt its shares, which is the dearest case."""
        asked = kind(packet)
        is_query = asked == "query"
        if is_query and random.Random(f"{packet.topic}{body(packet)['round']}").random() < dropout:
            return
        started = time.thread_time()
        replies = self.agent.receive(packet, now)
        if asked in ("set_up", "query", "unmask"):
            costs["seconds"] += time.thread_time() - started
            costs["bytes"] += sum(len(each.payload) for each in (packet, *replies))
        self.link.send(replies)


def _host(tokens, data, orders):
    logging.disable(logging.WARNING)
    os.nice(10)  # real devices take no time from the hub
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[1:] or cores)  # which the links' threads inherit
    sys.setswitchinterval(1)
    threading.stack_size(256 * 1024)
    woken, readings = queue.SimpleQueue(), read_file(data)
    threading.Thread(target=lambda: [woken.put(it) for it in iter(orders.recv, None)]).start()
    devices = [Device(token, readings, woken) for token in tokens]
    os.sched_setaffinity(0, cores)
    dropout, costs, applicants = 0.0, Counter(), devices
    while True:
        try:
            news = woken.get(timeout=1 if applicants else None)
        except queue.Empty:
            applicants = [each for each in applicants if each.credentials.invitation]
            for device in applicants:
                device.step(dropout, costs)
            continue
        if isinstance(news, Device):
            news.step(dropout, costs)
        else:
            orders.send(costs)
            dropout, costs = news, Counter()


class Crowd:
    def __init__(self, tokens, data):
        self._hosts = []
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__])
        for first in range(0, len(tokens), PER_PROCESS):
            ours, theirs = context.Pipe()
            arguments = tokens[first : first + PER_PROCESS], data, theirs
            process = context.Process(target=_host, args=arguments, daemon=True)
            process.start()
            self._hosts.append((process, ours))

    def costs(self, then_dropout=0.0):
        """What its devices have spent on rounds since the last call."""
        for _, orders in self._hosts:
            orders.send(then_dropout)
        return sum((orders.recv() for _, orders in self._hosts), Counter())

    def stop(self):
        for process, _ in self._hosts:
            process.kill()
            process.join()
