"""Time, the network and the weather, which together decide what happens next."""

import heapq
import itertools
from collections import Counter
from functools import partial

from fedmq_core.protocol.status import OFFLINE
from fedmq_core.protocol.topics import Packet
from tests.faults.schedules.scenario import CALM, TIMEOUT
from tests.support.sources import NOON

LATENCY = 0.01
LONGEST_WHILE = 4 * TIMEOUT
SHORTEST_TICK, LONGEST_TICK = 0.1, TIMEOUT / 16
YEAR = 365 * 86_400


class World:
    """`watchers` see each packet that leaves a process."""

    def __init__(self, dice, scenario):
        self.dice = dice
        self.now = 0.0
        self.weather = scenario.weather
        self.healed_at = None
        self.processes = {}  # the coordinator first
        self.watchers = []
        self.story = []
        self.counts = Counter()
        self.mishaps = {
            "partition": self._partition,
            "outage": self._outage,
            "clock_jump": self._clock_jump,
            "overheating": self._overheating,
        }
        self._storm_seconds = scenario.storm_seconds
        self._storm_packets = scenario.storm_packets
        self._calendar_lead = NOON
        self._pause = SHORTEST_TICK
        self._events = []
        self._order = itertools.count()
        if self.weather.clock_jump:
            self._calendar_jump()

    def calendar(self):
        return self.now + self._calendar_lead

    @property
    def is_calm(self):
        """Old packets may still turn up."""
        processes = self.processes.values()
        return self.healed_at is not None and all(process.is_reachable for process in processes)

    def note(self, what, count=None):
        self.story.append((self.now, what))
        if count:
            self.counts[count] += 1

    def after(self, seconds, action):
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action))

    def a_while(self):
        """As often a blink as a part of a timeout, or several."""
        return LONGEST_WHILE * 2000 ** -self.dice.random()

    def advance(self):
        """Ticks, and does what comes due before the next tick. In a silence, ticks grow rarer."""
        for process in self.processes.values():
            process.tick()
        next_tick, self._pause = self.now + self._pause, min(2 * self._pause, LONGEST_TICK)
        while self._events and self._events[0][0] <= next_tick:
            self.now, _, action = heapq.heappop(self._events)
            action()
        self.now = next_tick
        if self.now > self._storm_seconds or self._storm_packets <= 0:
            self._heal()

    def send(self, sender, packet):
        for watch in self.watchers:
            watch(packet)
        self.story.append((self.now, packet))
        self._pause = SHORTEST_TICK
        if sender.is_reachable:
            self.carry(packet)
        self._storm_packets -= 1
        for name, mishap in self.mishaps.items():
            if self._happens(name):
                self.after(self.dice.uniform(0, 3 * LATENCY), partial(self._strike, mishap))

    def send_will(self, process):
        if process.name != "coordinator":
            will = Packet(process.machine.status_topic, OFFLINE, retain=True)
            self.after(self.a_while(), partial(self.carry, will))

    def carry(self, packet):
        *_, device, channel = packet.topic.split("/")
        if channel == "events":
            return
        self.counts["packets", "sent"] += 1
        receiver = self.processes[device if channel == "down" else "coordinator"]
        copies = 0 if self._happens("loss") else 1
        while copies and self._happens("repeat"):
            copies += 1
        for _ in range(copies):
            delay = self.a_while() if self._happens("delay") else 0
            self.after(delay + self.dice.uniform(0, LATENCY), partial(receiver.receive, packet))

    def _happens(self, fault):
        happens = self.dice.random() < getattr(self.weather, fault)
        self.counts["faults", fault] += happens
        return happens

    def _strike(self, mishap):
        if self.healed_at is None:
            mishap()

    def _partition(self):
        processes = list(self.processes.values())
        self._cut_off(self.dice.sample(processes, self.dice.randint(1, len(processes) // 2)))

    def _outage(self):
        self._cut_off(self.processes.values())

    def _cut_off(self, processes):
        """Each notices late, or never."""
        seconds = self.a_while()
        for process in processes:
            self.note(f"{process.name} is cut off for {seconds:.2f} s")
            process.cut_until = max(process.cut_until, self.now + seconds)
            if (noticed := self.a_while()) < seconds:
                self.after(noticed, process.disconnect)
            self.after(seconds + self.dice.uniform(0, 3), process.connect)

    def _clock_jump(self):
        self.dice.choice([self._monotonic_jump, self._calendar_jump])()

    def _monotonic_jump(self):
        process = self.dice.choice([self.processes["coordinator"], *self.processes.values()])
        process.clock_lead += (seconds := self._leap())
        self.note(f"{process.name}'s monotonic clock jumps {seconds:.2f} s")

    def _calendar_jump(self):
        self._calendar_lead = self.dice.choice([NOON + self._leap(), NOON - self._leap(), NOON, 0])
        self.note(f"the calendar jumps to {self.calendar():.0f}")

    def _leap(self):
        return self.dice.choice([self.a_while(), 3600, 10 * YEAR])

    def _overheating(self):
        process, seconds = self.dice.choice(list(self.processes.values())[1:]), self.a_while()
        process.hot_until = self.now + seconds
        self.note(f"{process.name} is too hot for {seconds:.2f} s")

    def _heal(self):
        """No new fault strikes. Those that have struck last up to LONGEST_WHILE."""
        if self.healed_at is None:
            self.weather, self.healed_at, self._calendar_lead = CALM, self.now, NOON
            self.note("all heals")
