"""One daemon: its machine, which a crash destroys, and its disk and clock."""

from collections import Counter

from coordinator.coordinator import Superseded
from tests.faults.schedules.disk import Crash

UPTIMES = [0, 5, 1e3, 1e7]  # where the monotonic clock may start again


class Process:
    """`build` makes the machine from the disk, and `audit` checks what the disk holds."""

    def __init__(self, name, world, disk, build, audit):
        self.name = name
        self.disk = disk
        self.machine = None
        self.is_connected = False
        self.cut_until = 0
        self.hot_until = 0
        self.clock_lead = 0
        self._world = world
        self._build = build
        self._audit = audit
        self._visits = Counter()

    def boot(self):
        world = self._world
        if self.machine:
            return
        self.clock_lead = world.dice.choice(UPTIMES) - world.now
        self._survive(self._start)
        self.connect()

    def connect(self):
        if self.machine and not self.is_connected and self._world.now >= self.cut_until:
            self.is_connected = True
            self.step(self.machine.connected)

    def disconnect(self):
        if self.is_connected:
            self.is_connected = False
            self._world.send_will(self)
            self.machine.disconnected()

    @property
    def is_reachable(self):
        return self.is_connected and self._world.now >= self.cut_until

    def ailment(self):
        return "too_hot" if self._world.now < self.hot_until else None

    def receive(self, packet):
        if self.is_reachable:
            self.step(lambda now: self.machine.receive(packet, now))

    def tick(self):
        if self.machine:
            self.step(self.machine.tick)

    def step(self, act):
        self._survive(lambda: self._send(act(self._world.now + self.clock_lead)))

    def crash(self):
        world = self._world
        self.disconnect()
        self.machine = None
        self.audit()
        world.after(world.a_while(), self.boot)

    def audit(self):
        self.disk.recover()
        self._audit(self.disk)

    def _start(self):
        self.machine = self._build(self.disk)

    def _send(self, packets):
        for packet in packets:
            if self._strikes("before sending"):
                raise Crash
            self._world.send(self, packet)

    def _survive(self, work):
        self.disk.strikes = self._strikes
        try:
            work()
        except Crash:
            self.crash()
        except Superseded:  # the daemon starts afresh, on a new connection
            self.crash()
            self.boot()
        finally:
            self.disk.strikes = lambda place: False

    def _strikes(self, place):
        """Places that are seldom passed get their share of the crashes."""
        self._visits[place] += 1
        world = self._world
        if world.dice.random() >= world.weather.crash / (1 + self._visits[place]):
            return False
        world.note(f"{self.name} crashes {place}", count=(f"{self._role} crashes", place))
        return True

    @property
    def _role(self):
        return "coordinator" if self.name == "coordinator" else "agent"
